name: hacluster
summary: The lab's stand-in for the hacluster charm
description: Forms a real corosync and Pacemaker cluster, and applies its principal's resources.
subordinate: true
provides:
  ha:
    interface: hacluster
    scope: container
requires:
  juju-info:
    interface: juju-info
    scope: container
peers:
  hanode:
    interface: hacluster

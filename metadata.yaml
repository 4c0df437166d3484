name: designate-bind
display-name: Designate BIND
summary: BIND 9 for OpenStack Designate, on addresses that outlive any unit
description: |
  Runs BIND 9 as the backend of OpenStack Designate and gives it service IPs:
  addresses that parent zones and firewalls can name, because they stay with
  the application when its units are replaced.
tags: [openstack, dns]
assumes:
  - juju >= 3.1

requires:
  ha:
    interface: hacluster
    scope: container

peers:
  cluster:
    interface: openstack-ha

extra-bindings:
  dns-frontend:

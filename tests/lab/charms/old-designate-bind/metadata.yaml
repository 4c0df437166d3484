name: designate-bind
summary: Leaves on a unit what OpenStack's designate-bind charm leaves
description: A fixture to refresh from. It keeps that charm's faults on purpose.
extra-bindings:
  dns-frontend:
provides:
  dns-backend:
    interface: bind-rndc
peers:
  cluster:
    interface: openstack-ha
requires:
  ha:
    interface: hacluster
  certificates:
    interface: tls-certificates

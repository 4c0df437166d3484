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

provides:
  dns-backend:
    interface: bind-rndc
  cos-agent:
    interface: cos_agent
    limit: 1
    optional: true

requires:
  ha:
    interface: hacluster
    scope: container
    optional: true
  # No effect. Juju refuses a refresh that drops an endpoint in use.
  certificates:
    interface: tls-certificates
    optional: true

peers:
  cluster:
    interface: openstack-ha

extra-bindings:
  dns-frontend:

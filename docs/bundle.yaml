# Three units and two service IPs, with failover. Put in your own addresses and spaces, then:
#
#   charmcraft pack --platform ubuntu@22.04:amd64
#   juju deploy ./docs/bundle.yaml
#   juju integrate designate-bind:dns-backend designate
#
# A test holds this file to the charm's options and endpoints.
default-base: ubuntu@22.04

applications:
  designate-bind:
    charm: ../designate-bind_ubuntu@22.04-amd64.charm
    num_units: 3
    options:
      service-ips: 192.0.2.10,192.0.2.20
      service-ips-mode: hacluster
    bindings:
      "": internal
      dns-frontend: public  # the space of the service IPs

  hacluster:
    charm: ch:hacluster
    channel: 2.4/stable
    options:
      cluster_count: 3
    bindings:
      "": internal  # keeps corosync off the service IPs' subnet

relations:
  - [designate-bind:ha, hacluster:ha]

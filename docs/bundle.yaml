# Three units and two service IPs, with failover. Put in your own addresses and spaces, let IP
# protocol 112 pass between the units, then:
#
#   charmcraft pack --platform ubuntu@24.04:amd64
#   juju deploy ./docs/bundle.yaml
#   juju integrate designate-bind:dns-backend designate
#
# A test holds this file to the charm's options and endpoints.
default-base: ubuntu@24.04
applications:
  designate-bind:
    charm: ../designate-bind_ubuntu@24.04-amd64.charm
    num_units: 3
    options:
      service-ips: 192.0.2.10,192.0.2.20
      service-ips-mode: keepalived
    bindings:
      "": internal
      dns-frontend: public  # the space of the service IPs

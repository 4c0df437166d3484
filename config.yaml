options:
  service-ips:
    type: string
    default: ""
    description: |
      Addresses on which the application answers DNS, whichever units it has.
      Up to 256 IPv4 or IPv6 addresses or ranges (192.0.2.10-192.0.2.12),
      separated by commas or spaces. Each must lie in a subnet of the
      dns-frontend binding, and be reserved outside DHCP.
  service_ips:
    type: string
    default: ""
    description: |
      Another spelling of service-ips. Set one of the two, or both to the same list.
  service-ips-mode:
    type: string
    default: auto
    description: |
      Who holds the addresses. "netplan": the charm, with no failover.
      "hacluster": Pacemaker, through the ha relation, for up to 16 addresses.
      "auto": hacluster when ha is related, else netplan.
  service-ips-rollout:
    type: string
    default: auto
    description: |
      "auto" rolls an edit of service-ips out at once, one address at a time.
      "manual" stages it until the apply-service-ips action confirms it.

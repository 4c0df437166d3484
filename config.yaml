options:
  service-ips:
    type: string
    default: ""
    description: |
      Addresses on which the application answers DNS, whichever units it has.
      Up to 256 IPv4 or IPv6 addresses or ranges (192.0.2.10-192.0.2.12),
      separated by commas or spaces. Each address must lie in a subnet of the
      dns-frontend binding, and be reserved so that DHCP, MAAS and Neutron give
      the address to no other host.
  service_ips:
    type: string
    default: ""
    description: |
      service-ips, as OpenStack's charm spells it. Set only one of the two options,
      or set both to the same list.
  service-ips-mode:
    type: string
    default: auto
    description: |
      Who holds the addresses. "netplan": the charm, which moves a dead
      machine's addresses in about half a minute.
      "keepalived": VRRP between the units, for up to 64 addresses. IP protocol
      112 must pass between the units.
      "hacluster": Pacemaker, through the ha relation, for up to 16 addresses.
      "bgp": every healthy unit, which announces them to the routers. The
      addresses must then lie outside the units' subnets.
      "auto": hacluster when ha is related, else netplan.
  service-ips-rollout:
    type: string
    default: auto
    description: |
      "auto" applies an edit of service-ips at once: the new addresses come up, then
      the old addresses go, with no wait for any TTL.
      "manual" stages the edit until you confirm it with the apply-service-ips action.

  bgp-asn:
    type: int
    description: The units' AS number. bgp mode needs it.
  bgp-peers:
    type: string
    default: ""
    description: |
      The routers for bgp mode, each with its AS number: "gateway as 64512", or
      "192.0.2.1 as 64512, 198.51.100.1 as 64514". Each unit takes those on its own
      dns-frontend subnets.
  bgp-password:
    type: string
    default: ""
    description: |
      The id (secret:...) of a Juju secret whose field "password" has the TCP MD5
      password of the BGP sessions. Grant the secret to this application. Needs
      Juju 3.3.
  bgp-communities:
    type: string
    default: ""
    description: |
      The communities for every announced address, such as "64512:100, no-export".
      Three numbers make a large community.
  allowed_nets:
    type: string
    default: ""
    description: |
      Who may query; anyone when empty. Designate always may. A list in BIND's
      syntax, such as "!10.1.0.0/16; 10/8; localnets; key NAME", separated by
      semicolons, commas or spaces.
  allowed_recursion_nets:
    type: string
    default: ""
    description: |
      Who may ask for recursion, when recursion is on. Written like allowed_nets.
      When empty, allowed_nets applies; if that admits everyone, only clients on
      private networks or the units' subnets may ask.
  allow_transfer_nets:
    type: string
    description: Who may transfer zones; nobody when unset. Written like allowed_nets.
  forwarders:
    type: string
    default: ""
    description: |
      Servers that get every query for other zones, such as
      "10.0.0.1; 10.0.0.2 port 5353; 10.0.0.3#5353". Any server here turns recursion on.
  recursion:
    type: boolean
    default: false
    description: Resolve names in other zones. Limit who may ask with allowed_recursion_nets.
  disable-dnssec-validation:
    type: boolean
    default: false
    description: Do not validate the answers that recursion and forwarding bring.
  debug:
    type: boolean
    default: false
    description: Have named log to syslog at debug level.

  rate-limit:
    type: int
    description: |
      How many identical responses one client network gets in a second over UDP, up
      to 1000; 0 is no limit. Designate and the units are exempt. When unset, the limit
      is 200, and clients on private networks or the units' subnets are exempt too.
  hide-identity:
    type: boolean
    default: false
    description: Give clients no host name or server id. They get no version in any case.
  secondaries:
    type: string
    default: ""
    description: |
      Outside servers that may transfer every zone, and that get a NOTIFY from a
      service IP for each change, such as "203.0.113.5, 203.0.113.6 port 5353".
  catalog-zone:
    type: string
    default: ""
    description: |
      The name of a catalog zone (RFC 9432) that lists every zone, such as
      "catalog.invalid". Only the secondaries may read it.
  # Not of the type "secret", which Juju 3.1 does not know.
  transfer-key:
    type: string
    default: ""
    description: |
      The id (secret:...) of a Juju secret with the fields name, algorithm and
      secret: the TSIG key with which the secondaries must sign. Grant the secret
      to this application. Needs Juju 3.3.
  extra-options:
    type: string
    default: ""
    description: |
      Statements for named's options block, such as "querylog yes;". They cannot
      replace what the charm needs or has an option for.
  extra-config:
    type: string
    default: ""
    description: |
      Statements for the top level of named.conf, such as acl, key, logging, server
      or zone.

  verbose:
    type: boolean
    default: false
    description: &unused No effect. Accepted because bundles set it.
  use-syslog:
    type: boolean
    default: false
    description: *unused
  use-internal-endpoints:
    type: boolean
    default: false
    description: *unused
  ssl_cert:
    type: string
    description: *unused
  ssl_key:
    type: string
    description: *unused
  ssl_ca:
    type: string
    description: *unused

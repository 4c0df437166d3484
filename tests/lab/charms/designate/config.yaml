options:
  nameservers:
    type: string
    default: ns1.lab.test.
    description: The names in every zone's NS records, separated by spaces.
  update-zones:
    type: boolean
    default: true
    description: |
      Whether `pool update` goes on to update every zone, as this release of Designate does.
      That is slow, and can hand zones to a new server. False updates the pool alone.

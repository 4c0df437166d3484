options:
  update-zones:
    type: boolean
    default: true
    description: |
      Whether `pool update` goes on to update every zone, as this release of Designate does.
      That is slow, and can hand zones to a new server. False updates the pool alone.

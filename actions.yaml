apply-service-ips:
  description: |
    Confirm a staged edit of service-ips for this unit's share: the addresses it
    gains, and those it loses that nobody gains. With nothing staged, apply this
    unit's addresses again and verify them.
  params:
    all:
      type: boolean
      default: false
      description: Confirm the edit for every unit.
    dry-run:
      type: boolean
      default: false
      description: Tell what would happen, and change nothing.
  additionalProperties: false
show-service-ips:
  description: |
    List each service IP with its unit, availability zone and state, and whether it
    answers from this unit; then what the parent zone and Neutron need.
  additionalProperties: false
drain:
  description: |
    Hand this unit's service IPs to other units without losing a query. named keeps
    running. The unit's status tells when it is safe to remove; resume undoes it.
  additionalProperties: false
pause:
  description: |
    Drop this unit's service IPs at once, then stop and mask named. Drain first to
    lose no query.
  additionalProperties: false
resume:
  description: End a pause or a drain, so that this unit takes service IPs again.
  additionalProperties: false
restart-services:
  description: Restart named. This unit's service IPs stay, and are silent meanwhile.
  additionalProperties: false
skip-seeding:
  description: |
    Let this unit serve with the zones it has, when no unit is left to copy from.
    First have Designate send its zones again, or the service IPs answer REFUSED.
  additionalProperties: false

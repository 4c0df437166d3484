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
    Say what is broken, if anything. Then list each service IP with its unit,
    availability zone and state, and whether it answers from this unit; and what the
    parent zone and Neutron need. The result "json" has the list for scripts.
  additionalProperties: false
drain:
  description: |
    Hand this unit's service IPs to other units without losing a query. named keeps
    running. The unit's status tells when it can be removed; resume undoes it.
  additionalProperties: false
pause:
  description: |
    Drop this unit's service IPs at once, then stop and mask named. Drain first to
    lose no query.
  additionalProperties: false
resume:
  description: |
    End a pause, a drain or an evacuation. The unit then gets a service IP if another
    unit has one to spare.
  additionalProperties: false
restart-services:
  description: Restart named. This unit's service IPs stay, and are silent meanwhile.
  additionalProperties: false
skip-seeding:
  description: |
    Let this unit serve with the zones it has, when no unit is left to copy from.
    First have Designate send its zones again, or the service IPs answer REFUSED.
  additionalProperties: false
evacuate:
  description: |
    Serve a dead machine's service IPs on other units, without removing its unit.
    Run this on any live unit. If the machine returns it is drained, until resume.
  params:
    unit:
      type: string
      description: The dead unit, such as designate-bind/1.
    force:
      type: boolean
      default: false
      description: Go ahead even if that unit still answers.
  required: [unit]
  additionalProperties: false
sync-zones:
  description: |
    Compare this unit's zones with its peers'. Fetch what is missing or older, and
    list what only this unit has.
  params:
    prune:
      type: boolean
      default: false
      description: Delete the zones that only this unit has, unless Designate still has them.
    dry-run:
      type: boolean
      default: false
      description: Tell what would happen, and change nothing.
  additionalProperties: false
rotate-keys:
  description: |
    Replace Designate's rndc key and the key that the units share. Run this on the
    leader. Old and new are both accepted until the application's status no longer
    says "rotating keys". During a rotation, this only says what that waits for.
  params:
    grace:
      type: integer
      minimum: 0
      maximum: 604800
      description: |
        The seconds that Designate gets to take the new key, 300 if not given. 0 does
        not wait for Designate at all. This also applies to a rotation that is under way.
  additionalProperties: false

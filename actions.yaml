apply-service-ips:
  description: |
    Confirm this unit's share of a staged edit of service-ips. The share is the
    addresses that this unit gains, and the addresses that it loses and no other unit
    gains. With nothing staged, apply this unit's addresses again and verify them.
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
    availability zone and state, and whether the address answers this unit. Also print
    what the parent zone and Neutron need. The result "json" has the list for
    scripts.
  additionalProperties: false
drain:
  description: |
    Hand this unit's service IPs to other units. In netplan mode that loses no query.
    named keeps running. The unit's status tells when you can remove the unit. resume
    ends the drain.
  additionalProperties: false
pause:
  description: |
    Drop this unit's service IPs at once, then stop and mask named. Drain first to
    lose no query.
  additionalProperties: false
resume:
  description: |
    End a pause, a drain or an evacuation. The unit then gets a service IP if another
    unit has a spare address.
  additionalProperties: false
restart-services:
  description: |
    Restart named. In netplan mode, this unit's service IPs stay on the unit, and are
    silent until named has loaded its zones.
  additionalProperties: false
skip-seeding:
  description: |
    Let this unit serve with the zones it has, when no unit is left to copy from.
    First have Designate send its zones again, or the service IPs answer REFUSED.
  params:
    accept-loss:
      type: boolean
      default: false
      description: Confirm that far fewer zones than the lost units had are all that Designate has.
  additionalProperties: false
evacuate:
  description: |
    Serve a dead machine's service IPs on other units, without removing its unit.
    Run this on any live unit. If the machine returns, its unit stays drained until
    you run resume.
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
    Compare this unit's zones with its peers' and with Designate now. Fetch what is
    missing or older, and list what only this unit has.
  params:
    prune:
      type: boolean
      default: false
      description: Remove the zones that Designate no longer has, however many they are.
    dry-run:
      type: boolean
      default: false
      description: Tell what would happen, and change nothing.
  additionalProperties: false
create-backup:
  description: |
    Write every zone, and no key, to one file that only root can read. The unit serves
    meanwhile. The result "path" names the file. The seven newest backups are kept.
  additionalProperties: false
restore-backup:
  description: |
    Fill this unit with the zones of a backup. A zone that some unit has with newer
    data, or has seen deleted, is left as it is. The other units then copy from this one.
  params:
    path:
      type: string
      description: The full path of the backup on this unit.
    dry-run:
      type: boolean
      default: false
      description: Check the file, tell what would happen, and change nothing.
  required: [path]
  additionalProperties: false
rotate-keys:
  description: |
    Replace Designate's rndc key and the key that the units share. Run this on the
    leader. The units accept both the old and the new keys while the application's
    status says "rotating keys". During a rotation, this action starts no second
    rotation, and says what the rotation waits for.
  params:
    grace:
      type: integer
      minimum: 0
      maximum: 604800
      description: |
        The seconds that Designate gets to take the new key, 300 if not given. 0 does
        not wait for Designate at all. This also applies to a rotation that is under way.
  additionalProperties: false

"""Create, change and delete zones as Designate does, through the charm in `primary/`.

Designate repeats whatever a unit has missed. This repeats less, so the charm must do the rest:
a unit that was off, paused or new hears no more of a zone or a serial that a peer has.
"""

from dataclasses import dataclass
from pathlib import Path

from support.service import APP, eventually

_CHARM, _UNIT = Path(__file__).with_name("primary"), "primary/0"


@dataclass(frozen=True)
class ZoneChange:
    # The name of a method of Designate: create, change or delete.
    verb: str
    zone: str


class Designate:
    def __init__(self, site):
        self._site = site
        # What every address must answer: a serial, or None for a zone that is deleted.
        self.serials = {}
        # For each new zone, the targets that took it.
        self._takers = {}
        # For each changed zone, the targets that heard of it.
        self._hearers = {}
        self._deleting = set()

    def deploy(self):
        self._site.juju.deploy(_CHARM)
        self._site.juju.integrate(APP, "primary")
        self._site.settle()

    def play(self, change):
        getattr(self, change.verb)(change.zone)
        self._site.tally[f"zones {change.verb}d"] += 1

    def create(self, zone):
        self._run("write", zone, "1")
        self._add(zone)
        self.serials = self.serials | {zone: 1}

    def change(self, zone):
        serial = self.serials[zone] + 1
        self._run("write", zone, str(serial))
        self._hearers[zone] = self._send("notify", zone)
        self.serials = self.serials | {zone: serial}

    def delete(self, zone):
        """Begin to delete. The primary serves the zone until every unit has dropped it."""
        self.serials = {name: serial for name, serial in self.serials.items() if name != zone}
        self._deleting.add(zone)
        self._send("delete", zone)

    def recover(self, unplugged):
        """Repeat what the charm does not promise to mend. `unplugged` units lost their link."""
        targets = self._targets()
        for zone, takers in list(self._takers.items()):
            if not takers & set(targets.values()):
                eventually(lambda zone=zone: self._add(zone))
        for zone, hearers in self._hearers.items():
            # If no unit heard, none can learn the new serial from a peer.
            units = unplugged if hearers & set(targets.values()) else targets
            self._run("notify", zone, *(targets[unit] for unit in units if unit in targets))
        self._takers, self._hearers = {}, {}
        for zone in sorted(self._deleting):
            if len(self._send("delete", zone)) == len(self._site.units()):
                self._run("forget", zone)
                self._deleting.remove(zone)
                self.serials = self.serials | {zone: None}

    def _add(self, zone):
        self._takers[zone] = self._send("add", zone)
        self._run("notify", zone, *self._takers[zone])
        return self._takers[zone]

    def _send(self, verb, zone):
        """Send to each unit that is up, and return the targets that confirm."""
        confirmed = set(self._run(verb, zone, *self._targets().values()).split())
        missed = len(self._site.units()) - len(confirmed)
        self._site.tally["zone commands missed"] += max(missed, 0)
        return confirmed

    def _targets(self):
        return {
            unit: host["own-address"]
            for unit, host in self._site.snapshot()["hosts"].items()
            if host["current"] and host["own-address"] in host["readings"][0]
        }

    def _run(self, *words):
        return self._site.lab("ssh", _UNIT, "--", "/usr/local/bin/zone", *words)

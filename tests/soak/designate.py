"""Create, change and delete zones as Designate does, through the charm in `primary/`.

Each command goes once to each target. A unit that was off, paused, cut off or new hears no more
of it, so the charm must do the rest. Only a zone that no unit has is sent again.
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
        self._new = []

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
        self._new.append(zone)

    def change(self, zone):
        serial = self.serials[zone] + 1
        self._run("write", zone, str(serial))
        self._send("notify", zone)
        self.serials = self.serials | {zone: serial}

    def delete(self, zone):
        """The primary serves the zone until it has tried every target."""
        self.serials = {name: serial for name, serial in self.serials.items() if name != zone}
        self._send("delete", zone)
        self._run("forget", zone)
        self.serials = self.serials | {zone: None}

    def recover(self):
        """Send each new zone again if no unit has it. The charm cannot learn its name."""
        site = self._site
        for zone in self._new:
            if not any(
                site.rcode(site.own_address(u), zone, "SOA") == "NOERROR" for u in site.units()
            ):
                eventually(lambda zone=zone: self._add(zone))
        self._new.clear()

    def _add(self, zone):
        return self._send("add", zone) and self._send("notify", zone)

    def _send(self, verb, zone):
        """Send to each target, and return those that confirm."""
        confirmed = self._run(verb, zone).split()
        self._site.tally["zone commands missed"] += max(
            len(self._site.units()) - len(confirmed), 0
        )
        return confirmed

    def _run(self, *words):
        return self._site.lab("ssh", _UNIT, "--", "/usr/local/bin/zone", *words)

"""Point the zones at a Designate that has moved, as after a restore in a new cloud."""

import logging
import math
import random
import time
from collections import defaultdict
from collections.abc import Collection

from designate_bind.zones import rndc
from designate_bind.zones.own_zones import OwnZones
from designate_bind.zones.primaries import Primaries
from designate_bind.zones.zone import Server, Zone

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_SEARCHES, _ZONES_IN_A_ROUND = 10, 100

Servers = frozenset[Server]


class Relocation:
    """Designate has moved if a zone's primaries are silent, and the related Designate has it.

    Then every zone with those primaries follows, also one that Designate has deleted meanwhile.
    The synchroniser finds that out in its usual way.
    """

    def __init__(self, own: OwnZones, primaries: Primaries):
        self._own, self._primaries, self._searched_at = own, primaries, -math.inf
        self._moves: dict[Servers, Servers] = {}
        self._strays: dict[Servers, list[Zone]] = {}
        self._facts = ()

    def follow(self, designate_hosts: Collection[str]) -> list[str]:
        """Change some zones' primaries, and return those zones' names."""
        if (facts := (self._own.version, *designate_hosts)) != self._facts:
            self._facts, self._strays = facts, _strays(self._own, designate_hosts)
        if time.monotonic() > self._searched_at + _SECONDS_BETWEEN_SEARCHES:
            self._searched_at = time.monotonic()
            for old in self._strays.keys() - self._moves.keys():
                if new := self._search(random.choice(self._strays[old]), designate_hosts):
                    logger.info("Designate has moved from %s to %s", min(old)[0], min(new)[0])
                    self._moves[old] = new
        self._moves = {old: new for old, new in self._moves.items() if old in self._strays}
        due = [(zone, new) for old, new in self._moves.items() for zone in self._strays[old]]
        for zone, new in due[:_ZONES_IN_A_ROUND]:
            rndc.tell("modzone", zone.name, f"{zone.with_primaries(sorted(new)).config};")
        return [zone.name for zone, _ in due[:_ZONES_IN_A_ROUND]]

    def _search(self, zone: Zone, hosts: Collection[str]) -> Servers:
        if self._primaries.ask(zone):
            return frozenset()
        servers = {(host, port) for host in hosts for _, port in zone.primaries}
        answers = (self._primaries.ask(zone.with_primaries([server])) for server in servers)
        return frozenset(a.primary for a in answers if a and a.serial is not None)


def _strays(own: OwnZones, hosts: Collection[str]) -> dict[Servers, list[Zone]]:
    """Return Designate's zones that name no host of the related Designate, by their primaries."""
    found = defaultdict(list)
    for zone in own.zones.values() if hosts else ():
        servers = frozenset(zone.primaries)
        if servers and zone.is_designates and not any(host in hosts for host, _ in servers):
            found[servers].append(zone)
    return found

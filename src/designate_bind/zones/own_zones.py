"""Know what this unit's named serves, while asking named very little."""

import os
import random
import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from designate_bind.named.service import CACHE
from designate_bind.plan.model import LOOPBACK
from designate_bind.system import files
from designate_bind.zones import deleted_zones, rndc
from designate_bind.zones.wire import transfers
from designate_bind.zones.wire.bulk_reader import Soa
from designate_bind.zones.zone import Inventory, Zone

KEPT_SECONDS = 7 * 86400
_SHORTEST_REFRESH = 300  # named's limit
_MISSED_REFRESHES, _SAMPLE, _LOAD_SECONDS = 3, 5, 2


class OwnZones:
    """Make a new one whenever named starts."""

    def __init__(self) -> None:
        self.zones: dict[str, Zone] = {}
        self.deleted = deleted_zones.load()
        # Grows with every change of the two fields above.
        self.version = 0
        # When each zone expires, and from when it has missed several refreshes (Unix time).
        self._deadlines: dict[str, tuple[float, float]] = {}
        self._database = self._directory = 0
        self._changed: set[str] = set()
        self._written: dict[str, int] = {}

    @property
    def inventory(self) -> Inventory:
        return Inventory(self.zones, self.deleted)

    def look(self, replaced: Collection[str] = ()) -> None:
        """Find what has changed. named writes a zone's file whenever it has fetched the zone.

        A zone that has gone counts as deleted, unless this unit has just `replaced` it.
        """
        database, directory = files.stamp(rndc.DATABASE), files.stamp(CACHE)
        self._changed.update(replaced)
        if database != self._database:
            self._changed |= self._read_list(replaced)
        if directory != self._directory:
            earlier, self._written = self._written, _file_stamps()
            if written := dict(self._written.items() - earlier.items()):
                self._changed.update(n for n, zone in self.zones.items() if zone.file in written)
        self._database, self._directory = database, directory
        self.ask(self._changed)
        self._changed.clear()  # only now, so that a look that fails loses nothing

    def ask(self, names: Iterable[str]) -> None:
        names = [name for name in names if name in self.zones]
        soas, now = transfers.soas(names, LOOPBACK) if names else {}, time.time()
        for name in names:
            zone, soa = self.zones[name], soas.get(name)
            self._deadlines.pop(name, None)
            if soa and soa.expires_in is not None:
                self._deadlines[name] = _deadlines(soa, now + soa.expires_in)
            if zone.serial != (serial := soa.serial if soa else None):
                self.zones[name] = zone._replace(serial=serial)
                self.version += 1

    def await_data(self, names: Collection[str]) -> list[str]:
        """Wait while named loads these zones, and return those that it does not load."""
        left, deadline = list(names), time.monotonic() + _LOAD_SECONDS
        while time.monotonic() < deadline:
            empty = [n for n in left if n in self.zones and self.zones[n].serial is None]
            if len(empty) < len(left):
                left, deadline = empty, time.monotonic() + _LOAD_SECONDS
            if not left:
                break
            time.sleep(0.05)
            self.ask(left)
        return left

    def overdue(self, names: Iterable[str]) -> list[str]:
        """Return those of the zones that have missed several refreshes, when last asked."""
        now = time.time()
        return [n for n in names if n in self._deadlines and self._deadlines[n][1] <= now]

    def first_expiry(self) -> int | None:
        """Return when the first overdue zone expires (Unix time)."""
        overdue = self.overdue(self._deadlines)
        # Many zones fail for one reason, and recover together.
        self.ask(some := random.sample(overdue, min(len(overdue), _SAMPLE)))
        if self.overdue(some) != some:
            self.ask(overdue)
        return min((int(self._deadlines[n][0]) for n in self.overdue(overdue)), default=None)

    def forget_deletions(self, still_listed: Collection[str]) -> None:
        """Forget the old deletions, but for these files."""
        oldest = time.time() - KEPT_SECONDS
        self._keep({f: at for f, at in self.deleted.items() if at > oldest or f in still_listed})

    def _read_list(self, replaced: Collection[str]) -> set[str]:
        """Return the zones that are new, or have another file."""
        before, listed = self.zones, {zone.name: zone for zone in rndc.added()}
        new = {
            name
            for name, zone in listed.items()
            if name not in before
            or (zone.config != before[name].config and zone.file != before[name].file)
        }
        self.zones = {
            name: zone if name in new else Zone(name, zone.config, before[name].serial)
            for name, zone in listed.items()
        }
        gone = (before.keys() - listed.keys() - set(replaced)) | (new & before.keys())
        for name in gone:
            self._deadlines.pop(name, None)
        # The sync-zones action may have changed the file.
        times = deleted_zones.load() | {before[name].file: int(time.time()) for name in gone}
        back = {listed[name].file for name in new} if times else ()
        self._keep({file: at for file, at in times.items() if file not in back})
        self.version += self.zones != before
        return new

    def _keep(self, deleted: dict[str, int]) -> None:
        if deleted != self.deleted:
            self.deleted, self.version = deleted, self.version + 1
            deleted_zones.save(deleted)


def _deadlines(soa: Soa, expires_at: float) -> tuple[float, float]:
    patience = min(_MISSED_REFRESHES * max(soa.refresh, _SHORTEST_REFRESH), soa.expire / 2)
    return expires_at, expires_at - soa.expire + patience


def _file_stamps() -> dict[str, int]:
    stamps = {}
    for entry in os.scandir(CACHE):
        with suppress(FileNotFoundError):
            stamps[entry.name] = entry.stat().st_ctime_ns
    return stamps

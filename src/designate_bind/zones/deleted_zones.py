"""The zones that were deleted here, and that a peer may still have. They must not be copied back.

Asking the primary is not enough. It may be down, and Designate goes on serving a deleted zone
until every unit has dropped that zone.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from designate_bind.system import paths, store
from designate_bind.zones.listing import Zone


@dataclass(frozen=True)
class Deleted:
    # Each zone's file. Designate puts the zone's id in the name, so a new zone has another file.
    zones: dict[str, str] = field(default_factory=dict)

    def __contains__(self, zone: Zone) -> bool:
        return self.zones.get(zone.name) == zone.file


def load() -> Deleted:
    return store.load_or_default(Deleted, paths.DELETED_ZONES)


def add(deleted: Iterable[Zone]) -> None:
    if new := {zone.name: zone.file for zone in deleted}:
        store.save(paths.DELETED_ZONES, Deleted(load().zones | new))


def keep_only(names: Iterable[str]) -> None:
    if before := load().zones:
        store.save(
            paths.DELETED_ZONES,
            Deleted({name: before[name] for name in sorted(before.keys() & names)}),
        )

"""Decide which zones the catalog lists. A secondary deletes every zone that is not in it."""

from collections.abc import Collection, Mapping

from designate_bind.plan.model import digest
from designate_bind.zones.zone import Inventory, is_newer

# The name of each member's zone, by the member's id.
Members = Mapping[str, str]

# More than this share of the members is too many to drop with no record of their deletion.
_MANY = 0.3


def member_id(file: str) -> str:
    """Return a zone's id in the catalog. A zone that is made again has another file."""
    return digest(file)


def choose(last: Members, units: Collection[Inventory], has_silent_peer: bool) -> dict[str, str]:
    """Return every zone that some unit serves, and the last members that may still exist."""
    deleted = {member_id(file) for unit in units for file in unit.deleted}
    known, served = set[str](), dict[str, str]()
    for zone in {zone for unit in units for zone in unit.zones.values()}:
        known.add(member := member_id(zone.file))
        if zone.serial is not None:
            served[member] = zone.name.lower()
    gone = last.keys() - known
    unexplained = gone - deleted
    if has_silent_peer or len(unexplained) > max(1, _MANY * len(last)):
        gone -= unexplained
    candidates = {m: name for m, name in last.items() if m not in gone} | served

    def preference(member: str) -> tuple[bool, bool, bool, str]:
        return member not in deleted, member in known, member in last, member

    # A name may be listed once. While a zone is being made again, the units have both its ids.
    by_name = {candidates[member]: member for member in sorted(candidates, key=preference)}
    return {member: name for name, member in by_name.items()}


def next_serial(last: int | None, now: int) -> int | None:
    """Return the next serial, or None if it must wait.

    It is the time, so that it goes on rising even if every unit is lost. For that, it must not
    run ahead of the clock, unless another unit's clock has put it there.
    """
    if last is None or is_newer(now, last):
        return now
    return None if last == now else (last + 1) % 2**32

"""Whether this unit is paused, drained or seeded. The flags are on disk, and outlast a hook."""

from dataclasses import dataclass

from designate_bind.system import paths, store


@dataclass(frozen=True)
class UnitFlags:
    paused: bool = False
    drained: bool = False
    # The unit has had its zones once. Nothing ever unsets this flag.
    seeded: bool = False
    # How many evacuations have drained the unit. See plan/evacuation.py.
    evacuations: int = 0


def load() -> UnitFlags:
    return store.load_kept(UnitFlags, paths.UNIT_FLAGS) or UnitFlags()


def is_recorded() -> bool:
    return store.load_kept(UnitFlags, paths.UNIT_FLAGS) is not None


def save(flags: UnitFlags) -> None:
    store.keep(paths.UNIT_FLAGS, flags)


def flush() -> None:
    store.flush(paths.UNIT_FLAGS)

"""Whether this unit is paused, drained or seeded. The flags are on disk, and outlast a hook."""

import time
from dataclasses import dataclass, replace
from typing import Any

from designate_bind.system import paths, store


@dataclass(frozen=True)
class UnitFlags:
    paused: bool = False
    drained: bool = False
    # The unit has had its zones once. Nothing ever unsets this flag.
    seeded: bool = False
    # How many evacuations have drained the unit. See plan/evacuation.py.
    evacuations: int = 0
    # How often the machine has died in a row, and until when it takes no share (Unix time).
    deaths: int = 0
    rests_until: int = 0
    # Between the two steps of `juju upgrade-machine`. No hook runs then.
    upgrading: bool = False
    # When an operator last drained, paused or resumed the unit.
    stamp: int = 0


def load() -> UnitFlags:
    return store.load_kept(UnitFlags, paths.UNIT_FLAGS) or UnitFlags()


def is_recorded() -> bool:
    return store.load_kept(UnitFlags, paths.UNIT_FLAGS) is not None


def change(**changes: Any) -> None:
    """Save what an operator has asked for."""
    save(replace(load(), **changes, stamp=time.time_ns()))


def save(flags: UnitFlags) -> None:
    store.keep(paths.UNIT_FLAGS, flags)


def flush() -> None:
    store.flush(paths.UNIT_FLAGS)

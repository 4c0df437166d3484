"""What the operator has told this unit to be. It is on disk, so it outlasts a dead hook."""

from dataclasses import dataclass

from host import system

_FILE = system.STATE / "standing.json"


@dataclass(frozen=True)
class Standing:
    paused: bool = False
    drained: bool = False
    # The unit is being removed, and takes no further part.
    leaving: bool = False


def load() -> Standing:
    return system.load(Standing, _FILE)


def save(standing: Standing) -> None:
    system.save(_FILE, standing)

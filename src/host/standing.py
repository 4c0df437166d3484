"""Where this unit stands. It is on disk, so it outlasts a dead hook."""

from dataclasses import dataclass

from host import system

_FILE = system.STATE / "standing.json"


@dataclass(frozen=True)
class Standing:
    paused: bool = False
    drained: bool = False
    # It has had its zones once. Nothing ever unsets this.
    seeded: bool = False


def load() -> Standing:
    return system.load(Standing, _FILE)


def is_recorded() -> bool:
    return _FILE.exists()


def save(standing: Standing) -> None:
    system.save(_FILE, standing)

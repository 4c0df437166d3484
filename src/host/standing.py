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
    return system.load_kept(Standing, _FILE) or Standing()


def is_recorded() -> bool:
    return system.load_kept(Standing, _FILE) is not None


def save(standing: Standing) -> None:
    system.keep(_FILE, standing)


def flush() -> None:
    system.flush(_FILE)

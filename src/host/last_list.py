"""A spare copy of the list in force, for when both the plan and the option are unreadable."""

from contextlib import suppress
from dataclasses import dataclass

from host import system
from service_ips.model import Address

_FILE = system.STATE / "in-force.json"


@dataclass(frozen=True)
class _Copy:
    addresses: tuple[Address, ...] = ()


def save(addresses: tuple[Address, ...]) -> None:
    with suppress(system.HostError):
        if addresses != load():
            system.remove(_FILE)  # on a full disk, no copy is better than an old one
            system.save(_FILE, _Copy(addresses))


def load() -> tuple[Address, ...]:
    try:
        return system.load(_Copy, _FILE).addresses
    except system.HostError:
        return ()

"""A spare copy of the active list, for when both the plan and the option are unreadable."""

from contextlib import suppress
from dataclasses import dataclass

from designate_bind.plan.model import Address
from designate_bind.system import commands
from designate_bind.system import files
from designate_bind.system import store

_FILE = files.STATE / "in-force.json"


@dataclass(frozen=True)
class _Copy:
    addresses: tuple[Address, ...] = ()


def save(addresses: tuple[Address, ...]) -> None:
    with suppress(commands.HostError):
        if addresses != load():
            files.remove(_FILE)  # on a full disk, no copy is better than an old one
            store.save(_FILE, _Copy(addresses))


def load() -> tuple[Address, ...]:
    try:
        return store.load(_Copy, _FILE).addresses
    except commands.HostError:
        return ()

"""A spare copy of the active list, for when both the plan and the option are unreadable."""

from contextlib import suppress
from dataclasses import dataclass

from designate_bind.plan.model import Address
from designate_bind.system import commands, files, paths, store


@dataclass(frozen=True)
class _Copy:
    addresses: tuple[Address, ...] = ()


def save(addresses: tuple[Address, ...]) -> None:
    with suppress(commands.HostError):
        if addresses != load():
            files.remove(paths.LAST_LIST)  # on a full disk, no copy is better than an old one
            store.save(paths.LAST_LIST, _Copy(addresses))


def load() -> tuple[Address, ...]:
    try:
        return store.load(_Copy, paths.LAST_LIST).addresses
    except commands.HostError:
        return ()

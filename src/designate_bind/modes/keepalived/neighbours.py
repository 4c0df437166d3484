"""Limit how much the kernel queues for a neighbour that does not answer.

By default one dead neighbour's queue can fill a socket's whole buffer. keepalived sends to all its
peers from one socket, so then the live peers hear nothing either, and take every address.
"""

import json
from contextlib import suppress
from dataclasses import dataclass

from designate_bind.system import files, paths, store
from designate_bind.system.commands import HostError, run

_TABLES = {4: "arp_cache", 6: "ndisc_cache"}
_PACKETS = 8
_ORIGINALS = paths.RUNTIME / "neighbour-queues.json"


@dataclass(frozen=True)
class _Queue:
    table: str
    interface: str
    packets: int


@dataclass(frozen=True)
class _Originals:
    queues: tuple[_Queue, ...] = ()


def shorten_queue(version: int, interface: str) -> None:
    """Shorten an interface's queue for one IP version, until a boot or `restore_queues`."""
    table = _TABLES[version]
    shown = json.loads(run("ip", "-json", "ntable", "show", "dev", interface, "name", table))
    if shown and shown[0]["queue"] > _PACKETS:
        original = _Queue(table, interface, shown[0]["queue"])
        earlier = store.load_or_default(_Originals, _ORIGINALS).queues
        store.save(_ORIGINALS, _Originals((*earlier, original)))
        _set(_Queue(table, interface, _PACKETS))


def restore_queues() -> None:
    for queue in store.load_or_default(_Originals, _ORIGINALS).queues:
        with suppress(HostError):  # the interface may have gone
            _set(queue)
    files.remove(_ORIGINALS)


def _set(queue: _Queue) -> None:
    where = ("name", queue.table, "dev", queue.interface)
    run("ip", "ntable", "change", *where, "queue", str(queue.packets))

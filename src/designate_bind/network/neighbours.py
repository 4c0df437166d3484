"""Limit how much the kernel queues for a neighbour that does not answer.

By default one dead neighbour's queue can fill a socket's whole buffer. keepalived sends to all its
peers from one socket, so then the live peers hear nothing either, and take every address.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from designate_bind.system import files, store

_QUEUE_BYTES = 16384
_ORIGINALS = files.RUNTIME / "neighbour-queues.json"


@dataclass(frozen=True)
class _Originals:
    settings: dict[str, int] = field(default_factory=dict)


def shorten_queues(links: Iterable[tuple[int, str]]) -> None:
    """Shorten the queues for each IP version and interface, until a boot or `restore_queues`."""
    for version, interface in links:
        path = Path(f"/proc/sys/net/ipv{version}/neigh/{interface}/unres_qlen_bytes")
        if (size := int(files.read(path) or 0)) > _QUEUE_BYTES:
            originals = store.load_or_default(_Originals, _ORIGINALS).settings
            store.save(_ORIGINALS, _Originals(originals | {str(path): size}))
            path.write_text(str(_QUEUE_BYTES))


def restore_queues() -> None:
    for path, size in store.load_or_default(_Originals, _ORIGINALS).settings.items():
        with suppress(OSError):  # the interface may have gone
            Path(path).write_text(str(size))
    files.remove(_ORIGINALS)

"""A zone's records as the file that named loads, in either `masterfile-format`."""

import itertools
import os
import pwd
import re
import struct
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from dns.rdataclass import IN
from dns.rdatatype import RRSIG

from designate_bind.system.commands import HostError, run
from designate_bind.zones.wire.bulk_reader import Record
from designate_bind.zones.zone import Zone

# Every release of BIND reads version 0.
_RAW_FORMAT, _RAW_VERSION = 2, 0
_NOT_PLAIN, _ESCAPED = re.compile(rb"[^\w*-]"), re.compile(rb"\\(\d{3})")


def write(zone: Zone, records: list[Record], path: Path) -> None:
    is_text = zone.file_format == "text"
    path.write_bytes(text(records) if is_text else raw(records))
    if is_text and not zone.is_secondary:
        # Somebody may want to edit this file. named can load it either way.
        with suppress(HostError):
            run("named-compilezone", "-i", "none", "-o", path, "--", zone.name, path)
    give_to_named(path)


def give_to_named(path: Path) -> None:
    os.chown(path, *_owner())


@cache
def _owner() -> tuple[int, int]:
    user = pwd.getpwnam("bind")
    return user.pw_uid, user.pw_gid


def raw(records: Iterable[Record]) -> bytes:
    parts = [struct.pack("!3I", _RAW_FORMAT, _RAW_VERSION, int(time.time()))]
    for (owner, kind, covers, ttl), members in itertools.groupby(records, _record_set):
        data = [_with_length(record.data) for record in members]
        head = struct.pack("!HH2sII", IN, kind, covers, ttl, len(data))
        body = b"".join((head, _with_length(owner), *data))
        parts += (struct.pack("!I", 4 + len(body)), body)
    return b"".join(parts)


def text(records: Iterable[Record]) -> bytes:
    """Return the records in the generic notation of RFC 3597, which suits every type."""
    return b"".join(
        b"%s %d IN TYPE%d \\# %d %s\n" % (_name(owner), ttl, kind, len(data), data.hex().encode())
        for owner, kind, ttl, data in records
    )


def packed(name: bytes) -> bytes:
    """Undo what `text` does to a name. Raise ValueError if the name is not valid."""
    labels = [_ESCAPED.sub(lambda code: bytes([int(code[1])]), part) for part in name.split(b".")]
    wire = b"".join(bytes([len(label)]) + label for label in labels[name == b"." :])
    if labels[-1] or len(wire) > 255 or max(map(len, labels)) > 63:
        raise ValueError("not a name")
    return wire


def _with_length(data: bytes) -> bytes:
    return struct.pack("!H", len(data)) + data


def _record_set(record: Record) -> tuple[bytes, int, bytes, int]:
    """Return the key of a record's set. named groups signatures by the type that they cover."""
    covers = record.data[:2] if record.type == RRSIG else bytes(2)
    return record.owner, record.type, covers, record.ttl


def _name(packed: bytes) -> bytes:
    name, at = b"", 0
    while size := packed[at]:
        label = packed[at + 1 : at + 1 + size]
        name += _NOT_PLAIN.sub(lambda found: b"\\%03d" % found[0][0], label) + b"."
        at += 1 + size
    return name or b"."

"""Read the records of DNS replies in bulk. A record's data stays opaque, so every type is carried.

dnspython builds an object for every name and record, and takes more than ten times as long.
With 10,000 zones that would double the time that a new unit needs.
"""

import struct
from collections.abc import Collection, Iterator
from typing import NamedTuple

from dns.rdatatype import OPT, SOA

_HEADER_SIZE, _POINTER, _AUTHORITATIVE = 12, 0xC0, 0x04
_EXPIRY_OPTION = struct.pack("!2H", 9, 4)  # RFC 7314
_LONGEST_EXPIRE = 24 * 7 * 86400  # named's limit
# Only these types can have compressed names in their data (RFC 3597). For each type: the number
# of bytes before the names, and the number of names.
_NAMES_IN_DATA = dict.fromkeys((2, 3, 4, 5, 7, 8, 9, 12), (0, 1)) | {
    SOA: (0, 2),
    14: (0, 2),
    15: (2, 1),
}


class Record(NamedTuple):
    owner: bytes
    type: int
    ttl: int
    data: bytes


class Soa(NamedTuple):
    serial: int
    refresh: int
    expire: int
    # The seconds until the zone expires on the server that was asked.
    expires_in: int | None


def response_code(message: bytes) -> int:
    return message[3] & 0x0F


def soa(found: Collection[Record]) -> Soa | None:
    """Return the first record's timers if it is an SOA, with the time that the zone has left."""
    first = next(iter(found), None)
    if first is None or first.type != SOA:
        return None
    serial, refresh, _, expire, _ = struct.unpack("!5I", first.data[-20:])
    options = (record.data for record in found if record.type == OPT)
    left = next((data[4:8] for data in options if data.startswith(_EXPIRY_OPTION)), None)
    expires_in = int.from_bytes(left, "big") if left else None
    return Soa(serial, refresh, min(expire, _LONGEST_EXPIRE), expires_in)


def has_answer(message: bytes) -> bool:
    """Return whether a reply has an answer from the server's own zones, not from its cache."""
    return bool(message[2] & _AUTHORITATIVE) and message[6:8] != bytes(2)


def records(message: bytes) -> Iterator[tuple[int, Record]]:
    """Yield each record with its offset. Raise ValueError if the message is damaged."""
    try:
        questions, *counts = struct.unpack_from("!4H", message, 4)
        at = _HEADER_SIZE
        for _ in range(questions):
            at = _name(message, at)[1] + 4
        for _ in range(sum(counts)):
            start = at
            owner, at = _name(message, at)
            kind, _, ttl, size = struct.unpack_from("!HHIH", message, at)
            at += 10 + size
            if at > len(message):
                raise ValueError("a record is cut short")
            yield start, Record(owner, kind, ttl, _data(message, kind, at - size, at))
    except (IndexError, struct.error) as error:
        raise ValueError("a message is cut short") from error


def _data(message: bytes, kind: int, start: int, end: int) -> bytes:
    before, names = _NAMES_IN_DATA.get(kind, (0, 0))
    at = start + before
    data = message[start:at]
    for _ in range(names):
        name, at = _name(message, at)
        data += name
    return data + message[at:end]


def _name(message: bytes, start: int) -> tuple[bytes, int]:
    """Return the uncompressed name, and the offset of what follows the name."""
    name, at, after = b"", start, None
    while size := message[at]:
        if size < _POINTER:
            name += message[at : at + 1 + size]
            at += 1 + size
            continue
        after = after or at + 2
        at = (size - _POINTER) << 8 | message[at + 1]
        if at >= start:
            raise ValueError("a name points forwards")
        start = at
    return name + b"\0", after or at + 1

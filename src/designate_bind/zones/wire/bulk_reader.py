"""Read the records of DNS replies in bulk. A record's data stays opaque, so every type is carried.

dnspython builds an object for every name and record, and takes more than ten times as long.
With 10,000 zones that would double the time that a new unit needs.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from dns.rdatatype import SOA

_HEADER_SIZE, _POINTER = 12, 0xC0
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


def response_code(message: bytes) -> int:
    return message[3] & 0x0F


def serial(message: bytes) -> int | None:
    """Return the serial of the SOA record in a reply's answer, if it has one."""
    has_answer = message[6:8] != bytes(2)
    for _, record in records(message) if has_answer else ():
        if record.type == SOA:
            return int.from_bytes(record.data[-20:-16], "big")  # the first of five numbers
    return None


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

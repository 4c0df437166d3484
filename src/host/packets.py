"""DNS messages as bytes (RFC 1035). A record's data stays opaque, so every type is carried."""

import os
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

SOA, RRSIG, TSIG, AXFR = 6, 46, 250, 252
INTERNET = 1

_HEADER_SIZE, _POINTER = 12, 0xC0
# The only types whose data may point into the message (RFC 3597): bytes before the names, and
# how many names.
_NAMES_IN_DATA = dict.fromkeys((2, 3, 4, 5, 7, 8, 9, 12), (0, 1)) | {
    SOA: (0, 2),
    14: (0, 2),
    15: (2, 1),
}
_LABEL = re.compile(rb"(?:[^.\\]|\\.)+")
_ESCAPE = re.compile(rb"\\(\d{3}|.)")


class Record(NamedTuple):
    owner: bytes
    type: int
    ttl: int
    data: bytes


def query(zone: str, kind: int = SOA) -> bytes:
    header = os.urandom(2) + struct.pack("!5H", 0, 1, 0, 0, 0)
    return header + packed_name(zone) + struct.pack("!2H", kind, INTERNET)


def packed_name(name: str) -> bytes:
    def unescaped(escape: re.Match[bytes]) -> bytes:
        return bytes([int(escape[1])]) if len(escape[1]) == 3 else escape[1]

    labels = (_ESCAPE.sub(unescaped, label) for label in _LABEL.findall(name.encode()))
    return b"".join(bytes([len(label)]) + label for label in labels) + b"\0"


def with_length(data: bytes) -> bytes:
    return struct.pack("!H", len(data)) + data


def response_code(message: bytes) -> int:
    return message[3] & 0x0F


def records(message: bytes) -> Iterator[tuple[int, Record]]:
    """Each record, with where it starts. Raises ValueError for a message that is not whole."""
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
    """The name in full, and where what follows it starts."""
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

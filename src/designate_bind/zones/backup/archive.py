"""A backup's file. It is gzipped text, and nothing in it names a path that a restore uses.

; designate-bind backup, format 1
zone "example.org" { type slave; ... };
example.org. 3600 IN TYPE6 \\# 39 036e7331...      records, as in RFC 3597
; end of 1 zones
"""

import gzip
import itertools
import re
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from designate_bind.named import bind_text
from designate_bind.zones import zone_files
from designate_bind.zones.wire import bulk_reader
from designate_bind.zones.wire.bulk_reader import Record
from designate_bind.zones.zone import Zone, parse

FORMAT = 1
_HEAD, _END = b"; designate-bind backup, format %d\n", b"; end of %d zones\n"
# In bytes of text. A record's data has up to 65,535 bytes, in two digits each.
_LONGEST_LINE, _LARGEST_ZONE = 2**18, 2**29
_MOST_ZONES = 10**6
_RECORD = re.compile(rb"(\S+) (\d{1,10}) IN TYPE(\d{1,5}) \\# (\d{1,5}) ([0-9a-f]*)\n")
_NAMES_A_PATH = re.compile(r"\b(file|journal|[\w-]*directory|database|dlz)\b", re.I)


class Refused(Exception):
    """The file is no backup that can be used. The text follows the file's name."""


class Saved(NamedTuple):
    zone: Zone
    # Empty if named had no data for the zone.
    records: list[Record]


def write(file: BinaryIO, zones: Iterable[Saved]) -> int:
    """Return how many zones were written."""
    count = 0
    with gzip.GzipFile("", "wb", 3, file) as packed:
        packed.write(_HEAD % FORMAT)
        for zone, records in zones:
            packed.write(f"{zone}\n".encode() + zone_files.text(records))
            count += 1
        packed.write(_END % count)
    return count


def read(path: Path, most_bytes: int) -> Iterator[Saved]:
    """Yield each zone, or raise Refused. Only the end shows that the file is whole."""
    try:
        with gzip.open(path) as packed:
            _check_head(packed.readline(_LONGEST_LINE))
            yield from _zones(iter(lambda: packed.readline(_LONGEST_LINE), b""), most_bytes)
    except gzip.BadGzipFile as error:
        is_foreign = "Not a gzipped" in str(error)
        raise Refused("is not a backup of this charm" if is_foreign else "is damaged") from None
    except (EOFError, zlib.error):
        raise Refused("is cut short or damaged; copy it again") from None
    except OSError as error:
        raise Refused(f"cannot be read: {error.strerror}") from None


def _check_head(line: bytes) -> None:
    if not (head := re.fullmatch(_HEAD.replace(b"%d", rb"(\d{1,9})"), line)):
        raise Refused("is not a backup of this charm")
    if int(head[1]) > FORMAT:
        raise Refused(f"has format {int(head[1])}, from a newer charm; refresh this charm first")


def _zones(lines: Iterator[bytes], most_bytes: int) -> Iterator[Saved]:
    line, seen = next(lines, b""), set[str]()
    for count in itertools.count():
        if line == _END % count and not any(lines):
            return
        zone, records, size = _statement(line), list[Record](), len(line)
        if seen & (names := {zone.name.lower(), f"/{zone.file}"}):
            raise Refused(f"has zone {zone.name:.60}, or its file, twice")
        seen |= names
        while record := _RECORD.fullmatch(line := next(lines, b"")):
            if (size := size + len(line)) > min(most_bytes, _LARGEST_ZONE):
                break
            records.append(_record(record, zone))
        if size > min(most_bytes, _LARGEST_ZONE) or count >= _MOST_ZONES:
            raise Refused("is too large for this machine; see its free disk space")
        most_bytes -= size
        if (soa := bulk_reader.soa(records[:1])) is None and records:
            raise Refused(f"is damaged: zone {zone.name:.60} has no SOA")
        yield Saved(zone._replace(serial=soa.serial if soa else None), records)


def _statement(line: bytes) -> Zone:
    """Return the zone, with a file inside named's directory. This text goes on to named."""
    try:
        zone = parse(line.decode()).localised()
    except ValueError:
        raise Refused("is cut short or damaged; copy it again") from None
    if not _is_plain(zone.config.replace(f'file "{zone.file}";', "", 1)):
        raise Refused(f"has a statement that names a path or is not whole: {zone.name:.60}")
    return zone


@lru_cache(100)
def _is_plain(config: str) -> bool:
    """Return whether this is one block, which makes named open no file."""
    try:
        statements = bind_text.parse(f"zone {config};", {})
    except ValueError:
        return False
    words = re.sub(r'"[^"]*"', "", config)
    is_whole = [each.text.split() for each in statements] == [f"zone {config};".split()]
    return is_whole and not _NAMES_A_PATH.search(words)


def _record(found: re.Match[bytes], zone: Zone) -> Record:
    try:
        ttl, kind, size = map(int, found.group(2, 3, 4))
        record = Record(zone_files.packed(found[1]), kind, ttl, bytes.fromhex(found[5].decode()))
        if len(record.data) == size < 2**16 and kind < 2**16 and ttl < 2**32:
            return record
    except ValueError:
        pass
    raise Refused(f"is damaged in zone {zone.name:.60}")

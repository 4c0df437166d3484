"""A backup's file, and which of its zones a restore uses."""

import gzip
import io
import struct
from pathlib import Path
from unittest.mock import MagicMock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from designate_bind.zones import decision, zone_files
from designate_bind.zones.backup import archive, operations
from designate_bind.zones.backup.archive import Refused, Saved
from designate_bind.zones.wire.bulk_reader import Record
from designate_bind.zones.wire.transfers import Transfer
from designate_bind.zones.zone import Inventory, Zone

CONFIG = '{ type slave; masters { 192.0.2.9 port 5354; }; file "slave.a.test.1"; }'
SOA = Record(b"\1a\4test\0", 6, 60, b"\0\0" + struct.pack("!5I", 7, 1, 1, 1, 1))
ZONE = Zone("a.test", CONFIG, 7)
SAVED = [
    Saved(ZONE, [SOA, Record(b"\3a.\xff\1a\4test\0", 65280, 0, b"")]),
    Saved(Zone("64/26.expired.test", CONFIG.replace("a.test", "b.test")), []),
]
# As format 1 was released. Every later release must read this.
FORMAT_1 = rb"""; designate-bind backup, format 1
zone "a.test" { type slave; masters { 192.0.2.9 port 5354; }; file "slave.a.test.1"; };
a.test. 60 IN TYPE6 \# 22 00000000000700000001000000010000000100000001
a\046\255.a.test. 0 IN TYPE65280 \# 0 %s
zone "64/26.expired.test" { type slave; masters { 192.0.2.9 port 5354; }; file "slave.b.test.1"; };
; end of 2 zones
""" % (b"",)


@pytest.fixture
def read(tmp_path):
    def read(data, most_bytes=10**6):
        (tmp_path / "backup").write_bytes(data)
        return list(archive.read(tmp_path / "backup", most_bytes))

    return read


def test_format_1_is_written_and_read(read):
    assert archive.write(file := io.BytesIO(), SAVED) == 2
    assert gzip.decompress(file.getvalue()) == FORMAT_1
    assert read(gzip.compress(FORMAT_1)) == SAVED


def test_a_file_that_is_cut_anywhere_is_refused(read):
    packed = gzip.compress(FORMAT_1)
    cuts = [packed[:n] for n in range(len(packed))]
    for data in (*cuts, *(gzip.compress(FORMAT_1[:n]) for n in range(len(FORMAT_1)))):
        with pytest.raises(Refused):
            read(data)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        (b"designate-bind backup", b"notes", "is not a backup"),
        (b"format 1", b"format 2", "from a newer charm"),
        (b"\\# 22", b"\\# 23", "is damaged in zone a.test"),
        (b"TYPE6 ", b"TYPE7 ", "has no SOA"),
        (b"slave.b.test", b"slave.a.test", "twice"),
        (b"64/26.expired", b"A", "twice"),
        (b"type slave;", b'type slave; journal "/etc/passwd";', "names a path"),
        (b"type slave;", b'type slave; file "/etc/passwd";', "names a path"),
        (b"type slave;", b'type slave; include "/etc/bind/rndc.key";', "names a path"),
        (b"type slave;", b'type slave; }; zone "b" { type slave;', "is not whole"),
        (b"type slave;", b'type slave; /* "', "is not whole"),
        (b"; end of 2 zones\n", b"; end of 2 zones\nmore\n", "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, right, wrong, cause):
    with pytest.raises(Refused, match=cause):
        read(gzip.compress(FORMAT_1.replace(right, wrong, 1)))


def test_a_plain_or_an_oversized_file_is_refused(read):
    with pytest.raises(Refused, match="is not a backup"):
        read(FORMAT_1)
    with pytest.raises(Refused, match="too large"):
        read(gzip.compress(FORMAT_1), most_bytes=200)


@pytest.mark.parametrize("file", ["/etc/passwd", "../../etc/passwd", "slave./../../x", ".."])
def test_no_name_leads_out_of_nameds_directory(read, file):
    (zone, _), _ = read(gzip.compress(FORMAT_1.replace(b"slave.a.test.1", file.encode())))
    assert Path(zone.file).name == zone.file and zone.config.count("file") == 1
    assert f'file "{zone.file}";' in zone.config and zone.file.startswith("copy.")


@given(st.lists(st.binary(min_size=1, max_size=60), max_size=4))
def test_any_name_comes_back_from_its_text(labels):
    name = b"".join(bytes([len(label)]) + label for label in labels) + b"\0"
    assert zone_files.packed(zone_files.text([Record(name, 1, 0, b"")]).split()[0]) == name


@pytest.mark.parametrize(
    ("existing", "is_needed"),
    [
        ([], True),
        ([ZONE._replace(serial=6), ZONE._replace(serial=None)], True),
        ([ZONE], False),
        ([ZONE._replace(serial=6), ZONE._replace(serial=8)], False),
        ([Zone("a.test", CONFIG.replace("test.1", "test.2"), 1)], False),
    ],
)
def test_an_older_backup_never_replaces_newer_data(existing, is_needed):
    units = [Inventory(), *(Inventory({zone.name: zone}) for zone in existing)]
    assert decision.needs_saved_copy(ZONE, units) == is_needed


def test_a_backup_leaves_out_a_primary_with_no_data_and_keeps_such_a_secondary(disk, monkeypatch):
    lost = Zone("lost.test", '{ type master; file "lost.db"; }')
    named, served = MagicMock(), [*SAVED, Saved(lost, [])]
    named.__enter__().transfer.return_value = [Transfer(z.name, data, 0) for z, data in served]
    monkeypatch.setattr(operations.rndc, "added", lambda: [zone for zone, _ in served])
    monkeypatch.setattr(operations.transfers, "connect", lambda _: named)
    monkeypatch.setattr(operations.transfers, "soas", lambda *_: {})
    path, count = operations.create("bind")
    assert (list(archive.read(path, 10_000)), count) == (SAVED, 2)

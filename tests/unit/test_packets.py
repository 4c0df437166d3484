"""Reading DNS messages, however they are damaged."""

import random
from contextlib import suppress

import pytest

from host import packets, tsig

QUESTION = b"\1a\4test\0" + bytes.fromhex("00fc 0001")
MX = bytes.fromhex("c00c 000f 0001 0000003c 0007 000a") + b"\2mx\xc0\x0c"
REPLY = bytes.fromhex("0000 8400 0001 0001 0000 0000") + QUESTION + MX


def test_names_are_written_out_in_owners_and_in_data():
    assert list(packets.records(REPLY)) == [
        (24, packets.Record(b"\1a\4test\0", 15, 60, b"\0\x0a\2mx\1a\4test\0"))
    ]


def test_a_name_is_packed_as_named_prints_it():
    assert packets.packed_name(r"a\.b\032\\.test.") == b"\5a.b \\\4test\0"
    assert packets.packed_name(".") == b"\0"


def test_a_name_that_points_at_itself_is_an_error():
    with pytest.raises(ValueError, match="points forwards"):
        list(packets.records(REPLY[:-1] + bytes([len(REPLY) - 5])))


@pytest.mark.parametrize("size", range(len(REPLY)))
def test_a_message_that_is_cut_short_is_an_error(size):
    with pytest.raises(ValueError, match="cut short"):
        list(packets.records(REPLY[:size]))


def test_a_damaged_message_is_read_or_refused_and_never_passes_for_signed():
    chance = random.Random(1)
    for _ in range(2000):
        damaged = bytearray(REPLY)
        damaged[chance.randrange(len(REPLY))] = chance.randrange(256)
        with suppress(ValueError):
            list(packets.records(bytes(damaged)))
        with pytest.raises(ValueError, match=r"cut short|forwards|not signed|is wrong"):
            tsig.Exchange(packets.query("a.test"), b"key").verified(bytes(damaged))

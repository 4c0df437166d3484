"""Reading DNS messages, with dnspython as the reference."""

import random
from contextlib import suppress

import dns.edns
import dns.flags
import dns.message
import dns.rrset
import pytest

from designate_bind.zones.wire import bulk_reader

RECORDS = [
    ("a.test.", "SOA", "ns.a.test. Admin.a.test. 4000000000 2 3 4 5"),
    ("a.test.", "NS", "ns.a.test."),
    ("a.test.", "MX", "10 mx.a.test."),
    (r"x\.y\032.a.test.", "CNAME", "www.a.test."),
    ("*.a.test.", "TXT", '"one" "two"'),
    ("www.a.test.", "A", "192.0.2.1"),
    ("www.a.test.", "AAAA", "2001:db8::1"),
    ("1.a.test.", "PTR", "www.a.test."),
    ("a.test.", "CAA", '0 issue "a.test"'),
    ("a.test.", "TYPE65280", r"\# 3 c00c00"),
]
SETS = [dns.rrset.from_text(name, 60, "IN", kind, data) for name, kind, data in RECORDS]


def reply(answer=(), authority=()):
    message = dns.message.make_response(dns.message.make_query("a.test", "AXFR", id=1))
    message.flags |= dns.flags.AA
    message.answer += answer
    message.authority += authority
    return message.to_wire()


def test_records_are_read_as_dnspython_reads_them():
    wire = reply(SETS)
    assert [record for _, record in bulk_reader.records(wire)] == [
        (found.name.to_wire(), found.rdtype, found.ttl, found[0].to_wire())
        for found in dns.message.from_wire(wire).answer
    ]


def test_a_serial_counts_only_in_the_answer():
    assert bulk_reader.has_answer(reply(SETS[:1]))
    assert not bulk_reader.has_answer(reply(authority=SETS[:1]))


def test_an_soa_comes_with_the_time_that_its_zone_has_left():
    message = dns.message.from_wire(reply(SETS[:1]))
    message.use_edns(options=[dns.edns.GenericOption(dns.edns.OptionType.EXPIRE, b"\0\0\0\3")])
    records = [record for _, record in bulk_reader.records(message.to_wire())]
    assert bulk_reader.soa(records) == (4_000_000_000, 2, 4, 3)


def test_a_name_that_points_at_itself_is_an_error():
    wire = reply(SETS[2:3])
    with pytest.raises(ValueError, match="points forwards"):
        list(bulk_reader.records(wire[:-1] + bytes([len(wire) - 5])))


def test_a_message_that_is_cut_short_is_an_error():
    wire = reply(SETS)
    for size in range(len(wire)):
        with pytest.raises(ValueError, match="cut short"):
            list(bulk_reader.records(wire[:size]))


def test_a_damaged_message_is_read_or_refused():
    chance, wire, read = random.Random(1), reply(SETS), 0
    for _ in range(2000):
        damaged = bytearray(wire)
        damaged[chance.randrange(len(wire))] = chance.randrange(256)
        with suppress(ValueError):
            read += bool(list(bulk_reader.records(bytes(damaged))))
    assert 0 < read < 2000

"""What operators type into service-ips."""

import ipaddress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from designate_bind.juju import config
from designate_bind.plan.address_list import parse
from designate_bind.plan.lists import BadValue
from designate_bind.plan.model import Report
from designate_bind.plan.subnets import Reason, Subnets

PAIR = ("192.0.2.10", "192.0.2.20")
RANGE = ("192.0.2.10", "192.0.2.11", "192.0.2.12")
UNITS = {
    f"bind/{n}": Report(
        subnets=("192.0.2.0/24", "2001:db8::/64"),
        gateways=("192.0.2.1",),
        own_addresses=(f"192.0.2.10{n + 1}",),
    )
    for n in range(2)
}

ACCEPTED = [
    ("192.0.2.10,192.0.2.20", PAIR),
    ("192.0.2.20,192.0.2.10", PAIR[::-1]),
    (" 192.0.2.10 , 192.0.2.20 ", PAIR),
    ("192.0.2.10 192.0.2.20", PAIR),
    ("192.0.2.10;192.0.2.20;", PAIR),
    ("192.0.2.10\r\n192.0.2.20\r\n", PAIR),
    (",192.0.2.10,,192.0.2.20,", PAIR),
    ("\u201d192.0.2.10,192.0.2.20\u201d", PAIR),
    ('["192.0.2.10", "192.0.2.20"]', PAIR),
    ("192.0.2.10,\u00a0192.0.2.20", PAIR),
    ("\ufeff192.0.2.10,\u200b192.0.2.20", PAIR),
    ("192.0.2.10/24", PAIR[:1]),
    ("192.0.2.10/32", PAIR[:1]),
    ("192.0.2.10-192.0.2.12", RANGE),
    ("192.0.2.10-12", RANGE),
    ("2001:db8::9-a", ("2001:db8::9", "2001:db8::a")),
    ("192.0.2.10 \u2013 192.0.2.12", RANGE),
    ("2001:DB8::53,2001:db8:0:0:0:0:0:53", ("2001:db8::53",)),
    ("192.0.2.10,[2001:db8::53]", ("192.0.2.10", "2001:db8::53")),
    ("", ()),
    ("  ", ()),
]
REFUSED = [
    ("192.0.2.10,192.0.2.300", '"192.0.2.300" is not an IP address'),
    ("192.0.2", '"192.0.2"'),
    ("192.0.2.010", "192.0.2.010"),
    ("192.0.2.10.192.0.2.20", "192.0.2.10.192.0.2.20"),
    ("ns1.example.org", "ns1.example.org"),
    ("192.0.2.10:53", "192.0.2.10:53"),
    ("127.0.0.53", '"127.0.0.53" is a loopback'),
    ("224.0.0.251", '"224.0.0.251" is a multicast'),
    ("fe80::53%eth0", "fe80::53"),
    ("2001:db8::53%eth0", "tied to one interface"),
    ("::ffff:192.0.2.10", "::ffff:"),
    ("0.0.0.0", "unspecified"),
    ("192.0.2.20-192.0.2.10", '"192.0.2.20-192.0.2.10" runs backwards'),
    ("192.0.2.10-2001:db8::1", "mixes IPv4 and IPv6"),
    ("2001:db8::1-2001:db8::ffff:ffff", "256"),
    ("192.0.2.10-9", "runs backwards"),
    ("192.0.2.10-256", '"192.0.2.10-256" is not an IP address'),
    ("192.0.2.1-255," * 4000, "256"),
    ("192.0.2.10/024", "prefix"),
    ("192.0.2.10/33", "prefix"),
    ("192.0.2.10 $(reboot)", "$(reboot)"),
]
UNFIT = [
    ("192.0.2.0/24", Reason.NETWORK),
    ("192.0.2.16/28", Reason.WRONG_PREFIX),
    ("192.0.2.255", Reason.BROADCAST),
    ("192.0.2.1", Reason.GATEWAY),
    ("192.0.2.101", Reason.OWN_ADDRESS),
    ("198.51.100.10", Reason.OUTSIDE),
]


@pytest.mark.parametrize(("value", "addresses"), ACCEPTED)
def test_accepted(value, addresses):
    address_list = parse(value)
    assert address_list.addresses == addresses
    assert not any(map(Subnets(UNITS).check, address_list.entries))


@pytest.mark.parametrize(("value", "said"), REFUSED, ids=lambda value: value[:32])
def test_refused(value, said):
    read = config.read({"service-ips": value})
    assert read.request.addresses is None
    assert read.request_error.startswith("service-ips: ") and said in read.request_error


@pytest.mark.parametrize(("value", "reason"), UNFIT)
def test_unfit(value, reason):
    (entry,) = parse(value).entries
    assert Subnets(UNITS).check(entry).reason is reason


def test_the_limit_is_256_addresses():
    assert len(parse("2001:db8::1-2001:db8::100").entries) == 256
    with pytest.raises(BadValue, match="limit of 256"):
        parse("2001:db8::1-2001:db8::100,192.0.2.10")


@pytest.mark.parametrize("piece", ["1", " ", "192.0.2.10,", "2001:db8::1-2001:db8::ff,"])
def test_a_megabyte_is_refused_unread(piece, monkeypatch):
    monkeypatch.delattr(ipaddress, "ip_address")
    with pytest.raises(BadValue, match="too long"):
        parse(piece * (2**20 // len(piece)))


def test_the_two_spellings():
    def read(ours, theirs):
        return config.read({"service-ips": ours, "service_ips": theirs})

    assert read("", "192.0.2.10").request.addresses.addresses == PAIR[:1]
    assert read(",".join(PAIR), " ".join(PAIR[::-1])).request.addresses.addresses == PAIR
    assert "different lists" in read(*PAIR).request_error
    assert read("", "nonsense").request_error.startswith("service_ips: ")


def test_a_misspelt_rollout_does_not_roll_out():
    read = config.read({"service-ips": PAIR[0], "service-ips-rollout": "manaul"})
    assert read.request.addresses is None
    assert read.request_error == 'service-ips-rollout: "manaul" is unknown; use auto or manual'


PIECES = (
    st.ip_addresses().map(str) | st.sampled_from([*",;-/%[]:. \n", "24"]) | st.text(max_size=3)
)


@settings(max_examples=500)
@given(st.lists(PIECES, max_size=8).map("".join))
def test_any_text_gives_a_list_or_a_one_line_message(text):
    try:
        addresses = parse(text).addresses
    except BadValue as error:
        assert str(error).isprintable() and len(str(error)) <= 120
    else:
        assert [str(ipaddress.ip_address(address)) for address in addresses] == list(addresses)
        assert parse(",".join(addresses)).addresses == addresses

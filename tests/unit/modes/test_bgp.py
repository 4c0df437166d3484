"""bgp mode's options, its decisions, and the text that it gives BIRD and the routers."""

import struct
from dataclasses import replace

import pytest

from designate_bind.juju import config
from designate_bind.modes.bgp import bird, delivery, options, settings
from designate_bind.modes.bgp.options import Options, Peer
from designate_bind.modes.bgp.settings import Condition, Duty, Settings
from designate_bind.plan import overview
from designate_bind.plan.lists import BadValue
from designate_bind.plan.model import Report, Session, ip
from support.simulation import FIRST, SECOND, Model

X, SIX = "203.0.113.53", "2001:db8:53::53"
GOOD = {"bgp-asn": 64513, "bgp-peers": "gateway as 64512"}
SECRET = "secret:" + "a" * 20


def read(password="", **changes):
    changes = {f"bgp-{name}": value for name, value in changes.items()}
    changes["bgp-password"] = SECRET if password else ""
    return options.read(GOOD | changes, lambda _: {"password": password})


@pytest.mark.parametrize(
    "text",
    [
        "192.0.2.1 as 64512, gateway as 65546",
        "192.0.2.1 AS64512;Gateway ASN 1.10;",
        "['192.0.2.1 as 64512', \"gateway as 65546\"]",
        "- 192.0.2.1 as 64512  # rack 1\n\n- gateway as 65546\n- gateway as 65546",
    ],
)
def test_peers_are_read_however_they_are_typed(text):
    assert read(peers=text).peers == (Peer("192.0.2.1", 64512), Peer(None, 65546))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"asn": None}, "bgp-asn: bgp mode needs the units' AS number"),
        *(({"asn": asn}, "is not an AS number") for asn in (-1, 23456, 2**32 - 1)),
        ({"peers": ""}, "bgp-peers: bgp mode needs a router"),
        *(({"peers": f"gateway{end}"}, "gateway has no AS") for end in ("", " as", " 64512")),
        ({"peers": "192.0.2.1, 192.0.2.2 as 1"}, "192.0.2.1 has no AS number"),
        ({"peers": "gateway as 1, gateway as 2"}, "two AS numbers"),
        ({"peers": "gateway as 1.65536"}, "is not an AS number"),
        ({"peers": "192.0.2.0/24 as 1"}, "is not one address"),
        ({"peers": "tor1 as 1"}, "is not an IP address"),
        ({"peers": ",".join(f"10.0.{n // 200}.{n % 200} as 1" for n in range(300))}, "more than"),
        *(({"communities": c}, "no community") for c in ("100", "65536:1", "1:2:3:4", "1:2});")),
        *(({"password": p}, "bgp-password: use 1 to 80") for p in ('a"b', "a\nb", "é", "a" * 81)),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(changes, message):
    with pytest.raises(BadValue, match=message):
        read(**changes)


def test_the_options_count_only_in_bgp_mode_and_a_missing_grant_is_awaited():
    assert config.read({"bgp-peers": "nonsense"}).request_error is None
    found = config.read(GOOD | {"service-ips-mode": "bgp", "bgp-password": SECRET})
    assert "grant-secret" in found.request_error and found.awaits_secret
    assert found.request.mode is found.request.addresses is None


def test_a_bad_list_leaves_a_new_unit_the_options_that_it_needs():
    found = config.read(GOOD | {"service-ips-mode": "bgp", "service-ips": "typo"})
    assert found.request_error and found.manager._options == read()


def test_a_unit_takes_the_routers_on_its_subnets_and_the_ipv6_gateway_only_if_needed():
    own, gateways = ("192.0.2.101", "2001:db8::101"), ("10.0.0.1", "192.0.2.1", "2001:db8::1")
    report = Report(subnets=(FIRST, "2001:db8::/64"), gateways=gateways, own_addresses=own)
    chosen = read(peers="gateway as 1, 192.0.2.2 as 2, 198.51.100.1 as 3")
    links = dict.fromkeys(own, "eth0")
    four = (Session("192.0.2.1", 1, *own), Session("192.0.2.2", 2, *own))
    assert settings.sessions(chosen, report, links, False) == four
    six = Session("2001:db8::1", 1, *reversed(own))
    assert settings.sessions(chosen, report, links, True) == (*four, six)


@pytest.mark.parametrize(
    ("condition", "drain", "silent", "is_offered"),
    [
        (Condition.WELL, None, (), True),
        (Condition.WELL, 7, (), False),
        (Condition.WELL, 8, (), True),  # the leader has yet to see this drain
        (Condition.WELL, 7, ("bind/1",), True),
        (Condition.DOUBTFUL, None, (), False),
        (Condition.DOUBTFUL, None, ("bind/1",), True),
        (Condition.UNFIT, None, ("bind/1",), False),
    ],
)
def test_who_announces(condition, drain, silent, is_offered):
    offered = settings.offered({X: Duty(7, ("bind/1",))}, condition, drain, silent)
    assert offered == [X] * is_offered


def test_birds_configuration_takes_no_route_and_has_no_bfd_unless_the_port_is_free():
    chosen = Options(1, password="a;#}", communities=((1, 2), (1, 2, 3)))
    given = Settings(chosen, (Session("192.0.2.1", 2, "192.0.2.101", "2001:db8::101"),))
    text = bird.render(given, [X, SIX], with_bfd=False)
    assert "kernel" not in text and "protocol bfd" not in text and text.count("import none") == 2
    assert 'password "a;#}";' in text and "a;#}" not in repr(given)
    tags = "{ bgp_community.add((1, 2)); bgp_large_community.add((1, 2, 3)); }"
    assert f"route {X}/32 blackhole {tags}" in text and f"route {SIX}/128" in text


@pytest.mark.parametrize("ends", [("192.0.2.101", X), ("2001:db8::101", SIX)])
def test_a_probes_checksums_are_right(ends):
    def total(data):
        data += bytes(len(data) % 2)
        return sum(struct.unpack(f"!{len(data) // 2}H", data)) % 0xFFFF

    source, target = (ip(end).packed for end in ends)
    packet, size = delivery.query(source, target, 40000), 20 if len(source) == 4 else 40
    assert total(source + target + struct.pack("!HH", 17, len(packet) - size) + packet[size:]) == 0
    assert size == 40 or total(packet[:size]) == 0


@pytest.fixture
def racks():
    model = Model(X, mode="bgp")
    for subnet, zone in ((FIRST, "a"), (FIRST, "a"), (SECOND, "b")):
        model.add_unit(subnet, zone=zone)
    model.check_at_rest()
    return model


def test_the_spread_leaves_out_a_rack_that_is_lost(racks):
    def shown():
        deployment = racks.deployment()
        row = overview.table(deployment, racks.plan, [X]).splitlines()[1]
        return deployment.assessment.notes, " ".join(row.split())

    assert shown() == (
        "; announced from 3 units in 2 AZs",
        f"{X} 3 units in 2 AZs a,b announced yes",
    )
    racks.tell("bind/2", powered=False)
    racks.settle()
    assert shown()[0] == "; announced from 2 units in 1 AZ; bind/2 down"


def test_an_address_that_no_router_delivers_is_not_served(racks):
    def refused(report):
        return replace(report, bgp=replace(report.bgp, reached=(), unreached=(X,)))

    deployment = racks.deployment(reports={u: refused(r) for u, r in racks.reports.items()})
    assert racks.deployment().is_served(X) and not deployment.is_served(X)
    assert "do not deliver" in next(deployment.problems()).text


def test_units_that_are_all_drained_at_once_never_all_withdraw(racks):
    for unit in racks.hosts:
        racks.tell(unit, drained=True)
    racks.check_at_rest()
    assert racks.routers.announced == {X}


@pytest.mark.parametrize("changes", [{}, {"service_ips": "typo"}, {"mode": "netplan"}])
def test_a_lost_plan_grants_no_anycast_address(racks, changes):
    racks.configure(**changes)
    racks.write("plan", None)
    racks.hook(racks.leader)
    racks.settle()
    assert racks.plan.grants == {} and racks.routers.announced == {X}

"""Changes that must cost no query, on the old and the new systemd and netplan."""

import pytest

from support.service import NETWORKD_STARTS, SIXES, A, B, C, eventually, model

SIX, OTHER_SIX = "2001:db8::53", "2001:db8::54"
BLINK = "ip link set eth0 down; ip link set eth0 up"
RECORD_EVENTS = "systemd-run --unit=events -p StandardOutput=truncate:/run/events ip monitor"


@pytest.fixture(
    scope="module",
    params=["debian@12", pytest.param("debian@13", marks=pytest.mark.full)],
)
def single(request):
    with model(request) as service:
        service.deploy(1, A, *SIXES[:1], base=request.param)
        yield service


def test_adding_and_removing_addresses_loses_nothing_even_without_dhcp(single):
    unit = single.leader()
    networkd = single.shell(unit, NETWORKD_STARTS)
    with single.losing_nothing_on(single.own_address(unit), "2001:db8::101", A, SIX):
        for dhcp in ("stop", "start"):
            single.lab("dhcp", dhcp)
            single.edit(A, SIX, B, OTHER_SIX)
            single.owners(B, OTHER_SIX)
            single.edit(A, SIX)
            single.assert_gone(B, OTHER_SIX)
    assert single.shell(unit, NETWORKD_STARTS) == networkd


def test_what_others_configured_survives_an_edit(single):
    unit = single.leader()
    single.shell(
        unit,
        "ip address add 192.0.2.77/32 dev eth0; ip address add 2001:db8::77/64 dev eth0 nodad;"
        " ip route add 198.51.100.128/25 via 192.0.2.1; ip rule add from 192.0.2.77 lookup 7",
    )
    single.edit(A, SIX, B)
    single.edit(A, SIX)
    found = single.shell(unit, "ip address; ip route; ip rule")
    for text in ("192.0.2.77/32", "2001:db8::77/64", "198.51.100.128/25", "lookup 7"):
        assert text in found


def test_an_address_that_has_left_does_not_come_back_with_networkd(single):
    unit = single.leader()
    single.edit(A, SIX, C, OTHER_SIX)
    single.reboot(unit)  # now networkd knows the ones to be removed
    single.wait_until_served()
    single.edit(A, SIX)
    single.shell(unit, RECORD_EVENTS)
    eventually(lambda: single.shell(unit, "ip link set lo alias poke; cat /run/events"))
    for command in (BLINK, "systemctl restart systemd-networkd"):
        single.shell(unit, command)
        single.assert_has_its_network(unit)
        eventually(lambda: single.answers(A) and single.answers(SIX))
    events = single.shell(unit, "systemctl stop events; cat /run/events")
    assert f"inet6 {SIX}/128" in events
    assert C not in events and OTHER_SIX not in events


@pytest.mark.full
def test_a_new_unit_takes_a_spare_and_nothing_is_lost(single):
    first = single.leader()
    assigned, spare = (A, *SIXES[:1]), (B, *SIXES[1:])
    single.edit(*assigned)
    single.edit(*assigned, *spare)
    with single.losing_nothing_on(single.own_address(first), *assigned, *spare):
        new = single.add_unit()
        owners = single.owners(*assigned, *spare)
    assert owners == dict.fromkeys(assigned, first) | dict.fromkeys(spare, new)

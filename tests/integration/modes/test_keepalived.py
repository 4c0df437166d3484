"""keepalived mode, on three units that share one model."""

import contextlib

import pytest

from support.service import APP, SIXES, A, B, C, D, eventually, model
from support.traffic import assert_a_flood_moves_nothing
from support.vrrp import KEEPALIVED, SIX, at_rest, homes_of

LISTED = (A, B, C, *SIXES[:1])
JOURNAL = f"journalctl -b -t {APP}"


@pytest.fixture(
    scope="module",
    params=["debian@12", pytest.param("debian@13", marks=pytest.mark.full)],
)
def deployed(request):
    with model(request) as service:
        service.deploy(3, *LISTED, base=request.param)
        yield service


@pytest.fixture
def trio(deployed):
    deployed.juju.config(APP, {"service-ips-mode": "keepalived"})
    deployed.homes = at_rest(deployed, *LISTED)
    return deployed


@contextlib.contextmanager
def no_hooks(service):
    units = list(service.units())
    for unit in units:
        service.lab("hold", unit)
        service.shell(unit, "systemctl stop designate-bind-watcher")
    try:
        yield
    finally:
        for unit in units:
            service.shell(unit, "systemctl start designate-bind-watcher")
            service.lab("release", unit)


def wait_until_moved(service, address, away_from):
    def has_moved():
        holders = service.holders(address)[address]
        return len(holders) == 1 and holders != [away_from] and service.answers(address)

    eventually(has_moved, 20)


def test_the_switch_waits_until_the_units_hear_each_other_and_loses_nothing(deployed):
    before = deployed.owners(*LISTED)
    deaf = max(deployed.units())  # the status names the first unit's peer
    deployed.lab("drop", deaf, "vrrp")
    with deployed.losing_nothing_on(*LISTED):
        deployed.juju.config(APP, {"service-ips-mode": " Keepalived "})
        deployed.wait_for_status(f"blocked: No VRRP from {deaf}; let security groups pass IP")
        shown = deployed.run(before[A], "show-service-ips")
        assert '"mode": "netplan"' in shown["json"]
        assert "--ethertype IPv6 --protocol 112 --remote-ip 2001:db8::/64" in shown["neutron"]
        assert deployed.owners(*LISTED) == before
        deployed.lab("drop", deaf, "off")
        assert at_rest(deployed, *LISTED) == before
    for unit in before.values():
        assert "192.0.2." not in deployed.shell(unit, "ip -brief address show lo")
        deployed.assert_has_its_network(unit)


def test_the_last_unit_serves_everything_with_no_hook(trio, record_property):
    last = trio.homes[A]
    first, second = set(trio.units()) - {last}
    address = next(a for a in LISTED if trio.homes[a] == first)
    with no_hooks(trio):
        with trio.outage_of(address, record_property), trio.losing_nothing_on(A):
            trio.lab("power-off", first)
            wait_until_moved(trio, address, first)
        trio.lab("power-off", second)
        eventually(lambda: trio.holders(*LISTED) == {a: [last] for a in LISTED}, 10)
        trio.owners(*LISTED)
        with trio.losing_nothing_on(*LISTED):
            for unit in (first, second):
                trio.lab("power-on", unit)
                trio.shell(unit, "systemctl mask --now --runtime designate-bind-watcher")
            for unit in (first, second):
                eventually(lambda unit=unit: "yet to be checked" in trio.shell(unit, JOURNAL))
                trio.shell(unit, "systemctl unmask --runtime designate-bind-watcher")
    assert at_rest(trio, *LISTED) == trio.homes


@pytest.mark.parametrize(
    ("fault", "cure"),
    [
        ("systemctl stop named", "systemctl start named"),
        pytest.param(
            "systemctl kill -s STOP named", "systemctl kill -s CONT named", marks=pytest.mark.full
        ),
    ],
    ids=["stopped", "hung"],
)
def test_addresses_follow_named_with_no_hook(trio, fault, cure, record_property):
    home = trio.homes[B]
    with no_hooks(trio):
        with trio.outage_of(B, record_property):
            trio.shell(home, fault)
            wait_until_moved(trio, B, home)
        trio.shell(home, cure)
        eventually(lambda: trio.holders(B) == {B: [home]}, 30)
    assert "is held back" in trio.shell(home, JOURNAL)


@pytest.mark.full
@pytest.mark.parametrize(
    "fault",
    [
        f"ip address flush to {A}/32 dev eth0; ip address flush to {SIX}/128 dev eth0",
        "netplan apply",
        "ip link set eth0 down; ip link set eth0 up",
        f"systemctl stop {KEEPALIVED}",
    ],
    ids=["deleted", "netplan-apply", "flap", "stopped"],
)
def test_an_address_that_is_taken_away_comes_back(trio, fault):
    trio.shell(trio.homes[A], fault)
    eventually(lambda: trio.answers(A) and trio.answers(SIX), 10)
    assert at_rest(trio, *LISTED) == trio.homes
    trio.assert_has_its_network(trio.homes[A])


@pytest.mark.parametrize("signal", ["STOP", pytest.param("KILL", marks=pytest.mark.full)])
def test_a_frozen_or_killed_keepalived_leaves_no_address_behind(trio, signal):
    home = trio.homes[B]
    with no_hooks(trio):
        # With no program to start, it stays dead.
        trio.shell(home, "mount --bind /bin/false /usr/sbin/keepalived")
        trio.shell(home, f"systemctl kill -s {signal} {KEEPALIVED}")
        wait_until_moved(trio, B, home)
        trio.shell(home, "umount --lazy /usr/sbin/keepalived")
        eventually(lambda: trio.holders(B) == {B: [home]}, 20)


@pytest.mark.full
def test_a_rate_limit_under_a_flood_moves_nothing(trio):
    assert_a_flood_moves_nothing(trio, A, B, C)


@pytest.mark.full
def test_a_split_shows_and_heals(trio, record_property):
    home = trio.homes[B]
    trio.lab("drop", home, "vrrp")
    trio.wait_for_status("blocked: No VRRP from", home)
    trio.wait_for_status("blocked: No VRRP from")
    assert len(trio.holders(B)[B]) == 2 and trio.answers(B)
    with trio.outage_of(B, record_property):
        trio.lab("drop", home, "off")
        eventually(lambda: trio.holders(*LISTED) == {a: [u] for a, u in trio.homes.items()}, 10)
        trio.owners(*LISTED)


@pytest.mark.full
def test_clients_turn_back_to_a_unit_that_was_cut_off(trio):
    home = trio.homes[B]
    trio.lab("drop", home, "all")
    eventually(lambda: len(trio.holders(B)[B]) == 2 and trio.answers(B), 10)
    trio.lab("drop", home, "off")
    eventually(lambda: trio.holders(B) == {B: [home]}, 10)
    mac = trio.shell(home, "ip -brief link show eth0").split()[2]
    assert mac in trio.lab("client", "--", "ip", "neighbour", "show", B)


@pytest.mark.parametrize("action", ["drain", pytest.param("pause", marks=pytest.mark.full)])
def test_drain_pause_and_resume(trio, action, record_property):
    home = trio.homes[B]
    with trio.outage_of(B, record_property):
        trio.run(home, action)
        trio.wait_for_status({"drain": "Drained, safe to remove", "pause": "Paused"}[action], home)
        wait_until_moved(trio, B, home)
        trio.run(home, "resume")
        assert at_rest(trio, *LISTED) == trio.homes
    log = trio.log().splitlines()
    releases = [line for line in log if f"{home}.juju-log " in line and f"Released {B}" in line]
    assert releases[-1].endswith({"drain": "unit is drained", "pause": "unit is paused"}[action])


@pytest.mark.full
def test_edits_are_probed_and_staged_and_lose_nothing(trio):
    with trio.losing_nothing_on(A, B, SIX):
        mac = trio.lab("stranger", "add", D)
        trio.edit(A, B, D, SIX)
        trio.wait_for_status(f"blocked: {D} is in use by {mac}", trio.homes[C])
        assert trio.owner(C) == trio.homes[C]
        trio.lab("stranger", "remove", D)
        at_rest(trio, A, B, D, SIX)
        trio.assert_gone(C)

        trio.juju.config(APP, {"service-ips-rollout": "manual"})
        trio.edit(*LISTED)
        trio.wait_for_status("change staged")
        trio.assert_gone(C)
        trio.run(trio.leader(), "apply-service-ips", all=True)
        at_rest(trio, *LISTED)
        trio.assert_gone(D)
    trio.juju.config(APP, reset="service-ips-rollout")


@pytest.mark.full
def test_a_paused_unit_keeps_no_address_when_the_guards_files_are_removed(trio):
    unit, directory = trio.homes[A], "/run/designate-bind/keepalived"
    trio.run(unit, "pause")
    trio.settle()
    with no_hooks(trio):
        trio.shell(unit, "systemctl kill --signal=STOP designate-bind-vrrp-guard")
        trio.shell(unit, f"rm -r {directory}")
        eventually(lambda: trio.holders(A) == {A: [unit]}, 20)
        trio.shell(unit, "systemctl kill --signal=CONT designate-bind-vrrp-guard")
        wait_until_moved(trio, A, away_from=unit)
    trio.run(unit, "resume")
    at_rest(trio, *LISTED)


def test_switching_back_loses_nothing_and_stops_keepalived(trio):
    assert homes_of(trio) == trio.homes
    with trio.losing_nothing_on(*LISTED):
        trio.juju.config(APP, reset="service-ips-mode")
        trio.wait_for_status(f"active: netplan: {len(LISTED)} of {len(LISTED)}")
        trio.wait_until_served()
        assert trio.owners(*LISTED) == trio.homes
    for unit in trio.units():
        assert trio.shell(unit, "pgrep -c keepalived || true") == "0"


@pytest.mark.full
def test_named_listens_on_an_address_that_fails_over_after_it_has_missed_a_burst(trio):
    burst = 'for verb in add del; do seq -f "address $verb 127.9.0.%g/32 dev lo" 250; done'
    victim, others = trio.homes[A], set(trio.units()) - {trio.homes[A]}
    for unit in others:
        signal = "systemctl kill --signal={} named"
        trio.shell(
            unit, f"{signal.format('STOP')}; ({burst}) | ip -batch -; {signal.format('CONT')}"
        )
    at_rest(trio, *LISTED)
    trio.run(victim, "drain")
    eventually(lambda: trio.holders(A) != {A: [victim]} and trio.answers(A), 10)
    trio.run(victim, "resume")
    at_rest(trio, *LISTED)
    for name in ("keepalived", "vrrp-guard"):
        trio.shell(victim, f"systemd-analyze security --threshold=49 {APP}-{name}")

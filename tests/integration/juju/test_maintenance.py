"""Drain, pause, a broken named, and machines that die."""

import time

import jubilant
import pytest

from support.service import APP, ROOT, SIXES, A, B, eventually

DRAINED = "maintenance: Drained, safe to remove; run resume to undo"
SIX, OTHER_SIX = "2001:db8::53", "2001:db8::54"
ALL = (A, B, *SIXES)
FULL_DISK = (ROOT / "tests/soak/full-disk").read_text()


@pytest.fixture(scope="module")
def pair(shared_pair):
    shared_pair.edit(*ALL)
    return shared_pair


def roles(pair):
    (follower,) = set(pair.units()) - {pair.leader()}
    return pair.leader(), follower


def test_drain_and_resume_lose_nothing(pair):
    before = pair.owners(*ALL)
    leader, follower = roles(pair)
    with pair.losing_nothing_on(*ALL):
        assert pair.run(leader, "drain")["state"] == "pending"
        pair.settle()
        assert pair.status(leader) == DRAINED
        assert set(pair.owners(*ALL).values()) == {follower}
        assert pair.answers(pair.own_address(leader))
        with pytest.raises(jubilant.TaskError, match="No other ready unit fits"):
            pair.run(follower, "drain")
        pair.run(leader, "resume")
        pair.settle()
    assert pair.owners(*ALL) == before


@pytest.mark.full
def test_drain_remove_and_add_lose_nothing(pair):
    leader, follower = roles(pair)
    before = pair.owners(*ALL)
    with pair.losing_nothing_on(*ALL):
        pair.run(follower, "drain")
        pair.settle()
        assert pair.status(follower) == DRAINED
        pair.remove_unit(follower)
        new = pair.add_unit()
    assert pair.owners(*ALL) == {a: leader if u == leader else new for a, u in before.items()}


@pytest.mark.full
@pytest.mark.parametrize("family", [(A, B), (SIX, OTHER_SIX)], ids=["ipv4", "ipv6"])
def test_a_client_that_cached_the_giver_in_mid_handover_is_pulled_back(pair, family):
    leader, giver = roles(pair)
    address = next(a for a, unit in pair.owners(*family).items() if unit == giver)
    mac = pair.shell(giver, "ip -brief link show eth0").split()[2]
    pair.shell(giver, "systemctl stop designate-bind-watcher designate-bind-keeper")
    pair.lab("hold", giver)
    pair.run(giver, "drain")
    pair.settle()
    assert sorted(pair.holders(address)[address]) == sorted([leader, giver])

    # The worst case: the giver wins the client's fresh ARP, and lets go in that instant.
    device = pair.lab("client", "--", "ip", "route", "get", address).split(" dev ")[1].split()[0]
    with pair.probing(address, pair.own_address(leader)) as seen:
        pair.shell(giver, f"ip address flush to {address}")
        neighbour = ("ip", "neighbour", "replace", address, "lladdr", mac, "dev", device)
        pair.lab("client", "--", *neighbour, "nud", "reachable")
        pair.lab("release", giver)
        pair.settle()
    assert seen[pair.own_address(leader)]["lost"] == 0
    assert seen[address]["lost"] <= 10  # 200 ms of queries
    assert pair.owner(address) == leader
    pair.shell(giver, "systemctl start designate-bind-watcher designate-bind-keeper")
    pair.run(giver, "resume")
    pair.settle()


def test_pause_drops_the_addresses_at_once_and_resume_brings_them_back(pair):
    leader, unit = roles(pair)
    before = pair.owners(*ALL)
    pair.lab("hold", leader)
    assert pair.run(unit, "pause") == {"state": "applied"}
    assert all(unit not in holders for holders in pair.holders(*ALL).values())
    assert pair.status(unit) == "maintenance: Paused; run resume to undo"
    assert pair.shell(unit, "systemctl is-enabled named || true") == "masked"
    with pytest.raises(jubilant.TaskError, match="paused"):
        pair.run(unit, "restart-services")
    pair.lab("release", leader)
    pair.settle()
    assert set(pair.owners(*ALL).values()) == {leader}

    with pair.losing_nothing_on(*ALL):
        pair.run(unit, "resume")
        pair.settle()
    assert pair.owners(*ALL) == before


@pytest.mark.full
@pytest.mark.parametrize("action", ["drain", "pause"])
def test_the_addresses_leave_a_unit_whose_disk_is_full(pair, action):
    leader, unit = roles(pair)
    before = pair.owners(*ALL)
    places = (f"/var/lib/{APP}", "/etc/netplan", "/etc/systemd/system", "/var/lib/juju/agents")
    pair.lab("ssh", unit, "--", "sh", "-c", FULL_DISK, "-", "fill", *places)
    pair.run(unit, action)
    pair.settle()
    assert set(pair.owners(*ALL).values()) == {leader}
    assert pair.status(unit).startswith("maintenance: ")
    pair.lab("ssh", unit, "--", "sh", "-c", FULL_DISK, "-", "free", *places)
    pair.look_now(unit)
    assert "true" in pair.shell(unit, f"cat /var/lib/{APP}/standing.json").split('"seeded"')[0]
    assert pair.shell(unit, "ls /etc/netplan") == "50-cloud-init.yaml"
    pair.run(unit, "resume")
    pair.wait_until_served()
    assert pair.owners(*ALL) == before


@pytest.mark.full
def test_a_change_that_a_paused_unit_missed_is_there_when_it_takes_an_address(pair):
    leader, unit = roles(pair)
    zone = "$TTL 60\\n@ SOA ns. admin. {0} 3600 3600 86400 60\\n@ NS ns.\\nwww A 203.0.113.{0}\\n"
    pair.juju.config(APP, {"allow_transfer_nets": "localnets"})
    pair.settle()
    # The leader stands in for a primary that sends no NOTIFY.
    pair.shell(leader, f"printf '{zone.format(1)}' > /var/cache/bind/p")
    pair.shell(leader, """rndc addzone p.test '{ type primary; notify no; file "p"; };'""")
    config = f'{{ type secondary; primaries {{ {pair.own_address(leader)}; }}; file "p"; }};'
    pair.shell(unit, f"rndc addzone p.test '{config}'")
    eventually(lambda: pair.resolve(pair.own_address(unit), "www.p.test") == "203.0.113.1")
    pair.run(unit, "pause")
    pair.settle()
    pair.shell(leader, f"printf '{zone.format(2)}' > /var/cache/bind/p; rndc reload p.test")
    pair.run(unit, "resume")
    pair.wait_until_served()
    assert unit in pair.owners(A, B).values()
    assert [pair.resolve(address, "www.p.test") for address in (A, B)] == ["203.0.113.2"] * 2


@pytest.mark.full
def test_restart_services_restarts_named_and_moves_nothing(pair):
    _, unit = roles(pair)
    before, process = pair.owners(*ALL), pair.named_pid(unit)
    assert pair.run(unit, "restart-services") == {"state": "applied"}
    pair.settle()
    assert pair.named_pid(unit) != process
    assert pair.owners(*ALL) == before


@pytest.mark.full
@pytest.mark.parametrize(
    ("breaking", "mending"),
    [
        ("systemctl stop named", "systemctl start named"),
        pytest.param(
            "systemctl kill -s STOP named", "systemctl kill -s CONT named", marks=pytest.mark.full
        ),
    ],
)
def test_a_broken_named_gives_its_addresses_up_until_it_is_mended(
    pair, breaking, mending, record_property
):
    leader, unit = roles(pair)
    before = pair.owners(*ALL)
    with pair.outage_of(next(a for a in ALL if before[a] == unit), record_property):
        pair.shell(unit, breaking)
        eventually(lambda: all(units == [leader] for units in pair.holders(*ALL).values()), 120)
        pair.owners(*ALL)
    assert pair.status(unit).startswith("blocked: named is not answering")
    with pair.losing_nothing_on(*ALL):
        pair.shell(unit, mending)
        eventually(lambda: pair.holders(*ALL) == {a: [u] for a, u in before.items()}, 120)
        pair.settle()


@pytest.mark.full
def test_an_edit_outlasts_a_dead_unit_which_lets_go_when_it_boots_after_its_removal(
    pair, record_property
):
    leader, dead = roles(pair)
    theirs = [address for address, unit in pair.owners(*ALL).items() if unit == dead]
    pair.lab("power-off", dead)
    pair.edit(*(address for address in ALL if address != theirs[0]))
    pair.wait_for_status(f"service IPs served; {dead} evacuated")

    pair.remove_unit(dead, force=True)
    pair.edit(*ALL)
    assert set(pair.owners(*ALL).values()) == {leader}

    began = time.monotonic()
    pair.lab("power-on", dead)
    gone = "test ! -e /etc/netplan/zz-designate-bind.yaml && echo gone || true"
    eventually(lambda: pair.shell(dead, gone), 30)
    eventually(lambda: all(units == [leader] for units in pair.holders(*ALL).values()), 30)
    record_property("from power-on to letting go", time.monotonic() - began)
    pair.lab("power-off", dead)
    pair.add_unit()


@pytest.mark.full
def test_a_drain_goes_to_the_live_unit_while_another_is_off(service):
    service.deploy(3, A)
    drained, dead, live = (f"{APP}/{n}" for n in range(3))
    assert service.owner(A) == drained
    service.lab("power-off", dead)
    with service.losing_nothing_on(A):
        service.run(drained, "drain")
        service.settle()
    assert service.owner(A) == live
    assert service.status(drained) == DRAINED
    assert service.status(live) == f"active: Unit is ready, serving {A}"
    with pytest.raises(jubilant.TaskError, match="No other ready unit fits"):
        service.run(live, "drain")


@pytest.mark.full
def test_a_new_unit_starts_named_where_a_paused_one_was_removed_by_force(service):
    service.deploy(1, A)
    service.run(f"{APP}/0", "pause")
    service.force_out(f"{APP}/0")
    new = service.add_unit(to="0")
    service.wait_until_served()
    assert service.owner(A) == new


@pytest.mark.full
def test_removing_a_unit_leaves_the_machine_as_it_was_even_with_a_garbled_ledger(service):
    service.deploy(1, A, SIX)
    service.juju.deploy("recorder", to="0")  # which keeps the machine
    service.settle()
    service.shell(f"{APP}/0", f"echo garbled > /var/lib/{APP}/addresses.json")
    service.juju.remove_application(APP)
    service.settle()
    left = service.shell("recorder/0", "ip address; ls /etc/netplan /etc/systemd/system /var/lib")
    assert [text for text in (f"{A}/", SIX, "127.53.", APP) if text in left] == []


@pytest.mark.full
def test_a_machine_that_outlives_its_forced_removal_lets_go_or_is_a_stranger(pair):
    leader, removed = roles(pair)
    address = next(a for a, unit in pair.owners(A, B).items() if unit == removed)
    # The worst case: the leader takes this for a plain removal, and takes the address over.
    pair.lab("hold", removed)
    pair.juju.remove_unit(removed)
    eventually(lambda: leader in pair.holders(address)[address])
    pair.force_out(removed)

    def is_named_or_released():
        is_named = "in use by" in pair.application().message
        return is_named or pair.holders(address)[address] == [leader]

    eventually(is_named_or_released)
    pair.lab("power-off", removed)
    pair.wait_until_served()
    assert set(pair.owners(*ALL).values()) == {leader}

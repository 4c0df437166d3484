"""Switching a live pair between netplan and hacluster."""

import contextlib

import pytest

from support.service import APP, NETPLAN_FILE, A, B, eventually, model

pytestmark = pytest.mark.full

SIX = "2001:db8::53"
ALL = (A, B, SIX)


@pytest.fixture(scope="module", params=["debian@12", "debian@13"])
def pair(request):
    with model(request) as service:
        service.deploy(2, *ALL, base=request.param)
        for unit in service.units():  # Juju sees the service IPs only now
            service.reboot(unit)
        service.wait_until_served()
        yield service


def is_on(service, unit, address, link):
    return bool(service.shell(unit, f"ip address show dev {link} to {address}"))


@contextlib.contextmanager
def switching_to(mode, pair, record_property):
    """The block starts a switch, after which each address is where it was, under one manager."""
    before, control = pair.owners(*ALL), pair.own_address(pair.leader())
    with pair.probing(control, *ALL) as seen:
        yield
        pair.settle()
        served = f"{mode}: 3 of 3 service IPs served"
        eventually(lambda: pair.application().message == served, 180)
        eventually(lambda: all(status.startswith("active") for status in pair.statuses()))
        pair.settle()
    assert pair.owners(*ALL) == before
    for address, unit in before.items():
        in_netplan = address in pair.shell(unit, f"cat {NETPLAN_FILE} || true")
        assert in_netplan == (mode == "netplan")
        places = [link for link in ("lo", "eth0") if is_on(pair, unit, address, link)]
        in_netplan_mode = ["lo", "eth0"] if address == SIX else ["lo"]
        assert places == (in_netplan_mode if mode == "netplan" else ["eth0"])
    assert seen[control]["lost"] == 0
    gap = max(seen[address]["longest_gap"] for address in ALL)
    record_property(f"longest gap on the way to {mode}", gap)
    # Far from the 48 s that an address costs when its move goes unannounced.
    assert max(seen[address]["lost"] for address in ALL) < 150


def test_asking_for_hacluster_without_it_blocks_and_changes_nothing(pair):
    with pair.losing_nothing_on(*ALL):
        pair.juju.config(APP, {"service-ips-mode": "hacluster"})
        pair.settle()
    blocked = "blocked: service-ips-mode is hacluster; integrate with hacluster"
    assert pair.statuses() == [blocked] * 2
    pair.juju.config(APP, {"service-ips-mode": "auto"})


def test_netplan_keeps_the_addresses_for_as_long_as_the_cluster_does_not_form(
    pair, record_property
):
    with pair.losing_nothing_on(*ALL):
        pair.add_hacluster(3)
    assert all("set its cluster_count to 2" in status for status in pair.statuses())
    assert pair.application().message.startswith("switching to hacluster; 3 of 3 service IPs")
    with switching_to("hacluster", pair, record_property):
        pair.juju.config("hacluster", {"cluster_count": 2})
    ring = pair.shell(pair.leader(), "awk '/ring0_addr/ {print $2}' /etc/corosync/corosync.conf")
    assert set(ring.split()) == set(map(pair.own_address, pair.units()))


def test_pacemakers_addresses_come_back_when_networkd_drops_them(pair, record_property):
    before = pair.owners(*ALL)
    # With no monitor, Pacemaker cannot be what brings them back.
    maintenance = "crm_attribute --name maintenance-mode"
    pair.shell(before[A], f"{maintenance} --update true; crm_resource --wait")
    with pair.probing(*ALL) as seen:
        for unit in pair.units():
            # Which of the two drops them depends on systemd's version.
            pair.shell(unit, "systemctl restart systemd-networkd; networkctl reconfigure eth0")
            pair.assert_has_its_network(unit)
        eventually(lambda: all(map(pair.answers, ALL)), 10)
    record_property("longest gap", max(seen[address]["longest_gap"] for address in ALL))
    pair.shell(before[A], f"{maintenance} --delete; crm_resource --wait")
    assert pair.owners(*ALL) == before


def test_with_one_unit_of_a_pair_left_it_serves_everything(pair):
    before = pair.owners(*ALL)
    pair.lab("power-off", before[B])
    eventually(lambda: pair.holders(*ALL) == {address: [before[A]] for address in ALL})
    eventually(lambda: all(map(pair.answers, ALL)))
    pair.lab("power-on", before[B])
    eventually(lambda: pair.holders(*ALL) == {a: [u] for a, u in before.items()}, 120)
    pair.wait_until_served()


def test_the_option_switches_either_way(pair, record_property):
    with switching_to("netplan", pair, record_property):
        pair.juju.config(APP, {"service-ips-mode": "netplan"})
    assert "service_ip" not in pair.cib() and "dnsip" not in pair.cib()
    with switching_to("hacluster", pair, record_property):
        pair.juju.config(APP, {"service-ips-mode": "auto"})


def test_removing_the_relation_gives_the_addresses_back_to_netplan(pair, record_property):
    with switching_to("netplan", pair, record_property):
        pair.juju.remove_relation(APP, "hacluster")

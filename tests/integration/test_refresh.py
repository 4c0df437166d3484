"""`juju refresh` from the released charm, which is packed from this repository's history."""

import subprocess
from pathlib import Path

import pytest

from support.service import APP, CHARM, NETPLAN_FILE, NETWORKD_STARTS, A, B, C, D, eventually
from support.zones import assert_has_all, fill

RELEASE = "af41f29"
SIX, OTHER_SIX = "2001:db8::53", "2001:db8::54"
ALL = (A, B, C, SIX, OTHER_SIX)
SWALLOWED, PLAIN, DRAINED = UNITS = [f"{APP}/{n}" for n in range(3)]


@pytest.fixture(scope="module")
def released():
    script = Path(__file__).parents[2] / "tools/pack-release"
    return Path(subprocess.check_output([script, RELEASE], text=True).strip())


@pytest.mark.parametrize("base", ["debian@12", pytest.param("debian@13", marks=pytest.mark.full)])
def test_a_refresh_keeps_addresses_zones_a_drain_and_a_staged_edit(service, released, base):
    service.deploy(1, *ALL, charm=released, base=base)
    fill(service, SWALLOWED, 20)
    service.juju.add_unit(APP, num_units=2)
    service.wait_until_served(180)
    for unit in (PLAIN, DRAINED):  # now networkd, and Juju, know the addresses on the link
        service.reboot(unit)
    service.wait_until_served(180)
    service.run(DRAINED, "drain")
    service.wait_until_served()
    service.juju.config(APP, {"service-ips-rollout": "manual"})
    service.edit(A, B, D, SIX, OTHER_SIX)
    # The released charm would delete the machine's definition in its next hook.
    service.lab("hold", SWALLOWED)
    service.shell(SWALLOWED, "systemctl stop designate-bind.timer designate-bind@watch")
    service.settle()
    service.shell(SWALLOWED, "netplan set ethernets.primary.mtu=1400")
    assert service.shell(SWALLOWED, "ls /etc/netplan") == Path(NETPLAN_FILE).name
    before = service.owners(*ALL)
    # The released charm named spare addresses apart.
    statuses = [status.replace(" and spare ", ", ") for status in service.statuses()]
    traces = f"systemctl show --property=MainPID named; {NETWORKD_STARTS}"
    undisturbed = [service.shell(unit, traces) for unit in UNITS]

    with service.losing_nothing_on(*ALL, *map(service.own_address, UNITS), name="z19.test"):
        service.juju.refresh(APP, path=CHARM)
        service.settle()  # for a while, the leader runs the released charm
        service.lab("release", SWALLOWED)
        service.wait_until_served()
    assert (service.owners(*ALL), service.statuses()) == (before, statuses)
    assert [service.shell(unit, traces) for unit in UNITS] == undisturbed
    for unit in UNITS:
        definition = service.shell(unit, "netplan get ethernets.primary")
        assert "dhcp4: true" in definition and "/32" not in definition and "/128" not in definition
        assert service.shell(unit, f"ls /usr/local/lib/{APP}").split() == ["current", "trees"]
        assert APP not in service.shell(unit, "systemctl list-timers --all; systemctl --failed")
        link = service.shell(unit, "ip link show eth0; ip -4 address show eth0")
        assert "DORMANT" not in link and "/32" not in link
    assert "mtu: 1400" in service.shell(SWALLOWED, "netplan get ethernets.primary")

    # networkd still remembers what the drained unit had on its link.
    service.shell(DRAINED, "ip link set eth0 down; ip link set eth0 up")
    service.assert_has_its_network(DRAINED)
    eventually(lambda: service.holders(*ALL) == {a: [unit] for a, unit in before.items()}, 5)

    service.reboot(SWALLOWED)
    service.assert_has_its_network(SWALLOWED)
    service.wait_until_served()
    service.run(PLAIN, "apply-service-ips", all=True)
    service.run(DRAINED, "resume")
    service.wait_until_served()
    service.assert_gone(C)
    assert set(service.owners(A, B, D).values()) == set(UNITS)
    for address in (A, B, D):
        assert_has_all(service, address, 20)


@pytest.mark.full
def test_a_refresh_in_hacluster_mode_moves_nothing(service, released):
    service.deploy(2, A, B, SIX, charm=released)
    service.add_hacluster(2)
    service.wait_until_served(180)
    before, resources = service.owners(A, B, SIX), service.cib("resources")
    with service.losing_nothing_on(A, B, SIX):
        service.juju.refresh(APP, path=CHARM)
        service.wait_until_served()
    assert (service.owners(A, B, SIX), service.cib("resources")) == (before, resources)
    service.shell(before[B], "systemctl stop named")
    eventually(lambda: service.holders(A, B) == {A: [before[A]], B: [before[A]]})


@pytest.mark.full
def test_the_remedy_for_a_service_ip_in_corosyncs_ring_works_with_one_space(service, released):
    service.deploy(2, A, B, charm=released)
    service.reboot(service.owner(A))  # Juju now lists that service IP first
    service.wait_until_served()
    service.juju.refresh(APP, path=CHARM)
    service.add_hacluster(2)
    blocked = f"blocked: corosync uses service IP {A}; remove the ha relation, reboot"
    eventually(lambda: any(status.startswith(blocked) for status in service.statuses()))

    service.juju.remove_relation(APP, "hacluster")
    service.wait_until_served(180)
    for unit in service.units():
        service.reboot(unit)
        service.wait_until_served()
    service.juju.integrate(f"{APP}:ha", "hacluster:ha")
    service.wait_until_served(180)
    assert service.application().message == "hacluster: 2 of 2 service IPs served"
    before = service.owners(A, B)
    service.shell(before[B], "systemctl stop named")
    eventually(lambda: service.holders(A, B) == {A: [before[A]], B: [before[A]]})

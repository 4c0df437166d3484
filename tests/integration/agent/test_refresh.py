"""`juju refresh` from each released charm, which is packed from this repository's history."""

import itertools
import json
import shutil
import stat
import uuid
import zipfile
from pathlib import Path

import pytest

from support import designate
from support.service import (
    APP,
    CHARM,
    NETPLAN_FILE,
    NETWORKD_STARTS,
    A,
    B,
    C,
    D,
    eventually,
    released,
)
from support.zones import assert_has_all, fill

SIX, OTHER_SIX = "2001:db8::53", "2001:db8::54"
ALL = (A, B, C, SIX, OTHER_SIX)
KEYS = "grep -hoP '(?<=secret .)[^\"]+' /etc/bind/rndc.key /etc/bind/peers.key"
SWALLOWED, PLAIN, DRAINED = UNITS = [f"{APP}/{n}" for n in range(3)]


@pytest.fixture(scope="module")
def on_links(tmp_path_factory):
    """The release that held addresses on the link. Its venv is made to suit Debian 13 too."""
    charm = shutil.copy(released("af41f29"), tmp_path_factory.mktemp("release"))
    link = zipfile.ZipInfo("venv/lib/python3.13")
    link.external_attr = stat.S_IFLNK << 16
    with zipfile.ZipFile(charm, "a") as archive:
        archive.writestr(link, "python3.11")
    return Path(charm)


def what_a_refresh_keeps(service):
    keys = {unit: service.shell(unit, KEYS) for unit in service.units()}
    plan = json.loads(service.relation(service.leader(), "cluster")["application-data"]["plan"])
    resources = service.cib("resources") if "hacluster" in service.juju.status().apps else None
    processes = {unit: service.named_pid(unit) for unit in service.units()}
    return service.owners(A, B, SIX), keys, plan["staged"], resources, processes


@pytest.mark.parametrize(
    ("release", "mode"),
    [
        ("9b0efd4", "keepalived"),
        pytest.param("9b0efd4", "netplan", marks=pytest.mark.full),
        pytest.param("9b0efd4", "hacluster", marks=pytest.mark.full),
        pytest.param("af41f29", "netplan", marks=pytest.mark.full),
        pytest.param("af41f29", "hacluster", marks=pytest.mark.full),
    ],
)
def test_a_refresh_keeps_addresses_zones_keys_a_drain_and_a_staged_edit(service, release, mode):
    config = {"service-ips-rollout": "manual"}
    config |= {"service-ips-mode": mode} if mode == "keepalived" else {}
    service.deploy(2, A, B, SIX, charm=released(release), config=config)
    if mode == "hacluster":
        service.add_hacluster(2)
    service.wait_for_status(f"active: {mode}: 3 of 3", seconds=300)
    fill(service, service.units(), 20)
    (drained,) = set(service.units()) - {service.leader()}
    service.run(drained, "drain")
    service.wait_for_status("maintenance: Drained", drained)
    service.edit(A, D, SIX)
    service.wait_until_served()
    before = what_a_refresh_keeps(service)

    with service.losing_nothing_on(A, B, SIX, name="z19.test"):
        service.juju.refresh(APP, path=CHARM)
        service.wait_until_served()
    assert what_a_refresh_keeps(service) == before
    assert service.status(drained).startswith("maintenance: Drained")
    assert service.application().message.endswith("change staged, run apply-service-ips")
    for unit in service.units():
        assert APP not in service.shell(unit, "systemctl --failed; systemctl list-timers --all")
        assert "@boot" not in service.shell(unit, "ls /etc/systemd/system/*.wants")

    service.run(drained, "resume")
    service.run(drained, "apply-service-ips", all=True)
    eventually(lambda: service.holders(B) == {B: []}, 180)
    service.wait_until_served(180)
    owners = service.owners(A, D)
    assert owners[A] != owners[D]
    for address in owners:
        assert_has_all(service, address, 20)
    service.shell(owners[D], "systemctl stop named")
    eventually(lambda: service.holders(A, D) == {A: [owners[A]], D: [owners[A]]})


@pytest.mark.full
def test_a_refresh_changes_each_target_once_and_fails_no_change_in_designate(service):
    service.deploy(2, A, B, charm=released("9b0efd4"))
    service.add_designate()
    service.wait_until_served(180)
    before, states = len(designate.pools(service)) - 1, set()
    service.juju.refresh(APP, path=CHARM)

    def create_one_more():
        made = service.designate_api(
            "POST", "/zones", name=f"z{uuid.uuid4().hex}.test.", email="a@example.org"
        )

        def is_done():
            states.add(state := service.designate_api("GET", f"/zones/{made['id']}")["status"])
            return state == "ACTIVE"

        return eventually(is_done) and sorted(designate.pools(service)[-1]) == [A, B]

    eventually(create_one_more, 300)
    service.wait_until_served()
    assert create_one_more() and states <= {"PENDING", "ACTIVE"}
    for given in zip(*designate.pools(service)[before:], strict=True):
        assert len(list(itertools.groupby(given))) == 2


@pytest.mark.full
@pytest.mark.parametrize("base", ["debian@12", "debian@13"])
def test_addresses_leave_the_link_and_its_definition_is_kept(service, on_links, base):
    service.deploy(1, *ALL, charm=on_links, base=base)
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
def test_the_remedy_for_a_service_ip_in_corosyncs_ring_works_with_one_space(service, on_links):
    service.deploy(2, A, B, charm=on_links)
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

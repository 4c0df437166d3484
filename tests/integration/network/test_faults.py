"""What goes wrong with hosts, hooks and Juju's view of the network."""

import json

import jubilant
import pytest

from support.service import APP, CHARM, NETPLAN_FILE, A, B, C, eventually


@pytest.fixture
def pair(shared_pair):
    shared_pair.edit(A, B)
    shared_pair.wait_until_served()
    return shared_pair


@pytest.mark.full
@pytest.mark.standin
def test_a_new_leader_moves_nothing_and_carries_on(pair):
    before = pair.owners(A, B)
    (follower,) = set(pair.units()) - {pair.leader()}
    with pair.losing_nothing_on(A, B):
        pair.lab("elect", follower)
        pair.settle()
        assert pair.owners(A, B) == before
        pair.edit(A, B, C)
    assert pair.owner(C) == follower


@pytest.mark.full
def test_a_reboot_brings_the_same_address_back(pair):
    before = pair.owners(A, B)
    pair.lab("power-off", before[B])
    assert not pair.answers(B)
    pair.lab("power-on", before[B])
    pair.settle()
    eventually(lambda: pair.answers(B))
    assert pair.owners(A, B) == before


@pytest.mark.parametrize("address", [C, pytest.param("2001:db8::53", marks=pytest.mark.full)])
def test_an_address_that_a_stranger_holds_is_taken_only_once_it_is_free(pair, address):
    mac = pair.lab("stranger", "add", address)
    pair.edit(A, B, address)
    assert (
        f"blocked: {address} is in use by {mac}; free it or change service-ips" in pair.statuses()
    )
    assert pair.application().current == "blocked"
    pair.assert_gone(address)
    assert "blocked" in pair.run(pair.leader(), "show-service-ips")["addresses"]

    pair.lab("stranger", "remove", address)
    pair.wait_until_served(60)
    pair.owners(A, B, address)


@pytest.mark.full
def test_a_stranger_that_comes_later_is_shown_until_it_goes(pair):
    unit, mac = pair.owner(B), pair.lab("stranger", "add", B)
    with pytest.raises(jubilant.TaskError, match=f"{B} is in use by {mac}"):
        pair.run(unit, "apply-service-ips")
    pair.lab("fire", unit, "start")
    assert pair.status(unit).startswith(f"blocked: {B} is in use by {mac}")
    pair.lab("stranger", "remove", B)
    eventually(lambda: pair.status(unit).startswith("active"), 60)


def test_an_address_deleted_by_hand_comes_back_with_no_command(pair):
    unit = pair.owner(B)
    pair.lab("hold", unit)
    pair.shell(unit, f"ip address delete {B}/32 dev lo")
    eventually(lambda: pair.holders(B) == {B: [unit]}, 10)
    pair.lab("release", unit)
    pair.settle()
    assert pair.owner(B) == unit


@pytest.mark.full
def test_a_deleted_netplan_file_comes_back_with_no_command(pair):
    unit = pair.owner(B)
    pair.shell(unit, f"rm {NETPLAN_FILE}")
    pair.look_now(unit)
    assert B in pair.shell(unit, f"cat {NETPLAN_FILE}")


@pytest.mark.standin
def test_no_address_comes_up_on_a_grant_that_never_committed(pair):
    leader = pair.leader()
    failed = json.loads(pair.lab("hooks"))["failed"]
    pair.lab("sabotage", leader, "config-changed")
    pair.edit(A, B, C, settle=False)
    eventually(lambda: json.loads(pair.lab("hooks"))["failed"] > failed)
    pair.lab("hold", leader)
    holders, plan = pair.holders(C), pair.relation(leader, "cluster")["application-data"]["plan"]
    pair.lab("release", leader)
    assert C in plan or holders == {C: []}
    pair.settle()
    assert pair.owner(C) == leader


@pytest.mark.full
@pytest.mark.standin
def test_a_unit_whose_hook_dies_after_taking_an_address_keeps_it(pair):
    (follower,) = set(pair.units()) - {pair.leader()}
    pair.edit(*(address for address, unit in pair.owners(A, B).items() if unit != follower))
    pair.lab("hold", follower)
    pair.edit(A, B)
    pair.lab("sabotage", follower)
    pair.lab("release", follower)
    pair.settle()
    assert sorted(pair.owners(A, B).values()) == sorted(pair.units())


@pytest.mark.standin
def test_peers_get_the_units_own_address_though_juju_lists_a_service_ip_first(pair):
    for address, unit in pair.owners(A, B).items():
        pair.lab("network-get", unit, "ghost", address)
    pair.edit(B, A)
    for unit, other in (list(pair.units()), list(pair.units())[::-1]):

        def given(unit=unit, other=other):
            data = pair.relation(other, "cluster")["related-units"][unit]["data"]
            return {data["private-address"], data["ingress-address"]}

        eventually(lambda unit=unit: given() == {pair.own_address(unit)}, 10)
        pair.lab("network-get", unit, "normal")


@pytest.mark.full
@pytest.mark.standin
def test_network_get_that_fails_or_lists_a_ghost_takes_nothing_away(pair):
    before = pair.owners(A, B)
    unit = before[B]
    pair.lab("network-get", unit, "ghost", "198.51.100.77")
    pair.lab("fire", unit, "start")
    assert pair.status(unit) == f"active: Unit is ready, serving {B}"
    pair.lab("network-get", unit, "fail")
    pair.lab("fire", unit, "start")
    assert pair.status(unit) == "waiting: Waiting for Juju to give an address for dns-frontend"
    pair.settle()
    assert pair.owners(A, B) == before
    pair.lab("network-get", unit, "normal")
    pair.lab("fire", unit, "start")


@pytest.mark.standin
def test_hooks_write_nothing_when_nothing_has_changed(pair):
    writes = json.loads(pair.lab("hooks"))["relation-writes"]
    for unit in pair.units():
        pair.lab("fire", unit, "start")
    pair.settle()
    assert json.loads(pair.lab("hooks"))["relation-writes"] == writes


def test_behind_neutrons_port_security_a_neighbours_address_is_not_taken(pair):
    for unit in pair.units():
        pair.lab("port-security", unit, "on", A, B, C)
    mac = pair.lab("stranger", "add", C)
    pair.edit(A, B, C)
    assert f"blocked: {C} is in use by {mac}; free it or change service-ips" in pair.statuses()
    pair.assert_gone(C)
    pair.lab("stranger", "remove", C)
    pair.wait_until_served(60)
    pair.owners(A, B, C)
    for unit in pair.units():
        pair.lab("port-security", unit, "off")


@pytest.mark.full
def test_an_arp_setting_that_would_silence_an_address_blocks_and_another_unit_serves(pair):
    before = pair.owners(A, B)
    unit, setting = before[B], "net.ipv4.conf.eth0.arp_ignore"
    # A host's /proc/sys is read-only.
    sysctl = "unshare --mount-proc sysctl -w"
    pair.shell(unit, f"{sysctl} {setting}=1")
    pair.look_now(unit)
    assert pair.status(unit) == f"blocked: {setting} silences service IPs; set it to 0 with sysctl"
    assert pair.owner(B) == before[A]
    pair.shell(unit, f"{sysctl} {setting}=0")
    pair.look_now(unit)
    assert pair.owners(A, B) == before


@pytest.mark.full
@pytest.mark.parametrize("damage", ["echo garbled >", pytest.param("rm", marks=pytest.mark.full)])
def test_the_charms_own_records_are_rebuilt(pair, damage):
    six = "2001:db8::53"
    pair.edit(A, B, six)
    unit = pair.owner(six)
    status = pair.status(unit)
    with pair.losing_nothing_on(A, B, six):
        pair.shell(unit, f"cd /var/lib/{APP}; for name in *.json; do {damage} $name; done")
        pair.look_now(unit)
    assert pair.status(unit) == status
    pair.edit()
    pair.assert_gone(A, B, six)
    assert pair.shell(unit, "ls /etc/netplan") == "50-cloud-init.yaml"


def test_only_root_can_hold_the_lock(pair):
    as_nobody = "setpriv --reuid=nobody --regid=nogroup --clear-groups"
    script = f"for lock in /run/{APP}/*lock; do {as_nobody} flock -n $lock true 2>&1; done || true"
    refusals = pair.shell(pair.leader(), script).splitlines()
    assert len(refusals) == len(pair.shell(pair.leader(), f"ls /run/{APP}/*lock").split())
    assert all("Permission denied" in refusal for refusal in refusals)


@pytest.mark.full
def test_an_address_that_stops_answering_while_named_is_up_shows_in_status(pair):
    unit = pair.owner(B)
    # Local traffic takes the first rule, so the one that blocks has to go before it.
    pair.shell(
        unit,
        f"ip rule add priority 2 lookup local; ip rule add priority 1 to {B} prohibit;"
        " ip rule delete priority 0",
    )
    eventually(lambda: f"blocked: {B} is up but does not answer" in pair.status(unit), 60)
    eventually(
        lambda: f"{unit} cannot serve {B}; see its status (1 of 2" in pair.application().message
    )
    pair.shell(unit, "ip rule delete priority 1")
    pair.lab("fire", unit, "start")


@pytest.mark.full
@pytest.mark.standin
def test_under_umask_077_named_can_read_its_files(service):
    service.juju.deploy(CHARM, APP, config={"service-ips": A})
    service.lab("umask", f"{APP}/0", "077")
    service.settle()
    service.shell(f"{APP}/0", "rm /etc/bind/named.conf.options /etc/bind/db.designate-bind-*")
    service.lab("fire", f"{APP}/0", "update-status")
    service.run(f"{APP}/0", "restart-services")
    assert service.owner(A) == f"{APP}/0"

"""Service IPs on a bond and on a VLAN, both on one machine whose ports netplan finds by MAC.

The tests are one story, and each leaves the machine as the next one needs it.
"""

import contextlib
import json
from typing import NamedTuple

import pytest
import yaml
from machines import BASE_FILE, PATIENCE, SEED, SIX, UNIT, assert_booted_well, wait_for_answers

from support.service import NETPLAN_FILE, A, B, eventually, model

OTHERS_FILES = f"tail -n+1 $(ls /etc/netplan/*.yaml | grep -vx {NETPLAN_FILE})"


class Side(NamedTuple):
    """A link's addresses and the client's. Each pair is IPv4, then IPv6."""

    kind: str
    own: tuple
    service: tuple
    client: tuple


BOND = Side("bond", ("192.0.2.101", "2001:db8::101"), (A, SIX), ("192.0.2.250", "2001:db8::250"))
VLAN = Side(
    "vlan",
    ("198.51.100.101", "2001:db8:1::101"),
    ("198.51.100.10", "2001:db8:1::53"),
    ("198.51.100.250", "2001:db8:1::250"),
)
LISTED = (*BOND.service, *VLAN.service)
each_link = pytest.mark.parametrize(
    ("side", "other"), [(BOND, VLAN), (VLAN, BOND)], ids=["bond", "vlan"]
)


@pytest.fixture(scope="module")
def machine(request):
    with model(request) as service:
        service.juju.cli("move-to-space", "alpha", "198.51.100.0/24")
        service.deploy(1, B, constraints={"tags": "bond-vlan"}, bind={"dns-frontend": "alpha"})
        # The lab's second subnet has no IPv6.
        add = ("ip", "address", "add", f"{VLAN.client[1]}/64", "dev", "eth1", "nodad")
        service.lab("client", "--", *add)
        six = rf"s|^\( *\)link: eth1|&\n\1addresses: [{VLAN.own[1]}/64]|"
        service.shell(UNIT, f"sed -i '{six}' {BASE_FILE} {SEED}/network-config; netplan apply")
        wait_for_answers(service, *BOND.own, *VLAN.own, B)
        yield service


def link_of(machine, side):
    """Return what `ip` says of the link that has the unit's own address."""
    found = json.loads(machine.shell(UNIT, f"ip -json -details address show to {side.own[0]}"))
    (link,) = (each for each in found if "ifname" in each)
    return link


def name_of(machine, side):
    return link_of(machine, side)["ifname"]


@contextlib.contextmanager
def unnoticed_by(machine, *sides, serving=True):
    """These links lose no query and no carrier, and networkd leaves them alone."""
    names = "|".join(name_of(machine, side) for side in sides)
    history = (
        f"journalctl --sync; journalctl -b -o cat -u systemd-networkd | grep -E '^({names}): ';"
        f" grep . /sys/class/net/*/carrier_changes | grep -E '/({names})/'"
    )
    before = machine.shell(UNIT, history)
    assert "Gained carrier" in before
    addresses = [a for side in sides for a in (*side.own, *side.service * serving)]
    with machine.losing_nothing_on(*addresses, rate=2):
        yield
    assert machine.shell(UNIT, history) == before


def hold_hooks(machine):
    """Let nothing run the charm, even after a boot."""
    machine.lab("hold", UNIT)
    machine.shell(UNIT, "systemctl disable --now --no-reload designate-bind-watcher; sync")


def assert_the_charm_finds_all_well(machine):
    machine.lab("release", UNIT)
    machine.lab("fire", UNIT, "start")
    machine.wait_until_served(PATIENCE)
    assert machine.application().message == "netplan: 4 of 4 service IPs served"
    assert machine.status(UNIT).startswith("active")


def assert_well(machine, *sides):
    """Each address answers a client that must ask who has it, and no service IP is a source."""
    for side in sides:
        for address in side.service:
            machine.lab("client", "--", "ip", "neighbour", "flush", "to", address)
        wait_for_answers(machine, *side.own, *side.service)
        assert tuple(machine.source_towards(UNIT, client) for client in side.client) == side.own
        copies = f"ip -oneline address show to {side.service[1]} | cut -d' ' -f2"
        assert machine.shell(UNIT, copies).split() == ["lo", name_of(machine, side)]
    machine.assert_gone(B)


def test_an_edit_disturbs_no_link(machine):
    for side in (BOND, VLAN):
        assert link_of(machine, side)["linkinfo"]["info_kind"] == side.kind
    assert machine.shell(UNIT, f"grep -A1 match: {BASE_FILE} | grep -c macaddress") == "3"
    files = machine.shell(UNIT, OTHERS_FILES)
    with unnoticed_by(machine, BOND, VLAN, serving=False):
        machine.edit(*LISTED)
        machine.wait_until_served(PATIENCE)
    assert_well(machine, BOND, VLAN)
    assert "via 192.0.2.1 dev bond0" in machine.shell(UNIT, "ip route show default")
    assert machine.shell(UNIT, OTHERS_FILES) == files


@each_link
def test_the_addresses_outlast_a_flap_that_the_other_link_does_not_notice(machine, side, other):
    hold_hooks(machine)
    name = name_of(machine, side)
    with unnoticed_by(machine, other):
        machine.shell(UNIT, f"ip link set {name} down")
        assert not machine.answers(side.service[1])
        machine.shell(UNIT, f"ip link set {name} up")
        assert_well(machine, side)


@pytest.mark.parametrize(("port", "spare"), [("eth0", "eth2"), ("eth2", "eth0")])
def test_either_port_of_the_bond_carries_the_addresses(machine, port, spare):
    active = "cat /sys/class/net/bond0/bonding/active_slave"
    with unnoticed_by(machine, VLAN):
        machine.lab("cable", UNIT, port, "out")
        eventually(lambda: machine.shell(UNIT, active) == spare)
        assert_well(machine, BOND)
        machine.lab("cable", UNIT, port, "in")


def test_with_no_cable_the_addresses_on_lo_do_not_count_as_being_online(machine):
    def is_online():
        ask = "/lib/systemd/systemd-networkd-wait-online --any --timeout=10 && echo yes || true"
        return machine.shell(UNIT, ask) == "yes"

    assert is_online()
    for port in ("eth0", "eth1", "eth2"):
        machine.lab("cable", UNIT, port, "out")
    eventually(lambda: not is_online())
    assert machine.holders(A) == {A: [UNIT]}
    for port in ("eth0", "eth1", "eth2"):
        machine.lab("cable", UNIT, port, "in")
    assert_well(machine, BOND, VLAN)


@each_link
def test_the_addresses_outlast_a_rename_that_the_other_link_does_not_notice(machine, side, other):
    old, new = name_of(machine, side), f"my{side.kind}"
    # Not `netplan apply`, which disturbs every link whatever the charm does.
    rename = f"""
        set -e; cd /run/systemd/network
        sed 's/^Name=.*/Name={new}/' 10-netplan-{old}.network > 05-{new}.network; networkctl reload
        ip link set {old} down; ip link set {old} name {new}; ip link set {new} up
    """
    with unnoticed_by(machine, other):
        machine.shell(UNIT, rename)
        assert_well(machine, side)
    assert name_of(machine, side) == new


def test_the_addresses_outlast_a_boot_at_which_cloud_init_renames_every_link(machine):
    hold_hooks(machine)
    rewrite = rf"""
        sed -i 's/bond0/public/; s/eth1\.100/tagged/; s/eth\([0-9]\)/nic\1/' {SEED}/network-config
        sed -i 's/^instance-id: /&new-/' {SEED}/meta-data; sync
    """
    machine.shell(UNIT, rewrite)
    assert "public" not in machine.shell(UNIT, f"cat {BASE_FILE}")
    machine.reboot(UNIT)
    assert "public" in machine.shell(UNIT, f"cat {BASE_FILE}")
    assert_booted_well(machine, UNIT)
    assert_well(machine, BOND, VLAN)
    assert "via 192.0.2.1 dev public" in machine.shell(UNIT, "ip route show default")
    links = machine.shell(UNIT, "ls /sys/class/net").split()
    assert {"public", "tagged", "nic0", "nic1", "nic2"} <= set(links)
    assert_the_charm_finds_all_well(machine)


def bridge_as_juju_does(machine):
    """Merge every netplan file into 99-juju.yaml, and move each link's settings to a bridge."""
    network = yaml.safe_load(machine.shell(UNIT, "netplan get"))["network"]
    for side in (BOND, VLAN):
        link = link_of(machine, side)
        name = link["ifname"]
        definition = network[f"{side.kind}s"][name]
        keys = {"addresses", "routes", "dhcp4", "dhcp4-overrides", "accept-ra"} & definition.keys()
        network.setdefault("bridges", {})[f"br-{name}"] = {
            "interfaces": [name],
            "macaddress": link["address"],  # The lab's DHCP server knows a machine by it.
            **{key: definition.pop(key) for key in keys},
        }
    replace = """
        cd /etc/netplan; for file in *.yaml; do mv $file $file.bak.1700000000; done
        umask 077; printf %s "$0" > 99-juju.yaml; netplan apply
    """
    machine.lab("ssh", UNIT, "--", "sh", "-ec", replace, yaml.safe_dump({"network": network}))


def test_the_addresses_follow_the_links_under_jujus_bridges_and_can_still_be_removed(machine):
    hold_hooks(machine)
    bridge_as_juju_does(machine)
    assert f"{A}/32" in machine.shell(UNIT, "cat /etc/netplan/99-juju.yaml")
    assert_well(machine, BOND, VLAN)
    assert [name_of(machine, side) for side in (BOND, VLAN)] == ["br-public", "br-tagged"]
    assert_the_charm_finds_all_well(machine)
    with unnoticed_by(machine, BOND, VLAN, serving=False):
        machine.edit()
    machine.assert_gone(*LISTED)
    assert f"{A}/32" not in machine.shell(UNIT, "netplan get")

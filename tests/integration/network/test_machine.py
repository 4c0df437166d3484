"""What operators, cloud-init and upgrades do to a machine's network, with no hook to follow."""

import pytest

from support.service import NETPLAN_FILE, A, B, eventually, model

SIX, ANYCAST = "2001:db8::53", "203.0.113.9"
BASE_FILE = "/etc/netplan/50-cloud-init.yaml"
OTHERS_FILES = f"tail -n+1 $(ls /etc/netplan/*.yaml | grep -vx {NETPLAN_FILE})"
RESTORE = "rm /etc/netplan/*; cp -a /root/netplan/. /etc/netplan"

EVENTS = {
    "netplan set": "netplan set ethernets.primary.mtu=1400",
    "netplan apply": "netplan apply",
    "a changed id": f"sed -i s/primary:/id0:/ {BASE_FILE}",
    "a renamed file with a tab": f"sed -i 's/true$/&\\t# note/' {BASE_FILE};"
    f" mv {BASE_FILE} /etc/netplan/zz-site.yaml",
    "a restart of networkd": "systemctl restart systemd-networkd",
    "a flap": "ip link set eth0 down; ip link set eth0 up",
}
OWN_LO = {
    "no lo": "true",
    "lo in netplan": "netplan set --origin-hint 60-lo"
    f" 'ethernets.lo.addresses=[{ANYCAST}/32]'; netplan apply",
    "lo in networkd": f"printf '[Match]\\nName=lo\\n[Network]\\nAddress={ANYCAST}/32\\n'"
    " > /etc/systemd/network/50-lo.network; networkctl reload",
}
MACHINES = [
    pytest.param((base, lo), id=f"{base}, {lo}", marks=() if main else pytest.mark.full)
    for base in ("debian@12", "debian@13")
    for lo in OWN_LO
    for main in [(base, lo) == ("debian@12", "no lo")]
]


@pytest.fixture(scope="module", params=MACHINES)
def deployed(request):
    base, lo = request.param
    with model(request) as service:
        service.deploy(1, base=base)
        service.unit, service.has_own_lo = service.leader(), lo != "no lo"
        service.shell(service.unit, f"{OWN_LO[lo]}; cp -a /etc/netplan /root")
        yield service


@pytest.fixture
def machine(deployed):
    deployed.edit(A, SIX)
    yield deployed
    deployed.shell(deployed.unit, RESTORE)
    deployed.lab("release", deployed.unit)
    deployed.lab("fire", deployed.unit, "start")


def assert_well(machine):
    machine.assert_has_its_network(machine.unit)
    eventually(lambda: machine.answers(A) and machine.answers(SIX), 20)
    eventually(lambda: bool(machine.holders(ANYCAST)[ANYCAST]) == machine.has_own_lo, 10)


@pytest.mark.parametrize(
    "event",
    [pytest.param(e, marks=() if e.startswith("netplan") else pytest.mark.full) for e in EVENTS],
)
def test_the_network_and_the_addresses_outlast_an_event_and_a_boot(machine, event):
    unit = machine.unit
    machine.lab("hold", unit)
    machine.shell(
        unit, "systemctl disable --now designate-bind-watcher"
    )  # nothing wakes the charm
    machine.shell(unit, EVENTS[event])
    assert_well(machine)
    machine.reboot(unit)
    assert_well(machine)

    files = machine.shell(unit, OTHERS_FILES)
    machine.lab("release", unit)
    machine.wait_until_served()
    machine.edit()
    machine.assert_gone(A, SIX)
    assert machine.shell(unit, OTHERS_FILES) == files
    assert machine.shell(unit, f"ls {NETPLAN_FILE} || true") == ""


@pytest.mark.full
def test_the_charms_definition_has_networkd_remove_nothing_from_lo(machine):
    by_hand = "203.0.113.77"
    machine.shell(machine.unit, f"ip address add {by_hand}/32 dev lo")
    machine.shell(machine.unit, "netplan apply; systemctl restart systemd-networkd")
    assert_well(machine)
    # With the machine's own definition, it is for that to say what networkd removes.
    assert machine.has_own_lo or machine.holders(by_hand) == {by_hand: [machine.unit]}
    machine.shell(machine.unit, f"ip address flush to {by_hand}")


@pytest.mark.full
@pytest.mark.parametrize("place", ["netplan", "networkd"])
def test_a_definition_of_lo_that_comes_later_is_not_hidden(machine, place):
    unit, later, file = machine.unit, "203.0.113.10", "/etc/systemd/network/20-later.network"
    machine.lab("hold", unit)
    machine.shell(unit, "systemctl disable --now designate-bind-watcher")
    if place == "netplan" or "lo:" in machine.shell(unit, "netplan get"):
        machine.shell(unit, f"netplan set 'ethernets.lo.addresses=[{later}/32]'")
    else:
        machine.shell(
            unit, f"printf '[Match]\\nName=lo\\n[Network]\\nAddress={later}/32' > {file}"
        )
    machine.reboot(unit)
    eventually(lambda: machine.holders(later) == {later: [unit]})
    eventually(lambda: machine.answers(A) and machine.answers(SIX), 20)
    machine.lab("release", unit)
    machine.edit(B)
    assert machine.holders(later, A, B) == {later: [unit], A: [], B: [unit]}
    machine.shell(unit, f"{RESTORE}; rm -f {file}")
    machine.reboot(unit)


def test_what_an_operator_adds_to_the_charms_file_is_kept(machine):
    unit, added = machine.unit, "  # ticket 4711\n  bridges:\n    br7:\n      optional: true"
    if machine.has_own_lo:  # the charm has no file on such a machine
        machine.shell(unit, f"echo network: > {NETPLAN_FILE}")
    machine.lab("ssh", unit, "--", "sh", "-c", f'echo "$0" >> {NETPLAN_FILE}', added)
    machine.edit()
    assert added in machine.shell(unit, OTHERS_FILES)
    assert A not in machine.shell(unit, "netplan get")


@pytest.mark.full
def test_no_route_takes_a_service_ip_for_its_source(machine):
    unit, route = machine.unit, "{to: 10.9.0.0/16, via: 10.8.0.1, on-link: true}"
    own = machine.own_address(unit)
    machine.shell(unit, f"netplan set --origin-hint 60-route 'ethernets.primary.routes=[{route}]'")
    machine.reboot(unit)
    machine.wait_until_served()
    assert machine.source_towards(unit, "10.9.0.1") == own

    # A link with no address of its own borrows one from another.
    bare = "ip link add name bare type bridge; ip link set bare up"
    machine.shell(unit, "systemctl stop designate-bind-watcher")
    machine.shell(unit, f"{bare}; ip route add 10.7.0.0/16 dev bare")
    source = f"src {ANYCAST if machine.has_own_lo else own} "
    eventually(lambda: source in machine.shell(unit, "ip route get 10.7.0.1 || true"), 5)
    machine.look_now(unit)
    assert source in machine.shell(unit, "ip route get 10.7.0.1")
    machine.owners(A, SIX)
    machine.shell(unit, "ip link delete bare; systemctl start designate-bind-watcher")


@pytest.mark.full
def test_the_addresses_follow_the_link_under_a_bridge(machine):
    unit, mac = machine.unit, machine.shell(machine.unit, "ip -brief link show eth0").split()[2]
    bridged = f"""network:
      ethernets: {{primary: {{match: {{name: eth0}}}}}}
      bridges:
        br0: {{interfaces: [primary], macaddress: "{mac}", dhcp4: true, accept-ra: false,
              parameters: {{stp: false, forward-delay: 0}}, addresses: ["2001:db8::101/64"],
              routes: [{{to: "::/0", via: "2001:db8::1"}}]}}"""
    machine.lab("hold", unit)
    machine.shell(unit, f"echo '{bridged}' > {BASE_FILE}; netplan apply")
    assert_well(machine)
    assert SIX not in machine.shell(unit, "ip address show eth0")
    machine.lab("release", unit)
    machine.lab("fire", unit, "start")
    assert machine.status(unit) == f"active: Unit is ready, serving {A}, {SIX}"
    machine.shell(unit, RESTORE)
    machine.reboot(unit)

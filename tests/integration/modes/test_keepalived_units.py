"""keepalived mode as units come and go, beside other VRRP, and at its limit."""

import pytest

from support.service import APP, A, B, C, eventually
from support.vrrp import KEEPALIVED, at_rest, resources, run_plain_keepalived
from support.zones import fill

pytestmark = pytest.mark.full

MODE = {"service-ips-mode": "keepalived"}
THEIRS = "192.0.2.77"


def test_units_come_and_go_beside_another_keepalived(service):
    service.deploy(2, A, B, C)
    fill(service, service.units(), 5)
    first = service.leader()
    run_plain_keepalived(service, [first], THEIRS, router_id=255, unicast=False)
    show_pid = "systemctl show --value --property=MainPID"
    theirs = service.shell(first, f"{show_pid} keepalived")

    with service.losing_nothing_on(A, B, C, name="z1.test"):
        service.juju.config(APP, MODE)
        at_rest(service, A, B, C)
        assert {found["router_id"] for found in resources(service).values()} == {252, 253, 254}
        ours = service.shell(first, f"{show_pid} {KEEPALIVED}")
        new = service.add_unit()
        eventually(lambda: new in at_rest(service, A, B, C).values())
    assert service.shell(first, f"{show_pid} {KEEPALIVED}") == ours

    # Its machine runs on, and would take every address once it hears nobody.
    homes = at_rest(service, A, B, C)
    with service.losing_nothing_on(*(a for a in homes if homes[a] != new)):
        service.force_out(new)
        assert new not in at_rest(service, A, B, C).values()

    (second,) = set(service.units()) - {first}
    service.run(second, "drain")
    service.wait_for_status("safe to remove", second)
    with service.losing_nothing_on(A, B, C):
        service.remove_unit(second)
        service.wait_for_status("active: keepalived: 3 of 3 service IPs served")
        eventually(lambda: resources(service) == {})
        service.settle()
        # Nobody is left to tell it that it has been removed.
        service.shell(first, "systemctl stop designate-bind-watcher designate-bind-vrrp-guard")
        service.lab("power-off", new)
        service.lab("power-on", new)
        journal = f"journalctl -b -t {APP}"
        eventually(lambda: service.shell(new, journal).count("Refused") == 3)
        eventually(lambda: "yet to be checked" in service.shell(new, journal))
    assert set(service.owners(A, B, C).values()) == {first}
    assert service.shell(first, f"{show_pid} keepalived") == theirs
    assert service.holders(THEIRS) == {THEIRS: [first]}


@pytest.mark.standin
def test_an_address_with_no_stand_by_and_a_unit_that_loses_its_own_address_show(service):
    far = "198.51.100.10"
    service.deploy(3, A, far, config=MODE, to=["zone=a", "zone=a", "subnet=198.51.100.0/24"])
    service.wait_for_status(
        f"active: keepalived: 2 of 2 service IPs served; no stand-by for {far}"
    )
    service.wait_until_served()
    (standby,) = set(service.units()) - set(service.owners(A, far).values())
    service.lab("dhcp", "stop")
    service.shell(standby, f"ip address delete {service.own_address(standby)}/24 dev eth0")
    lost = "blocked: This unit has lost its address in 192.0.2.0/24; check its link and DHCP"
    service.wait_for_status(lost, standby)
    service.lab("dhcp", "start")
    service.shell(standby, "networkctl reconfigure eth0")
    service.wait_for_status("active: Unit is ready, standby", standby)


@pytest.mark.standin
def test_it_fails_over_in_an_unprivileged_container_and_keeps_the_guards_word_at_a_start(service):
    service.deploy(2, A, B, config=MODE, constraints={"tags": "unprivileged"})
    homes = at_rest(service, A, B)
    pid = "/run/designate-bind/keepalived/vrrp.pid"
    assert service.shell(homes[A], f"ps -o nice= $(cat {pid})") == "0"
    with service.idling([homes[A]], "vrrp-guard"):  # so that nothing writes the files again
        service.shell(homes[A], f"systemctl restart {KEEPALIVED}")
        eventually(lambda: service.holders(A, B) == {a: [unit] for a, unit in homes.items()})
    service.lab("power-off", homes[B])
    eventually(lambda: service.answers(B), 5)


def test_a_dead_units_share_of_64_addresses_spreads_evenly_and_nothing_else_moves(service):
    listed = [f"192.0.2.{host}" for host in range(10, 74)]
    service.deploy(3, config=MODE)
    service.edit("192.0.2.10-192.0.2.73")
    homes = at_rest(service, *listed, seconds=300)
    dead = homes[listed[1]]
    live = set(service.units()) - {dead}
    service.lab("power-off", dead)
    service.wait_for_status(f"active: keepalived: 64 of 64 service IPs served; {dead} down")
    holders = service.holders(*listed)
    assert [sum(units == [unit] for units in holders.values()) for unit in live] == [32, 32]
    assert all(holders[a] == [homes[a]] for a in listed if homes[a] != dead)
    # By now the kernel has given up on the dead unit, and queues what is sent to it.
    count = f"journalctl -u {KEEPALIVED} | grep -c 'Entering MASTER'"
    before = [service.shell(unit, count) for unit in live]
    with service.losing_nothing_on(*listed[:4]):
        service.owners(*listed)
    assert [service.shell(unit, count) for unit in live] == before

    service.edit("192.0.2.10-192.0.2.74")
    service.wait_for_status("blocked: service-ips: keepalived takes 64 addresses, not 65")


def test_switching_from_hacluster_and_back(service, record_property):
    service.deploy(2, A, B)
    service.add_hacluster(2)
    service.wait_for_status("active: hacluster: 2 of 2", seconds=240)
    before = service.owners(A, B)
    service.lab("drop", before[A], "vrrp")
    service.juju.config(APP, MODE)
    service.wait_for_status("blocked: No VRRP from")
    assert f"service_ip_{A}" in service.cib()

    with service.outage_of(A, record_property):
        service.lab("drop", before[A], "off")
        assert at_rest(service, A, B, seconds=300) == before
    assert "service_ip" not in service.cib()
    with service.outage_of(A, record_property):
        service.juju.config(APP, reset="service-ips-mode")
        service.wait_for_status("active: hacluster: 2 of 2", seconds=300)
    assert service.owners(A, B) == before

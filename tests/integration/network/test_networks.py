"""Subnets, zones and kinds of interface."""

import pytest

from support.service import APP, A, B, C, eventually

FAR, SIX = "198.51.100.10", "2001:db8::53"


def test_two_subnets_and_dual_stack(service):
    service.deploy(1, A, FAR, SIX)
    assert service.statuses() == [
        f"blocked: service-ips: {FAR} is outside every dns-frontend subnet (192.0.2.0/24)"
    ]
    near = service.owner(A)

    far = service.add_unit(to="subnet=198.51.100.0/24")
    assert service.owners(A, FAR, SIX) == {A: near, FAR: far, SIX: near}
    assert service.status(near) == f"active: Unit is ready, serving {A}, {SIX}"

    # With its last unit gone the address is reported, and holds up no later edit.
    service.remove_unit(far)
    service.edit(B, FAR)
    service.assert_gone(A, SIX)
    assert service.status(near) == f"active: Unit is ready, serving {B}"
    assert service.application().current == "blocked"
    assert f"No ready unit fits {FAR}" in service.application().message


@pytest.mark.full
@pytest.mark.standin
def test_too_many_units_leaves_the_addresses_in_different_zones(service):
    service.deploy(3, to=["zone=a", "zone=a", "zone=b"])
    service.edit(A, B)
    assert service.owners(A, B) == {A: f"{APP}/0", B: f"{APP}/2"}
    assert service.status(f"{APP}/1") == (
        "blocked: No service IP left for this unit (2 for 3 units); add one to service-ips"
    )
    service.edit(A, B, C)
    assert service.owner(C) == f"{APP}/1"


@pytest.mark.full
def test_a_frontend_on_a_second_interface(service):
    service.deploy(1, FAR, bind={"dns-frontend": "frontend"})
    unit = service.owner(FAR)
    assert service.source_towards(unit, "198.51.100.250") == "198.51.100.101"
    service.edit(A)
    assert "outside every dns-frontend subnet (198.51.100.0/24)" in service.status(unit)


@pytest.mark.full
def test_a_frontend_on_a_bridge(service):
    service.deploy(1, A, constraints={"tags": "bridge"})
    unit = service.owner(A)
    with service.losing_nothing_on(service.own_address(unit), A):
        service.edit(A, SIX)
    assert service.owner(SIX) == unit


@pytest.mark.full
def test_a_frontend_that_netplan_does_not_manage(service):
    service.deploy(1, constraints={"tags": "unmanaged"})
    unit = service.leader()
    with service.losing_nothing_on(service.own_address(unit)):
        service.edit(A, SIX)
    service.reboot(unit)
    service.wait_until_served()
    service.assert_has_its_network(unit)
    service.owners(A, SIX)


@pytest.mark.full
def test_a_link_outside_the_frontend_gets_no_address_and_notices_no_flap(service):
    service.deploy(1, A, SIX, bind={"dns-backend": "frontend"})
    unit = service.leader()
    both = "{version: 2, ethernets: {all: {match: {name: 'eth*'}, dhcp4: true}}}"
    six = "[Match]\nName=eth0\n[Network]\nDHCP=ipv4\nAddress=2001:db8::101/64"
    service.shell(unit, f'echo "network: {both}" > /etc/netplan/50-cloud-init.yaml')
    service.shell(unit, f"echo '{six}' > /etc/systemd/network/05-six.network")
    service.reboot(unit)
    service.wait_until_served()
    service.owners(A, SIX)
    other = service.shell(unit, "ip address show eth1")
    assert "198.51.100.101" in other and A + "/" not in other and SIX not in other

    service.edit(B, SIX)
    log = "journalctl -u systemd-networkd | grep eth1"
    before = service.shell(unit, log)
    with service.losing_nothing_on("198.51.100.101"):
        service.shell(unit, "ip link set eth0 down; ip link set eth0 up")
        eventually(lambda: service.answers(B) and service.answers(SIX))
    assert service.shell(unit, log) == before

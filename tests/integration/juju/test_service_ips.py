"""The main stories."""

import jubilant
import pytest

from support.service import APP, NETPLAN_FILE, A, B, C, D


@pytest.fixture
def pair(shared_pair):
    shared_pair.edit(A, B)
    return shared_pair


def test_never_set_it_serves_dns_and_leaves_the_network_alone(shared_pair):
    """This must be the first test of its model."""
    deployed = shared_pair
    assert deployed.statuses() == ["active: Unit is ready"] * 2
    assert deployed.juju.status().apps[APP].version.startswith("9.")
    for name, unit in deployed.units().items():
        assert sorted(unit.open_ports) == ["53/tcp", "53/udp"]
        assert deployed.answers(unit.public_address)
        assert "designate" not in deployed.shell(name, "ls /etc/netplan")
        assert "addresses.json" not in deployed.shell(name, "ls /var/lib/designate-bind")


def test_each_unit_serves_one_address_and_the_leader_has_the_first(pair):
    owners = pair.owners(A, B)
    assert owners[A] == pair.leader() != owners[B]
    assert pair.status(owners[B]) == f"active: Unit is ready, serving {B}"
    assert pair.application().message == "netplan: 2 of 2 service IPs served"


def test_reordering_moves_nothing(pair):
    before = pair.owners(A, B)
    pair.edit(B, A)
    assert pair.owners(A, B) == before


def test_a_redeployed_unit_gets_the_freed_address_and_the_other_never_moves(pair):
    before = pair.owners(A, B)
    old_address = pair.own_address(before[B])
    pair.remove_unit(before[B])
    pair.wait_until_served()
    assert pair.owners(A, B) == {A: before[A], B: before[A]}
    assert pair.status(before[A]) == f"active: Unit is ready, serving {A}, {B}"

    new = pair.add_unit()
    assert pair.own_address(new) != old_address
    assert pair.owners(A, B) == {A: before[A], B: new}


def test_shrinking_blocks_the_unit_left_without_and_it_still_serves_dns(pair):
    before = pair.owners(A, B)
    pair.edit(A)
    pair.assert_gone(B)
    assert pair.owner(A) == before[A]
    assert pair.status(before[B]) == (
        "blocked: No service IP left for this unit (1 for 2 units); add one to service-ips"
    )
    assert pair.answers(pair.own_address(before[B]))


def test_emptying_takes_every_address_and_the_file(pair):
    pair.edit()
    pair.assert_gone(A, B)
    assert pair.statuses() == ["active: Unit is ready"] * 2
    for unit in pair.units():
        assert pair.shell(unit, f"test -e {NETPLAN_FILE} || echo gone").strip() == "gone"


@pytest.mark.parametrize(
    ("value", "named"), [(f"{A},192.0.2.300", "192.0.2.300"), ("203.0.113.5", "203.0.113.5")]
)
def test_a_bad_or_unfit_value_blocks_and_takes_nothing_away(pair, value, named):
    before = pair.owners(A, B)
    pair.edit(value)
    assert all(s.startswith("blocked: service-ips:") and named in s for s in pair.statuses())
    assert pair.owners(A, B) == before
    with pytest.raises(jubilant.TaskError, match=named):
        pair.run(before[A], "apply-service-ips")


@pytest.mark.full
def test_the_old_spelling_works_and_must_agree(pair):
    before = pair.owners(A, B)
    pair.juju.config(APP, {"service_ips": f"{C},{D}"})
    pair.settle()
    assert all("set to different lists" in status for status in pair.statuses())
    pair.juju.config(APP, {"service-ips": "", "service_ips": f"{A} {B} {C}"})
    pair.settle()
    assert before.items() <= pair.owners(A, B, C).items()
    pair.juju.config(APP, {"service-ips": f"{A},{B}", "service_ips": ""})


@pytest.mark.full
def test_apply_restores_an_address_and_its_file(pair):
    unit = pair.owner(B)
    pair.shell(unit, f"rm {NETPLAN_FILE}; ip address flush to {B}/32")
    result = pair.run(unit, "apply-service-ips")
    assert (result["state"], result["after"]) == ("applied", B)
    assert pair.owner(B) == unit
    assert f"{B}/32" in pair.shell(unit, f"cat {NETPLAN_FILE}")


def test_show_lists_each_address_and_what_to_paste(pair):
    pair.edit(A, B, C)
    owners = pair.owners(A, B, C)
    result = pair.run(owners[B], "show-service-ips")
    rows = [line.split() for line in result["addresses"].splitlines()[1:]]
    assert [(row[0], row[1], row[3], row[4]) for row in rows] == [
        (A, owners[A], "assigned", "yes"),
        (B, owners[B], "assigned", "yes"),
        (C, owners[C], "spare", "yes"),
    ]
    assert f"ns2.ZONE. IN A {B}" in result["parent-zone"]
    assert result["neutron"].count(f"--allowed-address ip-address={C}") == 2

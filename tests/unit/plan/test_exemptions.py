"""Each exemption from the simulation's rules ends with its cause. A fault just after is caught."""

import pytest

from support.simulation import SECOND, Violation, rest
from support.simulation.faults import FAULTS
from support.simulation.scenes import (
    U0,
    U1,
    U2,
    A,
    B,
    C,
    at_rest,
    hooks_only,
    run_until,
)

UNLISTED, FAR = "192.0.2.99", "198.51.100.10"
MANAGERS = [{"has_hacluster": True}, {"mode": "keepalived"}]


def caught(text):
    return pytest.raises(Violation, match=text)


def add_a_copy(model, unit, address):
    """Bring the address up on the unit for one check."""
    model.hosts[unit].on_link.add(address)
    model.safety.check_machines()
    model.hosts[unit].on_link.remove(address)
    model.safety.check_machines()


def drop(model, unit, address):
    """Act as a hook that drops the address."""
    host = model.hosts[unit]
    before = host.up
    host.drop({address})
    model.safety.check_hook(host, model.plan, before)


def leave_the_manager(model):
    """Switch to netplan, and stop as soon as every unit knows that no manager has B."""

    def is_over():
        plans = (model.logs["plan"][host.cursor["plan"]] for host in model.hosts.values())
        is_planned = any(B in plan.failover.resources for plan in plans)
        return not is_planned and B not in model.hacluster.pacemaker.running

    model.configure(mode="netplan")
    run_until(model, is_over)


@pytest.mark.parametrize("options", MANAGERS)
def test_a_second_copy_is_excused_only_while_a_manager_has_the_address(options):
    model = at_rest(A, B, **options)
    add_a_copy(model, U0, B)
    leave_the_manager(model)
    with caught("One owner: bind/0 holds"):
        add_a_copy(model, U0, B)


@pytest.mark.parametrize("options", MANAGERS)
def test_a_unit_may_not_drop_an_address_that_a_manager_once_had(options):
    model = at_rest(A, B, **options)
    leave_the_manager(model)
    with caught("bind/1 dropped"):
        drop(model, U1, B)


def test_an_unlisted_leftover_must_go_in_the_units_next_hook():
    model = at_rest(A, B, has_hacluster=True)
    model.configure(A)
    hooks_only(model)
    model.hosts[U0].on_link.add(B)
    model.safety.check_machines()
    model.hosts[U0].drop = lambda addresses: None
    run_until(model, lambda: B not in model.hacluster.pacemaker.running)
    with caught("One owner: bind/0 holds"):
        model.hook(U0)


def test_an_evacuated_unit_may_have_a_copy_only_until_the_leader_sees_it_back():
    model = at_rest(A, B)
    model.tell(U1, powered=False)
    model.hook(U0, evacuate=U1)
    model.tell(U1, powered=True)
    add_a_copy(model, U1, UNLISTED)
    run_until(model, lambda: not model.plan.evacuated)
    with caught("One owner: bind/1 holds"):
        add_a_copy(model, U1, UNLISTED)


def test_a_double_that_a_handover_has_left_may_not_come_back():
    model = at_rest(A, B, units=3)
    model.tell(U1, drained=True)
    run_until(model, lambda: B in model.hosts[U2].up)
    model.tell(U1, powered=False)
    model.hook(U0, evacuate=U1)
    model.tell(U1, powered=True)  # the boot drops its copy
    model.safety.check_machines()
    with caught(f"One owner: {B} is up on"):
        add_a_copy(model, U1, B)


@pytest.mark.parametrize("options", MANAGERS)
def test_a_unit_that_was_off_is_excused_only_while_somebody_says_that_it_is_off(options):
    model = at_rest(A, B, **options)
    model.tell(U1, powered=False)
    model.watchers_know = True
    model.settle()
    model.tell(U1, powered=True)
    add_a_copy(model, U1, UNLISTED)
    run_until(model, lambda: not model.hacluster.pacemaker.offline)
    for unit in (U0, U1):  # one withdraws its word, and the other reads that
        model.hook(unit)
    model.hook(U0)
    with caught("One owner: bind/1 holds"):
        add_a_copy(model, U1, UNLISTED)


def test_a_lost_address_is_excused_only_until_it_is_served_again():
    model = at_rest(A, B)
    model.tell(U1, paused=True)
    drop(model, U1, B)
    run_until(model, lambda: model.plan.grants[B].units == [U0] and B in model.hosts[U0].up)
    model.hook(U0)
    with caught("bind/0 dropped"):
        drop(model, U0, B)


@pytest.mark.parametrize("options", MANAGERS)
def test_a_relisted_address_may_go_dark_only_while_its_removal_is_under_way(options):
    model = at_rest(A, B, **options)
    model.configure(A)
    run_until(model, lambda: B not in model.plan.wanted)
    model.configure(f"{A},{B}")
    model.settle()
    with caught("bind/1 dropped"):
        drop(model, U1, B)


def test_an_address_that_is_lost_with_its_named_counts_again_once_it_answers():
    model = at_rest(A, B, mode="keepalived")
    model.configure(mode="netplan")
    model.hook(U0)
    model.tell(U1, named_works=False)
    drop(model, U0, B)
    model.tell(U1, named_works=True)
    model.settle()
    with caught("bind/1 dropped"):
        drop(model, U1, B)


def test_a_standby_may_leave_an_address_dark_only_while_the_unit_that_stays_is_sick():
    def close(named_works):
        model = at_rest(A, B, mode="keepalived")
        model.configure(mode="netplan")
        model.hook(U0)
        model.hosts[U1].named_works = False
        model.keepalived.elect()
        model.hosts[U1].named_works = named_works
        return model

    drop(close(named_works=False), U0, B)
    with caught("bind/0 dropped"):
        drop(close(named_works=True), U0, B)


def test_a_unit_that_was_paused_counts_again_in_a_renumbering():
    model = at_rest(A, units=1)
    for paused in (True, False):
        model.tell(U0, paused=paused)
        model.settle()
    model.configure(B)
    with FAULTS["remove-before-adding"].planted(), caught(f"go before {B} is up"):
        model.settle()


def test_each_change_of_the_same_list_must_start_with_one_address():
    model = at_rest(A, B, C, "192.0.2.13")
    for drained in (True, False, True):
        model.tell(U1, drained=drained)
        model.settle()
    model.tell(U1, drained=False)
    with FAULTS["skip-the-first-step"].planted(), caught("the first step is"):
        model.settle()


def test_a_full_disk_excuses_only_the_addresses_that_no_other_unit_can_take():
    model = at_rest(A)
    model.tell(model.add_unit(SECOND), disk_works=False)
    model.configure(f"{A},{FAR}")
    model.settle()
    assert FAR not in model.hosts[U2].up
    rest.check_despite_faults(model)
    model.hosts[U0].drop({A})
    with caught(f"{A} is dark"):
        rest.check_despite_faults(model)

"""Switches of mode that are cut short, played on the simulation's model.

The model is calm, so it raises a violation as soon as an address is dark.
"""

from support.simulation import Model
from support.simulation.scenes import (
    U0,
    U1,
    A,
    B,
    at_rest,
    hacluster_only,
    hacluster_until,
    hooks_only,
    requested_for_b,
    under_pacemaker,
)


def test_a_report_from_before_the_way_back_does_not_show_that_netplan_has_the_address():
    model = requested_for_b()
    hacluster_only(model)
    model.configure(mode="netplan")
    hooks_only(model, but=[U1])
    assert B in model.plan.failover.resources
    model.settle()
    model.check_at_rest()


def test_the_way_back_waits_for_a_resource_that_hacluster_is_about_to_create():
    model = requested_for_b()
    model.configure(mode="netplan")
    hooks_only(model)
    assert B in model.plan.failover.resources
    hacluster_only(model)
    assert [unit for unit, host in model.hosts.items() if B in host.up] == [U1]
    model.settle()
    model.check_at_rest()


def test_a_resource_that_waits_to_be_created_finds_its_address_on_the_link():
    model = requested_for_b()
    model.configure(mode="netplan")
    hooks_only(model)
    assert B in model.hosts[U1].on_lo & model.hosts[U1].on_link


def test_an_address_stays_in_netplan_until_its_deletion_is_over_though_the_mode_is_back():
    model = under_pacemaker(A, B)
    model.configure(mode="netplan")
    hooks_only(model)
    model.hacluster.read_payload()
    model.configure(mode="hacluster")
    hooks_only(model)
    assert [host.on_lo for host in model.hosts.values()] == [{A}, {B}]
    model.settle()
    model.check_at_rest()


def test_on_the_way_to_keepalived_a_unit_keeps_what_pacemaker_has_left_until_a_handover():
    model = under_pacemaker(A, B)
    model.safety.begin(calm=False)
    model.tell(U0, named_works=False)
    hacluster_only(model)  # A moves to U1, which runs no hook and so does not report it
    model.tell(U0, named_works=True)
    model.configure(mode="keepalived", has_hacluster=False)
    hooks_only(model, but=[U1])
    assert model.plan.grants[A].units == [U0]
    model.hook(U1)
    assert A in model.hosts[U1].up
    model.settle()
    model.check_at_rest()


def test_the_way_back_does_not_wait_for_a_sick_unit_when_only_a_new_unit_can_serve():
    model = under_pacemaker(A)
    model.safety.begin(calm=False)
    for unit in (U0, U1):
        model.tell(unit, named_works=False)
    model.configure(mode="netplan")
    model.settle()
    assert A in model.hosts[U0].up  # with no unit to take it, it stays where it is
    new = model.add_unit()
    model.settle()
    assert model.hosts[new].on_lo == {A}
    model.check_at_rest()


def test_the_way_out_of_keepalived_gives_no_address_back_to_a_dead_unit():
    model = Model(f"{A},{B}", mode="keepalived")
    for _ in range(2):
        model.add_unit()
    model.settle()
    model.tell(U1, powered=False)
    model.watchers_know = True
    model.settle()
    model.configure(mode="netplan")
    model.settle()
    assert model.hosts[U0].up == {A, B}
    model.tell(U1, powered=True)
    model.settle()
    model.check_at_rest()


def test_the_way_back_waits_for_a_move_that_hacluster_is_about_to_make():
    model = under_pacemaker(A, B, "192.0.2.12")
    new = model.add_unit()
    model.hook(new)
    hacluster_only(model)  # the node joins
    hooks_only(model)
    (moving,) = (address for address, home in model.plan.target.items() if home == new)
    model.hacluster.read_payload()
    model.configure(mode="netplan")
    hooks_only(model)
    assert moving in model.plan.failover.resources
    model.settle()
    model.check_at_rest()


def test_a_node_that_joins_just_before_the_deletion_takes_no_address():
    model = under_pacemaker(A, B, "192.0.2.12")
    hacluster, new = model.hacluster, model.add_unit()

    def settle_with_the_new_node_out(until=lambda: False):
        while not until():
            hooks_only(model)
            steps = [step for step in hacluster.due() if new not in getattr(step, "args", ())]
            if until() or not steps:
                return
            model.step(steps[0])

    settle_with_the_new_node_out()
    (moving,) = (address for address, home in model.plan.target.items() if home == new)
    model.configure(mode="netplan")
    settle_with_the_new_node_out(until=lambda: moving not in model.plan.failover.resources)
    while new not in hacluster.pacemaker.members:
        model.step(hacluster.due()[0])
    assert hacluster.pacemaker.running[moving].unit != new
    model.settle()
    model.check_at_rest()


def test_a_leader_that_pacemaker_still_lists_as_offline_keeps_its_grant():
    model = under_pacemaker(A)
    model.configure(f"{A},{B}")
    model.hook(U0)
    assert model.plan.grants[B].owner == U1
    model.safety.begin(calm=False)
    model.tell(U1, powered=False)
    model.hacluster.pacemaker.notice()
    model.tell(U1, powered=True)
    model.elect(U1)
    model.hook(U1)
    assert model.plan.grants[B].owner == U1
    model.settle()
    model.check_at_rest()


def test_pacemaker_gets_no_address_from_a_unit_that_has_not_heard_of_the_switch():
    model = Model(f"{A},{B}")
    for _ in range(2):
        model.add_unit()
    model.settle()
    model.safety.begin(calm=True)
    model.hacluster.hook_begins(U1, sees_relation=True)
    model.hacluster.elect(U0)
    model.configure(has_hacluster=True)
    for _ in range(3):
        hooks_only(model, but=[U1])
        hacluster_only(model)
    assert list(model.plan.failover.resources) == [A]
    model.settle()
    model.check_at_rest()


def test_an_address_stays_with_a_holder_that_has_run_no_hook_since_pacemaker_took_over():
    model = requested_for_b()
    model.safety.begin(calm=False)
    model.tell(U1, drained=True)
    model.hook(U1)
    model.tell(U1, drained=False)
    model.hook(U1, dies=True)  # it still reports a drain, so the address gets another home
    hacluster_until(model, lambda: B in model.hacluster.pacemaker.running)
    model.hook(U0)
    assert B not in {*model.plan.grants, *model.reports[U1].failover_held}
    model.configure(has_hacluster=False)
    model.hook(U0)
    assert U1 in model.plan.grants[B].units


def test_keepalived_closes_on_a_unit_that_is_well_while_no_unit_reports_the_address():
    model = at_rest(A, mode="keepalived")
    model.configure(mode="netplan")
    model.tell(U0, paused=True)
    model.hook(U0)
    assert model.plan.grants[A].owner == U1
    model.hook(U1)
    assert A in model.hosts[U1].on_lo


def test_a_unit_that_acts_on_an_old_plan_does_not_delete_what_pacemaker_has_again():
    model = at_rest(B, A, has_hacluster=True, mode="netplan")
    model.safety.begin(calm=True)
    model.hacluster.elect(U0)
    model.configure(mode="keepalived")
    before = model.newest()
    model.configure(mode="hacluster")
    for _ in range(3):
        hooks_only(model, but=[U1])
        hacluster_only(model)
    model.hook(U1, reads=before)
    model.settle()
    model.check_at_rest()

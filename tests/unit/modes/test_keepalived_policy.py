"""keepalived mode's decisions, played on the simulation's model."""

from collections import Counter
from dataclasses import replace

from designate_bind.modes.keepalived import mesh
from designate_bind.modes.keepalived.policy import Doubled, KeepalivedPolicy
from designate_bind.modes.keepalived.priority import STEP, Condition, of_rank
from designate_bind.named.watch import HoldBack
from designate_bind.plan import planner
from designate_bind.plan.assignment import Assignment
from support.simulation import FIRST, SECOND, Model

A, B, C, FAR = "192.0.2.10", "192.0.2.11", "192.0.2.12", "198.51.100.10"
U0, U1, U2 = (f"bind/{n}" for n in range(3))


def deployed(*addresses, units=3, mode="keepalived", calm=True):
    model = Model(",".join(addresses), mode=mode)
    model.safety.begin(calm)
    for _ in range(units):
        model.add_unit()
        model.settle()
    return model


def seen(model, **changed):
    """Return the leader's view, with some fields of U0's report of VRRP changed."""
    reports = model.reports
    reports[U0] = replace(reports[U0], vrrp=replace(reports[U0].vrrp, **changed))
    return model.deployment(reports=reports)


def next_plan(deployment, plan=None):
    arguments = (deployment.reports, deployment.request, U0, deployment.failover)
    return planner.next_plan(plan or deployment.plan, *arguments)


def test_a_report_from_before_the_instance_does_not_make_a_standby_the_holder():
    model = deployed(A, units=2)
    resource, reports, policy = model.plan.failover.resources[A], model.reports, KeepalivedPolicy()
    home, standby = resource.ranking
    for applied, by_keepalived, holder in (
        (resource.since - 1, (), home),
        (resource.since - 1, (A,), home),
        (0, (), home),
        (0, (A,), standby),
        (resource.since, (A,), standby),
    ):
        reports[standby] = replace(
            reports[standby], holds=(A,), failover_held=by_keepalived, applied_revision=applied
        )
        assert policy.view(model.plan, reports).holders == {A: holder}


def test_the_mode_stays_until_the_units_hear_each_other():
    model = deployed(A, B, mode="netplan")
    model.tell(U2, hears_vrrp=False)
    model.configure(mode="keepalived")
    model.settle()
    assert not model.plan.fails_over
    assert isinstance(next(seen(model).waits()), mesh.Unheard)
    assert list(seen(model, blocked=("192.0.2.102",)).problems()) == [mesh.Deaf(U0, U2, FIRST)]
    model.tell(U2, hears_vrrp=True)
    model.settle()
    model.check_at_rest()
    assert list(seen(model).waits()) == []


def test_a_new_unit_that_nobody_hears_gets_no_instance_and_no_address():
    model = deployed(A, B, C, units=2)
    model.tell(model.add_unit(), hears_vrrp=False)
    model.settle()
    assert model.hosts[U2].up == model.keepalived.settings[U2].addresses == set()
    assert next(seen(model).waits()) == mesh.Unheard(U2)


def test_a_dead_units_addresses_spread_evenly_with_no_hook():
    model = deployed(*(f"192.0.2.{n}" for n in range(10, 22)), units=4, calm=False)
    before = {unit: model.hosts[unit].up for unit in model.hosts}
    model.tell(U1, powered=False)
    assert Counter(len(model.hosts[unit].up) for unit in model.hosts) == {4: 3, 0: 1}
    assert all(before[unit] <= model.hosts[unit].up for unit in model.hosts if unit != U1)


def test_an_address_that_fits_one_unit_stays_a_grant_and_holds_up_no_renumbering():
    model = deployed(A, B, units=2)
    model.add_unit(SECOND)
    model.configure(f"{A},{FAR}")
    model.settle()
    model.check_at_rest()
    assert (list(model.plan.grants), list(model.plan.failover.resources)) == ([FAR], [A])
    assert list(seen(model).waits()) == []


def test_an_instance_gives_way_when_somebody_else_starts_to_use_its_router_id():
    model = deployed(A, B)
    taken = model.plan.failover.resources[A].router_id
    resources = next_plan(seen(model, foreign={"192.0.2.77": taken})).failover.resources
    assert [resources[address].closing for address in (A, B)] == [True, False]
    assert next_plan(seen(model, foreign={"2001:db8::77": taken, A: taken})) == model.plan


def test_a_lost_plan_is_rebuilt_around_what_keepalived_runs():
    model = deployed(A, B, C)
    rebuilt = next_plan(seen(model), planner.recover(model.reports))
    assert rebuilt.grants == {}
    for address, old in model.plan.failover.resources.items():
        new = rebuilt.failover.resources[address]
        assert (new.router_id, new.ranking[0], len(new.ranking)) == (
            old.router_id,
            old.ranking[0],
            3,
        )


def test_an_address_on_two_live_units_is_never_green():
    model = deployed(A, B)
    reports = model.reports
    reports[U2] = replace(reports[U2], holds=(A,), failover_held=(A,), serves=(A,))
    waits = model.deployment(reports=reports).waits()
    assert Doubled(A) in waits


def test_a_hook_leaves_what_keepalived_has_or_may_take_and_drops_a_stray():
    plan = deployed(A, B, C).plan
    policy = KeepalivedPolicy(U0, masters=(A,))
    assert set(policy.restrict(Assignment(), U0, plan, [A, B], [A, B]).leave) == {A, C}


def test_a_better_condition_outweighs_any_rank_and_every_priority_is_valid():
    priorities = [[of_rank(rank) - STEP * each for rank in range(64)] for each in Condition]
    in_order = [priority for row in priorities for priority in row]
    assert in_order == sorted(in_order, reverse=True)
    assert len({row[0] for row in priorities} | {row[-1] for row in priorities}) == 10
    assert min(in_order) >= 1 and max(in_order) <= 254


def test_a_flapping_named_is_held_back_ever_longer_until_it_has_stayed_up():
    hold_back = HoldBack()
    assert not hold_back.applies(False, 0) and not hold_back.applies(True, 1)

    def held_for(failed_at):
        hold_back.applies(False, failed_at)
        return next(n for n in range(1, 999) if not hold_back.applies(True, failed_at + n))

    assert [held_for(200 * n) for n in range(1, 9)] == [2, 4, 8, 16, 32, 64, 120, 120]
    assert held_for(5000) == 2

"""hacluster mode, as units come and go."""

from dataclasses import replace

import pytest

from designate_bind.modes.pacemaker import corosync, homes, joining, resources, troubles
from designate_bind.modes.pacemaker.cib import Cib, Standstill
from designate_bind.modes.pacemaker.policy import PacemakerPolicy
from designate_bind.plan.model import FailoverPlan, Plan, Report, Resource

A, B = "192.0.2.10", "192.0.2.20"
U0, U1, NEW = (f"bind/{n}" for n in range(3))
RESOURCES = {A: Resource(1, (U0, U1), True), B: Resource(1, (U1, U0), True)}
PLAN = Plan(
    leader=U0,
    fails_over=True,
    active=(A, B),
    target={A: U0, B: U1},
    failover=FailoverPlan(1, RESOURCES, {U0: "n0", U1: "n1"}),
)


def report(unit, *addresses):
    held = dict.fromkeys(("holds", "failover_held", "serves"), addresses)
    return Report(subnets=("192.0.2.0/24",), node=f"n{unit[-1]}", ready=True, seeded=True, **held)


PAIR = {U0: report(U0, A), U1: report(U1, B)}
TRIO = PAIR | {NEW: report(NEW)}
STILL = Standstill(2, 2000)


def cib(*online, standstill=None):
    running, health = {A: ("n0",), B: ("n1",)}, {"n0": True, "n1": True}
    return Cib(True, frozenset(online), health, running, frozenset(), standstill=standstill)


def decide(reports, seen, unreported=(), now=1000):
    return joining.standstill(U0, PLAN, reports, seen, unreported, now)


def test_a_standstill_begins_as_soon_as_a_new_unit_is_known():
    assert decide(PAIR, cib("n0", "n1")) is None
    assert decide(PAIR, cib("n0")) is None
    begun = Standstill(2, 1000 + joining.LONGEST_SECONDS)
    assert decide(PAIR, cib("n0", "n1"), [NEW]) == decide(TRIO, cib("n0", "n1")) == begun


@pytest.mark.parametrize(
    ("reports", "online", "lasts"),
    [
        (TRIO, ("n0", "n1"), True),
        (TRIO, ("n0", "n2"), True),
        (PAIR, ("n0", "n1"), True),  # this unit has yet to hear of the new one
        (TRIO, ("n0", "n1", "n2"), False),
        (TRIO | {U0: replace(TRIO[U0], absent=(U1,))}, ("n0",), False),
        (TRIO | {U1: replace(TRIO[U1], ready=False)}, ("n0", "n1"), False),
    ],
)
def test_a_standstill_lasts_until_all_are_in_or_an_address_is_dark(reports, online, lasts):
    assert decide(reports, cib(*online, standstill=STILL)) == (STILL if lasts else None)


def test_a_unit_that_never_joins_gets_one_standstill():
    assert decide(TRIO, cib("n0", "n1", standstill=STILL), now=3000) == STILL
    assert decide(PAIR, cib("n0", "n1", standstill=STILL), now=3000) is None


def test_pacemaker_learns_of_a_new_home_only_when_both_units_have_a_copy():
    plan, whole = replace(PLAN, target={A: U0, B: NEW}), cib("n0", "n1", "n2")
    assert homes.ranked(RESOURCES, plan, TRIO, cib("n0", "n1")) == RESOURCES
    asked = homes.ranked(RESOURCES, plan, TRIO, whole)
    assert asked == RESOURCES | {B: replace(RESOURCES[B], moving=(U1, NEW))}
    copied = {unit: replace(report(unit, B), failover_held=()) for unit in (U1, NEW)}
    for unit, one in copied.items():
        assert homes.ranked(asked, plan, TRIO | {unit: one}, whole) == asked
    moved = homes.ranked(asked, plan, TRIO | copied, whole)[B]
    assert (moved.ranking[0], moved.moving) == (NEW, (U1, NEW))


def test_a_move_outlasts_a_restart_of_the_new_node_and_is_turned_round_by_a_drain():
    plan = replace(PLAN, target={A: U0, B: NEW})
    asked = RESOURCES | {B: replace(RESOURCES[B], moving=(U1, NEW))}
    restarting = replace(cib("n0", "n1"), offline=frozenset({"n2"}))
    assert homes.ranked(asked, plan, TRIO, restarting) == asked
    dead = TRIO | {U0: replace(TRIO[U0], absent=(U1,))}
    assert homes.ranked(asked, plan, dead, cib("n0", "n1", "n2"))[B].moving == (U1, NEW)
    drained = TRIO | {NEW: replace(report(NEW, B), drained=True)}
    assert homes.ranked(asked, plan, drained, cib("n0", "n1", "n2"))[B].moving == (NEW, U1)


def test_a_removal_asks_nothing_of_hacluster():
    plan = replace(PLAN, target={A: U0, B: U0})
    assert homes.ranked(RESOURCES, plan, {U0: PAIR[U0]}, cib("n0")) == RESOURCES


def test_a_request_after_a_removal_names_the_cluster_count_that_hacluster_needs():
    request = replace(PLAN.failover, checks_health=True, constrained=True)
    seen = replace(cib("n0"), running={A: ("n0",), B: ("n0",)}, names=frozenset({"dnsip_ban_x"}))
    edited, left = replace(PLAN, failover=request, active=(A,), target={A: U0}), {U0: PAIR[U0]}
    plan = resources.desired(edited, request, left, seen)
    policy = PacemakerPolicy(seen)
    assert "cluster_count to 1" in policy.assess(U0, plan, left).waits[0].hint
    late = replace(policy, overdue=policy.unapplied(plan))
    assert late.assess(U0, plan, left).problems[0] == troubles.TooFewUnits(U0, "hacluster", 1)


@pytest.mark.parametrize(("status", "gone"), [("joined", ()), ("left", ("1001",))])
def test_corosync_forgets_a_node_only_when_it_has_left(monkeypatch, disk, status, gone):
    state = "".join(f"nodelist.node.{n}.nodeid (u32) = 100{n}\n" for n in range(2))
    state += f"runtime.members.1001.status (str) = {status}\n"
    (disk / "conf").write_text("node {\n\tnodeid: 1000\n}\n")
    monkeypatch.setattr(corosync, "_FILE", disk / "conf")
    monkeypatch.setattr(corosync, "_LOADED", disk / "loaded")
    monkeypatch.setattr(corosync, "run", lambda *_, **__: state)
    assert corosync.gone_nodes() == gone
    assert corosync.unknown(frozenset({"1000", "1001"})) == []

    monkeypatch.setattr(corosync, "run", lambda *_, **__: state.splitlines()[0])
    assert corosync.gone_nodes() == ()
    assert corosync.unknown(frozenset({"1000", "1001"})) == ["1001"]

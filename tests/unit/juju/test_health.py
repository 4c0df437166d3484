"""What the statuses and the plan make of the watchers' findings, and of an evacuation."""

import dataclasses
import json
import time

import ops
import pytest
from ops import testing

from charm import DesignateBindCharm
from designate_bind.health import coverage, findings
from designate_bind.health.verdicts import Findings
from designate_bind.juju.status import messages
from designate_bind.modes import serving
from designate_bind.plan import codec, problems
from designate_bind.plan.model import Fault, Grant, Plan, Report, ZoneHealth
from support.hooks import (
    SPLIT,
    U0,
    U1,
    A,
    B,
    cluster,
    deployment,
    peer_report,
    plan_of,
    run,
    state,
)

U2, MAC = "designate-bind/2", "52:54:00:00:00:99"
DEAD = Findings((U1,), False, {B: Fault(U1, holder_is_silent=True)})


@pytest.fixture
def absent(monkeypatch):
    """The peers that a hook's own probe finds absent."""
    units = []
    monkeypatch.setattr(serving, "absent_peers", lambda *_: tuple(units))
    return units


@pytest.fixture
def pair(machine, absent):
    return run(state(f"{A},{B}", plan=SPLIT, peers={1: peer_report(B)}), times=2)


def with_peers(before, **peers):
    data = {int(name[-1]): report for name, report in peers.items()}
    return dataclasses.replace(
        before, relations=[dataclasses.replace(cluster(before), peers_data=data)]
    )


def act(before, action, **params):
    context = testing.Context(DesignateBindCharm)
    return context.run(context.on.action(action, params), before), context.action_results


@pytest.mark.parametrize(
    ("found", "text"),
    [
        (DEAD, f"No answer from {B}: {U1} is down; start it, or run evacuate"),
        (
            Findings(faults={B: Fault(U1)}),
            f"No answer from {B} on {U1}; check firewall and allowed address pairs",
        ),
        (
            Findings(faults={B: Fault(U1, MAC)}),
            f"{B} is also in use by {MAC}; free it or change service-ips",
        ),
        (
            Findings(cut_off=True),
            f"No answer from {A}: {U0} is cut off; check its link and firewall",
        ),
    ],
)
def test_the_application_leads_with_the_outage_and_clears(pair, found, text):
    findings.save_on_peers(found)
    broken = run(pair, "update_status")
    assert broken.app_status == ops.BlockedStatus(f"{text} (1 of 2 service IPs served)")
    findings.save_on_peers(Findings())
    assert run(broken).app_status == ops.ActiveStatus("netplan: 2 of 2 service IPs served")


def test_a_holder_believes_a_live_peer_and_not_a_dead_ones_last_words(pair, absent):
    accused = with_peers(pair, u1=peer_report(B, faults={A: Fault(U0)}))
    assert run(accused).unit_status.message.startswith(f"No answer from {A} on this unit")
    absent.append(U1)
    findings.save_on_peers(DEAD)
    assert run(accused, times=2).unit_status == ops.ActiveStatus(
        f"Unit is ready, serving {A}, {B}"
    )


@pytest.mark.parametrize("hears_gateway", [True, False])
def test_a_dead_unit_is_evacuated_unasked_unless_this_unit_may_be_cut_off(
    machine, pair, absent, hears_gateway
):
    machine.unreachable = set() if hears_gateway else {"192.0.2.1"}
    absent.append(U1)
    assert not plan_of(run(pair)).evacuated  # it may only be restarting its network
    findings.save_on_peers(DEAD)
    assert plan_of(run(pair)).presumed_dead == ((U1,) if hears_gateway else ())


def test_a_machine_that_keeps_dying_rests_longer_each_time(machine, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 10**9)
    rests = []
    for count in range(1, 5):
        plan = Plan(
            count,
            U1,
            active=(B,),
            grants={B: Grant(U1)},
            evacuated={U0: count},
            presumed_dead=(U0,),
        )
        after = run(state(B, leader=False, plan=plan, peers={1: peer_report(B)}))
        rests.append(machine.flags.rests_until - 10**9)
    assert rests == [0, 120, 240, 480] and not machine.drained
    assert after.unit_status.message.startswith("Has died again")


def test_a_drain_that_a_full_disk_has_lost_comes_back_from_the_report(machine, pair):
    machine.drained, machine.flags = True, dataclasses.replace(machine.flags, stamp=5)
    drained = run(pair)
    machine.drained, machine.flags = False, dataclasses.replace(machine.flags, stamp=0)
    run(drained)
    assert machine.drained


def test_a_follower_shows_that_the_leader_is_dead(machine, absent):
    findings.save_on_peers(DEAD)
    plan = dataclasses.replace(SPLIT, leader=U1)
    after = run(state(f"{A},{B}", leader=False, plan=plan, peers={1: peer_report(B)}), times=2)
    assert after.unit_status.message.startswith(f"No answer from {B}: {U1} is down")


def find(machine, health):
    machine.zones = dataclasses.replace(machine.zones, health=health, is_level=not health.lacking)


def test_after_a_restart_of_named_a_unit_keeps_its_address_and_takes_no_other(machine, pair):
    machine.zones = dataclasses.replace(machine.zones, compared="6")
    assert plan_of(run(pair)).grants == plan_of(pair).grants
    machine.held = []
    after = run(pair)
    assert machine.held == [] and plan_of(after).grants[A].owner == U1


def test_a_unit_that_lacks_zones_gives_its_address_to_one_that_has_them(machine, pair):
    find(machine, ZoneHealth(lacking=3, example="a.test"))
    after = run(pair)
    assert plan_of(after).grants[A].owner == U1
    assert after.unit_status.message.startswith("This unit lacks zone a.test and 2 more")


@pytest.mark.parametrize("health", [ZoneHealth(lacking=1), ZoneHealth(expired=1)])
def test_nothing_moves_if_no_unit_is_better_off(machine, pair, health):
    find(machine, health)
    after = run(with_peers(pair, u1=peer_report(B, zones=health, ready=not health.lacking)))
    assert plan_of(after).grants == plan_of(pair).grants
    assert after.unit_status.name == after.app_status.name == "blocked"


def test_unreachable_primaries_give_a_warning_with_the_time_left(machine, pair):
    find(machine, ZoneHealth(expires_at=int(time.time()) + 5 * 3600 + 600))
    after = run(pair)
    for status in (after.unit_status, after.app_status):
        assert status.name == "active"
        assert status.message.endswith("; primaries unreachable, zones expire in 5 h")


def test_a_handover_to_a_unit_that_cannot_be_reached_goes_to_another(machine, absent):
    machine.drained, machine.held, machine.unreachable = True, [A], {A}
    plan = Plan(1, active=(A,), grants={A: Grant(U0, since=1)})
    moving = run(state(A, plan=plan, peers={1: peer_report(), 2: peer_report()}))
    undone = run(with_peers(moving, u1=peer_report(A, revision=2), u2=peer_report()), times=2)
    assert machine.held == [A]
    assert plan_of(undone).grants[A] == Grant(U0, U1, revoked=True, since=4, undone=True)
    assert undone.app_status.message.startswith(f"Cannot move {A} to {U1}")
    again = run(with_peers(undone, u1=peer_report(revision=4), u2=peer_report()))
    assert plan_of(again).grants[A].units == [U2, U0]


def test_evacuate_refuses_a_unit_that_answers_unless_forced(pair):
    with pytest.raises(testing.ActionFailed, match="still answers"):
        act(pair, "evacuate", unit=U1)
    assert plan_of(act(pair, "evacuate", unit=U1, force=True)[0]).grants[B].units == [U0]


@pytest.mark.parametrize("name", [U1, "1", ' "Designate-Bind/1" '])
def test_evacuate_moves_the_addresses_until_the_unit_is_back_and_resumed(pair, absent, name):
    absent.append(U1)
    after = run(act(pair, "evacuate", unit=name)[0])
    assert after.app_status == ops.ActiveStatus(
        f"netplan: 2 of 2 service IPs served; {U1} evacuated"
    )
    absent.clear()
    back = run(with_peers(after, u1=peer_report(drained=True, evacuations=1)))
    assert (plan_of(back).evacuated, plan_of(back).grants[B].units) == ({}, [U0])
    resumed = run(with_peers(back, u1=peer_report(evacuations=1)))
    assert plan_of(resumed).grants[B].owner == U1


@pytest.mark.parametrize("name", ["", "other/1", "7", "1, 2", U0, "/*"])
def test_evacuate_refuses_what_is_not_one_peer(pair, name):
    with pytest.raises(testing.ActionFailed, match=r"is not a peer|is this unit"):
        act(pair, "evacuate", unit=name, force=True)


def test_evacuating_the_leader_says_what_it_waits_for(machine, absent):
    absent.append(U1)
    plan = dataclasses.replace(SPLIT, leader=U1)
    before = run(state(f"{A},{B}", leader=False, plan=plan, peers={1: peer_report(B)}))
    asked, results = act(before, "evacuate", unit=U1)
    assert results["waiting-for"].startswith("Juju to elect a new leader")
    assert plan_of(run(dataclasses.replace(asked, leader=True))).grants[B].units == [U0]


@pytest.mark.parametrize("first", ["hook", "resume"])
def test_an_evacuated_unit_comes_back_drained_unless_it_is_resumed(machine, absent, first):
    machine.held = [A]
    plan = Plan(2, active=(A,), grants={A: Grant(U1)}, evacuated={U0: 1})
    before = state(A, leader=False, plan=plan, peers={1: peer_report(A)})
    after = run(before if first == "hook" else act(before, "resume")[0])
    report = codec.loads(Report, cluster(after).local_unit_data["report"])
    assert (machine.held, report.evacuations, report.drained) == ([], 1, first == "hook")


def test_show_service_ips_says_what_is_wrong_first(pair):
    findings.save_on_peers(DEAD)
    _, results = act(pair, "show-service-ips")
    assert results[min(results)].startswith(f"No answer from {B}")
    assert results["state"] == "pending"
    first = json.loads(results["json"])["addresses"][0]
    assert (first["address"], first["state"], first["served"]) == (B, "down", False)


def units_on_one_subnet(count):
    report = Report(subnets=("192.0.2.0/24",), ready=True)
    return {f"bind/{n}": report for n in range(count)}


@pytest.mark.parametrize("count", [2, 5, 60])
def test_every_unit_is_watched_and_the_watching_grows_in_step_with_the_units(count):
    reports, plan = units_on_one_subnet(count), Plan(leader="bind/0")
    watched = [coverage.watched_units(deployment(unit, plan, reports)) for unit in reports]
    assert set().union(*watched[1:]) >= set(list(reports)[:-1])
    assert watched[0] == reports.keys() - {"bind/0"}
    assert sum(map(len, watched)) <= 3 * count


def test_the_longest_values_still_leave_the_remedy():
    six, unit = "2001:db8:1234:5678:9abc:def0:1234:5678", "a-long-name-for-designate-bind/123"
    status = messages.of_problem(
        problems.Dropped(unit, (six, six)), count="1 of 2 service IPs served"
    )
    assert len(status.message) <= messages.MAX_LENGTH
    assert "check firewall and allowed address pairs" in status.message

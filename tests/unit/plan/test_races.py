"""Rare orders of hooks, played by hand. Each breaks a rule if its fix is undone."""

import pytest

from support.simulation import Violation, rest
from support.simulation.faults import RARE
from support.simulation.scenes import (
    U0,
    U1,
    U2,
    A,
    B,
    at_rest,
    hacluster_only,
    hacluster_until,
    hooks_only,
    requested_for_b,
    under_pacemaker,
)


def an_edit_is_reverted_while_a_hook_dies():
    model = at_rest(A)
    model.configure(f"{A},{B}")
    model.hook(U0)
    model.hook(U1, dies=True)
    model.configure(A)
    model.settle(but=[U1])
    return model


def a_move_is_undone_after_its_giver_was_told_to_release():
    model = at_rest(A, B)
    model.safety.begin(calm=True)
    before = model.newest("plan")
    model.configure(A)
    model.hook(U0)
    removal = model.newest("plan")
    model.tell(U1, drained=True)
    model.hook(U1, reads=before)
    model.configure(f"{A},{B}")
    model.hook(U0)
    model.tell(U0, named_works=False)
    model.settle(but=[U1])
    model.hook(U1, reads=removal)
    model.tell(U0, named_works=True)
    return model


def a_receiver_is_drained_and_the_giver_never_had_the_address():
    model = at_rest(A, units=3)
    model.tell(U1, disk_works=False)
    model.configure(f"{A},{B}")
    for unit in (U0, U1, U0):
        model.hook(unit)
    model.tell(U2, drained=True)
    model.hook(U2, reads={"plan": len(model.logs["plan"]) - 2})
    model.hook(U2, dies=True)
    model.hook(U0)
    model.hook(U2)
    model.tell(U1, disk_works=True)
    return model


def hacluster_mode_ends_before_the_units_know_of_a_death():
    model = at_rest(A, B, has_hacluster=True)
    model.tell(U1, powered=False)
    model.settle()
    model.configure(mode="netplan")
    model.settle()
    model.tell(U1, powered=True)
    return model


def both_units_are_drained_and_each_has_an_old_report_of_the_other():
    model = at_rest("203.0.113.53", units=3, mode="bgp")
    model.tell(U0, paused=True)
    model.settle()
    model.routers.rest()
    old = model.newest(U1, U2)
    for unit, other in ((U1, U2), (U2, U1)):
        model.tell(unit, drained=True)
        model.hook(unit, reads={other: old[other]})
    model.hook(U0)
    for unit, other in ((U1, U2), (U2, U1)):
        model.hook(unit, reads={other: old[other]})
    return model


def named_dies_and_the_receivers_disk_is_full():
    model = at_rest(A, units=3)
    model.tell(U1, disk_works=False)
    model.tell(U0, named_works=False)
    model.settle()
    rest.check_despite_faults(model)
    model.tell(U1, disk_works=True)
    return model


def pacemaker_is_ready_before_an_owner_has_heard_of_the_switch():
    model = at_rest(B, A, has_hacluster=True, mode="netplan")
    model.safety.begin(calm=True)
    model.hacluster.elect(U0)
    model.configure(mode="keepalived")
    before = model.newest("plan", "config")
    model.configure(mode="hacluster")
    for _ in range(3):
        hooks_only(model, but=[U1])
        hacluster_only(model)
    model.hook(U1, reads=before)
    model.hook(U1)
    return model


def hacluster_goes_while_an_owner_has_its_address_on_the_link_alone():
    model = requested_for_b()
    hacluster_only(model)
    model.configure(has_hacluster=False)
    hooks_only(model, but=[U1])
    return model


def hacluster_is_related_again_while_a_unit_is_on_the_old_plan():
    model = under_pacemaker(A, B)
    before = model.newest("plan")
    model.configure(has_hacluster=False)
    model.hook(U0)
    model.hook(U1, reads=before)
    hacluster_only(model)
    assert model.hacluster.is_gone
    model.configure(has_hacluster=True)
    model.hook(U1, reads=before)
    return model


def a_unit_boots_with_keepalived_after_the_mode_has_ended():
    model = at_rest(A, B, mode="keepalived")
    model.tell(U1, powered=False)
    model.watchers_know = True
    model.configure(mode="netplan")
    model.settle()
    model.tell(U1, powered=True)
    model.safety.check_machines()
    return model


def a_paused_unit_boots_while_hacluster_goes():
    model = requested_for_b()
    model.safety.begin(calm=False)
    hacluster_only(model)
    model.hook(U0)
    model.tell(U1, powered=False, paused=True)
    model.configure(has_hacluster=False)
    model.tell(U1, powered=True)
    model.hook(U1)
    return model


def hacluster_goes_and_leaves_an_address_where_none_was_expected():
    model = at_rest(A, units=3, has_hacluster=True)
    model.configure(f"{A},{B}")
    hooks_only(model, but=[U2])
    hacluster_only(model)
    for unit in (U0, U1):
        model.tell(unit, named_works=False)
    hacluster_only(model)
    assert B in model.hosts[U2].up
    for unit in (U0, U1):
        model.tell(unit, named_works=True)
    model.configure(has_hacluster=False)
    for unit in (U0, U2):
        model.hook(unit)
    model.hook(U1, reads={"plan": len(model.logs["plan"]) - 2})
    hacluster_only(model)
    return model


def hacluster_creates_an_unlisted_address_just_before_it_goes():
    model = requested_for_b()
    model.configure(A)
    hooks_only(model)
    hacluster_until(model, lambda: B in model.hacluster.pacemaker.running)
    model.configure(has_hacluster=False)
    for unit in (U1, U0):
        model.hook(unit)
    hacluster_only(model)
    return model


RACES = {
    both_units_are_drained_and_each_has_an_old_report_of_the_other: "excuse-every-drain",
    an_edit_is_reverted_while_a_hook_dies: "trust-an-old-report",
    a_move_is_undone_after_its_giver_was_told_to_release: "trust-a-report-after-undoing",
    a_receiver_is_drained_and_the_giver_never_had_the_address: "undo-to-an-empty-unit",
    hacluster_mode_ends_before_the_units_know_of_a_death: "undo-a-failover",
    named_dies_and_the_receivers_disk_is_full: "wait-for-a-full-disk",
    pacemaker_is_ready_before_an_owner_has_heard_of_the_switch: "hand-over-unannounced",
    hacluster_goes_while_an_owner_has_its_address_on_the_link_alone: "keep-old-grants",
    hacluster_is_related_again_while_a_unit_is_on_the_old_plan: "adopt-on-lo-alone",
    a_unit_boots_with_keepalived_after_the_mode_has_ended: "boot-without-a-probe",
    a_paused_unit_boots_while_hacluster_goes: "claim-while-not-ready",
    hacluster_goes_and_leaves_an_address_where_none_was_expected: "detach-without-a-record",
    hacluster_creates_an_unlisted_address_just_before_it_goes: "detach-without-a-record",
}


def play_to_rest(race):
    model = race()
    model.settle()
    model.check_at_rest()


@pytest.mark.parametrize("race", RACES)
def test_a_race_breaks_no_rule(race):
    play_to_rest(race)


@pytest.mark.parametrize("race", RACES)
def test_a_race_breaks_a_rule_without_its_fix(race):
    fault = RARE[RACES[race]]
    with fault.planted(), pytest.raises(Violation, match=f"^{fault.rule}"):
        play_to_rest(race)


def test_every_rare_fault_has_a_race():
    assert set(RACES.values()) == RARE.keys()

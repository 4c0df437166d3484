"""Stories of the peer protocol, played on the simulation's model."""

import pytest

from designate_bind.plan import evacuation, rollout
from support.simulation import FIRST, SECOND, Model

A, B, C, D, E = (f"192.0.2.{n}" for n in range(10, 15))
FAR = "198.51.100.10"
U0, U1, U2 = (f"bind/{n}" for n in range(3))


def deployed(*addresses, units=2, manual=False):
    model = Model(",".join(addresses), manual)
    for _ in range(units):
        model.add_unit()
        model.settle()
    return model


def edit(model, *addresses, but=()):
    model.configure(",".join(addresses))
    model.settle(but)


def waits(model):
    return [(wait.unit, wait.address) for wait in rollout.waits(model.plan, model.reports)]


def test_a_bad_value_leaves_the_last_list_in_force_for_replacements_too():
    model = deployed(A, B)
    edit(model, "nonsense")
    model.remove_unit(U1)
    model.add_unit()
    model.settle()
    assert model.holdings() == {0: [A], 2: [B]}


def test_a_misfit_lets_additions_in_and_nothing_out_until_its_unit_comes():
    model = deployed(A, B)
    edit(model, A, C, FAR)
    assert model.holdings() == {0: [A, C], 1: [B]}
    model.add_unit(SECOND)
    model.settle()
    assert model.holdings() == {0: [A], 1: [C], 2: [FAR]}


def test_an_old_address_waits_for_a_replacement_on_a_unit_that_is_not_ready():
    model = deployed(A, units=1)
    model.tell(model.add_unit(SECOND), named_works=False)
    edit(model, FAR)
    assert model.holdings() == {0: [A], 1: []}
    model.tell(U1, named_works=True)
    model.settle()
    assert model.holdings() == {0: [], 1: [FAR]}


def test_the_last_address_stays_when_its_replacements_unit_leaves():
    model = deployed(A, units=1)
    model.tell(model.add_unit(SECOND), named_works=False)
    edit(model, FAR)
    model.remove_unit(U1)
    model.settle()
    assert model.holdings() == {0: [A]}


def test_a_revert_does_not_queue_behind_a_dead_unit():
    model = deployed(A, B)
    model.tell(U1, powered=False)
    edit(model, C, D)
    edit(model, A, B)
    assert model.holdings() == {0: [A], 1: [B]}


def test_an_address_that_no_ready_unit_fits_stays_where_it_is():
    model = deployed(A, units=1)
    model.tell(U0, named_works=False)
    model.settle()
    assert model.holdings() == {0: [A]}


def test_removals_go_one_at_a_time():
    model = deployed(A, B, C, units=3)
    slow = model.plan.grants[B].owner
    edit(model, but=[slow])
    assert waits(model) == [(slow, B)]
    assert sorted(a for held in model.holdings().values() for a in held) == [B, C]


@pytest.fixture
def halted():
    model = deployed(A, B)
    model.strangers.add(C)
    edit(model, C, D)
    assert model.holdings() == {0: [A], 1: [B, D]}
    assert waits(model) == [(U0, C)]
    return model


def test_a_revert_does_not_queue_behind_a_halt(halted):
    edit(halted, A, B)
    halted.free(C)
    halted.settle()
    assert halted.holdings() == {0: [A], 1: [B]}


def test_a_drain_does_not_queue_behind_a_halt(halted):
    halted.tell(U0, drained=True)
    halted.settle()
    assert halted.holdings() == {0: [], 1: [A, B, D]}


def test_an_old_address_not_yet_replaced_outlives_its_unit(halted):
    halted.remove_unit(U1)
    halted.settle()
    assert halted.holdings() == {0: [A, B, D]}


def test_a_drain_goes_round_the_dead_unit_that_a_rollout_waits_for():
    model = deployed(A, B, C, units=3)
    model.tell(U1, powered=False)
    (theirs,) = model.hosts[U1].holds
    edit(model, *sorted({A, B, C} - {theirs}))
    model.tell(U2, drained=True)
    model.settle()
    assert set(model.holdings()[0]) == {A, B, C} - {theirs}
    assert model.holdings()[2] == []


def test_a_drain_goes_to_a_live_unit_and_the_dead_one_gets_its_share_when_it_returns():
    model = deployed(A, B, units=3)
    model.tell(U2, powered=False)
    model.tell(U0, drained=True)
    model.settle()
    assert model.holdings() == {0: [], 1: [A, B], 2: []}
    assert waits(model) == []
    model.tell(U2, powered=True)
    model.settle()
    assert model.holdings() == {0: [], 1: [B], 2: [A]}


def test_a_garbled_plan_is_rebuilt_from_what_the_units_hold():
    model = deployed(A, B, manual=True)
    edit(model, C, D)
    model.write("plan", None)
    model.hook(U0)
    model.settle()
    assert model.holdings() == {0: [A], 1: [B]}
    assert model.plan.staged == (C, D)


def test_an_addition_makes_only_its_unit_and_the_leader_write():
    model = deployed(A, B, C, units=3)
    writes = model.writes
    edit(model, A, B, C, D)
    assert model.writes - writes == 2


def confirm(model, unit, scope="share"):
    model.hook(unit, confirm=scope)
    model.settle()


def test_the_list_given_at_deploy_needs_no_confirmation_even_for_a_late_subnet():
    model = Model(f"{A},{FAR}", manual=True)
    for subnet in (FIRST, SECOND):
        model.add_unit(subnet)
        model.settle()
    assert model.holdings() == {0: [A], 1: [FAR]}


@pytest.mark.parametrize(
    ("before", "after", "unit", "holdings"),
    [
        ((A, B), (C, D), U1, {0: [A], 1: [D]}),
        ((A, B), (A, B, C, D), U1, {0: [A], 1: [B, D]}),
        ((A, B), (), U0, {0: [], 1: [B]}),
        # Evening out would move one of the other unit's two; that is not this unit's share.
        ((A, B, C, D), (D,), U0, {0: [], 1: [C, D]}),
    ],
)
def test_a_confirmation_changes_one_units_share(before, after, unit, holdings):
    model = deployed(*before, manual=True)
    untouched = model.holdings()
    edit(model, *after)
    assert model.holdings() == untouched
    confirm(model, unit)
    assert model.holdings() == holdings


@pytest.mark.parametrize("scope", ["share", "all"])
def test_a_confirmation_is_used_once(scope):
    model = deployed(A, B, manual=True)
    edit(model, C, D)
    confirm(model, U1, scope)
    model.tell(U1, powered=False)  # so that its confirmation stays in its report
    model.configure(f"{A},{B}", manual=False)
    model.settle()
    model.configure(f"{C},{D}", manual=True)
    model.settle()
    assert model.plan.active == (A, B)


def test_a_further_edit_voids_a_confirmation_that_the_leader_has_not_used():
    model = deployed(A, B, manual=True)
    model.configure(f"{C},{D}")
    model.hook(U1, confirm="all")
    edit(model, C, E, but=[U1])
    edit(model, C, D)
    assert model.holdings() == {0: [A], 1: [B]}


def test_a_unit_that_reports_on_a_lost_plan_follows_the_rebuilt_one():
    model = deployed(A)
    for unit in (U1, U0) * 3:  # revisions that no report shows
        model.elect(unit)
        model.settle()
    model.configure(f"{A},{B}")
    model.hook(U0)
    lost = model.plan
    model.write("plan", None)
    model.hook(U0)

    model.logs["plan"].append(lost)  # this hook had read the plan before it was garbled
    model.hook(U1)
    model.logs["plan"].pop()
    model.hosts[U1].cursor["plan"] = 0
    model.tell(U1)
    model.settle()
    edit(model, A)
    assert model.holdings() == {0: [A], 1: []}


def test_another_unit_stands_in_for_one_that_cannot_bring_its_address_up():
    model = deployed(A)
    model.tell(U1, disk_works=False)
    edit(model, A, B)
    assert model.holdings() == {0: [A, B], 1: []}
    assert waits(model) == [(U1, B)]
    model.tell(U1, disk_works=True)
    model.settle()
    assert model.holdings() == {0: [A], 1: [B]}


def test_a_new_leader_with_old_reports_does_not_evacuate_a_unit_again():
    model = deployed(A, B, units=3)
    model.tell(U1, powered=False)
    model.hook(U0, evacuate=U1)
    model.settle()
    old = model.reports
    model.tell(U1, powered=True)
    model.settle()
    assert (model.plan.evacuated, old[U0].evacuate) == ({}, {U1: 1})
    assert evacuation.accept_requests(model.plan, old).evacuated == {}

    model.tell(U1, powered=False)
    model.hook(U0, evacuate=U1)
    assert model.plan.evacuated == {U1: 2}

"""The planner, against brute force and by example."""

import itertools
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from designate_bind.plan.placement import place

A, B, C, D, E, F = ADDRESSES = [f"192.0.2.{n}" for n in range(10, 16)]
U0, U1, U2, U3 = UNITS = [f"bind/{n}" for n in (0, 1, 2, 10)]
NO_ZONES = dict.fromkeys(UNITS, "")


def anywhere(addresses, units):
    return dict.fromkeys(addresses, frozenset(units))


@st.composite
def models(draw):
    addresses = ADDRESSES[: draw(st.integers(1, 6))]
    subnets = draw(st.lists(st.frozensets(st.sampled_from(UNITS)), min_size=1, max_size=3))
    candidates = {address: draw(st.sampled_from(subnets)) for address in addresses}
    current = draw(st.dictionaries(st.sampled_from(addresses), st.sampled_from(UNITS)))
    zones = {unit: draw(st.sampled_from("ab")) for unit in UNITS}
    return candidates, current, zones, draw(st.sampled_from(UNITS))


def badness(placed, candidates, current, zones, leader):
    """The promised order of priority: lower is better."""
    staying = [(address, unit) for address, unit in current.items() if unit in candidates[address]]
    ages = {a: [x for x, u in staying if u == unit].index(a) for a, unit in staying}
    return (
        sorted(Counter(placed.values()).values(), reverse=True),
        sum(placed[address] != unit for address, unit in staying),
        sum(ages[address] for address, unit in staying if placed[address] == unit),
        sum(n * n for n in Counter(zones[unit] for unit in placed.values()).values()),
        next(iter(placed.values()), leader) != leader,
    )


@settings(max_examples=400)
@given(models())
def test_no_placement_is_better(model):
    servable = {address: sorted(units) for address, units in model[0].items() if units}
    placed = place(*model)
    assert list(placed) == list(servable)
    assert all(placed[address] in units for address, units in servable.items())
    every = (dict(zip(servable, p, strict=True)) for p in itertools.product(*servable.values()))
    assert badness(placed, *model) == min(badness(other, *model) for other in every)


@given(models(), st.randoms(), st.sampled_from(UNITS))
def test_reordering_or_a_new_leader_moves_nothing(model, random, new_leader):
    candidates, _, zones, _ = model
    placed = place(*model)
    shuffled = dict(random.sample(list(candidates.items()), len(candidates)))
    assert place(shuffled, placed, zones, new_leader) == placed


def test_the_leader_takes_the_first_then_list_order_meets_unit_number():
    placed = place(anywhere(ADDRESSES, UNITS), {}, NO_ZONES, U2)
    assert list(placed.values()) == [U2, U0, U1, U3, U2, U0]


def test_mixed_subnets_defeat_a_greedy_pass():
    candidates = {A: frozenset({U0, U1}), B: frozenset({U0})}
    assert place(candidates, {}, NO_ZONES, U0) == {A: U1, B: U0}


def test_the_address_taken_last_leaves_first():
    assert place(anywhere([A, B], [U0, U1]), {B: U0, A: U0}, NO_ZONES, U0) == {A: U1, B: U0}


def test_each_family_is_spread_alone():
    six = ["2001:db8::1", "2001:db8::2"]
    placed = place(anywhere([A, six[0], B, six[1]], [U0, U1]), {}, NO_ZONES, U0)
    assert list(placed.values()) == [U0, U0, U1, U1]


def test_the_largest_model_is_even():
    units = [f"bind/{n}" for n in range(64)]
    subnets = [frozenset(units[:40]), frozenset(units[24:]), frozenset(units[::2])]
    candidates = {f"2001:db8::{n + 1:x}": subnets[n % 3] for n in range(256)}
    placed = place(candidates, {}, dict.fromkeys(units, ""), units[0])
    assert set(Counter(placed.values()).values()) == {4}

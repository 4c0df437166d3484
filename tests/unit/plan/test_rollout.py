"""A large change starts with one address, and then goes unit by unit."""

from collections import Counter
from itertools import groupby

import pytest

from support.simulation import Model

U0, U1, U2 = (f"bind/{n}" for n in range(3))


def numbered(count, first=0x1000):
    return [f"2001:db8::{first + n:x}" for n in range(count)]


def deployed(count):
    model = Model(",".join(numbered(count)))
    for _ in range(3):
        model.add_unit()
        model.settle()
    return model


def renumber(model):
    model.configure(",".join(numbered(len(model.plan.active), first=0x2000)))


def resume(model):
    model.tell(U2, drained=True)
    model.settle()
    model.tell(U2, drained=False)


def steps(model, start):
    """Play a change. For each step, return how many addresses each unit was to give up."""
    start(model)
    seen = len(model.logs["plan"])
    model.settle()
    losing = (
        Counter(grant.previous_owner for grant in plan.grants.values() if grant.previous_owner)
        for plan in model.logs["plan"][seen:]
    )
    return [dict(step) for step, _ in groupby(losing) if step]


@pytest.mark.parametrize(("change", "sizes"), [(renumber, [1, 7, 8, 8]), (resume, [1, 3, 4])])
def test_one_address_goes_first_and_then_one_unit_at_a_time(change, sizes):
    found = steps(deployed(24), change)
    assert [len(step) for step in found] == [1] * len(sizes)
    assert sum(found[0].values()) == 1
    assert sorted(sum(step.values()) for step in found) == sizes


def test_the_same_change_starts_with_one_address_each_time():
    model = deployed(24)
    for _ in range(2):
        assert sum(steps(model, resume)[0].values()) == 1


@pytest.mark.parametrize("change", [renumber, resume])
def test_the_number_of_steps_does_not_grow_with_the_addresses(change):
    assert len(steps(deployed(256), change)) == len(steps(deployed(26), change))


def test_when_the_first_address_fails_the_others_stay():
    model = deployed(24)
    resume(model)
    before = model.holdings()
    model.tell(U2, disk_works=False)
    model.settle()
    assert model.holdings() == before
    assert sum(bool(grant.previous_owner) for grant in model.plan.grants.values()) == 1


def test_a_unit_that_does_not_release_halts_the_units_after_it():
    model = deployed(24)
    old = set(model.plan.active)
    model.configure(",".join(numbered(24) + numbered(24, first=0x2000)))
    model.settle()
    model.configure(",".join(numbered(24, first=0x2000)))
    model.settle(but=[U2])
    assert {u: len(host.holds & old) for u, host in model.hosts.items()} == {U0: 0, U1: 8, U2: 8}

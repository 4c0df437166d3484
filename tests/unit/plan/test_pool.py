"""The addresses that the units give to Designate, and the count of zones."""

import random
from dataclasses import replace

import pytest

from designate_bind.plan import diagnosis, planner, pool, problems
from designate_bind.plan.address_list import parse
from designate_bind.plan.assignment import assign
from designate_bind.plan.model import Backend, Plan, Report
from designate_bind.plan.policy import Policy
from designate_bind.plan.staging import Request

SUBNET = "192.0.2.0/24"
A, B, C, D = (f"192.0.2.{n}" for n in (10, 20, 30, 40))


class Site:
    """Units that run their hooks in any order, each on the last plan."""

    def __init__(self, units, *addresses, seed=0, backend=SUBNET):
        self.random, self.backend, self.listed = random.Random(seed), backend, addresses
        self.plan, self.reports, self.made = Plan(), {}, 0
        # The targets of the units that have left their peers, and not yet Designate.
        self.leaving, self.history = {}, []
        for _ in range(units):
            self.add()
        self.settle()

    def add(self):
        own = f"192.0.2.{100 + self.made}"
        self.reports[f"bind/{self.made}"] = Report(
            0, (SUBNET,), (), (own,), ready=True, seeded=True
        )
        self.made += 1

    def remove(self, unit):
        if backend := self.reports.pop(unit).backend:
            self.leaving[unit] = backend.target

    def targets(self):
        return {u: r.backend.target for u, r in self.reports.items() if r.backend} | self.leaving

    def hook(self, unit):
        last, plan = self.reports[unit], self.plan
        asked = assign(unit, plan, self.reports, True, False)
        holds = tuple({*asked.claim, *(a for a in last.holds if a in asked.keep)})
        target = pool.target(unit, plan, self.reports) or last.own_addresses[0]
        backend = Backend(target, tuple(pool.controls(plan, self.reports, [self.backend])))
        self.reports[unit] = replace(
            last, revision=asked.revision, holds=holds, serves=holds, backend=backend
        )
        if unit == min(self.reports):
            request = Request(parse(",".join(self.listed)), mode="netplan")
            self.plan = planner.next_plan(
                plan, self.reports, request, unit, Policy(), self.leaving
            )
        given = sorted(self.targets().values())
        assert len(set(given)) == len(given), "Designate has an address twice"
        self.history += [given] * (given not in self.history[-1:])

    def settle(self):
        before = None
        while before != (before := (self.plan, dict(self.reports))):
            for unit in self.random.sample(sorted(self.reports), len(self.reports)):
                self.hook(unit)


def test_each_unit_gives_a_service_ip_and_a_stand_by_its_own():
    assert Site(3, A, B).targets() == {"bind/0": A, "bind/1": B, "bind/2": "192.0.2.102"}


def test_on_another_network_the_units_give_their_own_addresses():
    assert set(Site(2, A, B, backend="10.0.0.0/24").targets().values()).isdisjoint({A, B})


def test_a_target_stays_when_its_address_moves_or_the_plan_is_lost():
    site = Site(2, A, B)
    before = list(site.history)
    site.reports["bind/1"] = replace(site.reports["bind/1"], drained=True)
    site.settle()
    assert set(site.reports["bind/0"].holds) == {A, B}
    site.plan = planner.next_plan(
        planner.recover(site.reports), site.reports, Request(), "bind/0", Policy()
    )
    site.settle()
    assert site.history == before


def test_a_new_unit_gets_the_old_ones_target_once_juju_has_removed_that_unit():
    site = Site(2, A, B)
    site.remove("bind/1")
    site.add()
    site.settle()
    assert site.targets()["bind/2"] == "192.0.2.102"
    site.leaving.clear()
    site.settle()
    assert site.targets() == {"bind/0": A, "bind/2": B}


@pytest.mark.parametrize("seed", range(20))
def test_in_a_renumbering_every_target_answers_throughout(seed):
    site = Site(2, A, B, seed=seed)
    site.listed = (C, D)
    for _ in range(80):
        site.hook(site.random.choice(sorted(site.reports)))
        up = {
            a for report in site.reports.values() for a in (*report.serves, *report.own_addresses)
        }
        assert up.issuperset(site.targets().values())
    site.settle()
    assert site.history[-1] == [C, D] and not site.plan.retiring


@pytest.mark.parametrize("seed", range(60))
def test_no_two_units_ever_give_the_same_address(seed):
    site = Site(2, A, B, seed=seed)
    chance = site.random
    for _ in range(200):
        event = chance.random()
        if event < 0.05:
            site.listed = chance.sample([A, B, C, D], chance.randint(0, 4))
        elif event < 0.08:
            site.add()
        elif event < 0.11 and len(site.reports) > 1:
            site.remove(chance.choice(sorted(site.reports)))
        elif event < 0.15:
            site.leaving.clear()
        site.hook(chance.choice(sorted(site.reports)))
    site.leaving.clear()
    site.settle()
    in_use = set(site.targets().values()) & {A, B, C, D}
    assert len(in_use) == min(len(site.listed), len(site.reports)) and in_use <= set(site.listed)


@pytest.mark.parametrize(("unit", "is_a_problem"), [("bind/1", False), ("bind/2", True)])
def test_a_down_unit_fails_tenants_only_if_it_gives_its_own_address(unit, is_a_problem):
    site = Site(3, A, B)
    site.reports["bind/0"] = replace(site.reports["bind/0"], absent=(unit,))
    found = list(diagnosis.with_designate("bind/0", site.plan, site.reports))
    assert found == [problems.DownTarget(unit)] * is_a_problem


@pytest.mark.parametrize(
    ("count", "accepted", "is_short"), [(84, 0, True), (84, 300, False), (290, 0, False)]
)
def test_the_count_of_zones_outlasts_every_unit(count, accepted, is_short):
    def plan_with(plan, **fields):
        return planner.next_plan(plan, {"bind/9": Report(**fields)}, Request(), "bind/9", Policy())

    lost = plan_with(plan_with(Plan(), seeded=True, zone_count=300))
    after = plan_with(lost, seeded=True, zone_count=count, accepted_loss=accepted)
    assert (after.refilling, after.zone_count) == (is_short, 300 if is_short else count)

"""The records for the parent zone."""

import pytest

from designate_bind.plan import delegation, overview, planner
from designate_bind.plan.address_list import parse
from designate_bind.plan.model import Plan, Report
from designate_bind.plan.policy import Policy
from designate_bind.plan.staging import Request
from support.hooks import deployment

A, B, C, D, SIX = "192.0.2.10", "192.0.2.20", "192.0.2.30", "192.0.2.40", "2001:db8::53"
REPORTS = {"bind/0": Report(subnets=("192.0.2.0/24", "2001:db8::/64"), ready=True)}
NAMED = {"a.test.": (A,), "b.test.": (B,)}


def after(*lists):
    plan = Plan()
    for listed in lists:
        request = Request(parse(",".join(listed)))
        plan = planner.next_plan(plan, REPORTS, request, "bind/0", Policy())
    return plan


def glue(plan, servers, has_spares=False):
    lines = map(str.split, delegation.records(plan, servers, has_spares).splitlines())
    return {line[3]: line[0] for line in lines if line[2] in ("A", "AAAA")}


def test_with_no_zone_the_nth_address_of_each_family_shares_a_name():
    assert glue(after([A, SIX, B]), {}) == {A: "ns1.ZONE.", SIX: "ns1.ZONE.", B: "ns2.ZONE."}


def test_an_address_keeps_the_name_that_the_zones_give_it_whatever_the_order():
    assert glue(after([B, A]), NAMED) == {B: "b.test.", A: "a.test."}


@pytest.mark.parametrize("listed", [[C, B], [B, C]])
def test_a_new_address_gets_the_name_of_the_one_that_it_replaces(listed):
    servers = NAMED | {"0.outside.test.": ("203.0.113.5",)}
    assert glue(after([A, B], listed), servers) == {C: "a.test.", B: "b.test."}
    assert "ZONE. IN NS 0.outside.test." in delegation.records(after(listed), servers, False)


def test_a_renumbering_is_told_from_a_growth_by_its_spare_addresses():
    plan = after([A, B], [A, B, C, D])
    assert glue(plan, NAMED, has_spares=True) == {C: "a.test.", D: "b.test."}
    assert glue(plan, NAMED) == {A: "a.test.", B: "b.test.", C: "ns3.ZONE.", D: "ns4.ZONE."}


@pytest.mark.parametrize(
    ("lists", "warns"), [([[A, B], [C, B]], True), ([[A, B], [C, B], [A, B]], False)]
)
def test_a_removed_address_that_a_zone_still_names_is_shown(lists, warns):
    warning = overview.warning(deployment("bind/0", after(*lists), REPORTS), [], NAMED)
    assert warning.startswith(f"a.test. still points to {A}") == warns

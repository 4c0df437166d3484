"""Which addresses the alerts are told to expect."""

from dataclasses import replace

import pytest

from designate_bind.monitoring import expectations
from designate_bind.monitoring.expectations import Expectation
from designate_bind.plan.model import Grant, Plan, Report
from support.hooks import deployment

A, B = "192.0.2.10", "192.0.2.20"
U0, U1 = "dns/0", "dns/1"
NOW = 1_000_000
READY = Report(subnets=("192.0.2.0/24",), ready=True)
NOT_READY = replace(READY, ready=False)
ELSEWHERE = Report(subnets=("198.51.100.0/24",), ready=True)
PLAN = Plan(active=(A,), grants={A: Grant(U1)})


def seen(own=READY, peer=READY, plan=PLAN, paused=False):
    return deployment(U0, plan, {U0: own, U1: peer}), paused


def watch(situation, earlier=None, now=NOW):
    return expectations.of(*situation, {A: earlier} if earlier else {}, now)[A]


def test_only_active_addresses_are_watched():
    plan = replace(PLAN, staged=(A, B), retiring=("192.0.2.30",))
    assert list(expectations.of(*seen(plan=plan), {}, NOW)) == [A]


def test_a_new_address_has_a_grace_that_later_hooks_do_not_extend():
    new = watch(seen())
    assert new.due > NOW
    assert watch(seen(), new, NOW + 60) == new


def test_an_address_is_due_for_good_once_it_has_been_served():
    served = watch(seen(peer=replace(READY, serves=(A,))), watch(seen()))
    assert served.due <= NOW
    assert watch(seen(), served).due <= NOW


def test_an_unreadable_plan_keeps_the_watch():
    earlier = Expectation(on_subnet=True, wanted=True, due=0)
    assert watch(seen(plan=None), earlier) == earlier


@pytest.mark.parametrize(
    ("situation", "wanted"),
    [
        pytest.param(seen(NOT_READY, READY, paused=True), True, id="paused, peer ready or dead"),
        pytest.param(seen(NOT_READY, NOT_READY), True, id="named is down everywhere"),
        pytest.param(seen(NOT_READY, NOT_READY, paused=True), False, id="all paused"),
        pytest.param(seen(ELSEWHERE, NOT_READY), False, id="all on its subnet paused"),
        pytest.param(seen(ELSEWHERE, ELSEWHERE), True, id="its subnet has no unit left"),
    ],
)
def test_an_address_is_wanted_unless_all_its_units_are_paused(situation, wanted):
    assert watch(situation).wanted == wanted


def test_a_unit_knows_whether_it_is_on_the_subnet():
    assert watch(seen(READY)).on_subnet
    assert not watch(seen(ELSEWHERE)).on_subnet

"""Random histories find no violation, reach every feature, and catch planted faults."""

from dataclasses import replace

import pytest

from support.simulation import Violation, coverage, histories, speed
from support.simulation.faults import COMMON

# Where to start looking for each fault. A seed that is out of date only makes the test slower.
FIRST_SEEDS = {
    "stand-by-unheard": 18,
    "end-instance-early": 16,
    "delete-resource-early": 25,
}


def test_random_histories_break_no_rule_and_reach_every_feature():
    reached = set()
    with speed.shortcuts():
        for seed in range(300):
            reached |= histories.play(seed).coverage.reached
            if seed >= 50 and len(reached) == len(coverage.FEATURES):
                break
    assert reached == set(coverage.FEATURES)


@pytest.fixture
def shortcuts():
    with speed.shortcuts():
        yield


@pytest.mark.usefixtures("shortcuts")
@pytest.mark.parametrize("name", COMMON)
def test_a_fault_in_the_planner_is_caught(name):
    fault, first = COMMON[name], FIRST_SEEDS.get(name, 0)
    with fault.planted(), pytest.raises(Violation, match=f"^{fault.rule}"):
        for seed in range(first, first + 1000):
            histories.play(seed)
    histories.play(seed)  # with no fault, the same history breaks no rule


def test_a_fault_whose_line_has_gone_cannot_be_planted():
    with pytest.raises(LookupError):
        replace(COMMON["revoke-at-once"], right="no such text").planted()


@pytest.mark.parametrize("seed", range(1, 5))
def test_neither_the_shortcuts_nor_telling_it_change_a_history(seed):
    lines = []
    plain = histories.play(seed, lines.append)
    with speed.shortcuts():
        assert histories.play(seed).logs == plain.logs
    assert any("plan.active" in line for line in lines)

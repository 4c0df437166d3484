"""Random histories find no violation, reach every feature, and catch planted faults."""

from dataclasses import replace

import pytest

from support.simulation import Model, Violation, coverage, histories, speed
from support.simulation.faults import FAULTS

# Where to start looking for each fault. A seed that is out of date only makes the test slower.
FIRST_SEEDS = {
    "stand-by-unheard": 18,
    "end-instance-early": 16,
    "delete-resource-early": 96,
}


def test_random_histories_break_no_rule_and_reach_every_feature():
    reached = set()
    with speed.shortcuts():
        for seed in range(300):
            reached |= histories.play(seed).coverage.reached
            if seed >= 60 and len(reached) == len(coverage.FEATURES):
                break
    assert reached == set(coverage.FEATURES)


# Histories that have broken a rule.
RACES = {
    "hacluster deletes a stale resource beside keepalived": 8309,
    "a move is undone after its giver was told to release": 42611,
    "hacluster goes before a holder reports that Pacemaker has its address": 64394,
    "a paused unit boots while hacluster goes": 73574,
    "hacluster goes and leaves an address on a unit that did not expect it": 87442,
    "hacluster creates an unlisted address just before it goes": 99574,
    "a receiver is drained, and the giver never had the address": 98900,
}


@pytest.mark.parametrize("race", RACES)
def test_a_known_race_breaks_no_rule(race):
    assert histories.play(RACES[race]).hooks > 0


@pytest.fixture
def shortcuts():
    with speed.shortcuts():
        yield


@pytest.mark.usefixtures("shortcuts")
@pytest.mark.parametrize("name", [name for name in FAULTS if name != "trust-an-old-report"])
def test_a_fault_in_the_planner_is_caught(name):
    fault, first = FAULTS[name], FIRST_SEEDS.get(name, 0)
    with fault.planted(), pytest.raises(Violation, match=f"^{fault.rule}"):
        for seed in range(first, first + 1000):
            histories.play(seed)
    histories.play(seed)  # with no fault, the same history breaks no rule


def test_trusting_an_old_report_is_caught():
    """Few random histories have this race, so it is played by hand."""

    def revert_while_a_hook_dies():
        model = Model("192.0.2.10")
        leader, other = model.add_unit(), model.add_unit()
        model.settle()
        model.configure("192.0.2.10,192.0.2.11")
        model.hook(leader)
        model.hook(other, dies=True)
        model.configure("192.0.2.10")
        model.settle(but=[other])

    revert_while_a_hook_dies()
    with FAULTS["trust-an-old-report"].planted(), pytest.raises(Violation, match=r"^One owner"):
        revert_while_a_hook_dies()


def test_a_fault_whose_line_has_gone_cannot_be_planted():
    with pytest.raises(LookupError):
        replace(FAULTS["revoke-at-once"], right="no such text").planted()


@pytest.mark.parametrize("seed", range(1, 5))
def test_neither_the_shortcuts_nor_telling_it_change_a_history(seed):
    lines = []
    plain = histories.play(seed, lines.append)
    with speed.shortcuts():
        assert histories.play(seed).logs == plain.logs
    assert any("plan.grants" in line for line in lines)

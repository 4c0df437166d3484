"""Drain, resume and renumber with the longest list, beside the same with a tenth of it."""

import json
import time

from bench.figures import Result, at_most, ratio, spread, times
from bench.stage import lost

SIZES = (26, 256)
CHANGES = ("drain", "resume", "renumbering")
LIMIT = 2
# For each address. A renumbering of the longest list then makes 2,560 queries a second.
RATE = 5


def three_units(stage):
    stage.deploy(3)


def two_lists(size):
    """Return two lists with no address in common. Two in five are IPv4, as the /24 allows."""
    four = size * 2 // 5
    free = [f"192.0.2.{host}" for host in (*range(2, 101), *range(120, 250))]
    return [
        free[turn * four : (turn + 1) * four]
        + [f"2001:db8::{turn + 1}:{host + 1:x}" for host in range(size - four)]
        for turn in range(2)
    ]


def measure(stage):
    found = {}
    for size in SIZES:
        print(f"  {size} addresses")
        lists = two_lists(size)
        stage.edit(*lists[0])
        stage.wait_until_served()
        found[size] = stage.repeat(lambda lists=lists: _run(stage, lists))
    return judge(found)


def _run(stage, lists):
    old, new = lists
    unit, figures = max(set(stage.units()) - {stage.leader()}), {}

    def count(name, change):
        before, began = _hooks(stage), time.monotonic()
        change()
        stage.wait_until_served()
        figures[f"{name} s"] = time.monotonic() - began
        figures[name] = _hooks(stage) - before

    with stage.watching(*old, rate=RATE) as moved:
        count("drain", lambda: stage.run(unit, "drain"))
        assert [unit] not in stage.holders(*old).values()
        count("resume", lambda: stage.run(unit, "resume"))
        assert list(stage.holders(*old).values()).count([unit]) >= len(old) // 3 - 1
    with stage.watching(*old, *new, rate=RATE) as seen:
        count("renumbering", lambda: stage.edit(*new))
    stage.assert_gone(*old)
    lists.reverse()
    return {**figures, "lost": lost(moved) + _lost_in_renumbering(seen, old, new)}


def _hooks(stage):
    """Count the watcher's calls of the charm too."""
    counts = json.loads(stage.lab("hooks"))
    return counts["hooks"] + counts["commands"]


def _lost_in_renumbering(seen, old, new):
    """An old address must answer until every new one does, and a new one from its first answer."""
    replaced = max(seen[address]["first_answer"] for address in new)
    ends = {address: max(replaced, seen[address]["last_answer"]) for address in old}
    silent = sum(at <= ends[address] for address in old for at in seen[address]["lost_at"])
    silent += sum(seen[address]["lost_after_first_answer"] for address in new)
    errors = lost(seen) - sum(count["lost"] for count in seen.values())
    return silent + errors


def judge(found):
    few, many = min(found), max(found)
    total_lost = {size: sum(runs["lost"]) for size, runs in found.items()}

    def cell(size):
        hooks = "; ".join(spread(found[size][change], "hooks") for change in CHANGES)
        return f"{size} addresses: {hooks}; {total_lost[size]:,} lost"

    factors = [ratio(found[many][change], found[few][change]) for change in CHANGES]
    return Result(
        "Hooks on three units for a drain; a resume; a renumbering; queries lost",
        ours=cell(many),
        baseline=f"ours at {cell(few)}",
        ratio="; ".join(map(times, factors)),
        target=f"each {at_most(LIMIT)}; 0 lost",
        met=max(factors) <= LIMIT and not any(total_lost.values()),
    )

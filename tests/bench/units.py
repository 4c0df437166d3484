"""Add, remove and lose a unit with no other command, beside the last release."""

import contextlib
import math
from functools import partial
from statistics import median

from bench.figures import Result, ratio, spread, times
from bench.stage import lost, model
from support.service import CHARM, HEALTH_ZONE, A, B, C, eventually, released

RELEASE = "9b0efd4"
# Each run takes minutes. The release runs once: with hacluster it leaves a broken cluster.
MOST_RUNS = 3
DEAD_SECONDS, GIVE_UP_SECONDS, HACLUSTER_SECONDS = 30, 60, 0.5


def come_and_go(mode, runs):
    with model(partial(_deploy, CHARM, mode), min(runs, MOST_RUNS), {}) as stage:
        ours = stage.repeat(partial(_replace, stage, mode, must_settle=True))
    with model(partial(_deploy, released(RELEASE), mode), 1, {}) as stage:
        theirs = stage.repeat(partial(_replace, stage, mode, must_settle=False))

    def text(found):
        added, removed = (f"{sum(found[step]):,}" for step in ("added", "removed"))
        runs = f"{len(found['gap'])} run{'s' * (len(found['gap']) > 1)}"
        return f"{added}; {removed} in {runs}, dark for at most {max(found['gap']):.2g} s"

    per_run = [sum(f["added"] + f["removed"]) / len(f["gap"]) for f in (ours, theirs)]
    may_lose = mode == "hacluster"
    return Result(
        f"{mode} mode: queries lost in `add-unit`; in `remove-unit`",
        ours=text(ours),
        baseline=f"{RELEASE}: {text(theirs)}",
        ratio=times(per_run[0] / per_run[1]) if per_run[1] else "none: the baseline lost 0",
        target=f"0; under {HACLUSTER_SECONDS} s" if may_lose else "0; 0",
        met=not any(ours["added"])
        and (max(ours["gap"]) < HACLUSTER_SECONDS if may_lose else not any(ours["removed"])),
    )


def dead(runs):
    outages = []
    for charm, count in ((CHARM, min(runs, MOST_RUNS)), (released(RELEASE), 1)):
        with model(partial(_deploy, charm, "netplan"), count, {}) as stage:
            outages.append(stage.repeat(partial(_pull_plug, stage))["seconds"])
    ours, theirs = outages
    recovers = math.isfinite(median(theirs))
    return Result(
        "netplan mode: outage when a follower's plug is pulled",
        ours=spread(ours, "s"),
        baseline=f"{RELEASE}: "
        + (spread(theirs, "s") if recovers else f"still dark after {GIVE_UP_SECONDS} s"),
        ratio=times(ratio(ours, theirs)) if recovers else "none, as the baseline does not recover",
        target=f"{DEAD_SECONDS} s",
        met=max(ours) <= DEAD_SECONDS,
    )


def _deploy(charm, mode, stage):
    config = {"service-ips-mode": mode} if mode == "keepalived" else {}
    stage.deploy(2, A, B, C, charm=charm, config=config)
    if mode == "hacluster":
        stage.add_hacluster(2)
    stage.wait_for_status(f"active: {mode}: 3 of 3", seconds=300)
    stage.wait_until_served(300)


def _replace(stage, mode, must_settle):
    """Add a unit, which gets an address, and then remove the leader."""
    with stage.watching(A, B, C) as added:
        new = stage.add_unit()
        # With hacluster, the release may never give the new unit an address.
        with contextlib.suppress(*() if must_settle else (AssertionError,)):
            eventually(lambda: [new] in stage.holders(A, B, C).values(), 600)
            stage.wait_until_served(300)
    with stage.watching(A, B, C) as removed:
        stage.remove_unit(stage.leader())
        eventually(lambda: all(map(stage.answers, (A, B, C))), 300)
        if must_settle:
            stage.wait_for_status(f"active: {mode}: 3 of 3", seconds=300)
    gap = max(count["longest_gap"] for count in removed.values())
    return {"added": lost(added), "removed": lost(removed), "gap": gap}


def _pull_plug(stage):
    address, unit = next((a, u) for a, u in stage.owners(A, B, C).items() if u != stage.leader())
    with stage.watching(address) as counts:
        stage.lab("power-off", unit)
        recovers = stage.serves_within(GIVE_UP_SECONDS, address, [HEALTH_ZONE])
    stage.lab("power-on", unit)
    stage.settle()
    stage.run(unit, "resume")  # or it would rest, as a machine that keeps dying does
    eventually(lambda: [unit] in stage.holders(A, B, C).values())
    stage.wait_until_served()
    return {"seconds": counts[address]["longest_gap"] if recovers else math.inf}

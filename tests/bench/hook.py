"""A whole reconciliation that finds nothing to do, beside a hook of an empty ops charm."""

import json

from bench.figures import Result, at_most, ratio, spread, times
from bench.stage import script
from support.service import A
from support.zones import fill

CASES = (("netplan", 10), ("netplan", 10_000), ("hacluster", 10_000))
LIMIT = 2
ROUNDS = 5

_EMPTY = "/var/lib/empty-charm"
_LAY_OUT_EMPTY = f"""
set -e; rm -rf {_EMPTY}; mkdir -p {_EMPTY}/src; cp -a dispatch vendor {_EMPTY}
echo 'name: empty' > {_EMPTY}/metadata.yaml
printf 'import ops\\nops.main(ops.CharmBase)\\n' > {_EMPTY}/src/charm.py
"""


def measure(stage):
    leader = stage.leader()  # it does all that the others do, and plans too
    stage.in_hook_context(leader, ["sh", "-c", _LAY_OUT_EMPTY])

    def run():
        hooks = (".:update-status", f"{_EMPTY}:update-status")
        timed = stage.in_hook_context(leader, script("time_hooks", ROUNDS, *hooks))
        return {
            f"{who} {unit}": value
            for who, values in zip(("ours", "empty"), json.loads(timed), strict=True)
            for unit, value in zip(("ms", "MiB"), values, strict=True)
        }

    found = {}
    for mode, size in CASES:
        print(f"  {mode}, {size:,} zones")
        if mode == "hacluster":
            stage.add_hacluster(2)
        else:
            fill(stage, stage.units(), size)
        stage.wait_until_served(300)
        assert stage.application().message.startswith(f"{mode}: 2 of 2")
        writes = _relation_writes(stage)
        found[f"{mode}, {size:,} zones"] = stage.repeat(run)
        assert _relation_writes(stage) == writes, "the hook had something to do"
        stage.owner(A)
    return judge(found)


def _relation_writes(stage):
    return json.loads(stage.lab("hooks"))["relation-writes"]


def judge(found):
    def cell(who):
        return "; ".join(
            f"{spread(runs[f'{who} ms'], 'ms')}, {spread(runs[f'{who} MiB'], 'MiB')}"
            for runs in found.values()
        )

    ratios = [
        [ratio(runs[f"ours {unit}"], runs[f"empty {unit}"]) for unit in ("ms", "MiB")]
        for runs in found.values()
    ]
    return Result(
        f"Time and peak memory of a whole reconciliation: {'; '.join(found)}",
        ours=cell("ours"),
        baseline=f"an empty ops charm: {cell('empty')}",
        ratio="; ".join(", ".join(map(times, both)) for both in ratios),
        target=f"each {at_most(LIMIT)}",
        met=max(map(max, ratios)) <= LIMIT,
    )

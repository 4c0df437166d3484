"""An update-status with nothing to do, beside that of an empty ops charm."""

import json

from bench.figures import Result, at_most, ratio, spread, times
from bench.stage import script
from support.service import A
from support.zones import fill

SIZES = (10, 10_000)
LIMIT = 1.5
ROUNDS = 5

_EMPTY = "/var/lib/empty-charm"
_LAY_OUT_EMPTY = f"""
set -e; rm -rf {_EMPTY}; mkdir -p {_EMPTY}/src; cp -a dispatch venv {_EMPTY}
echo 'name: empty' > {_EMPTY}/metadata.yaml
printf 'import ops\\nops.main(ops.CharmBase)\\n' > {_EMPTY}/src/charm.py
"""


def measure(stage):
    leader = stage.leader()  # it does all that the others do, and plans too
    stage.in_hook_context(leader, ["sh", "-c", _LAY_OUT_EMPTY])

    def run():
        timed = stage.in_hook_context(leader, script("time_hooks", ROUNDS, ".", _EMPTY))
        (ms, mib), (empty_ms, empty_mib) = json.loads(timed)
        return {"ours ms": ms, "ours MiB": mib, "empty ms": empty_ms, "empty MiB": empty_mib}

    found = {}
    for size in SIZES:
        print(f"  {size:,} zones")
        with stage.charm_asleep(leader):
            fill(stage, leader, size)
            assert stage.status(leader).startswith("active: Unit is ready, serving")
            writes = _relation_writes(stage)
            found[size] = stage.repeat(run)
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
    sizes = "; ".join(f"{size:,}" for size in found)
    return Result(
        f"Time and peak memory of an idle update-status, at {sizes} zones",
        ours=cell("ours"),
        baseline=f"an empty ops charm: {cell('empty')}",
        ratio="; ".join(", ".join(map(times, both)) for both in ratios),
        target=f"each {at_most(LIMIT)}",
        met=max(map(max, ratios)) <= LIMIT,
    )

"""Seed a unit with 100,000 zones, beside the same with a tenth of them. Each is done once."""

import json

from bench import seed
from bench.figures import Result, at_most, number, times
from bench.stage import script
from support.zones import fill

SIZES = (10_000, 100_000)
_LONGEST_SECONDS = 1800


def measure(stage):
    source, found = stage.leader(), {}
    for size in SIZES:
        fill(stage, source, size)
        found[size] = _run(stage, source, [f"z{n}.test" for n in range(size)])
        print(f"  {size:,} zones: {found[size]}")
    return judge(found)


def _run(stage, source, names):
    new, address = seed.add_unit(stage, source)
    with stage.start("ssh", new, "--", *script("peak_memory")) as sampler:
        _, seconds = seed.time_until_served(stage, new, address, names, _LONGEST_SECONDS)
        peaks = json.loads(sampler.communicate()[0])
    seed.remove_unit(stage, source, new)
    return {"s": seconds, **{f"MiB for {kind}": peaks[kind] for kind in sorted(peaks)}}


def judge(found):
    few, many = min(found), max(found)
    factors = [found[many][figure] / value for figure, value in found[few].items()]

    def cell(size):
        figures = "; ".join(f"{number(found[size][name])} {name}" for name in found[few])
        return f"{size:,} zones: {figures}"

    return Result(
        "Time until a new unit answers on its service IP; its peak memory",
        ours=cell(many),
        baseline=f"ours at {cell(few)}",
        ratio="; ".join(map(times, factors)),
        target=f"linear, so each {at_most(many / few)}",
        met=max(factors) <= many / few,
    )

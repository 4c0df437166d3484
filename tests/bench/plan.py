"""The leader's planning, beside the import of ops that every hook pays for anyway."""

import subprocess
import sys
import time
from dataclasses import replace

from bench.figures import Result, at_most, ratio, spread, times
from designate_bind.plan import planner
from designate_bind.plan.address_list import parse
from designate_bind.plan.model import Plan, Report, ip, network
from designate_bind.plan.policy import Policy
from designate_bind.plan.staging import Request

SIZES = ((6, 3), (60, 30), (256, 64))
LIMIT = 2

_SUBNETS = ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24")
_TIME_IMPORT = """
import time
began = time.perf_counter()
import ops
print((time.perf_counter() - began) * 1000)
"""


def measure(runs):
    _import_ops()  # leaves its .pyc files
    ours, baseline = {size: [] for size in SIZES}, []
    for _ in range(runs):
        baseline.append(_import_ops())
        for size in SIZES:
            ours[size].append(slower_plan(*size))
    factor = ratio(ours[max(SIZES)], baseline)
    sizes = "; ".join(f"{addresses} on {units}" for addresses, units in SIZES)
    return Result(
        f"Planning addresses on units in mixed subnets: {sizes}",
        ours="; ".join(spread(values, "ms") for values in ours.values()),
        baseline=f"importing ops: {spread(baseline, 'ms')}",
        ratio=f"{times(factor)} for the largest",
        target=at_most(LIMIT),
        met=factor <= LIMIT,
    )


def _import_ops():
    # -I, since PYTHONDONTWRITEBYTECODE would have every import compile ops again.
    return float(subprocess.check_output([sys.executable, "-Ic", _TIME_IMPORT]))


def slower_plan(addresses, units):
    """Milliseconds for the first plan, or for the one after a unit has gone."""
    text = ",".join(str(network(_SUBNETS[n % 3])[10 + n // 3]) for n in range(addresses))
    # Each unit is on one subnet or two, so the addresses' candidates overlap.
    reports = {
        f"bind/{n}": Report(
            subnets=(_SUBNETS[n % 3], _SUBNETS[(n + 1) % 3])[: 2 - n % 2],
            availability_zone=f"zone{n % 4}",
            ready=True,
        )
        for n in range(units)
    }
    plan, first = _timed(Plan(), reports, text)
    del reports["bind/1"]
    for unit, report in reports.items():
        holds = tuple(address for address, home in plan.target.items() if home == unit)
        reports[unit] = replace(report, revision=plan.revision, holds=holds, serves=holds)
    return max(first, _timed(plan, reports, text)[1])


def _timed(plan, reports, text):
    for cached in (ip, network):
        cached.cache_clear()  # each hook is a new process
    began = time.perf_counter()
    address_list = parse(text)
    plan = planner.next_plan(plan, reports, Request(address_list), "bind/0", Policy())
    took = time.perf_counter() - began
    assert all(plan.grants[address].owner in reports for address in address_list.addresses)
    return plan, took * 1000

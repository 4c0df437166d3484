"""Rewrite the generated part of docs/reference/performance.md."""

import os
import platform
import re
from pathlib import Path

MODES = ("netplan", "keepalived", "hacluster")
ROWS = (
    *("edit", "options", "handover", "named-dead", "host-dead"),
    *("vrrp-named-dead", "vrrp-host-dead", "vrrp-moves", "vrrp-changes"),
    *("netplan-dead", *(f"units-{mode}" for mode in MODES)),
    *("bgp-changes", "bgp-named-dead", "bgp-host-dead", "bgp-rack-dead"),
    *(
        "rollout",
        "seed",
        "seed-growth",
        "restore",
        "catch-up",
        "at-rest",
        "hook",
        "plan",
        "converge",
    ),
)
BEGIN, END = "<!-- `make bench` writes from here -->\n", "<!-- to here -->\n"

_HEADER = "| Name | Measure | Ours | Baseline | Ratio | Target | Verdict |\n" + "|---" * 7 + "|\n"


def hardware():
    processor = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of"
        f" {processor[1] if processor else platform.machine()}, {memory:.0f} GiB,"
        f" Linux {platform.release().split('-')[0]},"
        f" with {os.environ.get('LAB_BASE', 'debian@12')} hosts"
    )


def rewritten(page, results, machine):
    """Replace these rows and keep the others, each with the machine that it was measured on."""
    before, rest = page.split(BEGIN)
    old, after = rest.split(END)
    rows = {name: line for line, name in re.findall(r"^(\| `([\w-]+)` .*\n)", old, re.M)}
    recorded = re.search(r"^Measured on (.+)\.$", old, re.M)
    usual = recorded[1] if recorded and rows.keys() - results.keys() else machine
    for name, result in results.items():
        measure = result.measure if machine == usual else f"{result.measure} (on {machine})"
        cells = (result.ours, result.baseline, result.ratio, result.target, result.verdict)
        rows[name] = f"| `{name}` | {measure} | {' | '.join(cells)} |\n"
    table = "".join(rows[name] for name in ROWS if name in rows)
    return f"{before}{BEGIN}\nMeasured on {usual}.\n\n{_HEADER}{table}\n{END}{after}"

"""Hand over the addresses of a unit that is being removed, or that steps aside for an upgrade.

Its peers lose its report at once, while it still answers. So the plan remembers its MACs, and the
next holder takes each address although those MACs answer. The leaving unit then lets go.
"""

from collections.abc import Collection
from dataclasses import replace

from designate_bind.plan.model import Mac, Plan, Reports, Unit


def note(plan: Plan, reports: Reports, leaving: Collection[Unit]) -> Plan:
    """Return the plan with the `leaving` units, and with every unit's MACs."""
    upgrading = (u for u, report in reports.items() if report.upgrading and u in plan.evacuated)
    macs = {unit: plan.macs[unit] for unit in plan.macs.keys() & {*leaving, *upgrading}}
    known = macs | {unit: report.macs for unit, report in reports.items()}
    return replace(plan, leaving=tuple(sorted(macs)), macs=dict(sorted(known.items())))


def macs_of_leavers(plan: Plan) -> tuple[Mac, ...]:
    return tuple(mac for unit in plan.leaving for mac in plan.macs.get(unit, ()))

"""Hand over the addresses of a unit that is being removed.

Its peers lose its report at once, while it still answers. So the plan remembers its MACs, and the
next holder takes each address although those MACs answer. The leaving unit then lets go.
"""

from collections.abc import Collection
from dataclasses import replace

from designate_bind.plan.model import Address, Mac, Plan, Reports, Unit


def note(plan: Plan, before: Plan, reports: Reports, leaving: Collection[Unit]) -> Plan:
    """Return the plan with what the `leaving` units had in the plan `before`."""
    had = {address: unit for address, unit in _possible_holders(before) if unit in leaving}
    left_by = {
        a: u for a, u in (before.left_by | had).items() if u in leaving and a in plan.wanted
    }
    holders = {unit for _, unit in _possible_holders(plan)}
    macs = {unit: before.macs[unit] for unit in before.macs.keys() & left_by.values()}
    macs |= {unit: reports[unit].macs for unit in holders & reports.keys()}
    return replace(plan, left_by=left_by, macs=dict(sorted(macs.items())))


def macs_of_leaver(address: Address, plan: Plan) -> tuple[Mac, ...]:
    return plan.macs.get(plan.left_by[address], ()) if address in plan.left_by else ()


def _possible_holders(plan: Plan) -> list[tuple[Address, Unit]]:
    ranked = [(a, unit) for a, each in plan.failover.resources.items() for unit in each.ranking]
    return ranked + [(a, unit) for a, grant in plan.grants.items() for unit in grant.units]

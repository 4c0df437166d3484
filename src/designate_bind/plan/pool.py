"""Give each unit a service IP as its target in Designate's pool.

A change in Designate fails while any target is down. A service IP outlives its unit, so tenants
then notice no dead or paused unit. Designate refuses a pool that has an address twice, and
restarts its worker for every change of the pool. So a target stays with its unit, wherever the
address is served.
"""

from collections.abc import Collection
from dataclasses import replace

from designate_bind.plan import diagnosis
from designate_bind.plan.model import (
    Address,
    Cidr,
    Plan,
    Report,
    Reports,
    Unit,
    subnet_around,
    unit_number,
)
from designate_bind.plan.subnets import Subnets


def assign(plan: Plan, reports: Reports, leaving: Collection[Unit]) -> Plan:
    """Return the plan with its pool. Designate may still list the units that are `leaving`."""
    given = {unit: r.backend.target for unit, r in reports.items() if r.backend}
    # What the units give counts too, in case the plan was lost.
    known = {u: a for u, a in given.items() if a not in plan.pool.values()} | plan.pool
    pool = {u: a for u, a in known.items() if a in plan.active and (u in given or u in leaving)}
    absent, subnets = diagnosis.absent_units(plan.leader, reports), Subnets(reports)
    live = {u: r for u, r in reports.items() if u not in absent and u not in plan.evacuated}
    served = {address for report in live.values() for address in report.serves}

    def is_ready(address: Address, unit: Unit) -> bool:
        """Return whether Designate can use the address, on any unit that may come to have it."""
        holders = [live[u] for u in subnets.units(address) if u in live and live[u].seeded]
        return address in served and all(_admits(r, address) for r in (live[unit], *holders))

    for unit in sorted(given.keys() & live.keys() - pool.keys(), key=unit_number):
        taken = {*pool.values(), *(address for u, address in given.items() if u != unit)}
        free = [address for address in plan.active if address not in taken]
        # Nobody knows which address a leaving unit gave last.
        if address := next((a for a in free if not leaving and is_ready(a, unit)), None):
            pool[unit] = address
        elif given[unit] in plan.retiring and not served.issuperset(free):
            pool[unit] = given[unit]  # until its replacement answers
    return replace(plan, pool=pool)


def target(unit: Unit, plan: Plan | None, reports: Reports) -> Address | None:
    """Return the service IP that the unit must give to Designate, or None for its own address."""
    last = reports.get(unit, Report())
    if plan is None:
        is_service_ip = last.backend and last.backend.target not in last.own_addresses
        return last.backend.target if last.backend and is_service_ip else None
    others = [r.backend.target for u, r in reports.items() if r.backend and u != unit]
    return None if (address := plan.pool.get(unit)) in others else address


def controls(plan: Plan, reports: Reports, subnets: Collection[Cidr]) -> list[Address]:
    """Return the service IPs on which to admit rndc. `subnets` are those of dns-backend."""
    reachable = [address for address in plan.wanted if subnet_around(address, subnets)]
    in_use = {*plan.pool.values(), *(r.backend.target for r in reports.values() if r.backend)}
    next_ones = [address for address in reachable if address in plan.active][: len(reports)]
    return sorted(address for address in reachable if address in in_use or address in next_ones)


def _admits(report: Report, address: Address) -> bool:
    return report.backend is not None and address in report.backend.controls

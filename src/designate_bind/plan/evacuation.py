"""Take a dead unit's addresses away, without removing the unit.

Each unit counts its evacuations. A request names the next count, so it is open until the evacuated
unit has come back and reports that count. From then on the unit is simply drained. If no operator
asked, and its peers only found it dead, it takes its share again.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from designate_bind.plan.model import Plan, Report, Reports, Unit
from designate_bind.plan.subnets import Subnets


def still_open(requests: Mapping[Unit, int], reports: Reports) -> dict[Unit, int]:
    return {u: n for u, n in requests.items() if u in reports and reports[u].evacuations < n}


def presume_dead(
    me: Unit, plan: Plan, reports: Reports, dead: Collection[Unit]
) -> dict[Unit, int]:
    """Return the requests for those of the `dead` units whose addresses can be served elsewhere.

    A leader that shares a subnet with the unit relies on nobody else's word.
    """
    subnets, leader = Subnets(reports), reports.get(plan.leader or me, Report())
    able = {unit for unit, report in reports.items() if report.available and unit not in dead}
    return {
        unit: reports[unit].evacuations + 1
        for unit in reports.keys() & dead
        if me == plan.leader or set(leader.subnets).isdisjoint(reports[unit].subnets)
        if plan.is_routed or not plan.fails_over
        if any(subnets.units(a) & able for a in plan.granted_to(unit))
    }


def step_aside(me: Unit, plan: Plan, reports: Reports) -> dict[Unit, int]:
    """Return the request of a unit that will run no hook for a while, if peers can serve for it.

    A handover would need its hooks. So its peers take its addresses as if it were being removed.
    """
    own, subnets = reports[me], Subnets(reports, plan.is_routed)
    able = {unit for unit, report in reports.items() if report.available} - {me, *own.absent}
    has_heirs = able and all(subnets.units(address) & able for address in own.holds)
    return {me: own.evacuations + 1} if has_heirs or me in plan.evacuated else {}


def accept_requests(plan: Plan, reports: Reports) -> Plan:
    evacuated = still_open(plan.evacuated, reports)
    asked = evacuated.keys() - plan.presumed_dead
    for unit, report in sorted(reports.items(), key=lambda pair: pair[0] != plan.leader):
        # Two units that cannot reach each other must not both lose their addresses.
        evacuated |= still_open(report.presumed_dead, reports) if unit not in evacuated else {}
        evacuated |= (requests := still_open(report.evacuate, reports))
        asked |= requests.keys()
    counts = {u: max(r.evacuations, plan.returned.get(u, 0)) for u, r in sorted(reports.items())}
    evacuated = {unit: count for unit, count in evacuated.items() if count > counts[unit]}
    return replace(
        plan,
        evacuated=evacuated,
        presumed_dead=tuple(sorted(evacuated.keys() - asked)),
        returned={unit: count for unit, count in counts.items() if count},
    )


def as_evacuated(plan: Plan | None, reports: Reports) -> dict[Unit, Report]:
    """Return the reports, with each evacuated unit's last report made to say so."""
    evacuated = still_open(plan.evacuated, reports) if plan else {}
    return {unit: _emptied(r) if unit in evacuated else r for unit, r in reports.items()}


def _emptied(last: Report) -> Report:
    return Report(
        last.revision,
        last.subnets,
        last.gateways,
        last.own_addresses,
        last.macs,
        last.availability_zone,
        last.node,
        last.nodad,
        drained=True,
        applied_revision=last.applied_revision,
        address=last.address,
        seeded=last.seeded,
        had_zones=last.had_zones,
        backend=last.backend and replace(last.backend, is_up=False),
        evacuations=last.evacuations,
        upgrading=last.upgrading,
    )


def as_seen_by(me: Unit, plan: Plan | None, reports: Reports) -> Reports:
    """Empty the reports of evacuated peers. This unit is alive, and speaks for itself."""
    return as_evacuated(plan, reports) | {u: r for u, r in reports.items() if u == me}

"""Take a dead unit's addresses away, without removing the unit.

Each unit counts its evacuations. A request names the next count, so it is open until the evacuated
unit has come back and reports that count. From then on the unit is simply drained.
"""

from collections.abc import Mapping
from dataclasses import replace

from designate_bind.plan.model import Plan, Report, Reports, Unit


def still_open(requests: Mapping[Unit, int], reports: Reports) -> dict[Unit, int]:
    return {u: n for u, n in requests.items() if u in reports and reports[u].evacuations < n}


def accept_requests(plan: Plan, reports: Reports) -> Plan:
    evacuated = still_open(plan.evacuated, reports)
    for report in reports.values():
        evacuated |= still_open(report.evacuate, reports)
    counts = {u: max(r.evacuations, plan.returned.get(u, 0)) for u, r in sorted(reports.items())}
    return replace(
        plan,
        evacuated={unit: count for unit, count in evacuated.items() if count > counts[unit]},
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
    )


def as_seen_by(me: Unit, plan: Plan | None, reports: Reports) -> Reports:
    """Empty the reports of evacuated peers. This unit is alive, and speaks for itself."""
    return as_evacuated(plan, reports) | {u: r for u, r in reports.items() if u == me}

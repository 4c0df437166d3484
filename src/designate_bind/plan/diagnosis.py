"""Work out what is broken, from what the units report of themselves and of each other."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from designate_bind.plan import problems
from designate_bind.plan.model import Address, Plan, Report, Reports, Unit
from designate_bind.plan.problems import Outage, Problem
from designate_bind.plan.subnets import Subnets


def absent_units(me: Unit | None, reports: Reports) -> set[Unit]:
    """Return the units that cannot be reached.

    Juju never says that a machine has died, and its last report stands. So do not believe what
    an absent unit has reported of others. `me` is running this code, so it is alive.
    """
    own = reports.get(me, Report()) if me else Report()
    witnesses = (report for unit, report in reports.items() if unit not in own.absent)
    absent = {unit for report in witnesses for unit in report.absent} - {me}
    return {unit for unit in reports if unit in absent or reports[unit].cut_off}


def unreached_units(me: Unit | None, reports: Reports) -> dict[Unit, Address]:
    """Return the units that some live peer could not hand an address to, with that address."""
    absent = absent_units(me, reports)
    witnesses = (reports[unit] for unit in sorted(reports) if unit not in absent)
    return {u: a for report in witnesses for u, a in report.unreached.items() if u in reports}


def outages(
    me: Unit, plan: Plan, reports: Reports, servers: Mapping[Address, Unit]
) -> list[Outage]:
    """Return the addresses that a unit reports serving, and that do not work all the same."""
    absent, subnets = absent_units(me, reports), Subnets(reports)
    grouped: dict[Outage, list[Address]] = defaultdict(list)
    for address, holder in servers.items():
        witnesses = [unit for unit in sorted(reports) if unit not in absent]
        # The leader watches every address. If it can ask, it needs no report that may be old.
        if me == plan.leader != holder and me in subnets.units(address) and me not in absent:
            witnesses = [me]
        seen = (reports[unit].faults.get(address) for unit in witnesses)
        fault = next((fault for fault in seen if fault and fault.holder == holder), None)
        if reports[holder].cut_off:
            grouped[problems.CutOffHolder(holder, ())].append(address)
        elif fault and fault.stranger:
            grouped[problems.Stranger(holder, (), fault.stranger)].append(address)
        elif fault and fault.holder_is_silent and holder != me:
            has_heir = any(
                reports[u].available for u in subnets.units(address) - absent - {holder}
            )
            kind = problems.DeadHolder if has_heir else problems.DeadSoleHolder
            grouped[kind(holder, ())].append(address)
        elif fault:
            grouped[problems.Dropped(holder, ())].append(address)
    return [replace(outage, dark=tuple(found)) for outage, found in grouped.items()]


def of_units(me: Unit, reports: Reports) -> Iterator[Problem]:
    """Yield what is wrong with single units, apart from the addresses that they hold."""
    absent = absent_units(me, reports)
    for unit, report in sorted(reports.items()):
        for address, origin in report.intruders.items() if unit not in absent else ():
            yield problems.Intruder(unit, address, origin)
        if report.cut_off:
            yield problems.CutOff(unit)
        elif unit not in absent and (zones := report.zones).counts:
            kind, number = next(iter(zones.counts.items()))
            reason = zones.reason or "see journalctl -u named"
            yield problems.OF_ZONES[kind](unit, number, zones.example, reason)
    for unit, address in unreached_units(me, reports).items():
        yield problems.Unreached(unit, address)


def with_designate(me: Unit, plan: Plan, reports: Reports) -> Iterator[Problem]:
    """Yield what is wrong between the whole application and Designate."""
    absent = absent_units(me, reports)
    for unit, report in sorted(reports.items()):
        if plan.refilling and report.seeded and unit not in (*absent, *plan.evacuated):
            yield problems.FewZones(unit, report.zone_count or 0, plan.zone_count)
    for unit, report in sorted(reports.items()):
        backend = report.backend
        if backend and backend.target not in plan.wanted and (unit in absent or not backend.is_up):
            yield problems.DownTarget(unit)

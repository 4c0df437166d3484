"""Make the next plan from the last plan and every unit's report."""

from collections.abc import Collection
from dataclasses import replace

from designate_bind.plan import departures, evacuation, pool, rollout, staging
from designate_bind.plan.address_list import MAX_ADDRESSES
from designate_bind.plan.model import Address, Grant, Plan, Report, Reports, Unit, unit_number
from designate_bind.plan.policy import Policy
from designate_bind.plan.staging import Request

# The counts are rough, and tenants may have deleted some zones since the loss.
_MOST_ZONES = 0.9


def next_plan(
    plan: Plan,
    reports: Reports,
    request: Request,
    leader: Unit,
    failover: Policy,
    leaving: Collection[Unit] = (),
) -> Plan:
    """Return the next plan, or `plan` itself if nothing is to change.

    A unit with no report counts as departed. Juju still lists those of them that are `leaving`.
    """
    plan = _overtake_reports(plan, reports)
    draft = evacuation.accept_requests(plan, reports)
    reports = evacuation.as_evacuated(draft, reports)
    had_zones = plan.had_zones or any(report.had_zones for report in reports.values())
    draft = failover.sync(
        replace(draft, leader=leader, had_zones=had_zones), reports, request.mode
    )
    view = failover.view(draft, reports)
    managed, eligible = view.managed, {u: r for u, r in reports.items() if u not in view.dead}
    draft = _grant_left_behind(draft, eligible, managed, plan.failover.resources)
    draft = staging.accept_list(draft, reports, request)
    if not plan.basis:  # the first plan keeps the placement that the manager has
        found = {a: u for a, u in view.holders.items() if a in draft.active}
        draft = staging.pin(draft, draft.target | found, reports)
    present = {unit: report for unit, report in eligible.items() if unit not in draft.evacuated}
    draft = rollout.advance(_note_edit(draft, plan), present, plan.active, managed)
    draft = departures.note(draft, reports, leaving)
    draft = failover.desired(draft, plan.failover, reports)
    draft = _remember_zones(pool.assign(draft, reports, leaving), reports)
    own = reports.get(leader, Report())
    draft = replace(draft, zone_source=own.address if own.seeded else None)
    return plan if draft == plan else replace(draft, revision=plan.revision + 1)


def recover(reports: Reports, last_active: Collection[Address] = ()) -> Plan:
    """Return a stand-in for a missing or corrupt plan, in which each unit keeps what it holds."""
    revision = max((report.revision for report in reports.values()), default=0) + 1
    grants = {}
    for unit in sorted(reports, key=unit_number):
        for address in reports[unit].holds:
            other = grants[address].owner if address in grants else None
            grants[address] = Grant(unit, previous_owner=other, since=revision)
    active = tuple(dict.fromkeys((*last_active, *grants)))
    # An empty id, unlike None, keeps a manual rollout from treating the next list as the first.
    return Plan(revision, listed_id="" if active else None, active=active, grants=grants)


def named_units(plan: Plan) -> set[Unit]:
    """Return the units that may hold an address."""
    granted = {unit for grant in plan.grants.values() for unit in grant.units}
    return {*granted, *plan.failover.nodes, *plan.failover.sources}


def _remember_zones(plan: Plan, reports: Reports) -> Plan:
    """Follow the units' count of zones, except during a refill after a total loss."""
    seeded = [r for unit, r in reports.items() if r.seeded and unit not in plan.evacuated]
    if not seeded:
        return replace(plan, refilling=plan.zone_count > 0)
    count = max((r.zone_count for r in seeded if r.zone_count is not None), default=None)
    is_accepted = any(report.accepted_loss == plan.zone_count for report in seeded)
    if count is None or (
        plan.refilling and count < _MOST_ZONES * plan.zone_count and not is_accepted
    ):
        return plan
    return replace(plan, zone_count=count, refilling=False)


def _note_edit(plan: Plan, before: Plan) -> Plan:
    old, new = set(before.active), set(plan.active)
    if old == new:
        return replace(plan, added=()) if plan.staged and before.staged is None else plan
    # A staged edit arrives in parts, and each part adds to the last.
    earlier = before.added if before.staged is not None else ()
    added = [address for address in plan.active if address not in old or address in earlier]
    removed = [address for address in (*before.removed, *before.active) if address not in new]
    return replace(
        plan,
        added=tuple(added) if old and old < new else (),
        removed=tuple(removed[-MAX_ADDRESSES:]),
    )


def _overtake_reports(plan: Plan, reports: Reports) -> Plan:
    """Raise the plan's revision above every report's, because units ignore lower revisions.

    A unit may report on a lost plan after the leader has rebuilt that plan.
    """
    newest = max((report.revision for report in reports.values()), default=0)
    if newest <= plan.revision:
        return plan
    grants = {address: replace(grant, since=newest + 1) for address, grant in plan.grants.items()}
    return replace(plan, revision=newest + 1, grants=grants)


def _grant_left_behind(
    plan: Plan, reports: Reports, managed: Collection[Address], was_managed: Collection[Address]
) -> Plan:
    """Grant each unit what a failover manager left on it. A second copy goes by a handover."""
    grants = dict(plan.grants)
    for unit in sorted(reports, key=unit_number):
        for address in reports[unit].failover_held:
            if address in managed or address not in plan.wanted:
                continue
            grant = grants.get(address)
            if grant is None:
                grants[address] = Grant(unit, since=plan.revision + 1)
            elif grant.owner != unit and grant.previous_owner is None:
                grants[address] = Grant(grant.owner, previous_owner=unit, since=plan.revision + 1)
    # A holder may have run no hook since the manager took over, and still report its own copy.
    for address in sorted({*was_managed} & {*plan.wanted} - {*managed, *grants}):
        if holders := [unit for unit in reports if address in reports[unit].holds]:
            grants[address] = Grant(min(holders, key=unit_number), since=plan.revision + 1)
    return replace(plan, grants=grants)

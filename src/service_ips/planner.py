"""The leader's turn: from the last plan and every unit's report, the next plan."""

from collections.abc import Collection
from dataclasses import replace

from service_ips import cluster, intake, rollout
from service_ips.model import Address, Grant, Plan, Reports, Unit, unit_number
from service_ips.parsing import Listing


def next_plan(
    plan: Plan,
    reports: Reports,
    listing: Listing | None,
    manual: bool,
    leader: Unit,
    ha: cluster.Hacluster | None = None,
) -> Plan:
    """Return `plan` itself when nothing is to change. A unit with no report has departed."""
    plan = _overtake(plan, reports)
    had_zones = plan.had_zones or any(report.had_zones for report in reports.values())
    current = cluster.take_stock(replace(plan, leader=leader, had_zones=had_zones), reports, ha)
    cib = cluster.trusted(ha.cib, plan) if ha else None
    pacemakers = cluster.in_pacemakers_hands(current, reports, cib)
    current = _grant_leftovers(current, reports, but=pacemakers)
    aimed = intake.take_in(current, reports, listing, manual)
    if cib and not plan.basis:  # the first plan is the placement found in the CIB
        found = cluster.placement_found(aimed, reports, cib)
        aimed = intake.pin(aimed, aimed.target | found, reports)
    advanced = rollout.advance(
        aimed, cluster.alive(aimed, reports, cib), plan.in_force, pacemakers
    )
    advanced = cluster.steer(advanced, plan.cluster, reports, ha)
    return plan if advanced == plan else replace(advanced, revision=plan.revision + 1)


def _overtake(plan: Plan, reports: Reports) -> Plan:
    """A unit may report on a lost plan after that was rebuilt, and it ignores lower revisions."""
    newest = max((report.revision for report in reports.values()), default=0)
    if newest <= plan.revision:
        return plan
    grants = {address: replace(grant, since=newest + 1) for address, grant in plan.grants.items()}
    return replace(plan, revision=newest + 1, grants=grants)


def _grant_leftovers(plan: Plan, reports: Reports, but: Collection[Address]) -> Plan:
    """What Pacemaker left on a unit stays there. A second copy goes by a handover."""
    grants = dict(plan.grants)
    for unit in sorted(reports, key=unit_number):
        for address in reports[unit].inherited:
            if address in but or address not in (*plan.in_force, *plan.retiring):
                continue
            grant = grants.get(address)
            if grant is None:
                grants[address] = Grant(unit, since=plan.revision + 1)
            elif grant.owner != unit and grant.giver is None:
                grants[address] = Grant(grant.owner, giver=unit, since=plan.revision + 1)
    return replace(plan, grants=grants)


def recover(reports: Reports, last_in_force: Collection[Address] = ()) -> Plan:
    """Stand in for a plan that is missing or garbled: each unit keeps what it holds."""
    revision = max((report.revision for report in reports.values()), default=0) + 1
    grants = {}
    for unit in sorted(reports, key=unit_number):
        for address in reports[unit].holds:
            other = grants[address].owner if address in grants else None
            grants[address] = Grant(unit, giver=other, since=revision)
    # An empty name, unlike None, keeps a manual rollout from treating the list as the first.
    in_force = tuple(dict.fromkeys((*last_in_force, *grants)))
    return Plan(revision, listed_id="" if in_force else None, in_force=in_force, grants=grants)


def named_units(plan: Plan) -> set[Unit]:
    parties = (unit for grant in plan.grants.values() for unit in (grant.owner, grant.giver))
    return {*filter(None, parties), *plan.cluster.nodes}

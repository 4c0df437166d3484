"""The leader's turn: from the last plan and every unit's report, the next plan."""

from dataclasses import replace

from service_ips import intake, rollout
from service_ips.model import Grant, Plan, Reports, Unit, unit_number
from service_ips.parsing import Listing


def next_plan(
    plan: Plan, reports: Reports, listing: Listing | None, manual: bool, leader: Unit
) -> Plan:
    """Return `plan` itself when nothing is to change. A unit with no report has departed."""
    aimed = intake.take_in(replace(plan, leader=leader), reports, listing, manual)
    advanced = rollout.advance(aimed, reports, was_in_force=plan.in_force)
    return plan if advanced == plan else replace(advanced, revision=plan.revision + 1)


def recover(reports: Reports) -> Plan:
    """Stand in for a plan that is missing or garbled: each unit keeps what it holds."""
    revision = max((report.revision for report in reports.values()), default=0) + 1
    grants = {}
    for unit in sorted(reports, key=unit_number):
        for address in reports[unit].holds:
            other = grants[address].owner if address in grants else None
            grants[address] = Grant(unit, giver=other, since=revision)
    # An empty name, unlike None, keeps a manual rollout from treating the list as the first.
    listed_id = "" if grants else None
    return Plan(revision, listed_id=listed_id, in_force=tuple(grants), grants=grants)


def named_units(plan: Plan) -> set[Unit]:
    grants = plan.grants.values()
    return {unit for grant in grants for unit in (grant.owner, grant.giver) if unit}

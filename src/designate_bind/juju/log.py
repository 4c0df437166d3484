"""Write one line to `juju debug-log` for each change, with its reason. No change, no line."""

import logging
from collections import defaultdict

import ops

from designate_bind.juju.machine import Machine
from designate_bind.plan import explain
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Address, Plan, Report
from designate_bind.plan.policy import Policy

logger = logging.getLogger(__name__)


def set_status(owner: ops.Unit | ops.Application, status: ops.StatusBase) -> None:
    if owner.status != status:
        logger.info("Status of %s is now %s: %s", owner.name, status.name, status.message)
        owner.status = status


def new_plan(before: Deployment, plan: Plan) -> None:
    last = before.plan or Plan()
    if plan.fails_over != last.fails_over:
        mode = before.failover.mode if plan.fails_over else Policy.mode
        logger.info("Mode is now %s, as service-ips-mode and the relations ask", mode)
    logger.info("Plan %d: %s", plan.revision, explain.plan_changes(last, plan, before.reports))


def address_changes(before: Deployment, new: Report, machine: Machine) -> None:
    """Log each address that this unit has taken, released or refused since its last report."""
    last, plan = before.report, before.plan or Plan()
    reports = {**before.reports, before.unit: new}
    lines: dict[tuple[str, str], list[Address]] = defaultdict(list)
    for address in sorted(set(new.holds) - set(last.holds)):
        if address in new.failover_held:
            reason = before.failover.explain(address, plan, reports)
        else:
            reason = explain.why_taken(address, plan)
        lines["Took", reason].append(address)
    for address in sorted(set(last.holds) - set(new.holds)):
        if machine.paused:
            reason = "this unit is paused"
        elif address in plan.failover.resources and address not in plan.grants:
            reason = before.failover.explain(address, plan, reports)
        else:
            reason = explain.why_released(address, before.unit, plan)
        lines["Released", reason].append(address)
    conflicts = machine.holdings.conflicts if machine.holdings else {}
    for address in sorted(set(new.failed) - set(last.failed) - set(new.holds)):
        reason = (
            f"{conflicts[address]} answers for it" if address in conflicts else "see the error"
        )
        lines["Refused", reason].append(address)
    for (verb, reason), addresses in lines.items():
        logger.info("%s %s: %s", verb, ", ".join(addresses), reason)

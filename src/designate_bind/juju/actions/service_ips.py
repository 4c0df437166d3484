"""The actions that show and confirm the list of addresses."""

from dataclasses import replace

import ops

from designate_bind.juju import inputs
from designate_bind.juju.actions.results import ActionFailed, Results, fail_if_unwell, result_state
from designate_bind.juju.reconciler import reconcile
from designate_bind.juju.report import Requests
from designate_bind.juju.status import statuses
from designate_bind.named import liveness
from designate_bind.network import addresses
from designate_bind.plan import delegation, overview, staging
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Confirmation, Plan, unit_number
from designate_bind.plan.subnets import Subnets
from designate_bind.plan.waits import NextPlan


def apply_service_ips(charm: ops.CharmBase, all: bool = False, dry_run: bool = False) -> Results:
    now = inputs.read(charm)
    deployment, before = now.deployment, addresses.up_here()
    problem = next(statuses.list_problems(now.config, deployment), None)
    if problem or deployment.plan is None:
        if not dry_run:
            reconcile(now, force=True)
        if problem:
            raise ActionFailed(problem.message)
        return result_state(NextPlan()) | {"before": ",".join(before)}

    confirmation, due = _confirm(deployment, deployment.plan, all)
    homes = dict.fromkeys(before, deployment.unit) | due.target
    # An address that has failed over stays away from home for as long as its manager decides.
    for address in deployment.plan.failover.resources.keys() & deployment.holders.keys():
        if due.target.get(address) == deployment.plan.target.get(address):
            homes[address] = deployment.holders[address]
    if deployment.report.available:
        routed = Subnets(deployment.reports, due.is_routed).is_routed
        homes |= dict.fromkeys(filter(routed, due.active), deployment.unit)
    after = [address for address in due.active if homes.get(address) == deployment.unit]
    results = {"before": ",".join(before), "after": ",".join(after)}
    results |= _still_staged(due, deployment)

    if dry_run:
        changes = confirmation or set(after) != set(before)
        return result_state("a run without dry-run" if changes else None) | results
    state = reconcile(now, Requests(confirmation), force=confirmation is None)
    if confirmation and (problem := next(statuses.host_problems(state), None)):
        return result_state(f"this unit: {problem.message}") | results  # the confirmation stands
    fail_if_unwell(state)
    if set(after) != set(addresses.up_here()) or state.deployment.leader_is_behind:
        return result_state(state.next_wait(everyones=all) or NextPlan()) | results
    return result_state(state.next_wait() if all else None) | results


def show_service_ips(charm: ops.CharmBase) -> Results:
    state = reconcile(inputs.read(charm))
    deployment, plan = state.deployment, state.deployment.plan
    if plan is None:
        return result_state(NextPlan())
    listed = overview.addresses(plan)
    # This unit answers its own queries for a routed address, whatever the routers do.
    dark = [address for address in deployment.view.copies if not deployment.is_served(address)]
    answering = liveness.answering(address for address in listed if address not in dark)
    problem = statuses.of_service(state)
    problem = problem.message if problem.name == "blocked" else None
    results = result_state("a fix; see action-needed" if problem else state.next_wait())
    if problem:
        results["action-needed"] = problem  # Juju sorts the results, and this name comes first
    servers = state.machine.observed.zones.name_servers
    if warning := overview.warning(deployment, answering, servers):
        results["warning"] = warning
    has_spares = any(map(deployment.spares, deployment.reports))
    results |= deployment.results
    return results | {
        "addresses": overview.table(deployment, plan, answering),
        "parent-zone": delegation.records(plan, servers, has_spares),
        "json": overview.as_json(deployment, plan, answering, problem),
        "neutron": overview.neutron(deployment, listed),
    }


def _confirm(
    deployment: Deployment, plan: Plan, for_all: bool
) -> tuple[Confirmation | None, Plan]:
    """Return the confirmation to give, if any, and the plan that the leader will make."""
    unit, request, last = deployment.unit, deployment.request, deployment.report
    due = staging.accept_list(plan, deployment.reports, request)
    share = staging.share(due, unit, deployment.reports)
    if (
        due.staged is None
        or request.list_id is None
        or not (for_all or share.gains or share.loses)
    ):
        return None, due
    serial = max(last.confirmation.serial if last.confirmation else 0, due.spent.get(unit, 0)) + 1
    confirmation = Confirmation(serial, request.list_id, for_all)
    reports = {**deployment.reports, unit: replace(last, confirmation=confirmation)}
    return confirmation, staging.accept_list(due, reports, request)


def _still_staged(plan: Plan, deployment: Deployment) -> Results:
    if plan.staged is None:
        return {}
    shares = {unit: staging.share(plan, unit, deployment.reports) for unit in deployment.reports}
    units = [unit for unit, share in shares.items() if share.gains or share.loses]
    return {"still-staged-on": ",".join(sorted(units, key=unit_number)) or "no unit; use all=true"}

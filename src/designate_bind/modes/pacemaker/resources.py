"""Plan Pacemaker's resources: which to adopt, to create and to delete."""

from collections.abc import Collection
from dataclasses import replace

from designate_bind.modes.pacemaker import crm, homes
from designate_bind.modes.pacemaker.cib import Cib
from designate_bind.plan import rollout
from designate_bind.plan.model import (
    Address,
    FailoverPlan,
    Grant,
    Name,
    Plan,
    Report,
    Reports,
    Resource,
)
from designate_bind.plan.subnets import Subnets


def sync(plan: Plan, reports: Reports, cib: Cib) -> Plan:
    """Update the plan's resources and grants from what Pacemaker runs."""
    # An address whose resource has vanished from the CIB starts again as a grant.
    known = plan.failover.resources
    resources = {a: known[a] for a in known if a in cib.running or not known[a].exists}
    grants = dict(plan.grants)
    for address in cib.running:
        unit, is_kept = cib.runner(address, reports), not is_going(address, plan)
        if address in resources:
            resources[address] = replace(resources[address], exists=True)
        elif is_kept:
            # Adopt an unlisted address too, because this same turn may accept a list that has it.
            ranking = (unit,) if unit else ()
            resources[address] = Resource(plan.revision, ranking, True, _all_skip_dad(reports))
        if unit is None or address not in plan.wanted:
            continue
        if plan.fails_over and is_kept:
            grants.pop(address, None)
        elif grants.get(address, Grant(None)).owner != unit:
            grants[address] = Grant(unit, since=plan.revision + 1)
    return replace(plan, grants=grants, failover=replace(plan.failover, resources=resources))


def is_going(address: Address, plan: Plan) -> bool:
    """Return whether the address's resource is being deleted, and is not to be taken back.

    hacluster may be at work on the deletion already. So an address that is back in netplan stays
    there until its resource has gone, even if the mode is hacluster again.
    """
    is_deleted = crm.resource_name(address) in plan.failover.deleted
    return is_deleted and (not plan.fails_over or address in plan.grants)


def desired(plan: Plan, before: FailoverPlan, reports: Reports, cib: Cib | None) -> Plan:
    """Return the plan with what to ask of hacluster. `before` is the last request."""
    resources = {a: r for a, r in plan.failover.resources.items() if a in plan.wanted}
    # Add the health constraint only after every online node has set dns-health. Otherwise
    # Pacemaker moves all addresses to the first node that sets it.
    constrained = before.constrained or (cib is not None and cib.online <= cib.health.keys())
    if cib and plan.fails_over and constrained:
        new = (a for a in plan.active if a not in resources and _is_ready(a, plan, reports, cib))
        resources |= dict.fromkeys(new, Resource(plan.revision + 1, nodad=_all_skip_dad(reports)))
    elif cib and not plan.fails_over:
        reranked = _without_absent_homes(resources, reports, cib)
        resources, moving = resources | reranked, _moving(before, cib) | reranked.keys()
        back = [a for a in resources if a not in moving and _is_back(a, plan, reports, cib)]
        resources = {a: resource for a, resource in resources.items() if a not in back}

    nodes = {unit: report.node for unit, report in sorted(reports.items()) if report.node}
    if plan.fails_over:
        resources = homes.ranked(resources, plan, {unit: reports[unit] for unit in nodes}, cib)
    # Ask for nothing until the cluster has formed. hacluster's `crm -w` can hang for good if it
    # runs before a coordinator is elected.
    has_formed = before.checks_health or (cib is not None and cib.has_formed(reports))
    checks_health = bool(resources or (plan.fails_over and plan.active and has_formed))
    ranked = {unit for resource in resources.values() for unit in resource.ranking}
    after = replace(
        before,
        resources=resources,
        nodes={unit: node for unit, node in (before.nodes | nodes).items() if unit in ranked},
        former_nodes=0,
        checks_health=checks_health,
        # Addresses that were adopted on their way to netplan need no constraints.
        constrained=constrained and checks_health and (plan.fails_over or before.constrained),
    )
    after = replace(after, deleted=_deleted(before, after, plan.revision + 1, reports, cib))
    if after.deleted:
        after = replace(after, former_nodes=max(before.former_nodes, len(before.nodes)))
    if crm.objects(after) != crm.objects(before) or after.deleted != before.deleted:
        after = replace(after, revision=plan.revision + 1)
    return replace(plan, failover=after)


def leftovers(names: Collection[Name], plan: Plan, reports: Reports) -> list[Name]:
    """Return which of these names may be deleted, now that the mode has left hacluster.

    Deleting a resource stops its address. So the resource stays until netplan has the address.
    """
    request = plan.failover
    if not request.mode and (plan.fails_over or request.resources):
        return []  # the leader has yet to end the mode

    def is_needed(address: Address) -> bool:
        if address not in plan.wanted or address in request.resources:
            return False
        is_adopted = not any(address in report.failover_held for report in reports.values())
        return not (is_adopted and rollout.is_served(address, plan, reports))

    resources = {name: address for name in names if (address := crm.address_of(name))}
    free = [name for name, address in resources.items() if not is_needed(address)]
    return sorted(names if len(free) == len(resources) else free)


def _all_skip_dad(reports: Reports) -> bool:
    return all(report.nodad for report in reports.values())


def _is_ready(address: Address, plan: Plan, reports: Reports, cib: Cib) -> bool:
    """Return whether Pacemaker would find the address running where it would put it."""
    grant, home = plan.grants.get(address), plan.target.get(address)
    if grant is None or grant.owner is None or grant.previous_owner or home is None:
        return False
    node = reports[grant.owner].node
    return (
        rollout.is_served(address, plan, reports)
        # An owner that still acts on a plan from before the switch has it only on lo.
        and reports[grant.owner].applied_revision >= plan.failover.revision
        and not (address in cib.running and is_going(address, plan))
        and (node is not None and cib.health.get(node, False))
        and (grant.owner == home or not cib.without_offline(reports).get(home, Report()).available)
    )


def _without_absent_homes(
    resources: dict[Address, Resource], reports: Reports, cib: Cib
) -> dict[Address, Resource]:
    """Return the resources that would move if a node came online, with that node left out.

    A node may come online just before the deletion, which would then stop the only copy.
    """
    absent = {unit for unit, report in reports.items() if report.node not in cib.online}
    reranked = {}
    for address, resource in resources.items():
        runner, ranking = cib.runner(address, reports), resource.ranking
        if runner in ranking and (ahead := absent.intersection(ranking[: ranking.index(runner)])):
            ranking = tuple(unit for unit in ranking if unit not in ahead)
            reranked[address] = replace(resource, ranking=ranking)
    return reranked


def _moving(request: FailoverPlan, cib: Cib) -> set[Address | None]:
    """Return the addresses whose resource or constraints hacluster has yet to create."""
    missing = (
        text for name, text in crm.objects(request).locations.items() if name not in cib.names
    )
    unplaced = {crm.address_of(text.partition(" ")[0]) for text in missing}
    return unplaced | (request.resources.keys() - cib.running.keys())


def _is_back(address: Address, plan: Plan, reports: Reports, cib: Cib) -> bool:
    """Return whether the unit that runs the address has it in netplan, so the resource can go."""
    unit = cib.runner(address, reports)
    if unit is None or (not reports[unit].ready and _is_stranded(address, plan, reports, cib)):
        return True
    return rollout.is_served(address, plan, reports) and address not in reports[unit].failover_held


def _is_stranded(address: Address, plan: Plan, reports: Reports, cib: Cib) -> bool:
    """Return whether only a grant can reach a ready unit. On the way back, no ranking grows."""
    live = cib.without_offline(reports)
    able = {unit for unit in Subnets(live).units(address) if live[unit].available}
    return bool(able) and able.isdisjoint(plan.failover.resources[address].ranking)


def _deleted(
    before: FailoverPlan, after: FailoverPlan, revision: int, reports: Reports, cib: Cib | None
) -> dict[Name, int]:
    """Return the names to delete.

    A name stays listed until it is gone and no unit's older request can bring it back.
    """
    applied = min(report.applied_revision for report in reports.values())
    deleted = {
        name: since
        for name, since in before.deleted.items()
        if cib is None or name in cib.names or applied < since
    }
    # Addresses go first, so that the loss of a constraint moves none.
    old = [*reversed(crm.objects(before).names), *sorted(cib.names if cib else ())]
    for name in sorted(old, key=lambda name: crm.address_of(name) is None):
        deleted.setdefault(name, revision)
    wanted = set(crm.objects(after).names)
    if after.resources and not after.constrained:
        wanted.add(Name("service_ip_colocation"))  # the old charm's, until ours replace it
    return {name: since for name, since in deleted.items() if name not in wanted}

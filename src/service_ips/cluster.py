"""The leader's dealings with Pacemaker: which addresses it has, and when they change hands.

Every address starts as a grant, so it is probed, and answers however slow hacluster is.
Pacemaker gets it once it is up, finds it running, and leaves it there.
"""

from dataclasses import dataclass, replace

from service_ips import intake, payload, rollout
from service_ips.fit import Fit
from service_ips.model import (
    Address,
    Cib,
    ClusterPlan,
    Grant,
    Name,
    Plan,
    Report,
    Reports,
    Resource,
    Unit,
)
from service_ips.ranking import rank


@dataclass(frozen=True)
class Hacluster:
    """hacluster is related."""

    # Whether the options ask for it; None when they are bad, and the mode stays as it is.
    wanted: bool | None
    cib: Cib | None


def trusted(cib: Cib | None, plan: Plan) -> Cib | None:
    """A minority's CIB, or that of a new node still on its own, says nothing of the cluster."""
    in_use = any(resource.seen for resource in plan.cluster.resources.values())
    if cib is None or not cib.quorate:
        return None
    known = set(plan.cluster.nodes.values())
    return cib if cib.names or not in_use or 2 * len(known & cib.online) > len(known) else None


def alive(plan: Plan, reports: Reports, cib: Cib | None) -> Reports:
    """Juju never says that a machine has died, and its last report stands. Pacemaker knows."""
    dead = cib.offline if cib and plan.hacluster else frozenset()
    return {unit: report for unit, report in reports.items() if report.node not in dead}


def placement_found(plan: Plan, reports: Reports, cib: Cib) -> dict[Address, Unit]:
    runners = {address: runner(address, cib, reports) for address in plan.in_force}
    return {address: unit for address, unit in runners.items() if unit}


def runner(address: Address, cib: Cib, reports: Reports) -> Unit | None:
    nodes = cib.running.get(address, ())
    return next((unit for unit in sorted(reports) if reports[unit].node in nodes), None)


def in_pacemakers_hands(plan: Plan, reports: Reports, cib: Cib | None) -> dict[Address, bool]:
    """The addresses that grants must not move, and whether each is served."""
    if cib is None:
        going = filter(None, map(payload.address_of, plan.cluster.deleted))
        seen = (address for address, resource in plan.cluster.resources.items() if resource.seen)
        return dict.fromkeys((*seen, *going), False)
    units = {address: runner(address, cib, reports) for address in cib.running}
    return {a: unit is not None and a in reports[unit].serves for a, unit in units.items()}


def take_stock(plan: Plan, reports: Reports, ha: Hacluster | None) -> Plan:
    """Commit the mode, and bring the plan up to date with what Pacemaker runs."""
    if ha is None:
        return replace(plan, hacluster=False, cluster=ClusterPlan())
    # With bad options the mode stays; on a first plan, that is Pacemaker if it has addresses.
    as_it_is = plan.hacluster or (not plan.basis and any(r.inherited for r in reports.values()))
    plan = replace(plan, hacluster=as_it_is if ha.wanted is None else ha.wanted)
    cib = trusted(ha.cib, plan)
    if cib is None:
        return plan

    # One that has vanished from the CIB starts again as a grant.
    resources = {a: r for a, r in plan.cluster.resources.items() if a in cib.running or not r.seen}
    grants = dict(plan.grants)
    for address in cib.running:
        unit = runner(address, cib, reports)
        if address in resources:
            resources[address] = replace(resources[address], seen=True)
        elif plan.hacluster or payload.resource_name(address) not in plan.cluster.deleted:
            # Adopted even if it is not listed: it may be, by the end of this turn.
            ranking = (unit,) if unit else ()
            resources[address] = Resource(plan.revision, ranking, True, _all_skip_dad(reports))
        if unit is None or address not in (*plan.in_force, *plan.retiring):
            continue
        if plan.hacluster:
            grants.pop(address, None)
        elif grants.get(address, Grant(None)).owner != unit:
            grants[address] = Grant(unit, since=plan.revision + 1)

    return replace(plan, grants=grants, cluster=replace(plan.cluster, resources=resources))


def steer(plan: Plan, before: ClusterPlan, reports: Reports, ha: Hacluster | None) -> Plan:
    """Decide what hacluster is asked for. `before` is what it was last asked for."""
    if ha is None:
        return plan
    cib = trusted(ha.cib, plan)
    wanted = (*plan.in_force, *plan.retiring)
    resources = {a: r for a, r in plan.cluster.resources.items() if a in wanted}
    # The rule on health comes once every node has a say, or all would rush to the first.
    steered = before.steered or (cib is not None and cib.online <= cib.health.keys())
    if cib and plan.hacluster and steered:
        ripe = (a for a in plan.in_force if a not in resources and _is_ripe(a, plan, reports, cib))
        resources |= dict.fromkeys(ripe, Resource(plan.revision + 1, nodad=_all_skip_dad(reports)))
    elif cib and not plan.hacluster:
        resources = {a: r for a, r in resources.items() if not _is_back(a, plan, reports, cib)}

    nodes = {unit: report.node for unit, report in sorted(reports.items()) if report.node}
    if plan.hacluster:
        resources = _ranked(resources, plan, {unit: reports[unit] for unit in nodes})
    watched = bool(resources or (plan.hacluster and plan.in_force))
    ranked = {unit for resource in resources.values() for unit in resource.ranking}
    after = replace(
        before,
        resources=resources,
        nodes={unit: node for unit, node in (before.nodes | nodes).items() if unit in ranked},
        watched=watched,
        # Addresses adopted on their way to netplan need no constraints.
        steered=steered and watched and (plan.hacluster or before.steered),
    )
    after = replace(after, deleted=_deleted(before, after, plan.revision + 1, reports, cib))
    if payload.objects(after) != payload.objects(before) or after.deleted != before.deleted:
        after = replace(after, revision=plan.revision + 1)
    return replace(plan, cluster=after)


def _all_skip_dad(reports: Reports) -> bool:
    return all(report.nodad for report in reports.values())


def _is_ripe(address: Address, plan: Plan, reports: Reports, cib: Cib) -> bool:
    """Whether Pacemaker would find the address running where it would put it."""
    grant, home = plan.grants.get(address), plan.target.get(address)
    if grant is None or grant.owner is None or grant.giver or home is None:
        return False
    node = reports[grant.owner].node
    return (
        rollout.is_served(address, plan, reports)
        and (node is not None and cib.health.get(node, False))
        and (grant.owner == home or not alive(plan, reports, cib).get(home, Report()).available)
    )


def _is_back(address: Address, plan: Plan, reports: Reports, cib: Cib) -> bool:
    """Whether the unit that runs the address has it in netplan, so its resource can go."""
    unit = runner(address, cib, reports)
    if unit is None:
        return True
    report = reports[unit]
    return rollout.is_served(address, plan, reports) and address not in report.inherited


def _ranked(
    resources: dict[Address, Resource], plan: Plan, reports: Reports
) -> dict[Address, Resource]:
    fit = Fit(reports)
    candidates = {}
    for address, resource in resources.items():
        # One that fits no unit for now stays where it is.
        candidates[address] = fit.units(address) or frozenset(reports.keys() & resource.ranking)
    homes = intake.whereabouts(plan, reports) | plan.target
    zones = {unit: report.zone for unit, report in reports.items()}
    rankings = rank(candidates, homes, zones, payload.RANKS)

    def has_moved(address: Address) -> bool:
        return resources[address].ranking[:1] != rankings[address][:1]

    # As with grants, the order is that in which their homes took them.
    order = sorted(resources, key=has_moved)
    return {address: replace(resources[address], ranking=rankings[address]) for address in order}


def _deleted(
    before: ClusterPlan, after: ClusterPlan, revision: int, reports: Reports, cib: Cib | None
) -> dict[Name, int]:
    """A name stays until it is gone and no unit's older payload can bring it back."""
    published = min(report.published for report in reports.values())
    deleted = {
        name: since
        for name, since in before.deleted.items()
        if cib is None or name in cib.names or published < since
    }
    # Addresses go first, so that none is moved by the loss of its constraints.
    old = [*reversed(payload.objects(before).names), *sorted(cib.names if cib else ())]
    for name in sorted(old, key=lambda name: payload.address_of(name) is None):
        deleted.setdefault(name, revision)
    wanted = set(payload.objects(after).names)
    if after.resources and not after.steered:
        wanted.add(Name("service_ip_colocation"))  # the old charm's, until ours replace it
    return {name: since for name, since in deleted.items() if name not in wanted}

"""Decide when Pacemaker learns of the addresses' new homes.

Pacemaker stops an address before it starts the address elsewhere, and then tells the clients
before named listens. So both units of a planned move first put a copy of their own on lo.
"""

from dataclasses import replace

from designate_bind.modes.pacemaker import crm, joining
from designate_bind.modes.pacemaker.cib import Cib
from designate_bind.plan import diagnosis, staging
from designate_bind.plan.model import Address, Plan, Reports, Resource, Unit
from designate_bind.plan.ranking import rank
from designate_bind.plan.subnets import Subnets

Resources = dict[Address, Resource]


def ranked(resources: Resources, plan: Plan, reports: Reports, cib: Cib | None) -> Resources:
    """Return the resources with their rankings and their moves."""
    wanted = _rankings(resources, plan, reports)
    if cib:
        resources = {
            address: replace(resource, moving=_move(address, resource, plan, reports, cib))
            for address, resource in resources.items()
        }
    if _only_units_have_left(resources, wanted, reports):
        return resources  # hacluster applies nothing with fewer units than its cluster_count
    new, awaits_copy = _not_yet_in(plan, reports, cib), _awaits_copy(resources, reports)
    able = {unit for unit, report in reports.items() if report.available}
    wanted = wanted | {
        address: resource.ranking
        for address, resource in resources.items()
        if able.intersection(resource.ranking)
        if awaits_copy or (new and set(wanted[address]) <= {*resource.ranking, *new})
    }

    def has_moved(address: Address) -> bool:
        return resources[address].ranking[:1] != wanted[address][:1]

    # As with grants, keep the order in which the homes took the addresses.
    order = sorted(resources, key=has_moved)
    return {address: replace(resources[address], ranking=wanted[address]) for address in order}


def _awaits_copy(resources: Resources, reports: Reports) -> bool:
    """Return whether a move must wait. A unit that cannot make its copy holds nothing up."""
    return any(
        address in report.failover_held or address not in (*report.serves, *report.failed)
        for address, resource in resources.items()
        if resource.moving[1:] != resource.ranking[:1]
        for report in filter(None, map(reports.get, resource.moving))
    )


def _rankings(
    resources: Resources, plan: Plan, reports: Reports
) -> dict[Address, tuple[Unit, ...]]:
    subnets = Subnets(reports)
    # An address that fits no unit for now stays where it is.
    candidates = {
        address: subnets.units(address) or frozenset(reports.keys() & resource.ranking)
        for address, resource in resources.items()
    }
    homes = staging.locations(plan, reports) | plan.target
    return rank(candidates, homes, staging.availability_zones(reports), crm.RANKS)


def _move(
    address: Address, resource: Resource, plan: Plan, reports: Reports, cib: Cib
) -> tuple[Unit, ...]:
    live, giver = cib.without_offline(reports), next(iter(resource.moving), None)
    runner, home = cib.runner(address, reports), plan.target.get(address)
    alive = {u for u in reports if reports[u].ready} - diagnosis.absent_units(plan.leader, reports)
    is_begun = resource.moving == (giver, home) and runner in (None, giver)
    # The clients may have turned to the new home already. So go on while hacluster restarts that
    # node, and when the other unit has died.
    if is_begun and home and home in alive and not reports[home].drained:
        return resource.moving
    if runner is None or runner not in live:
        are_both_up = cib.quorate and alive.intersection(live).issuperset(resource.moving)
        return resource.moving if are_both_up else ()
    if giver and resource.moving[1] == runner and giver in live and address in live[giver].holds:
        return resource.moving  # the runner tells the clients until the other copy has gone
    is_new_home = home != runner and resource.ranking[:1] != (home,)
    if home and is_new_home and live[runner].ready and _can_take(home, reports, cib):
        return runner, home
    # A move that is called off turns round, so that the runner calls the clients back.
    return resource.moving[::-1] if giver == runner and runner in alive else ()


def _can_take(unit: Unit, reports: Reports, cib: Cib) -> bool:
    return unit in reports and reports[unit].available and reports[unit].node in cib.online


def _only_units_have_left(
    resources: Resources, wanted: dict[Address, tuple[Unit, ...]], reports: Reports
) -> bool:
    """Return whether the old rankings still lead to the same homes, without their lost units."""
    left = {a: [unit for unit in r.ranking if unit in reports] for a, r in resources.items()}
    return any(len(left[a]) < len(r.ranking) for a, r in resources.items()) and all(
        units[:1] == [*wanted[a][:1]] and set(units) == set(wanted[a]) for a, units in left.items()
    )


def _not_yet_in(plan: Plan, reports: Reports, cib: Cib | None) -> set[Unit]:
    """Return the new units that have yet to join the cluster, or to get their zones."""
    new = reports.keys() - plan.failover.nodes.keys() - plan.evacuated.keys()
    if cib is None or cib.standstill:
        return new
    outside = joining.outside(plan.leader, plan, reports, cib)
    return {unit for unit in new if unit in outside or not reports[unit].seeded}

"""From the operator's list to the list in force, and to where each address should be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from service_ips.fit import Fit, Misfit, Reason
from service_ips.model import Address, Plan, Reports, Unit, digest, unit_number
from service_ips.parsing import Listing
from service_ips.placement import Candidates, place


@dataclass(frozen=True)
class Share:
    """One unit's part of a staged change."""

    gains: tuple[Address, ...]
    loses: tuple[Address, ...]


def misfits(plan: Plan, listing: Listing, fit: Fit) -> list[Misfit]:
    """Return the entries that hold the list up. One whose units have left since does not."""
    return [
        misfit
        for misfit in filter(None, map(fit.misfit, listing.entries))
        if misfit.reason is not Reason.OUTSIDE or misfit.entry.address not in plan.in_force
    ]


def take_in(plan: Plan, reports: Reports, listing: Listing | None, manual: bool) -> Plan:
    """Put the list into force or stage it, and aim at it. `listing` is None for a bad value."""
    if listing is None:
        return _aim(plan, reports)

    listed_id = listing.id
    edited = plan.listed_id not in (None, listed_id)
    approved = not manual or plan.listed_id is None or (plan.approved and not edited)
    spent = {unit: serial for unit, serial in plan.spent.items() if unit in reports}
    confirming = []
    for unit in sorted(reports, key=unit_number):
        confirmation = reports[unit].confirmation
        if confirmation is None or confirmation.serial <= spent.get(unit, 0):
            continue
        if confirmation.list_id == listed_id:
            approved |= confirmation.for_all
            confirming.append(unit)
        # With no edit, a confirmation of another list may be ahead of us: leave it for later.
        if confirmation.list_id == listed_id or edited:
            spent[unit] = confirmation.serial

    proposal = _proposal(plan, listing, Fit(reports))
    plan = replace(plan, listed_id=listed_id, approved=approved, spent=spent)
    if not approved:
        plan = _aim(_stage(plan, proposal), reports)
        for unit in confirming:
            plan = _confirm(plan, unit, reports)
    if approved or plan.staged is None:
        plan = replace(plan, in_force=proposal, staged=None)
    return _aim(plan, reports)


def staged_target(plan: Plan, reports: Reports) -> dict[Address, Unit]:
    """Where each address would be once the staged list was confirmed for every unit."""
    current = whereabouts(plan, reports)
    current = {a: unit for a, unit in current.items() if plan.target.get(a) == unit} | plan.target
    return place(
        _candidates(plan, plan.staged or (), reports), current, _zones(reports), plan.leader
    )


def share(plan: Plan, unit: Unit, reports: Reports) -> Share:
    if plan.staged is None:
        return Share((), ())
    after, now = staged_target(plan, reports), whereabouts(plan, reports) | plan.target
    return Share(
        gains=tuple(a for a in after if after[a] == unit and plan.target.get(a) != unit),
        loses=tuple(a for a in plan.in_force if a not in plan.staged and now.get(a) == unit),
    )


def _proposal(plan: Plan, listing: Listing, fit: Fit) -> tuple[Address, ...]:
    unfit = {misfit.entry.address for misfit in misfits(plan, listing, fit)}
    if not unfit:
        return listing.addresses
    # A misfit may be a typo for an address in force, so nothing is taken away.
    additions = (a for a in listing.addresses if a not in unfit and a not in plan.in_force)
    return (*plan.in_force, *additions)


def _stage(plan: Plan, proposal: tuple[Address, ...]) -> Plan:
    return replace(plan, staged=None if set(proposal) == set(plan.in_force) else proposal)


def _confirm(plan: Plan, unit: Unit, reports: Reports) -> Plan:
    if plan.staged is None:
        return plan
    part = share(plan, unit, reports)
    kept = [address for address in plan.in_force if address not in part.loses]
    target = {address: plan.target[address] for address in kept if address in plan.target}
    confirmed = replace(
        plan,
        in_force=tuple(dict.fromkeys((*kept, *part.gains))),
        target=target | dict.fromkeys(part.gains, unit),
    )
    # Evening this out now would change other units' shares.
    return _stage(pin(confirmed, confirmed.target, reports), plan.staged)


def pin(plan: Plan, target: dict[Address, Unit], reports: Reports) -> Plan:
    """Keep to this target, even or not, until the list or the units change."""
    basis = _basis(plan, _candidates(plan, plan.in_force, reports))
    return replace(plan, target=target, basis=basis)


def _aim(plan: Plan, reports: Reports) -> Plan:
    candidates = _candidates(plan, plan.in_force, reports)
    basis = _basis(plan, candidates)
    if basis == plan.basis:
        return plan
    target = place(candidates, whereabouts(plan, reports), _zones(reports), plan.leader)
    return replace(plan, target=target, basis=basis)


def _basis(plan: Plan, candidates: Candidates) -> str:
    units = sorted((address, sorted(units)) for address, units in candidates.items())
    return digest(units, plan.staged is not None, plan.hacluster)


def _candidates(plan: Plan, addresses: Sequence[Address], reports: Reports) -> Candidates:
    fit = Fit(reports)
    # Pacemaker goes round a sick or drained unit by itself, and returns to it afterwards.
    units = {unit for unit, report in reports.items() if report.available or plan.hacluster}
    return {address: fit.units(address) & units for address in addresses}


def whereabouts(plan: Plan, reports: Reports) -> dict[Address, Unit]:
    """Which unit each address is with, in the order that they were taken."""
    units: dict[Address, Unit | None] = {
        address: next((unit for unit in resource.ranking if unit in reports), None)
        for address, resource in plan.cluster.resources.items()
    }
    units |= {address: grant.owner or grant.giver for address, grant in plan.grants.items()}
    return {address: unit for address, unit in units.items() if unit}


def _zones(reports: Reports) -> dict[Unit, str]:
    return {unit: report.zone for unit, report in reports.items()}

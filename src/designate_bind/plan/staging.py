"""Turn the operator's list into the active list, and give each active address a home."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from designate_bind.plan.address_list import AddressList
from designate_bind.plan.model import Address, Plan, Reports, Unit, digest, unit_number
from designate_bind.plan.placement import Candidates, place
from designate_bind.plan.subnets import InvalidAddress, Reason, Subnets


@dataclass(frozen=True)
class Request:
    """What the options ask for. A bad option gives an empty request, which changes nothing."""

    addresses: AddressList | None = None
    manual: bool = False
    # The `mode` of the failover policy to use.
    mode: str | None = None
    # Whether the addresses are for a mode that announces them to routers.
    is_routed: bool = False

    @property
    def list_id(self) -> str | None:
        return self.addresses.id if self.addresses else None


@dataclass(frozen=True)
class Share:
    """One unit's part of a staged change."""

    gains: tuple[Address, ...]
    loses: tuple[Address, ...]


def invalid_addresses(plan: Plan, request: Request, subnets: Subnets) -> list[InvalidAddress]:
    """Return the entries that block the list. An active address whose units have left does not."""
    entries = request.addresses.entries if request.addresses else ()
    if request.is_routed:
        return list(filter(None, map(subnets.check_routed, entries)))
    routed = plan.failover.resources if plan.is_routed else ()
    announced = [InvalidAddress(e, Reason.ANNOUNCED, ()) for e in entries if e.address in routed]
    return announced + [
        found
        for found in filter(None, map(subnets.check, entries))
        if found.reason is not Reason.OUTSIDE or found.entry.address not in plan.active
    ]


def accept_list(plan: Plan, reports: Reports, request: Request) -> Plan:
    """Activate or stage the requested list, and choose the homes."""
    address_list = request.addresses
    if address_list is None or (request.is_routed and not plan.is_routed):
        return _choose_homes(plan, reports)

    listed_id = address_list.id
    edited = plan.listed_id not in (None, listed_id)
    approved = not request.manual or plan.listed_id is None or (plan.approved and not edited)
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

    proposal = _proposal(plan, address_list, invalid_addresses(plan, request, Subnets(reports)))
    plan = replace(plan, listed_id=listed_id, approved=approved, spent=spent)
    if not approved:
        plan = _choose_homes(_stage(plan, proposal), reports)
        for unit in confirming:
            plan = _confirm(plan, unit, reports)
    if approved or plan.staged is None:
        plan = replace(plan, active=proposal, staged=None)
    return _choose_homes(plan, reports)


def staged_target(plan: Plan, reports: Reports) -> dict[Address, Unit]:
    """Return where each address would be once the staged list was confirmed for every unit."""
    current = locations(plan, reports)
    current = {a: unit for a, unit in current.items() if plan.target.get(a) == unit} | plan.target
    return place(
        _candidates(plan, plan.staged or (), reports),
        current,
        availability_zones(reports),
        plan.leader,
    )


def share(plan: Plan, unit: Unit, reports: Reports) -> Share:
    if plan.staged is None:
        return Share((), ())
    after, now = staged_target(plan, reports), locations(plan, reports) | plan.target
    return Share(
        gains=tuple(a for a in after if after[a] == unit and plan.target.get(a) != unit),
        loses=tuple(a for a in plan.active if a not in plan.staged and now.get(a) == unit),
    )


def _proposal(
    plan: Plan, address_list: AddressList, faults: list[InvalidAddress]
) -> tuple[Address, ...]:
    invalid = {found.entry.address for found in faults}
    if not invalid:
        return address_list.addresses
    # An invalid entry may be a typo for an active address, so take nothing away.
    additions = (a for a in address_list.addresses if a not in invalid and a not in plan.active)
    return (*plan.active, *additions)


def _stage(plan: Plan, proposal: tuple[Address, ...]) -> Plan:
    return replace(plan, staged=None if set(proposal) == set(plan.active) else proposal)


def _confirm(plan: Plan, unit: Unit, reports: Reports) -> Plan:
    if plan.staged is None:
        return plan
    part = share(plan, unit, reports)
    kept = [address for address in plan.active if address not in part.loses]
    target = {address: plan.target[address] for address in kept if address in plan.target}
    confirmed = replace(
        plan,
        active=tuple(dict.fromkeys((*kept, *part.gains))),
        target=target | dict.fromkeys(part.gains, unit),
    )
    # Evening this out now would change other units' shares.
    return _stage(pin(confirmed, confirmed.target, reports), plan.staged)


def pin(plan: Plan, target: dict[Address, Unit], reports: Reports) -> Plan:
    """Keep this target, even if it is uneven, until the list or the units change."""
    basis = _basis(plan, _candidates(plan, plan.active, reports))
    return replace(plan, target=target, basis=basis)


def _choose_homes(plan: Plan, reports: Reports) -> Plan:
    candidates = _candidates(plan, plan.active, reports)
    basis = _basis(plan, candidates)
    if basis == plan.basis:
        return plan
    target = place(candidates, locations(plan, reports), availability_zones(reports), plan.leader)
    return replace(plan, target=target, basis=basis)


def _basis(plan: Plan, candidates: Candidates) -> str:
    units = sorted((address, sorted(units)) for address, units in candidates.items())
    return digest(units, plan.staged is not None, plan.fails_over)


def _candidates(plan: Plan, addresses: Sequence[Address], reports: Reports) -> Candidates:
    subnets = Subnets(reports, plan.is_routed)
    # A failover manager avoids a sick or drained unit by itself, and returns to it afterwards.
    units = {unit for unit, report in reports.items() if report.available or plan.fails_over}
    resting = {unit for unit in units if reports[unit].resting and not plan.fails_over}
    fitting = {address: subnets.units(address) & units for address in addresses}
    return {address: units - resting or units for address, units in fitting.items()}


def locations(plan: Plan, reports: Reports) -> dict[Address, Unit]:
    """Return the unit that has each address, in the order that the addresses were taken."""
    units: dict[Address, Unit | None] = {
        address: next((unit for unit in resource.ranking if unit in reports), None)
        for address, resource in plan.failover.resources.items()
    }
    units |= {
        address: grant.owner or grant.previous_owner for address, grant in plan.grants.items()
    }
    return {address: unit for address, unit in units.items() if unit}


def availability_zones(reports: Reports) -> dict[Unit, str]:
    return {unit: report.availability_zone for unit, report in reports.items()}

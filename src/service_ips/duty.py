"""A unit's turn: what a committed plan asks of it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from service_ips.model import Address, Cib, Mac, Node, Plan, Report, Reports, Unit


@dataclass(frozen=True)
class Duty:
    """Hold these addresses and no others."""

    # What to report once this is done.
    revision: int = 0
    # May stay if they are up already.
    keep: tuple[Address, ...] = ()
    # To be brought up, unless something answers for them that has none of these MACs.
    claim: dict[Address, tuple[Mac, ...]] = field(default_factory=dict)
    # Another unit may answer ARP for these too, so clients must be told again and again.
    announce: tuple[Address, ...] = ()
    # Not for the charm to configure, nor to remove.
    leave: tuple[Address, ...] = ()


def duty(
    unit: Unit, plan: Plan | None, reports: Reports, ready: bool, paused: bool
) -> Duty | None:
    """Return None when the plan cannot be acted on, and the unit should keep what it has."""
    acted_on = reports.get(unit, Report()).revision
    if plan is None or plan.revision < acted_on:
        return Duty(acted_on) if paused else None

    mine = {a: grant for a, grant in plan.grants.items() if unit in (grant.owner, grant.giver)}
    # Only this unit's grants move its revision, so a step makes two units write, not all.
    revision = max([acted_on, *(grant.since for grant in mine.values())])
    if paused:
        return Duty(revision)
    owned = {address: grant.giver for address, grant in mine.items() if grant.owner == unit}
    return Duty(
        revision,
        keep=tuple(a for a, grant in mine.items() if a in owned or not grant.revoked),
        claim={
            address: reports[giver].macs if giver and giver in reports else ()
            for address, giver in owned.items()
            if ready
        },
        announce=tuple(address for address, giver in owned.items() if giver),
    )


def after_pacemaker(asked: Duty) -> Duty:
    """Take over what would be left to Pacemaker, once the ha relation has gone.

    This cannot wait for a grant: hacluster's last hook holds the machine lock for minutes.
    """
    claim = dict.fromkeys(asked.leave, ()) | asked.claim
    return replace(asked, keep=(*asked.keep, *asked.leave), claim=claim, leave=())


def beside_pacemaker(
    asked: Duty,
    unit: Unit,
    plan: Plan,
    cib: Cib | None,
    node: Node,
    held: Collection[Address],
    inherited: Collection[Address],
) -> Duty:
    """Narrow a duty so that no address is under both managers, and none is left behind."""
    running = cib.running if cib else {}
    here = {address for address, nodes in running.items() if node in nodes}
    elsewhere = {address for address, nodes in running.items() if nodes} - here
    # On the way back to netplan, a unit takes on what Pacemaker runs on it.
    yielded = elsewhere | (here if plan.hacluster else set())
    keep = tuple(address for address in asked.keep if address not in yielded)
    claim = {
        address: giver
        for address, giver in asked.claim.items()
        if address in keep and (address not in running or (address in held and not plan.hacluster))
    }

    def is_left(address: Address) -> bool:
        if address in running:
            return address not in elsewhere
        grant = plan.grants.get(address)
        if grant and unit in (grant.owner, grant.giver):
            return False
        if address in plan.cluster.resources:
            return True
        # Pacemaker left it here. Clients may be using this copy, so it waits for a handover.
        return address in inherited and address in (*plan.in_force, *plan.retiring)

    return replace(asked, keep=keep, claim=claim, leave=tuple(filter(is_left, held)))

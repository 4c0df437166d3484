"""What a committed plan asks of one unit."""

from dataclasses import dataclass, field

from designate_bind.plan import departures
from designate_bind.plan.model import Address, Mac, Plan, Report, Reports, Unit


@dataclass(frozen=True)
class Assignment:
    """The addresses that a unit is to hold. It must release any other."""

    # The revision to report once the assignment is carried out.
    revision: int = 0
    # These may stay if they are up already.
    keep: tuple[Address, ...] = ()
    # Bring these up, unless a host with none of the given MACs answers for them.
    claim: dict[Address, tuple[Mac, ...]] = field(default_factory=dict)
    # Another unit may answer ARP for these too, so clients must be told again and again.
    announce: tuple[Address, ...] = ()
    # These are the failover manager's: the charm neither configures nor removes them.
    leave: tuple[Address, ...] = ()
    # The part of `leave` that must go after all if another host answers for it.
    leave_if_alone: tuple[Address, ...] = ()
    # Where a claimed address goes: on lo, on its link for the failover manager to find, or both.
    on_lo: bool = True
    on_link: bool = False
    # These claims go on lo in any case.
    pinned: tuple[Address, ...] = ()


def assign(
    unit: Unit, plan: Plan | None, reports: Reports, ready: bool, paused: bool
) -> Assignment | None:
    """Return the unit's assignment, or None if the plan is unusable and nothing is to change."""
    acted_on = reports.get(unit, Report()).revision
    if plan is None or plan.revision < acted_on:
        return Assignment(acted_on) if paused else None

    grants = plan.granted_to(unit)
    # Only this unit's grants move its revision, so a step makes two units write, not all.
    revision = max([acted_on, *(grant.since for grant in grants.values())])
    if paused:
        return Assignment(revision)
    owned = {a: grant.previous_owner for a, grant in grants.items() if grant.owner == unit}
    return Assignment(
        revision,
        keep=tuple(a for a, grant in grants.items() if a in owned or not grant.revoked),
        # A new unit can read its grant before the previous owner has joined it. It then waits,
        # or it would take that unit for a stranger.
        claim={
            address: departures.macs_of_leavers(plan)
            + (reports[previous].macs if previous else ())
            for address, previous in owned.items()
            if ready and (previous is None or previous in reports)
        },
        announce=tuple(a for a in plan.wanted if owned.get(a) or plan.leaving),
    )

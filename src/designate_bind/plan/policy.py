"""The decisions that depend on the failover manager.

Every address starts as a grant. A failover manager may then take the address over. A switch
between two managers goes through grants, so no manager needs to know of another.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

from designate_bind.plan.assignment import Assignment
from designate_bind.plan.model import Address
from designate_bind.plan.model import FailoverPlan
from designate_bind.plan.model import Plan
from designate_bind.plan.model import Reports
from designate_bind.plan.model import Unit
from designate_bind.plan.problems import Problem
from designate_bind.plan.waits import Wait


@dataclass(frozen=True)
class Policy:
    """The policy of netplan mode, which manages no address.

    A manager's policy overrides these methods. Its fields hold what the manager was seen to do.
    """

    # The value of service-ips-mode that selects this policy.
    mode: ClassVar[str] = "netplan"
    # The program that moves the addresses.
    manager: ClassVar[str] = "the charm"
    max_addresses: ClassVar[int] = 256

    # For the chosen mode, also before it is in use. `me` is the unit that runs this code.

    @classmethod
    def obstacle(cls, me: Unit, plan: Plan, reports: Reports) -> Wait | None:
        """Return what must happen before the switch to this mode may begin, if anything."""
        return None

    @classmethod
    def problems(cls, me: Unit, plan: Plan, reports: Reports) -> Iterator[Problem]:
        """Yield what the operator must fix for this mode to work."""
        yield from ()

    # For the leader.

    def sync(self, plan: Plan, reports: Reports, mode: str | None) -> Plan:
        """Commit the mode, and update the plan from what the manager runs.

        `mode` is None when the options are bad. Then the mode must not change.
        """
        return replace(plan, fails_over=False, failover=FailoverPlan())

    def desired(self, plan: Plan, before: FailoverPlan, reports: Reports) -> Plan:
        """Return the plan with what to ask of the manager. `before` is the last request."""
        return plan

    def managed(self, plan: Plan, reports: Reports) -> dict[Address, bool]:
        """Return the addresses that only the manager may move, and whether each is served."""
        return {}

    def eligible_units(self, plan: Plan, reports: Reports) -> Reports:
        """Return the reports without those of the units that the manager knows to be dead."""
        return reports

    # For every unit.

    def restrict(
        self,
        assignment: Assignment,
        unit: Unit,
        plan: Plan,
        held: Collection[Address],
        failover_held: Collection[Address],
    ) -> Assignment:
        """Adjust an assignment, so that no address has two managers and none is left behind.

        Without a manager, the unit takes over what a manager has left here. That cannot wait for
        a grant: a departing manager's last hook can hold the machine lock for minutes.
        """
        adopted = [a for a in held if is_left_here(a, unit, plan, failover_held)]
        claim = dict.fromkeys(adopted, ()) | assignment.claim
        return replace(assignment, keep=(*assignment.keep, *adopted), claim=claim)

    def addresses(self, plan: Plan) -> set[Address]:
        """Return the addresses that the manager may bring up."""
        return set(plan.failover.resources)

    def holders(self, plan: Plan, reports: Reports) -> dict[Address, Unit]:
        """Return the unit on which the manager runs each address."""
        return {}

    def healthy_units(self, reports: Reports) -> set[Unit]:
        """Return the units that the manager would give an address to."""
        return set(reports)

    def can_skip_dad(self) -> bool:
        """Return whether the manager here can skip IPv6 duplicate address detection."""
        return False

    def fingerprint(self) -> str:
        """Return a value that changes whenever the manager has done something."""
        return ""

    # For statuses and the log.

    def is_blind(self, plan: Plan) -> bool:
        """Return whether the manager has addresses, and this unit cannot see where they are."""
        return False

    def pending(
        self,
        plan: Plan,
        reports: Reports,
        holders: Mapping[Address, Unit],
        served: Collection[Address],
    ) -> Iterator[Wait]:
        """Yield what the manager has yet to do."""
        yield from ()

    def faults(self, me: Unit, plan: Plan, reports: Reports) -> Iterator[Problem]:
        """Yield what keeps the manager from its work, until the operator acts."""
        yield from ()

    def explain(self, address: Address, plan: Plan, reports: Reports) -> str:
        """Return, for the log, why the manager has put the address where it is."""
        return "a failover manager left it here"


def is_left_here(
    address: Address, unit: Unit, plan: Plan, failover_held: Collection[Address]
) -> bool:
    """Return whether a held address is here by a manager's doing, and must stay for now."""
    if address in plan.grants and unit in plan.grants[address].units:
        return False
    # Clients may be using a copy that the manager left behind, so that copy needs a handover.
    left_behind = address in failover_held and address in plan.wanted
    return address in plan.failover.resources or left_behind

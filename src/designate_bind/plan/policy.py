"""A mode's decisions. modes/base.py has the other half of a mode: its effects.

Every address starts as a grant. A failover manager may then take the address over. A switch
between two managers goes through grants, so no manager needs to know of another.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from designate_bind.plan.assignment import Assignment
from designate_bind.plan.model import Address, FailoverPlan, Plan, Reports, Unit
from designate_bind.plan.problems import Problem
from designate_bind.plan.waits import Wait


@dataclass(frozen=True, kw_only=True)
class View:
    """Where the failover manager has the addresses."""

    # The addresses that the manager may bring up.
    addresses: Collection[Address]
    # The addresses that only the manager may move, and whether each is served.
    managed: Mapping[Address, bool] = field(default_factory=dict)
    holders: Mapping[Address, Unit] = field(default_factory=dict)
    # For each routed address, all the units that announce it.
    copies: Mapping[Address, Sequence[Unit]] = field(default_factory=dict)
    # The units that the manager would give an address to, and those that it knows to be dead.
    healthy: Collection[Unit]
    dead: Collection[Unit] = ()


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """What the statuses have to say of the failover manager."""

    # What the manager has yet to do, and what the operator must fix.
    waits: tuple[Wait, ...] = ()
    problems: tuple[Problem, ...] = ()
    # What must happen before a switch to this mode may begin.
    obstacle: Wait | None = None
    # Whether the manager has addresses, and this unit cannot see where they are.
    is_blind: bool = False
    # More for the application's active status, and for show-service-ips.
    notes: str = ""
    results: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Policy:
    """The policy of netplan mode, which manages no address.

    A mode overrides these methods. Its fields hold what its manager was seen to do. Each needs a
    default, because a mode that is chosen is assessed before its manager is in use.
    """

    # The value of service-ips-mode that selects this policy.
    mode: ClassVar[str] = "netplan"
    # The program that moves the addresses.
    manager: ClassVar[str] = "the charm"
    max_addresses: ClassVar[int] = 256
    # Whether the manager can run an address that the charm holds too.
    shares_addresses: ClassVar[bool] = False
    # Whether the addresses lie outside the units' subnets, and routers bring their traffic.
    is_routed: ClassVar[bool] = False
    # The IP protocols that must pass between the units, by number.
    protocols: ClassVar[Mapping[int, str]] = {}

    @classmethod
    def is_needed(cls, reports: Reports) -> bool:
        """Return whether the units serve addresses that no grant could take over."""
        return False

    def sync(self, plan: Plan, reports: Reports, mode: str | None) -> Plan:
        """Commit the mode, and update the plan from what the manager runs. The leader calls this.

        `mode` is None when the options are bad. Then the mode must not change.
        """
        return replace(start_way_back(plan), fails_over=False, failover=FailoverPlan())

    def desired(self, plan: Plan, before: FailoverPlan, reports: Reports) -> Plan:
        """Return the plan with what to ask of the manager. `before` is the last request."""
        return plan

    def view(self, plan: Plan, reports: Reports) -> View:
        return View(addresses=plan.failover.resources, healthy=reports)

    def assess(self, me: Unit, plan: Plan, reports: Reports) -> Assessment:
        return Assessment()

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
        # The manager may be related again before the next plan. It then gets only a link's copy.
        on_link = any(address in plan.failover.resources for address in adopted)
        keep = (*assignment.keep, *adopted)
        return replace(assignment, keep=keep, claim=claim, on_link=on_link)

    def explain(self, address: Address, plan: Plan, reports: Reports) -> str:
        """Return, for the log, why the manager has put the address where it is."""
        return "a failover manager left it here"


def start_way_back(plan: Plan) -> Plan:
    """Renew the resources' grants. An earlier report may be of a copy that is not in netplan."""
    renewed = {
        address: replace(grant, since=plan.revision + 1)
        for address, grant in plan.grants.items()
        if address in plan.failover.resources
    }
    return replace(plan, grants=plan.grants | renewed)


def is_left_here(
    address: Address, unit: Unit, plan: Plan, failover_held: Collection[Address]
) -> bool:
    """Return whether a held address is here by a manager's doing, and must stay for now."""
    if address in plan.grants and unit in plan.grants[address].units:
        return False
    # Clients may be using a copy that the manager left behind, so that copy needs a handover.
    left_behind = address in failover_held and address in plan.wanted
    return address in plan.failover.resources or left_behind

"""The policy of hacluster mode: which addresses Pacemaker has, and when they change hands.

Every address starts as a grant, so it is probed, and it answers however slow hacluster is.
Pacemaker gets the address once it is up, finds it running, and leaves it there.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar

from designate_bind.modes.pacemaker import crm, joining, resources, troubles
from designate_bind.modes.pacemaker.cib import Cib
from designate_bind.plan.assignment import Assignment
from designate_bind.plan.model import Address, FailoverPlan, Name, Node, Plan, Reports, Unit
from designate_bind.plan.policy import Assessment, Policy, View, is_left_here, start_way_back
from designate_bind.plan.problems import Problem
from designate_bind.plan.subnets import Subnets
from designate_bind.plan.waits import NextPlan, Release, Take, Wait

_DEFAULT_CLUSTER_COUNT = 3


@dataclass(frozen=True)
class PacemakerPolicy(Policy):
    mode: ClassVar[str] = "hacluster"
    manager: ClassVar[str] = "Pacemaker"
    max_addresses: ClassVar[int] = 16
    shares_addresses: ClassVar[bool] = True

    # None unless this node is in a cluster that has elected its coordinator.
    cib: Cib | None = None
    node: Node | None = None
    ring_addresses: tuple[str, ...] = ()
    # The ids of the removed units' nodes that corosync still counts.
    gone_nodes: tuple[str, ...] = ()
    # The names that hacluster has left unapplied for too long.
    overdue: tuple[Name, ...] = ()
    # The name of hacluster's application.
    hacluster: str = field(default="hacluster", compare=False)

    def sync(self, plan: Plan, reports: Reports, mode: str | None) -> Plan:
        # On a first plan with bad options, Pacemaker stays in charge if it has addresses.
        adopts = not plan.basis and any(report.failover_held for report in reports.values())
        fails_over = (plan.fails_over or adopts) if mode is None else mode == self.mode
        if plan.fails_over and not fails_over:
            plan = start_way_back(plan)
        plan, cib = replace(plan, fails_over=fails_over), self._trusted(plan)
        return resources.sync(plan, reports, cib) if cib else plan

    def desired(self, plan: Plan, before: FailoverPlan, reports: Reports) -> Plan:
        return resources.desired(plan, before, reports, self._trusted(plan))

    def view(self, plan: Plan, reports: Reports) -> View:
        addresses = {*plan.failover.resources, *(self.cib.running if self.cib else ())}
        healthy = {u for u in reports if self.cib is None or self.cib.health.get(reports[u].node)}
        if (cib := self._trusted(plan)) is None:
            going = filter(None, map(crm.address_of, plan.failover.deleted))
            existing = (a for a, resource in plan.failover.resources.items() if resource.exists)
            managed = dict.fromkeys((*existing, *going), False)
            return View(addresses=addresses, healthy=healthy, managed=managed)
        holders = {a: unit for a in cib.running if (unit := cib.runner(a, reports))}
        offline = reports.keys() - cib.without_offline(reports).keys() if plan.fails_over else ()
        return View(
            addresses=addresses,
            healthy=healthy,
            managed={a: a in holders and a in reports[holders[a]].serves for a in cib.running},
            holders=holders,
            # Just after a boot, the leader's own node can still be listed as offline.
            dead=[unit for unit in offline if unit != plan.leader],
        )

    def assess(self, me: Unit, plan: Plan, reports: Reports) -> Assessment:
        return Assessment(
            waits=tuple(self._waits(me, plan, reports)),
            problems=tuple(self._problems(me, plan, reports)),
            is_blind=bool(plan.failover.resources) and self._trusted(plan) is None,
        )

    def restrict(
        self,
        assignment: Assignment,
        unit: Unit,
        plan: Plan,
        held: Collection[Address],
        failover_held: Collection[Address],
    ) -> Assignment:
        running = self.cib.running if self.cib else {}
        here = {address for address, nodes in running.items() if self.node in nodes}
        elsewhere = {address for address, nodes in running.items() if nodes} - here
        # On the way back to netplan, a unit takes over what Pacemaker runs on that unit.
        back = {a for a in running if not plan.fails_over or resources.is_going(a, plan)}
        yielded = elsewhere | (here - back)
        keep = tuple(address for address in assignment.keep if address not in yielded)
        claim = {
            address: macs
            for address, macs in assignment.claim.items()
            if address in keep
            if address not in running or (address in held and address in back)
        }
        leave = tuple(
            a
            for a in held
            if (a not in elsewhere if a in running else is_left_here(a, unit, plan, failover_held))
        )
        # With no Pacemaker here, only the link can say whether another node has started these.
        unsure = plan.failover.resources if plan.fails_over and self.cib is None else ()
        is_passing = plan.fails_over and plan.failover.constrained and not back
        is_awaited = any(address not in running for address in plan.failover.resources)
        # See homes.py.
        moves = {a: r.moving for a, r in plan.failover.resources.items() if plan.fails_over}
        giving = {a: () for a in leave if moves.get(a, ())[:1] == (unit,)}
        taking = {a: plan.macs.get(m[0], ()) for a, m in moves.items() if m[1:] == (unit,)}
        pinned = (*giving, *taking)
        return replace(
            assignment,
            keep=(*keep, *pinned),
            claim=claim | giving | taking,
            pinned=pinned,
            announce=(*assignment.announce, *(a for a in taking if a in here)),
            leave=leave,
            leave_if_alone=tuple(address for address in leave if address in unsure),
            # Pacemaker cannot stop a copy on lo, so make none when it is about to take over.
            on_lo=not (is_passing and self._trusted(plan)),
            # A resource that is yet to be created must find its address, or it starts elsewhere.
            on_link=plan.fails_over or (is_awaited and self.cib is not None),
        )

    def explain(self, address: Address, plan: Plan, reports: Reports) -> str:
        if self.cib is None or not self.cib.quorate:
            return "Pacemaker has no quorum here"
        unit, home = self.cib.runner(address, reports), plan.target.get(address)
        if address not in plan.active:
            return "it is no longer in service-ips"
        if unit is None:
            return "Pacemaker runs it on no unit for now"
        if home == unit:
            cause = "that is its home"
        elif home is None or home not in reports:
            cause = "its home has left"
        elif reports[home].node in self.cib.offline:
            cause = f"{home} is offline"
        elif reports[home].drained:
            cause = f"{home} is drained"
        elif not self.cib.health.get(reports[home].node):
            cause = f"{home} is paused, lacks zones, or its named does not answer"
        else:
            cause = f"{home} was not healthy, or has just become its home"
        return f"Pacemaker runs it on {unit}, because {cause}"

    def unapplied(self, plan: Plan) -> tuple[Name, ...]:
        """Return what hacluster was asked to create or delete, and has not."""
        cib = self._trusted(plan)
        if cib is None:
            return ()
        missing = [name for name in crm.objects(plan.failover).names if name not in cib.names]
        return (*missing, *(name for name in plan.failover.deleted if name in cib.names))

    def _waits(self, me: Unit, plan: Plan, reports: Reports) -> Iterator[Wait]:
        cib, request = self._trusted(plan), plan.failover
        is_new = not request.in_use and not (cib and cib.names)
        likely_count = _DEFAULT_CLUSTER_COUNT if is_new else request.former_nodes
        count = len(reports) if len(reports) < likely_count else None
        is_due = plan.fails_over and plan.active
        if cib is None or (is_due and not request.checks_health and not cib.has_formed(reports)):
            if is_due or request.checks_health or request.resources:
                yield troubles.NoCluster(count)
            return
        if names := self.unapplied(plan):
            yield troubles.Unapplied(tuple(filter(None, map(crm.address_of, names))), count)
        for unit in joining.outside(me, plan, reports, cib) if is_due else ():
            if cib.standstill or unit not in request.nodes:
                yield troubles.NotJoined(unit)
        for address, resource in request.resources.items():
            if resource.moving and plan.fails_over:
                giver, home = resource.moving
                has_moved = cib.runner(address, reports) == home
                yield Release(giver, address) if has_moved else Take(home, address)
        subnets, view = Subnets(reports), self.view(plan, reports)
        for address in (a for a in plan.active if plan.fails_over and a in plan.target):
            better = subnets.units(address).intersection(view.healthy)
            is_misplaced = view.holders.get(address) not in view.healthy and better
            if address in plan.grants or is_misplaced or not view.managed.get(address):
                yield troubles.NotStarted(address)
        if request.resources and not plan.fails_over:
            yield NextPlan()

    def _problems(self, me: Unit, plan: Plan, reports: Reports) -> Iterator[Problem]:
        yield from (troubles.InRing(me, a) for a in plan.active if a in self.ring_addresses)
        if plan.failover.in_use and self.cib and not self.cib.quorate:
            yield troubles.NoQuorum(me)
        if self.overdue and self.overdue == self.unapplied(plan):
            if len(reports) < plan.failover.former_nodes:
                yield troubles.TooFewUnits(me, self.hacluster, len(reports))
            yield troubles.Stalled(me, self.hacluster)
        if (cib := self._trusted(plan)) and plan.failover.resources:
            if cib.in_maintenance:
                yield troubles.InMaintenance(me, self.hacluster)
            paused = (unit for unit in sorted(reports) if reports[unit].node in cib.standby)
            yield from map(troubles.PausedNode, paused)

    def _trusted(self, plan: Plan) -> Cib | None:
        """Return the CIB, unless it is that of a minority or of a new node that is still alone."""
        if self.cib is None or not self.cib.quorate:
            return None
        known = {node for unit, node in plan.failover.nodes.items() if unit not in plan.evacuated}
        has_majority = 2 * len(known & self.cib.online) > len(known)
        return self.cib if self.cib.names or not plan.failover.in_use or has_majority else None

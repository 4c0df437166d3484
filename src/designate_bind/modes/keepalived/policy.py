"""The policy of keepalived mode. The leader knows where an address is only from the reports."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

from designate_bind.modes.keepalived import instances
from designate_bind.modes.keepalived.mesh import Mesh, dead_units
from designate_bind.plan.assignment import Assignment
from designate_bind.plan.model import (
    Address,
    FailoverPlan,
    Plan,
    Report,
    Reports,
    Resource,
    Unit,
)
from designate_bind.plan.policy import Assessment, Policy, View
from designate_bind.plan.waits import NextPlan, OfUnit, Wait


@dataclass(frozen=True)
class NotPlaced(Wait):
    text = "keepalived to run {address} on a healthy unit, with stand-bys"
    address: Address


@dataclass(frozen=True)
class Doubled(Wait):
    """Two live units report the address. That is old news, or else a split."""

    text = "keepalived to leave {address} on one unit"
    address: Address


class NotConfigured(OfUnit):
    text = "{unit} to configure keepalived"


@dataclass(frozen=True)
class KeepalivedPolicy(Policy):
    mode: ClassVar[str] = "keepalived"
    manager: ClassVar[str] = "keepalived"
    max_addresses: ClassVar[int] = 64
    protocols: ClassVar[Mapping[int, str]] = {112: "VRRP"}

    # The unit that runs this code, if it is known.
    unit: Unit | None = None
    # The addresses that keepalived has up on this machine.
    masters: tuple[Address, ...] = ()
    is_running: bool = True

    def sync(self, plan: Plan, reports: Reports, mode: str | None) -> Plan:
        if not plan.basis and not plan.failover.resources:
            plan = instances.adopt(plan, reports)
            plan = replace(plan, fails_over=bool(plan.failover.resources))
        return replace(plan, fails_over=plan.fails_over if mode is None else mode == self.mode)

    def desired(self, plan: Plan, before: FailoverPlan, reports: Reports) -> Plan:
        plan = instances.advance(plan, reports, self.view(plan, reports).holders)
        if not plan.fails_over and not plan.failover.resources:
            return replace(plan, failover=FailoverPlan())
        after = replace(plan.failover, mode=self.mode)
        if after != before:
            after = replace(after, revision=plan.revision + 1)
        return replace(plan, failover=after)

    def view(self, plan: Plan, reports: Reports) -> View:
        dead, resources = dead_units(self.unit, plan, reports), plan.failover.resources
        holders = {a: unit for a in resources if (unit := _holder(a, resources[a], reports, dead))}
        return View(
            addresses=resources,
            managed={
                address: address in holders and address in reports[holders[address]].serves
                for address, resource in resources.items()
                if resource.exists
            },
            holders=holders,
            healthy={unit for unit, report in reports.items() if report.vrrp and report.available},
            dead=dead - {self.unit} if plan.fails_over or resources else (),
        )

    def assess(self, me: Unit, plan: Plan, reports: Reports) -> Assessment:
        mesh = Mesh(me, plan, reports)
        proofs = (
            wait
            for address in plan.active
            for wait in mesh.missing_proofs(
                address, [u for u in mesh.sources(address) if u not in plan.evacuated]
            )
        )
        return Assessment(
            waits=tuple(self._waits(mesh, plan, reports)),
            problems=tuple(mesh.deaf_pairs()),
            obstacle=next(proofs, None),
        )

    def restrict(
        self,
        assignment: Assignment,
        unit: Unit,
        plan: Plan,
        held: Collection[Address],
        failover_held: Collection[Address],
    ) -> Assignment:
        # The manager before this one may have left addresses here.
        others = [address for address in held if address not in plan.failover.resources]
        assignment = super().restrict(assignment, unit, plan, others, failover_held)
        # An address that is not held yet may come up at any moment.
        ours = (a for a, resource in plan.failover.resources.items() if unit in resource.ranking)
        return replace(
            assignment, leave=tuple(a for a in ours if a in self.masters or a not in held)
        )

    def explain(self, address: Address, plan: Plan, reports: Reports) -> str:
        resource, unit = plan.failover.resources.get(address), self.unit
        if unit is None or resource is None or unit not in resource.ranking:
            return "the plan takes it out of keepalived here"
        home = resource.ranking[0]
        if address in reports[unit].holds:
            cause = "this is its home" if home == unit else f"{home} {_trouble(home, reports)}"
            return f"keepalived runs it here, because {cause}"
        is_outranked = home != unit and reports[unit].available
        cause = "a unit before it is back" if is_outranked else _trouble(unit, reports)
        return f"keepalived has moved it, because {'' if is_outranked else 'this unit '}{cause}"

    def _waits(self, mesh: Mesh, plan: Plan, reports: Reports) -> Iterator[Wait]:
        request, view = plan.failover, self.view(plan, reports)
        for address in (a for a in plan.active if plan.fails_over and a in plan.target):
            live, resource = mesh.live(address), request.resources.get(address)
            ranked = resource.ranking if resource and resource.exists else ()
            outside = [unit for unit in live if unit not in ranked or not reports[unit].vrrp]
            yield from mesh.missing_proofs(address, outside if len(live) > 1 else ())
            healthy = [unit for unit in live if unit in view.healthy]
            is_placed = view.managed.get(address) and view.holders[address] in healthy
            if len(live) > 1 and healthy and (outside or address in plan.grants or not is_placed):
                yield NotPlaced(address)
            if sum(address in reports[unit].failover_held for unit in live) > 1:
                yield Doubled(address)
        for unit in sorted(request.sources.keys() & reports.keys() - mesh.dead):
            if reports[unit].applied_revision != request.revision:
                yield NotConfigured(unit)
        if any(r.closing or not plan.fails_over for r in request.resources.values()):
            yield NextPlan()


def _holder(
    address: Address, resource: Resource, reports: Reports, dead: Collection[Unit]
) -> Unit | None:
    """Return who has the address. A dead unit's last report stands, so believe a stand-by's."""
    ranked = (unit for unit in resource.ranking if unit in reports)
    units = [unit for unit in ranked if _holds(unit, reports[unit], address, resource)]
    live = [unit for unit in units if unit not in dead]
    return next(reversed(live if live or resource.closing else units), None)


def _holds(unit: Unit, report: Report, address: Address, resource: Resource) -> bool:
    """Return whether the report shows that the unit has the address now.

    A stand-by's report from before the instance only tells where the address used to be.
    """
    # The applied revision is 0 while keepalived cannot be configured.
    is_stuck = not report.applied_revision and address in report.failover_held
    is_current = is_stuck or report.applied_revision >= resource.since
    return address in report.holds and (is_current or unit == resource.ranking[0])


def _trouble(unit: Unit, reports: Reports) -> str:
    report = reports.get(unit)
    if report is None:
        return "has left"
    if report.drained:
        return "is drained"
    if not report.ready:
        return "is paused, lacks zones, or its named does not answer"
    return "was silent or unwell; see its journalctl -t designate-bind"

"""The policy of keepalived mode. The leader knows where an address is only from the reports."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

from designate_bind.plan.assignment import Assignment
from designate_bind.modes.keepalived import instances
from designate_bind.plan.policy import Policy
from designate_bind.modes.keepalived.mesh import Mesh
from designate_bind.plan.model import Address
from designate_bind.plan.model import FailoverPlan
from designate_bind.plan.model import Plan
from designate_bind.plan.model import Report
from designate_bind.plan.model import Reports
from designate_bind.plan.model import Resource
from designate_bind.plan.model import Unit
from designate_bind.plan.model import digest
from designate_bind.plan.problems import Problem
from designate_bind.plan.waits import NextPlan
from designate_bind.plan.waits import OfUnit
from designate_bind.plan.waits import Wait


@dataclass(frozen=True)
class Starting(Wait):
    address: Address


@dataclass(frozen=True)
class Doubled(Wait):
    """Two live units report the address. That is old news, or else a split."""

    address: Address


class Unapplied(OfUnit):
    """The unit's keepalived has an older configuration."""


@dataclass(frozen=True)
class KeepalivedPolicy(Policy):
    mode: ClassVar[str] = "keepalived"
    manager: ClassVar[str] = "keepalived"
    max_addresses: ClassVar[int] = 64

    # The unit that runs this code, if it is known.
    unit: Unit | None = None
    # The addresses that keepalived has up on this machine.
    masters: tuple[Address, ...] = ()
    is_running: bool = True

    @classmethod
    def obstacle(cls, me: Unit, plan: Plan, reports: Reports) -> Wait | None:
        mesh = Mesh(me, plan, reports)
        for address in plan.active:
            units = [unit for unit in mesh.sources(address) if unit not in plan.evacuated]
            if wait := next(mesh.missing_proofs(address, units), None):
                return wait
        return None

    @classmethod
    def problems(cls, me: Unit, plan: Plan, reports: Reports) -> Iterator[Problem]:
        return Mesh(me, plan, reports).deaf_pairs()

    def sync(self, plan: Plan, reports: Reports, mode: str | None) -> Plan:
        if not plan.basis and not plan.failover.resources:
            plan = instances.adopt(plan, reports)
            plan = replace(plan, fails_over=bool(plan.failover.resources))
        return replace(plan, fails_over=plan.fails_over if mode is None else mode == self.mode)

    def desired(self, plan: Plan, before: FailoverPlan, reports: Reports) -> Plan:
        plan = instances.advance(plan, reports, self.holders(plan, reports))
        if not plan.fails_over and not plan.failover.resources:
            return replace(plan, failover=FailoverPlan())
        after = replace(plan.failover, mode=self.mode)
        if after != before:
            after = replace(after, revision=plan.revision + 1)
        return replace(plan, failover=after)

    def managed(self, plan: Plan, reports: Reports) -> dict[Address, bool]:
        units = self.holders(plan, reports)
        return {
            address: address in units and address in reports[units[address]].serves
            for address, resource in plan.failover.resources.items()
            if resource.exists
        }

    def eligible_units(self, plan: Plan, reports: Reports) -> Reports:
        if not plan.fails_over and not plan.failover.resources:
            return reports
        dead = self._dead(plan, reports) - {self.unit}
        return {unit: report for unit, report in reports.items() if unit not in dead}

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

    def holders(self, plan: Plan, reports: Reports) -> dict[Address, Unit]:
        # A dead unit's last report stands. If a stand-by has the address too, believe that.
        dead, found = self._dead(plan, reports), {}
        for address, resource in plan.failover.resources.items():
            ranked = (unit for unit in resource.ranking if unit in reports)
            units = [unit for unit in ranked if _holds(unit, reports[unit], address, resource)]
            if live := [unit for unit in units if unit not in dead]:
                found[address] = live[-1]
            elif units and not resource.closing:
                found[address] = units[-1]
        return found

    def healthy_units(self, reports: Reports) -> set[Unit]:
        return {unit for unit, report in reports.items() if report.vrrp and report.available}

    def fingerprint(self) -> str:
        return digest(self.masters, self.is_running)

    def pending(
        self,
        plan: Plan,
        reports: Reports,
        holders: Mapping[Address, Unit],
        served: Collection[Address],
    ) -> Iterator[Wait]:
        mesh, request = Mesh(self.unit, plan, reports), plan.failover
        for address in (a for a in plan.active if plan.fails_over and a in plan.target):
            live, resource = mesh.live(address), request.resources.get(address)
            ranked = resource.ranking if resource and resource.exists else ()
            outside = [unit for unit in live if unit not in ranked or not reports[unit].vrrp]
            yield from mesh.missing_proofs(address, outside if len(live) > 1 else ())
            healthy = self.healthy_units(reports).intersection(live)
            is_placed = address in served and holders.get(address) in healthy
            if len(live) > 1 and healthy and (outside or address in plan.grants or not is_placed):
                yield Starting(address)
            if sum(address in reports[unit].failover_held for unit in live) > 1:
                yield Doubled(address)
        for unit in sorted(request.sources.keys() & reports.keys() - mesh.dead):
            if reports[unit].applied_revision != request.revision:
                yield Unapplied(unit)
        if any(r.closing or not plan.fails_over for r in request.resources.values()):
            yield NextPlan()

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

    def _dead(self, plan: Plan, reports: Reports) -> set[Unit]:
        return Mesh(self.unit, plan, reports).dead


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

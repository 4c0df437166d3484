"""The policy of bgp mode.

Each anycast address is a resource, and is never granted. A drained unit goes on announcing until
the leader excuses it, so two units that are drained at once cannot both withdraw.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

from designate_bind.modes.bgp import texts
from designate_bind.plan import diagnosis
from designate_bind.plan.assignment import Assignment
from designate_bind.plan.model import (
    Address,
    Bgp,
    FailoverPlan,
    Plan,
    Reports,
    Resource,
    Unit,
    subnet_around,
)
from designate_bind.plan.policy import Assessment, Policy, View
from designate_bind.plan.problems import Problem
from designate_bind.plan.subnets import Subnets
from designate_bind.plan.waits import Release, Wait


@dataclass(frozen=True)
class BgpPolicy(Policy):
    mode: ClassVar[str] = "bgp"
    manager: ClassVar[str] = "BGP"
    is_routed: ClassVar[bool] = True

    # The unit that runs this code, and the peers whose named does not answer it.
    unit: Unit | None = None
    silent: tuple[Unit, ...] = ()
    # The anycast addresses that are up on this machine.
    held: tuple[Address, ...] = ()
    is_running: bool = True

    @classmethod
    def is_needed(cls, reports: Reports) -> bool:
        return any(_bgp(unit, reports).announced for unit in reports)

    def sync(self, plan: Plan, reports: Reports, mode: str | None) -> Plan:
        resources = plan.failover.resources
        if not plan.basis:  # the plan was lost, and its stand-in grants every address
            found = (a for report in reports.values() if report.bgp for a in report.bgp.announced)
            resources = dict.fromkeys(found, Resource(plan.revision, exists=True))
        fails_over = plan.fails_over if mode is None else mode == self.mode
        return replace(
            plan,
            fails_over=fails_over,
            is_routed=fails_over or bool(resources),
            grants={a: grant for a, grant in plan.grants.items() if a not in resources},
            failover=replace(plan.failover, resources=resources),
        )

    def desired(self, plan: Plan, before: FailoverPlan, reports: Reports) -> Plan:
        subnets, resources = Subnets(reports, plan.is_routed), {}
        for address in plan.wanted:
            old = plan.failover.resources.get(address)
            is_new = plan.fails_over and address in plan.active and address not in plan.grants
            if old or (is_new and subnets.is_routed(address)):
                old = old or Resource(plan.revision + 1, exists=True)
                resources[address] = replace(old, excused=self._excused(address, old, reports))
        if not (plan.fails_over or resources):
            return replace(plan, is_routed=False, failover=FailoverPlan())
        return replace(plan, failover=FailoverPlan(resources=resources, mode=self.mode))

    def view(self, plan: Plan, reports: Reports) -> View:
        live = self._live(reports)
        copies = {address: announcers(address, live) for address in plan.failover.resources}
        holders = {
            address: unit
            for address, units in copies.items()
            for unit in reversed(units)
            if address in _bgp(unit, live).reached and address in live[unit].serves
        }
        return View(
            addresses=plan.failover.resources,
            managed={address: address in holders for address in copies},
            holders=holders,
            copies=copies,
            healthy={unit for units in copies.values() for unit in units},
        )

    def assess(self, me: Unit, plan: Plan, reports: Reports) -> Assessment:
        live, view = self._live(reports), self.view(plan, reports)
        sessions = [each for unit in live for each in _bgp(unit, live).sessions]
        # The statuses name the absent units themselves.
        absent = diagnosis.absent_units(me, reports)
        present = {unit: reports[unit] for unit in sorted(reports) if unit not in absent}
        down = [u for u in present if u in self.silent and _bgp(u, reports).announced]
        return Assessment(
            waits=tuple(_waits(plan, live, view)),
            problems=tuple(_problems(plan, present, live, view)),
            obstacle=None if any(each.is_up for each in sessions) else texts.NoSession(),
            notes=texts.notes([view.copies.get(a, []) for a in plan.active], live, down),
            results=texts.results([*view.copies, *(plan.staged or ())], reports, live),
        )

    def restrict(
        self,
        assignment: Assignment,
        unit: Unit,
        plan: Plan,
        held: Collection[Address],
        failover_held: Collection[Address],
    ) -> Assignment:
        ours = {*plan.failover.resources, *self.held}
        # The manager before this one may have left addresses here.
        others = [address for address in held if address not in ours]
        assignment = super().restrict(assignment, unit, plan, others, failover_held)
        return replace(assignment, leave=tuple(sorted(ours)))

    def explain(self, address: Address, plan: Plan, reports: Reports) -> str:
        if self.unit is None or address not in plan.failover.resources:
            return super().explain(address, plan, reports)
        if address in reports[self.unit].holds:
            return "every unit that is well announces it"
        if reports[self.unit].drained:
            return "this unit is drained"
        return "this unit is not well; see journalctl -t designate-bind"

    def _live(self, reports: Reports) -> Reports:
        """Leave out the reports of dead machines. Juju never says that a machine has died."""
        gone = diagnosis.absent_units(self.unit, reports).union(self.silent)
        return {unit: reports[unit] for unit in sorted(reports) if unit not in gone}

    def _excused(self, address: Address, old: Resource, reports: Reports) -> dict[Unit, int]:
        drains = {u: report.flags_stamp for u, report in sorted(reports.items()) if report.drained}
        has_heir = heirs(address, self._live(reports))
        return {u: stamp for u, stamp in drains.items() if has_heir or old.excused.get(u) == stamp}


def announcers(address: Address, reports: Reports) -> list[Unit]:
    return [unit for unit in sorted(reports) if address in _bgp(unit, reports).announced]


def heirs(address: Address, reports: Reports) -> list[Unit]:
    """Return the units that announce the address, and have no reason to stop."""
    units = announcers(address, reports)
    return [unit for unit in units if reports[unit].available and not reports[unit].upgrading]


def _bgp(unit: Unit, reports: Reports) -> Bgp:
    return reports[unit].bgp or Bgp()


def _waits(plan: Plan, live: Reports, view: View) -> Iterator[Wait]:
    for address in plan.failover.resources:
        for unit, report in live.items():
            found = _bgp(unit, live)
            is_due = report.available and not subnet_around(address, report.subnets)
            if report.drained and address in report.holds:
                is_needed = not heirs(address, live)
                yield texts.NoHeir(address) if is_needed else Release(unit, address)
            elif is_due and address not in (*found.announced, *found.uncarried):
                yield texts.NotAnnounced(unit, address)
        if address in plan.active and not view.managed[address]:
            yield texts.NotReached(address)


def _problems(plan: Plan, present: Reports, live: Reports, view: View) -> Iterator[Problem]:
    found = {unit: report.bgp for unit, report in live.items() if report.bgp}
    for address in (a for a in view.copies if a in plan.active):
        # A firewall can make a unit silent, while its routes still draw queries.
        yield from (
            texts.Unrouted(u, address) for u in present if address in _bgp(u, present).unreached
        )
        for unit, bgp in found.items():
            if address in bgp.uncarried and not view.copies[address]:
                yield texts.Uncarried(unit, address)
    for unit, bgp in found.items():
        if not bgp.sessions:
            yield texts.NoPeer(unit)
        yield from (texts.SessionDown(unit, s.router, s.fault) for s in bgp.sessions if s.fault)

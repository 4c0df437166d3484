"""The application as one unit knows it, and what follows from that."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from designate_bind.core import rollout, staging
from designate_bind.core.failover.base import Policy
from designate_bind.core.model import Address, Plan, Report, Reports, Unit, ip
from designate_bind.core.staging import Request
from designate_bind.core.subnets import InvalidAddress, Subnets
from designate_bind.core.waits import CatchingUp, MissingReport, NextPlan, Take, Unseeded, Wait


@dataclass(frozen=True)
class Deployment:
    unit: Unit
    request: Request
    plan: Plan | None
    reports: Reports
    failover: Policy
    # The units whose report is needed, and is missing or corrupt.
    missing_reports: tuple[Unit, ...] = ()
    # Whether a later release wrote some of the peer data.
    newer_format: bool = False

    @property
    def report(self) -> Report:
        return self.reports.get(self.unit, Report())

    @property
    def seeded_peers(self) -> list[Unit]:
        return [unit for unit, r in self.reports.items() if r.seeded and unit != self.unit]

    @property
    def had_zones(self) -> bool:
        return self.plan is not None and self.plan.had_zones

    @property
    def holds_last_copy(self) -> bool:
        """Whether removing this unit could lose the zones."""
        others = set(self.seeded_peers) - set(self.report.absent)
        return (self.report.had_zones or self.had_zones) and self.report.seeded and not others

    @property
    def is_drained(self) -> bool:
        """Whether this unit is drained and safe to remove."""
        return self.report.drained and not self.report.holds and not self.holds_last_copy

    @cached_property
    def subnets(self) -> Subnets:
        return Subnets(self.reports)

    @cached_property
    def invalid_addresses(self) -> list[InvalidAddress]:
        if self.plan is None or self.request.addresses is None:
            return []
        return staging.invalid_addresses(self.plan, self.request.addresses, self.subnets)

    @cached_property
    def leader_is_behind(self) -> bool:
        """Whether the leader has yet to act on the options or the reports."""
        plan, mode = self.plan, self.request.mode
        if plan is None or (mode is not None and (mode != Policy.mode) != plan.fails_over):
            return True
        due = staging.accept_list(plan, self.reports, self.request)
        return (due.active, due.staged, due.target) != (plan.active, plan.staged, plan.target)

    @cached_property
    def holders(self) -> dict[Address, Unit]:
        """The unit that has each address, by a grant or by failover, in the order of taking."""
        if (plan := self.plan) is None:
            return {}
        running = self.failover.holders(plan, self.reports)
        managed = [address for address in plan.failover.resources if address in running]
        # A unit's own addresses come before those that failed over to it.
        managed.sort(key=lambda address: plan.target.get(address) != running[address])
        granted = {a: grant.units[0] for a, grant in plan.grants.items() if grant.units}
        return {address: running[address] for address in managed} | granted

    def is_served(self, address: Address) -> bool:
        grant = self.plan.grants.get(address) if self.plan else None
        units = (self.holders.get(address), grant.previous_owner if grant else None)
        return any(unit and address in self.reports.get(unit, Report()).serves for unit in units)

    def spares(self, unit: Unit) -> list[Address]:
        """Return the unit's addresses, without the first that it took of each family."""
        active = self.plan.active if self.plan else ()
        taken = [a for a, holder in self.holders.items() if holder == unit and a in active]
        first = {ip(address).version: address for address in reversed(taken)}
        return [address for address in taken if address not in first.values()]

    def waits(self, catching_up: bool = False, everyones: bool = True) -> Iterator[Wait]:
        """Yield what is under way, the most important first.

        Unless `everyones`, leave out what does not concern this unit and holds up no rollout.
        """
        # While a report is missing the leader cannot plan, so every other wait would mislead.
        yield from map(MissingReport, self.missing_reports)
        if self.plan:
            yield from self._steps(self.plan, everyones)
            yield from self.failover_waits(self.plan)
            for address in self.plan.active if self.plan.retiring else ():
                if address not in self.holders and (units := self.subnets.units(address)):
                    yield Take(min(units), address)
        if catching_up:
            yield CatchingUp()
        if everyones:
            yield from self.unseeded()
        if self.leader_is_behind:
            yield NextPlan()

    def failover_waits(self, plan: Plan) -> Iterator[Wait]:
        served = set(filter(self.is_served, plan.active))
        return self.failover.pending(plan, self.reports, self.holders, served)

    def unseeded(self) -> list[Unseeded]:
        return [Unseeded(unit) for unit in sorted(self.reports) if not self.reports[unit].seeded]

    def _steps(self, plan: Plan, everyones: bool) -> Iterator[Wait]:
        # This unit's own steps come first, so that a drain names the unit that it needs.
        own = plan.granted_to(self.unit)
        for step in sorted(rollout.waits(plan, self.reports), key=lambda s: s.address not in own):
            in_rollout = plan.retiring or plan.grants[step.address].previous_owner
            if everyones or in_rollout or step.unit == self.unit:
                yield step

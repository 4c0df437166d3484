"""The application as one unit knows it, and what follows from that."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from designate_bind.plan import diagnosis, problems, rollout, staging
from designate_bind.plan.model import Address, Plan, Report, Reports, Unit, ip
from designate_bind.plan.policy import Assessment, Policy, View
from designate_bind.plan.problems import Outage, Problem
from designate_bind.plan.staging import Request
from designate_bind.plan.subnets import InvalidAddress, Subnets
from designate_bind.plan.waits import (
    CatchingUp,
    MissingReport,
    NewTarget,
    NextPlan,
    OfUnit,
    Take,
    Unseeded,
    Wait,
)


@dataclass(frozen=True, kw_only=True)
class Deployment:
    unit: Unit
    request: Request
    plan: Plan | None
    # Those of evacuated peers are emptied.
    reports: Reports
    # The policy that is in use, and the one that the options ask for.
    failover: Policy
    chosen: Policy
    # The units whose report is needed, and is missing or corrupt.
    missing_reports: tuple[Unit, ...] = ()
    # The units that Juju has yet to remove. Only the leader knows them, and only if it must.
    leaving: tuple[Unit, ...] = ()
    # Whether a later release wrote some of the peer data.
    newer_format: bool = False

    @property
    def report(self) -> Report:
        return self.reports.get(self.unit, Report())

    @property
    def seeded_peers(self) -> list[Unit]:
        gone = (self.unit, *(self.plan.evacuated if self.plan else ()))
        return [unit for unit, r in self.reports.items() if r.seeded and unit not in gone]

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
        return Subnets(self.reports, self.plan is not None and self.plan.is_routed)

    @cached_property
    def invalid_addresses(self) -> list[InvalidAddress]:
        return (
            staging.invalid_addresses(self.plan, self.request, self.subnets) if self.plan else []
        )

    @cached_property
    def view(self) -> View:
        return self.failover.view(self.plan or Plan(), self.reports)

    @cached_property
    def assessment(self) -> Assessment:
        return self.failover.assess(self.unit, self.plan or Plan(), self.reports)

    @cached_property
    def _of_chosen(self) -> Assessment:
        """The assessment of the mode that the options ask for, unless that mode is in force."""
        if self.plan is None or self.mode == self.chosen.mode:
            return Assessment()
        return self.chosen.assess(self.unit, self.plan, self.reports)

    @property
    def results(self) -> dict[str, str]:
        """What the modes add to show-service-ips."""
        return {**self._of_chosen.results, **self.assessment.results}

    @property
    def obstacle(self) -> Wait | None:
        """What keeps the service in its present mode."""
        return self._of_chosen.obstacle

    @cached_property
    def possible_request(self) -> Request:
        """The request, without what must wait for the chosen mode."""
        # A switch to or from routed addresses needs a new list, which may come in a later command.
        is_crossing = self.plan is not None and self.request.is_routed != self.plan.is_routed
        if is_crossing and self.invalid_addresses:
            return replace(self.request, addresses=None, mode=None)
        if self.obstacle is None:
            return self.request
        listed = self.request.addresses
        fits = listed is None or len(listed.entries) <= self.failover.max_addresses
        return replace(self.request, addresses=listed if fits else None, mode=None)

    @cached_property
    def leader_is_behind(self) -> bool:
        """Whether the leader has yet to act on the options or the reports."""
        plan, mode = self.plan, self.possible_request.mode
        if plan is None:
            return True
        # The next mode cannot begin until the last routed address has gone, which may be staged.
        is_early = plan.is_routed and not (plan.fails_over or self.request.is_routed)
        if mode not in (None, self.mode) and not is_early:
            return True
        if mode == Policy.mode and plan.fails_over:
            return True
        if self.report.evacuate.keys() - plan.evacuated.keys():
            return True
        due = staging.accept_list(plan, self.reports, self.possible_request)
        return (due.active, due.staged, due.target) != (plan.active, plan.staged, plan.target)

    @cached_property
    def holders(self) -> dict[Address, Unit]:
        """The unit that has each address, by a grant or by failover, in the order of taking."""
        if (plan := self.plan) is None:
            return {}
        running = self.view.holders
        managed = [address for address in plan.failover.resources if address in running]
        # A unit's own addresses come before those that failed over to it.
        managed.sort(key=lambda address: plan.target.get(address) != running[address])
        granted = {a: grant.units[0] for a, grant in plan.grants.items() if grant.units}
        return {address: running[address] for address in managed} | granted

    @cached_property
    def servers(self) -> dict[Address, Unit]:
        """The unit that reports serving each address. In a handover, that can be either unit."""
        found = {}
        for address, holder in self.holders.items():
            grant = self.plan.grants.get(address) if self.plan else None
            units = grant.units if grant else [holder]
            # Until the grant is revoked, the previous owner is the one to rely on.
            for unit in units if grant and grant.revoked else reversed(units):
                if address in self.reports.get(unit, Report()).serves:
                    found.setdefault(address, unit)
        return found

    @cached_property
    def outages(self) -> list[Outage]:
        """The active addresses that do not work, with the cause."""
        if self.plan is None:
            return []
        servers = {a: unit for a, unit in self.servers.items() if a in self.plan.active}
        found = diagnosis.outages(self.unit, self.plan, self.reports, servers)
        for unit, report in sorted(self.reports.items()):
            if stuck := [a for a in self.plan.active if a in report.failed and a not in servers]:
                found.append(problems.Stuck(unit, tuple(stuck)))
        return found

    @cached_property
    def absent(self) -> set[Unit]:
        return diagnosis.absent_units(self.unit, self.reports)

    def is_served(self, address: Address) -> bool:
        """Return whether a unit serves the address, and no peer has found otherwise."""
        is_live = address in self.servers and self.servers[address] not in self.absent
        return is_live and not any(address in outage.dark for outage in self.outages)

    def problems(self) -> Iterator[Problem]:
        """Yield what is broken, the most harmful first."""
        yield from self.outages
        yield from diagnosis.of_units(self.unit, self.reports)
        # Just before a switch, both assessments can be of the same mode.
        yield from dict.fromkeys((*self.assessment.problems, *self._of_chosen.problems))
        yield from filter(None, map(self.dead_end, self.waits()))
        yield from diagnosis.with_designate(self.unit, self.plan or Plan(), self.reports)

    def dead_end(self, wait: Wait) -> Problem | None:
        """Return the problem if this is a wait for a dead unit."""
        if isinstance(wait, OfUnit) and wait.unit in self.absent:
            return problems.DeadUnit(wait.unit)
        return None

    @property
    def mode(self) -> str:
        return self.failover.mode if self.plan and self.plan.fails_over else Policy.mode

    @property
    def is_switching(self) -> bool:
        """Whether the mode is committed, and the addresses have yet to follow."""
        if self.plan is None or not self.plan.active:
            return False
        if self.plan.fails_over:
            return not self.plan.failover.in_use and bool(self.assessment.waits)
        return bool(self.plan.failover.resources or self.plan.failover.deleted)

    @property
    def zones_expire_at(self) -> int | None:
        """When the first zone expires on any live unit, if primaries are out of reach."""
        live = (report for unit, report in self.reports.items() if unit not in self.absent)
        return min(filter(None, (report.zones.expires_at for report in live)), default=None)

    def spares(self, unit: Unit) -> list[Address]:
        """Return the unit's addresses, without the first that it took of each family."""
        active = self.plan.active if self.plan else ()
        taken = [a for a, holder in self.holders.items() if holder == unit and a in active]
        taken = [address for address in taken if address not in self.view.copies]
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
            yield from self.assessment.waits
            for address in self.plan.active if self.plan.retiring else ():
                if address not in self.holders and (units := self.subnets.units(address)):
                    yield Take(min(units), address)
            for unit, address in rollout.old_targets(self.plan.retiring, self.reports).items():
                yield NewTarget(unit, address)
        if self.obstacle:
            yield self.obstacle
        if catching_up:
            yield CatchingUp(self.unit)
        if everyones:
            yield from self.unseeded()
        if self.leader_is_behind:
            yield NextPlan()

    def unseeded(self) -> list[Unseeded]:
        units = sorted(self.reports.keys() - (self.plan.evacuated if self.plan else {}).keys())
        return [Unseeded(unit) for unit in units if not self.reports[unit].seeded]

    def _steps(self, plan: Plan, everyones: bool) -> Iterator[Wait]:
        # This unit's own steps come first, so that a drain names the unit that it needs.
        own = plan.granted_to(self.unit)
        for step in sorted(rollout.waits(plan, self.reports), key=lambda s: s.address not in own):
            in_rollout = plan.retiring or plan.grants[step.address].previous_owner
            if everyones or in_rollout or step.unit == self.unit:
                yield step

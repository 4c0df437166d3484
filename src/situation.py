"""Everything that a pass has found out, for statuses and actions to speak of."""

from dataclasses import dataclass, field
from functools import cached_property

from options import Options
from service_ips import intake, rollout
from service_ips.fit import Fit, Misfit
from service_ips.model import Address, Mac, Plan, Report, Reports, Unit, ip


@dataclass
class Local:
    """What only this unit knows."""

    paused: bool = False
    named_answers: bool = False
    # Why the machine could not be set up or read, or its addresses not changed.
    host_error: str | None = None
    binding_known: bool = True
    has_frontend: bool = True
    unmanaged_interface: str | None = None
    rivals: dict[Address, Mac] = field(default_factory=dict)
    # Up on this machine, and no answer.
    mute: list[Address] = field(default_factory=list)


@dataclass(frozen=True)
class Situation:
    unit: Unit
    options: Options
    local: Local
    plan: Plan | None
    reports: Reports
    # Units whose report is needed and missing.
    unheard: tuple[Unit, ...] = ()
    too_new: bool = False

    @property
    def report(self) -> Report:
        return self.reports.get(self.unit, Report())

    @cached_property
    def fit(self) -> Fit:
        return Fit(self.reports)

    @cached_property
    def misfits(self) -> list[Misfit]:
        if self.plan is None or self.options.listing is None:
            return []
        return intake.misfits(self.plan, self.options.listing, self.fit)

    @cached_property
    def waits(self) -> list[rollout.Wait]:
        return rollout.waits(self.plan, self.reports) if self.plan else []

    @cached_property
    def leader_is_behind(self) -> bool:
        """Whether the leader has yet to act on the options or the reports."""
        if self.plan is None:
            return True
        listing, manual = self.options.listing, self.options.manual
        due = intake.take_in(self.plan, self.reports, listing, manual)
        return (due.in_force, due.staged, due.target) != (
            self.plan.in_force,
            self.plan.staged,
            self.plan.target,
        )

    def spares(self, unit: Unit) -> list[Address]:
        """Of each family, all but the first address that the unit took."""
        owned = self.plan.owned_by(unit) if self.plan else []
        in_force = [address for address in owned if self.plan and address in self.plan.in_force]
        first = {ip(address).version: address for address in reversed(in_force)}
        return [address for address in in_force if address not in first.values()]

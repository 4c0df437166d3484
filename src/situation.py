"""Everything that a pass has found out, for statuses and actions to speak of."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from host.copying import Job
from host.system import HostError
from options import Options
from service_ips import cluster, intake, payload, rollout
from service_ips.fit import Fit, Misfit
from service_ips.model import Address, Cib, Mac, Name, Plan, Report, Reports, Unit, ip

logger = logging.getLogger(__name__)


@dataclass
class Local:
    """What only this unit knows."""

    paused: bool = False
    named_answers: bool = False
    # Why the machine could not be set up or read, or its addresses not changed.
    host_error: str | None = None
    option_error: str | None = None
    open_resolver: bool = False
    designate: tuple[str, ...] = ()
    has_peers_key: bool = False
    seeded: bool = False
    catching_up: bool = False
    copying: Job = field(default_factory=Job)
    # When a hook is needed even if nothing changes (Unix time).
    next_look: int | None = None
    binding_known: bool = True
    has_frontend: bool = True
    # The sysctl setting that would silence an IPv4 service IP.
    arp_restriction: str | None = None
    # A service IP that hacluster has mistaken for a node's own address.
    ring_address: str | None = None
    rivals: dict[Address, Mac] = field(default_factory=dict)
    # Up on this machine, and no answer.
    mute: list[Address] = field(default_factory=list)
    # Whether a working unit of Designate has yet to join this unit.
    awaits_designate: bool = False
    # The zones that could not be copied, each with the reason.
    missed_zones: dict[str, str] = field(default_factory=dict)
    lacks_exporter: bool = False

    def look_again_by(self, when: int) -> None:
        self.next_look = when if self.next_look is None else min(when, self.next_look)


@contextmanager
def noting_host_errors(local: Local) -> Iterator[None]:
    """A fault of the machine blocks the unit. Failing the hook would hold up its peers."""
    try:
        yield
    except HostError as error:
        logger.error("%s", error)
        local.host_error = local.host_error or str(error)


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
    # Whether hacluster is related, and then what Pacemaker has.
    related: bool = False
    cib: Cib | None = None

    @property
    def report(self) -> Report:
        return self.reports.get(self.unit, Report())

    @property
    def seeded_peers(self) -> list[Unit]:
        return [
            unit for unit, report in self.reports.items() if report.seeded and unit != self.unit
        ]

    @property
    def holds_last_copy(self) -> bool:
        """Whether removing this unit could lose the zones."""
        had_zones = self.report.had_zones or (self.plan is not None and self.plan.had_zones)
        others = set(self.seeded_peers) - set(self.report.absent)
        return had_zones and self.report.seeded and not others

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
        if self.options.hacluster not in (None, self.plan.hacluster):
            return True
        listing, manual = self.options.listing, self.options.manual
        due = intake.take_in(self.plan, self.reports, listing, manual)
        return (due.in_force, due.staged, due.target) != (
            self.plan.in_force,
            self.plan.staged,
            self.plan.target,
        )

    @cached_property
    def trusted_cib(self) -> Cib | None:
        return cluster.trusted(self.cib, self.plan) if self.plan else None

    @cached_property
    def unapplied(self) -> list[Name]:
        """What hacluster was asked to make or delete, and has not."""
        if self.plan is None or self.trusted_cib is None:
            return []
        present, asked = self.trusted_cib.names, self.plan.cluster
        missing = [name for name in payload.objects(asked).names if name not in present]
        return missing + [name for name in asked.deleted if name in present]

    @cached_property
    def holders(self) -> dict[Address, Unit]:
        """The unit that has each address, by the plan or by Pacemaker, in order of taking."""
        if self.plan is None:
            return {}
        units: dict[Address, Unit | None] = {}
        if cib := self.trusted_cib:
            # A unit's own addresses come before those that failed over to it.
            runners = {
                a: cluster.runner(a, cib, self.reports) for a in self.plan.cluster.resources
            }
            target = self.plan.target
            units = dict(sorted(runners.items(), key=lambda pair: target.get(pair[0]) != pair[1]))
        units |= {a: grant.owner or grant.giver for a, grant in self.plan.grants.items()}
        return {address: unit for address, unit in units.items() if unit}

    def is_served(self, address: Address) -> bool:
        grant = self.plan.grants.get(address) if self.plan else None
        units = (self.holders.get(address), grant.giver if grant else None)
        return any(unit and address in self.reports.get(unit, Report()).serves for unit in units)

    def spares(self, unit: Unit) -> list[Address]:
        """Of each family, all but the first address that the unit took."""
        in_force = self.plan.in_force if self.plan else ()
        taken = [a for a, holder in self.holders.items() if holder == unit and a in in_force]
        first = {ip(address).version: address for address in reversed(taken)}
        return [address for address in taken if address not in first.values()]

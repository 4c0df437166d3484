"""What hacluster mode can be waiting for, and what can be broken in it."""

from dataclasses import dataclass

from designate_bind.plan.lists import few
from designate_bind.plan.model import Address
from designate_bind.plan.problems import Problem
from designate_bind.plan.waits import OfUnit, Wait


@dataclass(frozen=True)
class NoCluster(Wait):
    text = "hacluster to form a cluster; {hint}"
    # What hacluster's cluster_count must be, if its default is the likely cause.
    cluster_count: int | None

    @property
    def hint(self) -> str:
        return _count_hint(self.cluster_count) or "see its status"


@dataclass(frozen=True)
class Unapplied(Wait):
    text = "hacluster to apply {what}; {hint}"
    addresses: tuple[Address, ...]
    cluster_count: int | None

    @property
    def what(self) -> str:
        return few(self.addresses) or "its configuration"

    @property
    def hint(self) -> str:
        # A hook of hacluster's that hangs keeps this unit from saying so itself.
        return _count_hint(self.cluster_count) or "if this lasts, see the other units"


@dataclass(frozen=True)
class NotStarted(Wait):
    text = "Pacemaker to run {address} on a healthy unit"
    address: Address


class NotJoined(OfUnit):
    text = "{unit} to join Pacemaker; if this lasts, see hacluster's status"


class NoQuorum(Problem):
    text = "Pacemaker has no quorum; bring units back, or remove the ha relation"
    has_count = False


@dataclass(frozen=True)
class InRing(Problem):
    text = (
        "corosync uses service IP {address}; remove the ha relation, reboot the units in turn,"
        " and relate again"
    )
    has_count = False
    address: Address


@dataclass(frozen=True)
class TooFewUnits(Problem):
    text = (
        "{hacluster} applies nothing; add a unit,"
        " or run juju config {hacluster} cluster_count={units}"
    )
    has_count = False
    hacluster: str
    units: int


@dataclass(frozen=True)
class Stalled(Problem):
    text = (
        "{hacluster} is stuck; see its status."
        " If a hook hangs: juju ssh {hacluster}/leader sudo pkill crmadmin"
    )
    has_count = False
    hacluster: str


@dataclass(frozen=True)
class InMaintenance(Problem):
    text = "Nothing fails over; run juju config {hacluster} maintenance-mode=false"
    level = "maintenance"
    hacluster: str


class PausedNode(Problem):
    text = "{unit} can take no address; run resume on its paused hacluster unit"
    level = "maintenance"


def _count_hint(count: int | None) -> str:
    return f"set its cluster_count to {count}" if count else ""

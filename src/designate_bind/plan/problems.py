"""What can be broken in the service. A mode adds its own kinds, in its own folder."""

from dataclasses import dataclass
from typing import ClassVar

from designate_bind.plan.lists import few
from designate_bind.plan.model import Address, Mac, Unit


@dataclass(frozen=True)
class Problem:
    # The status: what is wrong, then what to do. It may name the fields and properties.
    text: ClassVar[str]
    level: ClassVar[str] = "blocked"
    # Whether the application's status has room to count the served addresses too.
    has_count: ClassVar[bool] = True

    # The unit that has the problem.
    unit: Unit


@dataclass(frozen=True)
class Outage(Problem):
    """Clients cannot rely on these addresses."""

    dark: tuple[Address, ...]

    @property
    def addresses(self) -> str:
        return few(self.dark, 1)


class DeadHolder(Outage):
    text = "No answer from {addresses}: {unit} is down; start it, or run evacuate"


class CutOffHolder(Outage):
    text = "No answer from {addresses}: {unit} is cut off; check its link and firewall"


class Dropped(Outage):
    text = "No answer from {addresses} on {unit}; check firewall and allowed address pairs"


@dataclass(frozen=True)
class Stranger(Outage):
    text = "{addresses} is also in use by {mac}; free it or change service-ips"
    mac: Mac


class Stuck(Outage):
    text = "{unit} cannot serve {addresses}; see its status"


@dataclass(frozen=True)
class Intruder(Problem):
    text = "{address} was added on {unit} by {origin}; remove it there"
    address: Address
    origin: str


class DeadUnit(Problem):
    text = "{unit} is down, and holds up a change; start it, or run evacuate"


class CutOff(Problem):
    text = "{unit} reaches no gateway or peer; check its link and firewall"


@dataclass(frozen=True)
class Unreached(Problem):
    text = "Cannot move {address} to {unit}; check firewall and allowed address pairs"
    address: Address


@dataclass(frozen=True)
class ZoneProblem(Problem):
    number: int
    example: str

    @property
    def zones(self) -> str:
        return self.example + f" and {self.number - 1} more" * (self.number > 1)


class LacksZones(ZoneProblem):
    text = "{unit} lacks zone {zones}; if this lasts, run sync-zones on it"


class ExpiredZones(ZoneProblem):
    text = "No unit has data for zone {zones}; check Designate and its port 5354"

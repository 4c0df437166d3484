"""What can be broken in the service. juju/messages.py turns each problem into text."""

from dataclasses import dataclass

from designate_bind.plan.model import Address
from designate_bind.plan.model import Mac
from designate_bind.plan.model import Unit


@dataclass(frozen=True)
class Problem:
    # The unit that has the problem.
    unit: Unit


@dataclass(frozen=True)
class Outage(Problem):
    """Clients cannot rely on these addresses."""

    addresses: tuple[Address, ...]


class DeadHolder(Outage):
    """The holder's machine does not answer at all."""


class CutOffHolder(Outage):
    """The holder itself says that it reaches nobody."""


class Dropped(Outage):
    """The holder's machine is there, and something drops the traffic of these addresses."""


@dataclass(frozen=True)
class Stranger(Outage):
    mac: Mac


@dataclass(frozen=True)
class Intruder(Problem):
    """Something on the unit's machine, and not the charm, has added a service IP."""

    address: Address
    origin: str


class Stuck(Outage):
    """The unit cannot serve these addresses, and its own status says why."""


class DeadUnit(Problem):
    """A change is waiting for a unit whose machine does not answer."""


class CutOff(Problem):
    """The unit reaches neither its gateway nor a peer."""


@dataclass(frozen=True)
class Unreached(Problem):
    """A handover to the unit was undone, because the previous owner could not reach it."""

    address: Address


@dataclass(frozen=True)
class ZoneProblem(Problem):
    count: int
    example: str


class LacksZones(ZoneProblem):
    """A peer serves zones that the unit does not."""


class ExpiredZones(ZoneProblem):
    """Neither the unit nor any peer has data for these zones."""

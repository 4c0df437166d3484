"""What the service can be waiting for. juju/messages.py turns each wait into text."""

from dataclasses import dataclass

from designate_bind.core.model import Address, Unit


@dataclass(frozen=True)
class Wait:
    pass


@dataclass(frozen=True)
class Step(Wait):
    """A unit has yet to change an address."""

    unit: Unit
    address: Address


class Take(Step):
    pass


class Release(Step):
    pass


@dataclass(frozen=True)
class MissingReport(Wait):
    unit: Unit


@dataclass(frozen=True)
class Unseeded(Wait):
    unit: Unit


@dataclass(frozen=True)
class CatchingUp(Wait):
    """The unit is fetching the zones that it has missed."""

    unit: Unit


class NextPlan(Wait):
    """The leader has yet to act on the options or the reports."""

"""What the service can be waiting for. juju/messages.py turns each wait into text."""

from dataclasses import dataclass

from designate_bind.plan.model import Address
from designate_bind.plan.model import Unit


@dataclass(frozen=True)
class Wait:
    pass


@dataclass(frozen=True)
class OfUnit(Wait):
    """A wait that only this unit can end."""

    unit: Unit


@dataclass(frozen=True)
class Step(OfUnit):
    """A unit has yet to change an address."""

    address: Address


class Take(Step):
    pass


class Release(Step):
    pass


class MissingReport(OfUnit):
    pass


class Unseeded(OfUnit):
    pass


class CatchingUp(OfUnit):
    """The unit is fetching the zones that it has missed."""


class NextPlan(Wait):
    """The leader has yet to act on the options or the reports."""

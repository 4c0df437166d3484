"""What the service can be waiting for. A mode adds its own kinds, in its own folder."""

from dataclasses import dataclass
from typing import ClassVar

from designate_bind.plan.model import Address, Unit


@dataclass(frozen=True)
class Wait:
    # The words that follow "Waiting for". They may name the fields and properties.
    text: ClassVar[str]


@dataclass(frozen=True)
class OfUnit(Wait):
    """A wait that only this unit can end."""

    unit: Unit


@dataclass(frozen=True)
class Step(OfUnit):
    """A unit has yet to change an address."""

    address: Address


class Take(Step):
    text = "{unit} to take {address}"


class Release(Step):
    text = "{unit} to release {address}"


class NewTarget(Step):
    text = "{unit} to move Designate off {address}"


class MissingReport(OfUnit):
    text = "{unit} to report"


class Unseeded(OfUnit):
    text = "{unit} to get its zones"


class CatchingUp(OfUnit):
    text = "{unit} to get the zones that it has missed"


class NextPlan(Wait):
    text = "the leader to plan"

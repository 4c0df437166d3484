"""The peer relation: the plan in the application's data, and a report in each unit's."""

import logging

import ops
import ops.hookcmds

from service_ips import planner, wire
from service_ips.model import Plan, Report, Unit

logger = logging.getLogger(__name__)


class Peers:
    """What the peers had committed when this hook began, and this hook's own writes."""

    def __init__(self, model: ops.Model, relation: ops.Relation | None):
        self._model, self._relation = model, relation
        self._unit = Unit(model.unit.name)
        self.plan: Plan | None = None
        self.reports: dict[Unit, Report] = {}
        # Units that have joined, and whose report is missing or cannot be read.
        self.silent: list[Unit] = []
        # Whether a later release wrote any of it. This one must not write over that.
        self.too_new = False
        self.has_replanned = False
        if relation is None:
            return
        self.plan = self._read(Plan, relation.data[model.app].get("plan"))
        for unit in (model.unit, *relation.units):
            if report := self._read(Report, relation.data[unit].get("report")):
                self.reports[Unit(unit.name)] = report
            elif unit != model.unit:
                self.silent.append(Unit(unit.name))

    def draft_report(self, report: Report) -> None:
        self.reports[self._unit] = report

    def publish_report(self) -> None:
        text = wire.dumps(self.reports[self._unit])
        if self._relation and self._relation.data[self._model.unit].get("report") != text:
            self._relation.data[self._model.unit]["report"] = text

    def publish_plan(self, plan: Plan) -> None:
        if self._relation and plan != self.plan:
            self._relation.data[self._model.app]["plan"] = wire.dumps(plan)
            self.has_replanned = True
        self.plan = plan

    def unheard(self, plan: Plan) -> list[Unit]:
        """Units that may hold an address and have not departed, yet have no report here.

        A new unit can be elected before it has seen its peers join, and a dying one sees
        them all depart. Neither may take the missing reports for departures.
        """
        missing = planner.named_units(plan) - self.reports.keys()
        if unseen := missing - set(self.silent):
            staying = self._staying()
            missing -= set() if staying is None else unseen - staying
        return sorted(missing)

    def expected(self) -> list[Unit]:
        """Units that Juju knows of, and that have no report here yet."""
        return sorted((self._staying() or set()) - self.reports.keys() - {self._unit})

    def _staying(self) -> set[Unit] | None:
        try:
            goal = ops.hookcmds.goal_state().units
        except ops.hookcmds.Error as error:
            logger.warning("goal-state failed: %s", error)
            return None
        return {Unit(name) for name, unit in goal.items() if unit.status != "dying"}

    def _read(self, kind: type[wire.Stored], text: str | None) -> wire.Stored | None:
        try:
            return wire.loads(kind, text) if text else None
        except wire.TooNew:
            self.too_new = True
        except wire.Garbled as error:
            logger.warning("Ignoring garbled peer data: %s", error)
        return None

"""The peer relation: the plan in the application's data, and a report in each unit's data."""

import logging
from collections.abc import Mapping

import ops
import ops.hookcmds

from designate_bind.plan import codec, planner
from designate_bind.plan.model import Plan, Report, Reports, Unit

logger = logging.getLogger(__name__)


class Peers:
    """What the peers had committed when this hook began."""

    def __init__(
        self, model: ops.Model, relation: ops.Relation | None, also: ops.Unit | None = None
    ):
        """`also` is a peer that Juju no longer lists, only because this unit is leaving."""
        self._model, self._relation = model, relation
        self.plan: Plan | None = None
        self.reports: dict[Unit, Report] = {}
        # The peers that have joined, and whose report is missing or corrupt.
        self.unreadable: list[Unit] = []
        # Whether a later release wrote any of the data. This release must not write over that.
        self.newer_format = False
        if relation is None:
            return
        self.plan = self._read(Plan, relation.data[model.app].get("plan"))
        units = (model.unit, *sorted(relation.units, key=lambda unit: unit.name))
        bags: dict[str, Mapping[str, str]] = {unit.name: relation.data[unit] for unit in units}
        if also:
            bags[also.name] = ops.hookcmds.relation_get(relation.id, unit=also.name)
        for name, bag in bags.items():
            if report := self._read(Report, bag.get("report")):
                self.reports[Unit(name)] = report
            elif name != model.unit.name:
                self.unreadable.append(Unit(name))

    def publish_report(self, report: Report) -> None:
        text = codec.dumps(report)
        if self._relation and self._relation.data[self._model.unit].get("report") != text:
            self._relation.data[self._model.unit]["report"] = text

    def publish_plan(self, plan: Plan) -> None:
        if self._relation:
            self._relation.data[self._model.app]["plan"] = codec.dumps(plan)

    def missing_reports(self) -> tuple[Unit, ...]:
        """Return the peers that have no readable report, and may have the zones or an address."""
        expected = []
        if self.plan and self.plan.had_zones and not any(r.seeded for r in self.reports.values()):
            # A new unit runs hooks before any peer has joined, and must not think itself alone.
            known = {*self.reports, self._model.unit.name}
            expected = sorted((self._staying() or set()) - known)
        return tuple(dict.fromkeys((*expected, *self.unreadable)))

    def needed_reports(self, plan: Plan, reports: Reports) -> list[Unit]:
        """Return the units that may hold an address and have not departed, but have no report.

        A new unit can be elected before it has seen its peers join, and a dying unit sees all its
        peers depart. Neither may take the missing reports for departures.
        """
        missing = planner.named_units(plan) - reports.keys()
        if not_joined := missing - set(self.unreadable):
            staying = self._staying()
            missing -= set() if staying is None else not_joined - staying
        return sorted(missing)

    def leaving(self, plan: Plan, reports: Reports) -> tuple[Unit, ...]:
        """Return the units that have no report, and that Juju has yet to remove."""
        named = {*plan.pool, *plan.macs}
        has_no_target = (r.backend and unit not in plan.pool for unit, r in reports.items())
        if named <= reports.keys() and not any(has_no_target):
            return ()  # nothing is due to change hands
        if (goal := self._goal()) is None:
            goal = dict.fromkeys(plan.pool, "")
        listed = (unit for unit, status in goal.items() if status == "dying" or unit in plan.pool)
        return tuple(unit for unit in listed if unit not in reports)

    def has_heir(self) -> bool:
        """Return whether any other unit is to stay."""
        return bool((self._staying() or set()) - {self._model.unit.name})

    def _staying(self) -> set[Unit] | None:
        goal = self._goal()
        return None if goal is None else {unit for unit in goal if goal[unit] != "dying"}

    def _goal(self) -> dict[Unit, str] | None:
        try:
            goal = ops.hookcmds.goal_state().units
        except ops.hookcmds.Error as error:
            logger.warning("goal-state failed: %s", error)
            return None
        return {Unit(name): unit.status for name, unit in goal.items()}

    def _read(self, kind: type[codec.Stored], text: str | None) -> codec.Stored | None:
        try:
            return codec.loads(kind, text) if text else None
        except codec.NewerFormat:
            self.newer_format = True
        except codec.CorruptData as error:
            logger.warning("Ignoring corrupt peer data: %s", error)
        return None

"""Keep the addresses up while a new unit joins the cluster.

For a new node, hacluster restarts corosync on every node, and Pacemaker would stop each address.
In a *standstill*, Pacemaker leaves every resource as it is. Nothing fails over then, so a
standstill ends as soon as an address is dark, and at the latest by Pacemaker's own clock.
"""

from collections.abc import Collection

from designate_bind.modes.pacemaker.cib import Cib, Standstill
from designate_bind.plan import diagnosis
from designate_bind.plan.model import Plan, Report, Reports, Unit, unit_number

# hacluster installs its packages first, and each of its hooks can take minutes.
LONGEST_SECONDS = 1200


def outside(
    me: Unit | None, plan: Plan, reports: Reports, cib: Cib, unreported: Collection[Unit] = ()
) -> list[Unit]:
    """Return the live units whose nodes are not in the cluster now."""
    units = {*reports, *unreported} - diagnosis.absent_units(me, reports) - plan.evacuated.keys()
    present = cib.online | cib.standby
    return sorted(unit for unit in units if reports.get(unit, Report()).node not in present)


def standstill(
    me: Unit, plan: Plan, reports: Reports, cib: Cib, unreported: Collection[Unit], now: int
) -> Standstill | None:
    """Return the standstill that the cluster is to have. Any unit may start or end one."""
    current, awaited = cib.standstill, outside(me, plan, reports, cib, unreported)
    is_over = current is not None and current.ends_at <= now
    if not is_over and _has_dark_address(me, plan, reports):
        return None
    new = [unit_number(unit) for unit in awaited if unit not in plan.failover.nodes]
    if new and cib.running and (current is None or current.unit_number < max(new)):
        return Standstill(max(new), now + LONGEST_SECONDS)
    if current is None or is_over:
        return current if new else None  # so that a unit which never joins gets no second one
    has_met_unit = current.unit_number <= max(map(unit_number, (me, *reports, *unreported)))
    # A node that has just restarted would lose its addresses until it has said that it is healthy.
    runners = {node for nodes in cib.running.values() for node in nodes}
    is_whole = cib.quorate and not awaited and runners <= cib.health.keys()
    return None if has_met_unit and is_whole and all(cib.running.values()) else current


def _has_dark_address(me: Unit, plan: Plan, reports: Reports) -> bool:
    absent = diagnosis.absent_units(me, reports)
    served = {a for u, r in reports.items() if r.ready and u not in absent for a in r.serves}
    return any(a not in served for a in plan.failover.resources if a in plan.active)

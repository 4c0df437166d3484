"""Say, for the log, what a new plan changes and why."""

from collections import defaultdict
from collections.abc import Iterator

from designate_bind.plan import diagnosis
from designate_bind.plan.model import Address, Grant, Plan, Reports, Unit
from designate_bind.plan.subnets import Subnets

_NO_GRANT = Grant(None)


def plan_changes(before: Plan, after: Plan, reports: Reports) -> str:
    """Return one line. Addresses that change in the same way are listed together."""
    subnets, grouped = Subnets(reports), defaultdict(list)
    for address in dict.fromkeys((*after.wanted, *after.grants, *before.wanted, *before.grants)):
        for change in _address_changes(address, before, after, reports, subnets):
            grouped[change].append(address)
    changes = [f"{', '.join(addresses)}: {change}" for change, addresses in grouped.items()]
    return "; ".join((*_other_changes(before, after), *changes)) or "no address changes"


def why_taken(address: Address, plan: Plan) -> str:
    previous = plan.grants.get(address, _NO_GRANT).previous_owner
    verb = f"moves it here from {previous}" if previous else "grants it to this unit"
    return f"plan {plan.revision} {verb}"


def why_released(address: Address, unit: Unit, plan: Plan) -> str:
    owner = plan.grants.get(address, _NO_GRANT).owner
    if owner == unit:
        return "it went between hooks; see journalctl -t designate-bind"
    return f"plan {plan.revision} " + (f"gives it to {owner}" if owner else "gives it to no unit")


def _other_changes(before: Plan, after: Plan) -> Iterator[str]:
    if after.leader != before.leader:
        yield f"{after.leader} is the leader"
    for unit in sorted(after.evacuated.keys() - before.evacuated.keys()):
        yield f"{unit} is evacuated"
    for unit, address in sorted(after.pool.items() - before.pool.items()):
        yield f"{unit} gives {address} to Designate"
    if after.zone_count != before.zone_count:
        yield f"the units have about {after.zone_count} zones"
    if after.staged != before.staged and after.staged is not None:
        yield f"a list of {len(after.staged)} addresses is staged"
    if after.failover.revision > before.failover.revision:
        yield "the request to the failover manager has changed"


def _address_changes(
    address: Address, before: Plan, after: Plan, reports: Reports, subnets: Subnets
) -> Iterator[str]:
    if (address in after.active) != (address in before.active):
        yield "added to the list" if address in after.active else "removed from the list"

    old, new = before.grants.get(address, _NO_GRANT), after.grants.get(address, _NO_GRANT)
    was_managed, is_managed = (address in plan.failover.resources for plan in (before, after))
    if is_managed and not was_managed:
        yield "handed to the failover manager"
    home = after.target.get(address)
    if was_managed and home and home != (old_home := before.target.get(address)):
        yield f"new home {home}, because {_cause(address, old_home, after, reports, subnets)}"

    if new.owner and new.owner != old.owner:
        if was_managed or address in reports[new.owner].failover_held:
            yield f"granted to {new.owner}, which takes over from the failover manager"
        elif new.owner == old.previous_owner:
            yield f"stays on {new.owner}, because {_undone(old.owner, after, reports)}"
        elif old.owner:
            cause = _cause(address, old.owner, after, reports, subnets)
            yield f"moves from {old.owner} to {new.owner}, because {cause}"
        else:
            yield f"granted to {new.owner}, because no unit had it"
    elif new.revoked and not old.revoked:
        cause = f"{new.owner} serves it" if new.owner else "it is no longer listed"
        yield f"{new.previous_owner} is to release it, because {cause}"
    elif old.previous_owner and not new.previous_owner:
        yield f"gone from {old.previous_owner}"
    elif old.owner and not new.owner and not is_managed:
        yield f"on no unit, because {_cause(address, old.owner, after, reports, subnets)}"


def _undone(receiver: Unit | None, plan: Plan, reports: Reports) -> str:
    unreached = diagnosis.unreached_units(plan.leader, reports)
    if receiver in unreached or receiver in diagnosis.absent_units(plan.leader, reports):
        return f"{receiver} cannot be reached"
    return "the move is cancelled"


def _cause(
    address: Address, unit: Unit | None, plan: Plan, reports: Reports, subnets: Subnets
) -> str:
    """Return why an address leaves a unit."""
    if unit is None:
        return "it had none"
    if unit not in reports:
        return f"{unit} has left"
    if unit in plan.evacuated:
        return f"{unit} is evacuated"
    if reports[unit].zones.lacking:
        return f"{unit} lacks zones"
    if reports[unit].drained:
        return f"{unit} is drained"
    if not reports[unit].ready:
        return f"{unit} is not ready"
    if address in reports[unit].failed:
        return f"{unit} cannot bring it up"
    if unit not in subnets.units(address):
        return f"{unit} is no longer on its subnet"
    return "that spreads the addresses more evenly"

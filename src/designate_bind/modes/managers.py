"""The list of modes, and what is done to all their managers alike."""

from designate_bind.modes.base import Manager
from designate_bind.modes.bgp.manager import Anycast
from designate_bind.modes.keepalived.manager import Keepalived
from designate_bind.modes.pacemaker.manager import Pacemaker
from designate_bind.network import addresses
from designate_bind.plan.model import FailoverPlan, Plan, Reports
from designate_bind.system.commands import wait_for

_NETPLAN = Manager()
ALL = (_NETPLAN, Keepalived(), Pacemaker(), Anycast())
BY_MODE = {manager.policy.mode: manager for manager in ALL}

_SECONDS_TO_MOVE = 5


def in_use(
    plan: Plan | None, chosen: Manager, related: Manager | None, reports: Reports
) -> Manager:
    """Return the manager that is in charge. One must give every address back before the next."""
    request = plan.failover if plan else FailoverPlan()
    if request.mode in BY_MODE:
        return BY_MODE[request.mode]
    if plan is None:
        if needed := [manager for manager in ALL if manager.policy.is_needed(reports)]:
            return needed[0]  # the plan was lost, and the options may be bad
        is_busy = related is not None
    else:
        is_busy = plan.fails_over or request.resources or request.deleted or request.checks_health
    if is_busy or chosen.needs_relation or chosen is _NETPLAN:
        return related or _NETPLAN
    return chosen


def set_eligible(eligible: bool) -> None:
    for manager in ALL:
        manager.set_eligible(eligible)


def release_all() -> None:
    """Drop the charm's own addresses, and give the managers a moment to move theirs."""
    set_eligible(False)
    addresses.drop(set(addresses.held()) - set(addresses.failover_held()))
    wait_for(lambda: not addresses.failover_held(), _SECONDS_TO_MOVE)

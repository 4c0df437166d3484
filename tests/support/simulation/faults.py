"""Faults to plant in the code. The simulation must catch each one."""

import inspect
import textwrap
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

from designate_bind.modes.bgp.policy import BgpPolicy
from designate_bind.modes.keepalived import instances
from designate_bind.modes.pacemaker import resources
from designate_bind.plan import departures, evacuation, planner, rollout
from designate_bind.plan.policy import Policy
from support.simulation import hooks
from support.simulation.hacluster import Hacluster
from support.simulation.vrrp import Keepalived


@dataclass(frozen=True)
class Fault:
    """A function, a piece of its source, and what to write there."""

    function: Callable
    right: str
    wrong: str
    # How the violation begins.
    rule: str

    def planted(self):
        """Return a context in which the function has the fault."""
        source = textwrap.dedent(inspect.getsource(self.function))
        if source.count(self.right) != 1:
            raise LookupError(f"{self.function.__qualname__} must have {self.right!r} just once")
        scope = dict(self.function.__globals__)
        exec(source.replace(self.right, self.wrong), scope)
        return _swapped(self.function, scope[self.function.__name__].__code__)


@contextmanager
def _swapped(function, code):
    right, function.__code__ = function.__code__, code
    try:
        yield
    finally:
        function.__code__ = right


_Rollout, _Instances = rollout._Rollout, instances._Instances

# Random histories soon find these.
COMMON = {
    "assume-release": Fault(
        _Rollout._follow_reports,
        "previous.revision >= grant.since and address not in previous.holds",
        "grant.revoked",
        "One owner",
    ),
    "revoke-at-once": Fault(
        _Rollout._follow_reports,
        " and is_served(address, self.plan, self.reports)",
        "",
        "Make before break",
    ),
    "remove-before-adding": Fault(
        _Rollout._take_next_step, "self._replacements_answer()", "True", "Make before break"
    ),
    "skip-the-first-step": Fault(
        _Rollout._next_batch, "self.tried != change", "False", "One unit at a time"
    ),
    "all-units-at-once": Fault(
        _Rollout._next_batch, " if unit == due[first]", "", "One unit at a time"
    ),
    "ignore-evacuation": Fault(
        planner.next_plan, "evacuation.accept_requests(plan, reports)", "plan", "Rest"
    ),
    "evacuate-for-ever": Fault(
        evacuation.accept_requests,
        "if count > counts[unit]}",
        "if count > counts[unit]} | plan.evacuated",
        "Rest",
    ),
    "never-presume-dead": Fault(
        evacuation.presume_dead, "plan.is_routed or not plan.fails_over", "False", "Rest"
    ),
    "shun-the-leaver": Fault(departures.macs_of_leavers, "plan.leaving", "()", "Rest"),
    "stand-by-unheard": Fault(
        _Instances._members, " and self.mesh.is_heard(unit, members, address)", "", "One owner"
    ),
    "end-instance-early": Fault(
        _Instances._finish_closing, "self.is_applied", "True", "One owner"
    ),
    "delete-resource-early": Fault(
        resources.desired,
        " and _is_back(a, plan, reports, cib)",
        "",
        "Make before break",
    ),
}

# Each of these needs a rare order of hooks, which tests/unit/plan/test_races.py plays by hand.
RARE = {
    "trust-an-old-report": Fault(
        _Rollout._follow_reports, "previous.revision >= grant.since and ", "", "One owner"
    ),
    "trust-a-report-after-undoing": Fault(
        _Rollout._end_step, "not grant.undone and ", "", "Make before break"
    ),
    "undo-to-an-empty-unit": Fault(
        _Rollout._cancel_unwanted, "address in previous.holds and not", "not", "Make before break"
    ),
    "undo-a-failover": Fault(
        _Rollout._cancel_unwanted,
        "previous.revision >= grant.since",
        "True",
        "Make before break",
    ),
    "wait-for-a-full-disk": Fault(
        _Rollout._cancel_unwanted, " or self._is_stuck(address)", "", "Rest"
    ),
    "hand-over-unannounced": Fault(
        resources._is_ready,
        "reports[grant.owner].applied_revision >= plan.failover.revision",
        "True",
        "Make before break",
    ),
    "excuse-every-drain": Fault(
        BgpPolicy._excused, "if has_heir or", "if True or", "Make before break"
    ),
    "keep-old-grants": Fault(Policy.sync, "start_way_back(plan)", "plan", "Make before break"),
    "adopt-on-lo-alone": Fault(Policy.restrict, ", on_link=on_link", "", "Make before break"),
    # The rest are in the model's copies of code that needs a machine: `Hearing._probe_addresses`,
    # `Serving._carry_out` and `pacemaker.manager.detach`.
    "boot-without-a-probe": Fault(
        Keepalived._masters, "host.has_just_booted", "False", "One owner"
    ),
    "claim-while-not-ready": Fault(
        hooks._serve, "if not host.answers:", "if False:", "Ready before serving"
    ),
    "detach-without-a-record": Fault(
        Hacluster.hook_begins, "self.pacemaker.running.keys()", "set()", "One owner"
    ),
}

FAULTS = COMMON | RARE

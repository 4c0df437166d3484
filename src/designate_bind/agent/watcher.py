"""Wake the charm when the machine differs from its baseline. Juju runs no hook for that."""

import logging
import math
import time
from collections.abc import Callable, Iterator

from designate_bind.agent import baseline, changes
from designate_bind.agent.baseline import Baseline
from designate_bind.health import peer_watch
from designate_bind.network import iproute
from designate_bind.system import daemon, juju_exec, unit_flags
from designate_bind.system.commands import HostError, back_off

logger = logging.getLogger(__name__)

Check = Callable[[Baseline], str | None]

_DISPATCH = "JUJU_DISPATCH_PATH=hooks/machine-changed ./dispatch"
_RETRY = "the last run failed or did not finish"

# All in seconds.
_TICK, _FULL_CHECK, _LONGEST_RETRY, _LONGEST_CHECK = 0.25, 15, 60, 180
# A change of the network often undoes itself: a link flaps, or the keeper puts an address back.
_NETWORK_SETTLES = 3
# What the charm waits for is polled quickly at first, and then less and less often.
_CONFLICT_POLL, _FAILOVER_POLL, _QUICK_FOR = 0.25, 1.5, 120


def run_forever() -> None:
    daemon.in_background(peer_watch.run_forever)  # it can be slow, and must go on during a hook
    watcher = Watcher(time.monotonic())
    with iproute.changes() as wait:
        while True:
            daemon.promise(_LONGEST_CHECK)
            network_changed = wait(_TICK)
            if network_changed:
                time.sleep(_TICK)  # changes come in bursts
            try:
                if reason := watcher.tick(time.monotonic(), network_changed):
                    wake(reason)
            except HostError as error:
                logger.error("%s", error)
                time.sleep(_FULL_CHECK)


class Watcher:
    """Decides which checks are due, and runs them."""

    def __init__(self, now: float):
        self._stamp: int | None = None
        self._baseline: Baseline | None = None
        # When the baseline last changed, and how many retries in a row have failed.
        self._since, self._retries = now, 0
        self._checked: dict[Check, float] = {changes.anywhere: now}
        self._network_changed_at: float | None = None
        self._conflicts, self._conflicts_since = (), now

    def tick(self, now: float, network_changed: bool) -> str | None:
        """Return why the charm must run, or None."""
        if network_changed and self._network_changed_at is None:
            self._network_changed_at = now
        if (stamp := baseline.stamp()) != self._stamp:
            self._reload(stamp, now)

        must_retry = self._baseline is None or self._baseline.failed
        if must_retry and now - self._since >= back_off(
            self._retries, _FULL_CHECK, _LONGEST_RETRY
        ):
            self._since, self._retries = now, self._retries + 1
            return _RETRY
        if self._baseline is None:
            return None
        for check in self._due_checks(self._baseline, now):
            self._checked[check] = now
            # If the baseline has changed meanwhile, a hook has made the difference.
            if (reason := _guarded(check, self._baseline)) and baseline.stamp() == stamp:
                return reason
        return None

    def _reload(self, stamp: int | None, now: float) -> None:
        self._stamp, self._baseline, self._since = stamp, baseline.load(), now
        if self._baseline and not self._baseline.failed:
            self._retries = 0
        if self._baseline and self._baseline.conflicts != self._conflicts:
            self._conflicts, self._conflicts_since = self._baseline.conflicts, now

    def _due_checks(self, last: Baseline, now: float) -> Iterator[Check]:
        changed_at = self._network_changed_at
        if changed_at is not None and now - changed_at >= _NETWORK_SETTLES:
            self._network_changed_at = None
            yield changes.in_network
        intervals: dict[Check, float] = {changes.in_tasks: 0, changes.anywhere: _FULL_CHECK}
        if self._conflicts:
            intervals[changes.in_conflicts] = _backed_off(
                _CONFLICT_POLL, now - self._conflicts_since
            )
        if last.awaits_failover:
            intervals[changes.in_failover] = _backed_off(_FAILOVER_POLL, now - self._since)
        for check, interval in intervals.items():
            if now - self._checked.get(check, -math.inf) >= interval:
                yield check


def _backed_off(shortest: float, waited: float) -> float:
    return min(max(shortest, (waited - _QUICK_FOR) / 10), _FULL_CHECK)


def _guarded(check: Check, last: Baseline) -> str | None:
    """Run a check. A new fault of the machine is a change too: the status must show the fault."""
    try:
        return check(last)
    except HostError as error:
        return None if last.failed else str(error)


def wake(reason: str) -> None:
    if unit_flags.load().upgrading:  # Juju would hold the command until the upgrade is complete
        time.sleep(_FULL_CHECK)
        return
    logger.info("Waking the charm: %s", reason)
    baseline.forget()  # Juju does not retry juju-exec. With no baseline, the watcher does.
    daemon.promise(_LONGEST_CHECK + juju_exec.LONGEST_SECONDS)
    juju_exec.now(_DISPATCH)

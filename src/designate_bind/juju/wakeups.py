"""Tell the watcher what to check until the next hook, and when to wake the charm."""

import time

from designate_bind.agent import baseline
from designate_bind.health import coverage, findings
from designate_bind.juju.state import CharmState
from designate_bind.juju.status import statuses
from designate_bind.modes.base import fingerprint

_SECONDS_TO_LEAVE = 15


def arrange(state: CharmState, retry_at: int | None) -> None:
    """`retry_at` is when a failover manager must be asked again (Unix time)."""
    deployment, machine, named = state.deployment, state.machine, state.machine.name_server
    if machine.attachment:
        findings.save_watchlist(coverage.watchlist(deployment, machine.attachment))

    holdings = machine.holdings
    times = [step.next_check for step in (named, holdings, state.rotating) if step]
    if deployment.leaving:
        times.append(int(time.time()) + _SECONDS_TO_LEAVE)  # no hook says that a unit has gone
    times += [retry_at, state.exporter_retry_at, statuses.next_countdown(deployment)]
    is_stuck = holdings is not None and bool(holdings.conflicts or holdings.arp_restriction)
    is_stuck = is_stuck or machine.lacks_binding or state.config.awaits_secret
    baseline.save(
        baseline.Baseline(
            network=baseline.network(),
            files=baseline.file_stamps(),
            named_answers=machine.named_answers,
            serves=deployment.report.serves,
            mode=deployment.failover.mode,
            failover=fingerprint(deployment.failover),
            findings=machine.observed.fingerprint,
            due=min(filter(None, times), default=None),
            failed=bool(state.errors) or is_stuck,
            conflicts=tuple(holdings.conflicts) if holdings else (),
            awaits_failover=deployment.report.drained or machine.paused or any(deployment.waits()),
        )
    )

"""Tell the watcher what to check until the next hook, and when to wake the charm."""

from designate_bind.agent import baseline
from designate_bind.health import coverage, findings
from designate_bind.juju.state import CharmState
from designate_bind.juju.status import statuses
from designate_bind.modes.base import fingerprint


def arrange(state: CharmState, retry_at: int | None) -> None:
    """`retry_at` is when a failover manager must be asked again (Unix time)."""
    deployment, machine, named = state.deployment, state.machine, state.machine.name_server
    if machine.attachment and machine.flags:
        has_key = named is not None and named.has_peers_key
        checks_zones = machine.flags.seeded and not machine.paused and has_key
        findings.save_watchlist(coverage.watchlist(deployment, machine.attachment, checks_zones))

    holdings, progress = machine.holdings, machine.seeding
    times = [step.next_check for step in (named, progress, holdings, state.rotating) if step]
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
            findings=machine.observed.fingerprint if machine.observed else findings.fingerprint(),
            due=min(filter(None, times), default=None),
            failed=bool(state.errors) or is_stuck,
            conflicts=tuple(holdings.conflicts) if holdings else (),
            awaits_failover=deployment.report.drained or machine.paused or any(deployment.waits()),
            awaits_copy=progress is not None and progress.is_copying,
        )
    )

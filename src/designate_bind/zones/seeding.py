"""Get this unit the zones that its peers have, and offer them its own.

A unit asks by putting a new `request` in its report. Each seeded peer answers with a fresh list of
zones. So a peer that has answered is alive, and the unit copies from that peer.
"""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from designate_bind.named.state import NameServer
from designate_bind.network import addresses
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Offer, Report, Unit, digest
from designate_bind.system import paths, store, unit_flags
from designate_bind.system.commands import back_off, wait_for
from designate_bind.zones import listing, zone_copy
from designate_bind.zones.zone_copy import Job

logger = logging.getLogger(__name__)


# Designate does not say when it has begun to use a unit, so compare again for a while.
_CHECKS_AFTER = (0, 20, 60, 120, 300, 900)
_FIRST_RETRY, _LONGEST_SEEDING_RETRY, _LONGEST_RETRY = 10, 60, 3600
_PROGRESS_SECONDS, _MISSED_ZONES_SECONDS = 15, 60
_HOLD_BACK_SECONDS = 60
# While Designate creates zones and does not yet send them here, each comparison finds more.
_QUIET_SECONDS, _LONGEST_HOLD_BACK = 10, 600


@dataclass(frozen=True, kw_only=True)
class Progress:
    # The request for the peers' lists that is open, if any.
    request: str
    # Whether the unit must take no address yet, because it may lack some zones.
    catching_up: bool
    job: Job
    is_copying: bool
    # The zones that could not be copied, each with the reason.
    missed_zones: Mapping[str, str]
    # When to run again even if nothing changes (Unix time).
    next_check: int | None


@dataclass(frozen=True)
class Offered:
    offer: Offer
    had_zones: bool


@dataclass(frozen=True)
class _Schedule:
    """When to compare zones with a peer. A boot loses this, and is itself a reason to compare."""

    occasion: str = ""
    due: tuple[int, ...] = ()
    request: str = ""
    # A unit with no address takes none until it has caught up, or until this time.
    hold_back_until: int = 0
    failures: int = 0
    # When the unit began to hold back.
    since: int = 0


def catch_up(
    deployment: Deployment, named: NameServer | None, named_answers: bool, leading: bool
) -> Progress:
    """Ask for the peers' zones when that is due, and start or follow the copy."""
    now, has_sources = int(time.time()), bool(deployment.seeded_peers)
    if leading and _is_new_application(deployment):
        declare_seeded()
    schedule, flags = store.load_or_default(_Schedule, paths.ZONE_CHECKS), unit_flags.load()
    can_copy = named is not None and named.has_peers_key
    if flags.paused:
        zone_copy.stop()
    if flags.paused or (flags.seeded and not named_answers):
        schedule = _Schedule()
    elif named and can_copy:
        comparison = _Comparison(deployment, named.designate_hosts, now)
        schedule = comparison.advance(comparison.reschedule(schedule), _job())
    store.save(paths.ZONE_CHECKS, schedule)

    awaits_designate = bool(named and named.awaits_designate) and not addresses.held()
    catching_up = has_sources and (now < schedule.hold_back_until or awaits_designate)
    missed = {}
    if unit_flags.load().seeded and named_answers and can_copy:
        peers = (deployment.reports[unit].address for unit in deployment.seeded_peers)
        missed = zone_copy.missed(list(filter(None, peers)))
    job = _job()
    # A job that has ended since `advance` looked still needs a hook to use its result.
    is_copying = can_copy and bool(schedule.request) and job.request == schedule.request
    checks = [now + _PROGRESS_SECONDS] if catching_up or is_copying else []
    checks += schedule.due[:1] if can_copy and not schedule.request else []
    checks += [now + _MISSED_ZONES_SECONDS] if missed else []
    return Progress(
        request=schedule.request,
        catching_up=catching_up,
        job=job,
        is_copying=is_copying,
        missed_zones=missed,
        next_check=min(checks, default=None),
    )


def offer(deployment: Deployment, named: NameServer | None) -> Offered:
    """Serve a fresh list of zones if a peer has asked for one."""
    last, reports = deployment.report, deployment.reports
    offer = last.offer
    requests = sorted(r.request for u, r in reports.items() if r.request and u != deployment.unit)
    if named and named.has_peers_key and not set(requests) <= set(offer.requests):
        listed = listing.added()
        listing.offer(listed)
        offer = Offer(tuple(requests), len(listed))
    return Offered(
        offer, last.had_zones or bool(named and named.designate_hosts) or bool(listing.added())
    )


def declare_seeded() -> None:
    unit_flags.save(replace(unit_flags.load(), seeded=True))


def _is_new_application(deployment: Deployment) -> bool:
    is_unsure = deployment.missing_reports or deployment.newer_format
    return not (deployment.had_zones or deployment.seeded_peers or is_unsure)


def _job() -> Job:
    return store.load_or_default(Job, paths.COPY_JOB)


class _Comparison:
    """Moves the schedule on: from due, to requested, to copying, to done."""

    def __init__(self, deployment: Deployment, designate_hosts: tuple[str, ...], now: int):
        self._deployment, self._designate_hosts, self._now = deployment, designate_hosts, now

    def reschedule(self, schedule: _Schedule) -> _Schedule:
        """Start new comparisons if Designate has changed, or the unit is newly seeded."""
        occasion, now = digest(self._designate_hosts, unit_flags.load().seeded), self._now
        if occasion == schedule.occasion or (schedule.request and zone_copy.is_running()):
            return schedule
        hold_back = self._deployment.had_zones and not addresses.held()
        return _Schedule(
            occasion,
            due=tuple(now + delay for delay in (_CHECKS_AFTER if self._designate_hosts else (0,))),
            request=schedule.request,
            hold_back_until=now + _HOLD_BACK_SECONDS if hold_back else 0,
            since=now,
        )

    def advance(self, schedule: _Schedule, job: Job) -> _Schedule:
        deployment, seeded = self._deployment, unit_flags.load().seeded
        is_alone = seeded and not deployment.seeded_peers
        if not schedule.request:
            later = tuple(due for due in schedule.due if due > self._now)
            if is_alone:
                return replace(schedule, due=later, hold_back_until=0)
            if later != schedule.due:
                return replace(
                    schedule, request=digest(deployment.unit, time.time_ns()), due=later
                )
            return schedule

        if job.request != schedule.request:
            source = self._pick_source(schedule.request, job.source if job.error else None)
            if source is None:
                return replace(schedule, request="") if is_alone else schedule
            job = _start(
                deployment.reports[source], Job(schedule.request, source, seeding=not seeded)
            )
        if not job.finished:
            if zone_copy.is_running():
                return schedule
            job = _job()  # the copy may have finished just now
        if job.finished and not job.error:
            return self._after_success(schedule, job)
        return self._after_failure(schedule, job)

    def _after_success(self, schedule: _Schedule, job: Job) -> _Schedule:
        declare_seeded()
        if job.address and not job.compared:  # zones may have been added during the copy
            return self.advance(self.reschedule(replace(schedule, request="")), job)
        if job.fetched:
            until = min(self._now + _HOLD_BACK_SECONDS, schedule.since + _LONGEST_HOLD_BACK)
            return replace(
                schedule,
                request="",
                due=tuple(sorted((self._now + _QUIET_SECONDS, *schedule.due))),
                hold_back_until=until if schedule.hold_back_until else 0,
            )
        occasion = digest(self._designate_hosts, True) if job.seeding else schedule.occasion
        return _Schedule(occasion, schedule.due)

    def _after_failure(self, schedule: _Schedule, job: Job) -> _Schedule:
        logger.warning("Copying zones from %s failed: %s", job.source, job.error or "interrupted")
        longest = _LONGEST_SEEDING_RETRY if job.seeding else _LONGEST_RETRY
        retry = self._now + back_off(schedule.failures, _FIRST_RETRY, longest)
        due = (retry, *(later for later in schedule.due if later > retry))
        return _Schedule(schedule.occasion, due, failures=schedule.failures + 1)

    def _pick_source(self, request: str, last_failed: Unit | None) -> Unit | None:
        offers = {u: self._deployment.reports[u].offer for u in self._deployment.seeded_peers}
        answered = [unit for unit, offer in offers.items() if request in offer.requests]
        # A peer that was away may have missed zones itself, so prefer the longest list.
        return min(answered, key=lambda u: (u == last_failed, -offers[u].count), default=None)


def _start(source: Report, job: Job) -> Job:
    if source.offer.count == 0:
        return replace(job, finished=True)
    store.save(paths.COPY_JOB, replace(job, address=source.address, total=source.offer.count))
    zone_copy.start()
    # A short copy is better finished in this hook than reported in the next.
    if source.offer.count <= zone_copy.FEW_ZONES:
        wait_for(lambda: _job().finished, 10)
    return _job()

"""Get this unit the zones that its peers have, and offer them its own.

A unit asks by putting a new `request` in its report. Each seeded peer answers with a fresh
list, so one that has answered is alive, and the unit copies from it.
"""

import logging
import time
from dataclasses import dataclass, replace

from host import addresses, background, copying, standing, system, zones
from host.copying import Job
from service_ips.model import Offer, Report, Unit, digest
from situation import Situation

logger = logging.getLogger(__name__)

_SCHEDULE = system.RUNTIME / "zone-checks.json"

# Designate does not say when it has begun to use a unit, so look again for a while.
_CHECKS_AFTER = (0, 20, 60, 120, 300, 900)
_FIRST_RETRY, _LONGEST_RETRY = 10, {"seeding": 60, "catching up": 3600}
_FEW_ZONES = 1000
_HOLD_BACK_SECONDS = 60
# While Designate creates zones and does not yet send them here, each comparison finds more.
_QUIET_SECONDS, _LONGEST_HOLD_BACK = 10, 600


@dataclass(frozen=True)
class _Schedule:
    """When to compare with a peer. It is lost at boot, which is a reason to compare."""

    occasion: str = ""
    due: tuple[int, ...] = ()
    # The request that is open, if any.
    request: str = ""
    # A unit with no address takes none until it has caught up, or until this time.
    hold_back_until: int = 0
    failures: int = 0
    # When it began to hold back.
    since: int = 0


def exchange(seen: Situation, leading: bool) -> Report:
    """Return the report with this unit's request and offer, and note its progress."""
    local, now = seen.local, int(time.time())
    if leading and _is_new_application(seen):
        declare_seeded()
    schedule = system.load_or_default(_Schedule, _SCHEDULE)
    job = system.load_or_default(Job, copying.JOB)

    if local.paused:
        background.stop_copying()
        schedule = _Schedule()
    elif not local.named_answers and standing.load().seeded:
        schedule = _Schedule()
    elif local.has_peers_key:
        schedule = _ask(seen, _reschedule(schedule, seen, now), job, now)
    system.save(_SCHEDULE, schedule)

    local.seeded = standing.load().seeded
    local.catching_up = now < schedule.hold_back_until and bool(seen.seeded_peers)
    if local.awaits_designate and seen.seeded_peers and not addresses.held():
        local.catching_up = True
    if local.seeded and local.named_answers and local.has_peers_key:
        peers = (seen.reports[unit].address for unit in seen.seeded_peers)
        local.missed_zones = copying.missed(list(filter(None, peers)))
    local.copying = system.load_or_default(Job, copying.JOB)
    if local.catching_up or background.is_copying():
        local.look_again_by(now)
    elif schedule.due and not schedule.request:
        local.look_again_by(schedule.due[0])
    if local.missed_zones:
        local.look_again_by(now + _LONGEST_RETRY["seeding"])
    report = replace(
        seen.report, seeded=local.seeded, request=schedule.request or seen.report.request
    )
    return _offer(seen, report) if local.seeded and local.named_answers else report


def declare_seeded() -> None:
    standing.save(replace(standing.load(), seeded=True))


def _is_new_application(seen: Situation) -> bool:
    had_zones = seen.plan is not None and seen.plan.had_zones
    return not (had_zones or seen.unheard or seen.too_new or seen.seeded_peers)


def _reschedule(schedule: _Schedule, seen: Situation, now: int) -> _Schedule:
    occasion = digest(seen.local.designate, standing.load().seeded)
    if occasion == schedule.occasion or (schedule.request and background.is_copying()):
        return schedule
    delays = _CHECKS_AFTER if seen.local.designate else (0,)
    hold_back = seen.plan is not None and seen.plan.had_zones and not addresses.held()
    return _Schedule(
        occasion,
        due=tuple(now + delay for delay in delays),
        request=schedule.request,
        hold_back_until=now + _HOLD_BACK_SECONDS if hold_back else 0,
        since=now,
    )


def _ask(seen: Situation, schedule: _Schedule, job: Job, now: int) -> _Schedule:
    seeded = standing.load().seeded
    if not schedule.request:
        if seeded and not seen.seeded_peers:
            later = tuple(due for due in schedule.due if due > now)
            return replace(schedule, due=later, hold_back_until=0)
        if schedule.due and schedule.due[0] <= now:
            later = tuple(due for due in schedule.due if due > now)
            return replace(schedule, request=digest(seen.unit, time.time_ns()), due=later)
        return schedule

    if job.request != schedule.request:
        source = _pick_source(seen, schedule.request, last_tried=job.source if job.error else None)
        if source is None:
            return replace(schedule, request="") if seeded and not seen.seeded_peers else schedule
        job = _start(seen.reports[source], Job(schedule.request, source, seeding=not seeded))
    if not job.finished:
        if background.is_copying():
            return schedule
        job = system.load_or_default(Job, copying.JOB)  # it may have finished just now

    if job.finished and not job.error:
        declare_seeded()
        if job.seeding and job.address:  # what was added during the copy has yet to come
            return _ask(seen, _reschedule(replace(schedule, request=""), seen, now), job, now)
        if job.fetched:
            until = min(now + _HOLD_BACK_SECONDS, schedule.since + _LONGEST_HOLD_BACK)
            return replace(
                schedule,
                request="",
                due=tuple(sorted((now + _QUIET_SECONDS, *schedule.due))),
                hold_back_until=until if schedule.hold_back_until else 0,
            )
        occasion = digest(seen.local.designate, True) if job.seeding else schedule.occasion
        return _Schedule(occasion, schedule.due)
    logger.warning("Copying zones from %s failed: %s", job.source, job.error or "interrupted")
    longest = _LONGEST_RETRY["seeding" if job.seeding else "catching up"]
    again = now + min(_FIRST_RETRY << min(schedule.failures, 10), longest)
    due = (again, *(later for later in schedule.due if later > again))
    return _Schedule(schedule.occasion, due, failures=schedule.failures + 1)


def _pick_source(seen: Situation, request: str, last_tried: Unit | None) -> Unit | None:
    offers = {unit: seen.reports[unit].offer for unit in seen.seeded_peers}
    answered = [unit for unit, offer in offers.items() if request in offer.requests]
    # One that was away may have missed zones itself, so prefer the longest list.
    return min(answered, key=lambda unit: (unit == last_tried, -offers[unit].count), default=None)


def _start(source: Report, job: Job) -> Job:
    if source.offer.count == 0:
        return replace(job, finished=True)
    system.save(copying.JOB, replace(job, address=source.address, total=source.offer.count))
    background.start_copying()
    # A short copy is better finished in this hook than reported in the next.
    if source.offer.count <= _FEW_ZONES:
        system.wait_for(lambda: system.load_or_default(Job, copying.JOB).finished, 10)
    return system.load_or_default(Job, copying.JOB)


def _offer(seen: Situation, report: Report) -> Report:
    asked = sorted(
        r.request for unit, r in seen.reports.items() if r.request and unit != seen.unit
    )
    if seen.local.has_peers_key and not set(asked) <= set(report.offer.requests):
        listed = zones.added()
        zones.offer(listed)
        report = replace(report, offer=Offer(tuple(asked), len(listed)))
    had_zones = report.had_zones or bool(seen.local.designate) or bool(zones.added())
    return replace(report, had_zones=had_zones)

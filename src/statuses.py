"""Choose the unit's and the application's status. The most pressing matter comes first."""

from collections.abc import Iterator

import ops

import messages
from messages import few
from service_ips import intake, payload
from service_ips.model import Address, Plan, ip
from situation import Situation


def of_unit(situation: Situation) -> ops.StatusBase:
    return next(_unit_matters(situation))


def of_application(situation: Situation) -> ops.StatusBase:
    if problem := next(option_problems(situation), None):
        return problem
    plan, reports = situation.plan, situation.reports
    if situation.too_new:
        return messages.TOO_NEW()
    if plan is None:
        return next(pending(situation))

    if plan.cluster.resources and situation.trusted_cib is None:
        return next(_cluster_waits(situation, plan))  # from here, there is no telling

    dark = [address for address in plan.in_force if not situation.is_served(address)]
    count, mode = len(plan.in_force), "hacluster" if plan.hacluster else "netplan"
    summary = f"{mode}: {count - len(dark)} of {count} service IPs served"
    for unit, report in sorted(reports.items()):
        if stuck := [address for address in dark if address in report.failed]:
            return messages.APP_STUCK(summary=summary, addresses=few(stuck), unit=unit)
    if homeless := [address for address in dark if address not in plan.target]:
        return messages.APP_HOMELESS(summary=summary, addresses=few(homeless))
    if wait := waiting_for(situation):
        return messages.APP_WAITING(summary=summary, what=wait)
    if not plan.in_force:
        return messages.APP_IDLE(notes=_notes(situation, plan))
    return messages.APP_SERVING(summary=summary, notes=_notes(situation, plan))


def option_problems(situation: Situation) -> Iterator[ops.StatusBase]:
    yield from list_problems(situation)
    if situation.local.option_error:
        yield messages.BAD_OPTION(error=situation.local.option_error)
    if situation.options.lacks_hacluster:
        yield messages.LACKS_HACLUSTER()


def list_problems(situation: Situation) -> Iterator[ops.StatusBase]:
    if situation.options.error:
        yield messages.BAD_OPTION(error=situation.options.error)
    for misfit in situation.misfits:
        about = few(misfit.about) or "none is known"
        yield messages.MISFIT[misfit.reason](address=misfit.entry, about=about)


def pending(situation: Situation, everyones: bool = True) -> Iterator[ops.StatusBase]:
    """What is under way. Another unit's plain addition is left out unless `everyones`."""
    plan, unit = situation.plan, situation.unit
    # While these are missing the leader cannot plan, so every other wait would mislead.
    for silent in situation.unheard:
        yield messages.UNHEARD(unit=silent)
    # This unit's own waits come first, so that a drain names the unit that it needs.
    for wait in sorted(situation.waits, key=lambda wait: not _involves(situation, wait.address)):
        in_rollout = plan and (plan.retiring or plan.grants[wait.address].giver)
        if everyones or in_rollout or wait.unit == unit:
            message = messages.TAKING if wait.to_take else messages.RELEASING
            yield message(unit=wait.unit, address=wait.address)
    if plan and situation.related:
        yield from _cluster_waits(situation, plan)
    if plan and plan.retiring:
        for address in plan.in_force:
            if address not in situation.holders and (units := situation.fit.units(address)):
                yield messages.TAKING(unit=min(units), address=address)
    if situation.local.catching_up:
        yield messages.CATCHING_UP()
    for other, report in sorted(situation.reports.items()) if everyones else ():
        if not report.seeded:
            yield messages.UNSEEDED(unit=other)
    if situation.leader_is_behind:
        yield messages.NO_PLAN()


def _cluster_waits(situation: Situation, plan: Plan) -> Iterator[ops.StatusBase]:
    cib, asked, units = situation.trusted_cib, plan.cluster, len(situation.reports)
    in_use = any(resource.seen for resource in asked.resources.values())
    hint = "see its status"
    if units < 3 and not in_use and not (cib and cib.names):
        hint = f"its cluster_count (default 3) must be {units}"
    if in_use and situation.cib and not situation.cib.quorate:
        yield messages.NO_QUORUM()
    if cib is None:
        if asked.watched:
            yield messages.NO_CLUSTER(hint=hint)
        return
    if situation.unapplied:
        named = list(filter(None, map(payload.address_of, situation.unapplied)))
        yield messages.UNAPPLIED(what=few(named) or "its configuration", hint=hint)
    for address in (a for a in plan.in_force if plan.hacluster and a in plan.target):
        holder = situation.holders.get(address)
        node = situation.reports[holder].node if holder and holder in situation.reports else None
        misplaced = not cib.health.get(node) and any(
            cib.health.get(situation.reports[unit].node) for unit in situation.fit.units(address)
        )
        if address in plan.grants or misplaced or not situation.is_served(address):
            yield messages.STARTING(address=address)
    if asked.resources and not plan.hacluster:
        yield messages.NO_PLAN()


def waiting_for(situation: Situation, everyones: bool = True) -> str | None:
    status = next(pending(situation, everyones), None)
    return status.message.removeprefix("Waiting for ") if status else None


def host_problems(situation: Situation) -> Iterator[ops.StatusBase]:
    local = situation.local
    if local.host_error:
        yield messages.HOST_ERROR(error=local.host_error)
    if not local.named_answers and not local.paused:
        yield messages.NAMED_DOWN()
    if situation.too_new:
        yield messages.TOO_NEW()
    if local.arp_restriction:
        yield messages.ARP_RESTRICTED(setting=local.arp_restriction)
    if local.binding_known and not local.has_frontend:
        yield messages.NO_FRONTEND()
    if local.ring_address:
        yield messages.IN_RING(address=local.ring_address)
    for address, mac in local.rivals.items():
        yield messages.IN_USE(address=address, mac=mac)
    for address in local.mute:
        yield messages.MUTE(address=address)


def is_drained(situation: Situation) -> bool:
    """Return whether the unit is drained and safe to remove."""
    report = situation.report
    return report.drained and not report.holds and not situation.holds_last_copy


def _unit_matters(situation: Situation) -> Iterator[ops.StatusBase]:
    local, report, plan = situation.local, situation.report, situation.plan
    if local.paused and set(report.holds) <= set(report.inherited):
        yield messages.PAUSED()
    if is_drained(situation):
        yield messages.DRAINED()
    if not local.binding_known and not report.subnets:
        yield messages.NO_BINDING()  # every address would look like a misfit
    yield from option_problems(situation)
    if not local.seeded and not local.host_error and not situation.too_new:
        yield _seeding(situation)
    yield from host_problems(situation)
    if not local.binding_known:
        yield messages.NO_BINDING()
    if missed := local.missed_zones:
        yield messages.ZONE_MISSED(zones=few(sorted(missed), 1), reason=missed[min(missed)])
    if report.drained and not report.holds:
        unseeded = (unit for unit, other in sorted(situation.reports.items()) if not other.seeded)
        yield from (messages.UNSEEDED(unit=unit) for unit in unseeded)
        yield messages.LAST_COPY()
    if report.drained:
        available = {unit for unit, other in situation.reports.items() if other.available}
        available -= set(report.absent)
        for address in report.holds:
            if not situation.fit.units(address) & available:
                yield messages.CANNOT_DRAIN(address=address)
    yield from pending(situation, everyones=False)
    assert plan is not None
    if report.drained:
        yield messages.NO_PLAN()
    idle = plan.in_force and not report.holds and not plan.hacluster
    if idle and not _gets_one_when_confirmed(situation, plan):
        yield _too_few(situation, plan)
    yield _ready(situation, plan)


def _seeding(situation: Situation) -> ops.StatusBase:
    job, plan = situation.local.copying, situation.plan
    if job.source and not job.finished:
        return messages.COPYING(unit=job.source, done=job.done, total=job.total)
    if plan and plan.had_zones and not situation.seeded_peers and not situation.unheard:
        return messages.NO_SOURCE()
    if job.error:
        return messages.COPY_FAILED(unit=job.source, error=job.error)
    return messages.NO_OFFER()


def _involves(situation: Situation, address: Address) -> bool:
    grant = situation.plan.grants[address] if situation.plan else None
    return grant is not None and situation.unit in (grant.owner, grant.giver)


def _gets_one_when_confirmed(situation: Situation, plan: Plan) -> bool:
    return bool(intake.share(plan, situation.unit, situation.reports).gains)


def _too_few(situation: Situation, plan: Plan) -> ops.StatusBase:
    fitting = [
        units for units in map(situation.fit.units, plan.in_force) if situation.unit in units
    ]
    if not fitting:
        subnets = sorted(situation.report.subnets, key=lambda subnet: ":" in subnet)
        return messages.TOO_FEW(count=f"none in {few(subnets)}")
    rivals = {unit for units in fitting for unit in units if situation.reports[unit].available}
    versions = [ip(a).version for a in plan.in_force if situation.unit in situation.fit.units(a)]
    most = max(map(versions.count, versions))
    return messages.TOO_FEW(count=f"{most} for {len(rivals)} units")


def _notes(situation: Situation, plan: Plan) -> str:
    staged = messages.STAGED * (plan.staged is not None)
    return staged + messages.OPEN_RESOLVER * situation.local.open_resolver


def _ready(situation: Situation, plan: Plan) -> ops.StatusBase:
    serves = [address for address in situation.holders if address in situation.report.serves]
    spares = [address for address in situation.spares(situation.unit) if address in serves]
    assigned = sorted((a for a in serves if a not in spares), key=lambda a: ip(a).version)
    details = f", serving {few(assigned)}" if assigned else ""
    if plan.hacluster and plan.in_force and not serves:
        details = ", standby"
    if spares:
        details += f" and spare {few(spares)}"
    notes = _notes(situation, plan) + messages.NO_EXPORTER * situation.local.lacks_exporter
    if len(messages.READY(details="").message + details + notes) > messages.MAX_LENGTH:
        details = f", serving {len(serves)} addresses"
    return messages.READY(details=details + notes)

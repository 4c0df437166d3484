"""Step 5, status: for the unit and the application. The most pressing matter comes first."""

import time
from collections.abc import Iterator
from contextlib import suppress

import ops

from designate_bind.juju import log
from designate_bind.juju.config import Config
from designate_bind.juju.inputs import Inputs
from designate_bind.juju.relations import cos
from designate_bind.juju.state import CharmState
from designate_bind.juju.status import messages
from designate_bind.plan import delegation, problems, staging
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.lists import few
from designate_bind.plan.model import Plan, ip
from designate_bind.plan.waits import NextPlan, Take
from designate_bind.system.commands import HostError

Statuses = Iterator[ops.StatusBase]


def show(inputs: Inputs, state: CharmState) -> None:
    shown: dict[ops.Unit | ops.Application, ops.StatusBase] = {inputs.charm.unit: of_unit(state)}
    if inputs.is_leader:
        shown[inputs.charm.app] = of_application(state)
    for owner, status in shown.items():
        log.set_status(owner, status)
    with suppress(HostError):
        cos.share_statuses(inputs.monitors, shown)


def of_unit(state: CharmState) -> ops.StatusBase:
    return next(_unit_statuses(state))


def of_application(state: CharmState) -> ops.StatusBase:
    """Return the application's status. An outage comes first, even before a bad option."""
    if state.deployment.report.upgrading:
        return messages.APP_UPGRADING()
    problem = next(_option_problems(state), None)
    return problem if problem and not state.deployment.outages else of_service(state)


def of_service(state: CharmState) -> ops.StatusBase:
    deployment, plan = state.deployment, state.deployment.plan
    if deployment.newer_format:
        return messages.NEWER_FORMAT()
    if plan is None:
        return messages.of_wait(state.next_wait() or NextPlan())
    if deployment.assessment.is_blind:
        found = map(messages.of_problem, deployment.assessment.problems)
        return next(found, None) or messages.of_wait(deployment.assessment.waits[0])

    unserved = [address for address in plan.active if not deployment.is_served(address)]
    count = f"{len(plan.active) - len(unserved)} of {len(plan.active)} service IPs served"
    able = {u for u, report in deployment.reports.items() if report.available} - deployment.absent
    fitting = {a: deployment.subnets.units(a) for a in plan.active}
    # A failover manager keeps an address's home, also when no unit there is ready.
    is_awaited = bool(deployment.unseeded() or deployment.missing_reports)
    unplaced = [
        a for a in unserved if a not in plan.target or not (fitting[a] & able or is_awaited)
    ]
    if unplaced and not deployment.outages:
        return messages.APP_UNPLACED(count=count, addresses=few(unplaced))
    if problem := next(deployment.problems(), None):
        return messages.of_problem(problem, count=count if plan.active else "")
    mode = deployment.mode
    summary = f"switching to {mode}; {count}" if deployment.is_switching else f"{mode}: {count}"
    takers = (Take(min(units), a) for a in unserved if (units := fitting[a] & able))
    if wait := state.next_wait() or next(takers, NextPlan() if unserved else None):
        return messages.APP_WAITING(summary=summary, what=messages.describe(wait))
    notes = deployment.assessment.notes + _notes(state, plan, deployment.zones_expire_at)
    if plan.fails_over and (down := deployment.absent - plan.evacuated.keys()):
        notes += messages.DOWN.format(units=few(sorted(down), 1))
    if plan.fails_over and (alone := [a for a in plan.active if len(fitting[a]) < 2]):
        notes += messages.NO_STANDBY.format(addresses=few(alone, 1))
    upgrading = {unit for unit, report in deployment.reports.items() if report.upgrading}
    if evacuated := plan.evacuated.keys() - upgrading:
        notes += messages.EVACUATED.format(units=few(sorted(evacuated), 1))
    if upgrading:
        notes += messages.BEING_UPGRADED.format(units=few(sorted(upgrading), 1))
    if rotating := state.rotating:
        what = messages.describe_rotation(rotating.laggard, rotating.ends_at)
        notes += messages.ROTATING.format(what=what)
    if not plan.active:
        return messages.APP_IDLE(notes=notes)
    return messages.APP_SERVING(summary=summary, notes=notes)


def next_countdown(deployment: Deployment) -> int | None:
    """Return when the time left for the zones, as the status gives it, next changes."""
    expires_at, now = deployment.zones_expire_at, int(time.time())
    if expires_at is None or expires_at - now < 600:
        return None
    return now + (expires_at - now) % (3600 if expires_at - now >= 2 * 3600 else 600) + 1


def list_problems(config: Config, deployment: Deployment) -> Statuses:
    """Yield what is wrong with the options that are about service IPs."""
    if config.request_error:
        yield messages.BAD_OPTION(error=config.request_error)
    for invalid in deployment.invalid_addresses:
        about = few(invalid.about) or "none is known"
        yield messages.INVALID_ADDRESS[invalid.reason](address=invalid.entry, about=about)


def host_problems(state: CharmState) -> Statuses:
    machine, deployment = state.machine, state.deployment
    attachment, holdings = machine.attachment, machine.holdings
    for error in state.errors:
        yield messages.HOST_ERROR(error=error)
    if not machine.named_answers and not machine.paused:
        yield messages.NAMED_DOWN()
    if deployment.newer_format:
        yield messages.NEWER_FORMAT()
    if holdings and holdings.arp_restriction:
        yield messages.ARP_RESTRICTED(setting=holdings.arp_restriction)
    if attachment and attachment.from_juju and not attachment.subnets:
        yield messages.NO_FRONTEND()
    for subnet in attachment.lost if attachment else ():
        yield messages.LOST_SUBNET(subnet=subnet)
    if holdings and holdings.is_out_of_connections:
        yield messages.OUT_OF_CONNECTIONS()
    for address, mac in holdings.conflicts.items() if holdings else ():
        yield messages.IN_USE(address=address, mac=mac)
    for address in holdings.not_answering if holdings else ():
        yield messages.NOT_ANSWERING(address=address)


def _option_problems(state: CharmState) -> Statuses:
    yield from list_problems(state.config, state.deployment)
    named = state.machine.name_server
    if error := state.config.bind_error or (named and named.refused_option):
        yield messages.BAD_OPTION(error=error)
    if mode := state.config.unavailable_mode:
        yield messages.MODE_UNAVAILABLE(mode=mode)


def _unit_statuses(state: CharmState) -> Statuses:
    machine, deployment = state.machine, state.deployment
    report, plan = deployment.report, deployment.plan
    if report.upgrading:
        stays = report.holds and not report.presumed_dead
        note = messages.NO_HEIR.format(addresses=few(report.holds, 1))
        yield messages.UPGRADING(notes=note if stays else "")
    if machine.paused and set(report.holds) <= set(report.failover_held):
        yield messages.PAUSED()
    if deployment.is_drained:
        yield messages.DRAINED()
    if machine.lacks_binding and not report.subnets:
        yield messages.NO_BINDING()  # without a subnet, every address would look invalid
    yield from _option_problems(state)
    if not report.seeded and not state.errors and not deployment.newer_format:
        yield _seeding(state)
    yield from host_problems(state)
    if machine.lacks_binding:
        yield messages.NO_BINDING()
    yield from _found_by_watchers(deployment)
    if error := machine.observed.zones.error:
        yield messages.HOST_ERROR(error=error)
    if machine.name_server and (undefined := machine.name_server.undefined_key):
        yield messages.UNDEFINED_KEY(option=undefined[0], key=undefined[1])
    if report.drained:
        yield from _drain_problems(deployment)
    if report.resting and machine.flags and not (report.holds or (plan and plan.fails_over)):
        yield messages.RESTING(
            time=time.strftime("%H:%M:%S", time.gmtime(machine.flags.rests_until))
        )
    if wait := state.next_wait(everyones=False):
        dead = deployment.dead_end(wait)
        yield messages.of_problem(dead) if dead else messages.of_wait(wait, deployment.unit)
    assert plan is not None
    if report.drained:
        yield messages.of_wait(NextPlan())
    # With a failover manager, a unit without an address is a stand-by.
    has_none = plan.active and not report.holds and not plan.fails_over
    if has_none and not staging.share(plan, deployment.unit, deployment.reports).gains:
        yield _too_few(deployment, plan)
    yield _ready(state, plan)


def _found_by_watchers(deployment: Deployment) -> Statuses:
    """Yield this unit's problems. A dead leader cannot show its own, so yield those too."""
    me, leader = deployment.unit, deployment.plan.leader if deployment.plan else None
    for problem in deployment.problems():
        is_dead_leader = isinstance(problem, problems.DeadHolder) and problem.unit == leader
        if is_dead_leader or (problem.unit == me and not isinstance(problem, problems.Stuck)):
            yield messages.of_problem(problem, me)


def _drain_problems(deployment: Deployment) -> Statuses:
    report = deployment.report
    if not report.holds:
        yield from map(messages.of_wait, deployment.unseeded())
        yield messages.LAST_COPY()
    available = {unit for unit, other in deployment.reports.items() if other.available}
    for address in report.holds:
        if not deployment.subnets.units(address) & (
            available - {*report.absent, *report.unreached}
        ):
            yield messages.CANNOT_DRAIN(address=address)


def _seeding(state: CharmState) -> ops.StatusBase:
    deployment, zones = state.deployment, state.machine.observed.zones
    if deployment.had_zones and not deployment.seeded_peers and not deployment.missing_reports:
        return messages.NO_SOURCE()
    if (error := zones.error or zones.health.reason) and deployment.seeded_peers:
        return messages.COPY_FAILED(unit=few(sorted(deployment.seeded_peers), 1), error=error)
    if copying := zones.copying:
        return messages.COPYING(unit=copying.source, done=copying.done, total=copying.total)
    return messages.NO_OFFER()


def _too_few(deployment: Deployment, plan: Plan) -> ops.StatusBase:
    fitting = [a for a in plan.active if deployment.unit in deployment.subnets.units(a)]
    if not fitting:
        subnets = sorted(deployment.report.subnets, key=lambda subnet: ":" in subnet)
        return messages.TOO_FEW(what="service IP", count=f"none in {few(subnets)}")
    units = {unit for address in fitting for unit in deployment.subnets.units(address)}
    available = [unit for unit in units if deployment.reports[unit].available]
    versions = [ip(address).version for address in fitting]
    version = max(sorted(versions), key=versions.count)
    is_mixed = len({ip(address).version for address in plan.active}) > 1
    return messages.TOO_FEW(
        what=f"IPv{version} service IP" if is_mixed else "service IP",
        count=f"{versions.count(version)} for {len(available)} units",
    )


def _notes(state: CharmState, plan: Plan, expires_at: int | None) -> str:
    named = state.machine.name_server
    is_open = named is not None and named.open_resolver
    notes = messages.STAGED * (plan.staged is not None) + messages.OPEN_RESOLVER * is_open
    stale = delegation.still_named(plan.removed, state.machine.observed.zones.name_servers)
    if address := next(iter(stale), None):
        notes += messages.STILL_NAMED.format(name=stale[address].rstrip("."), address=address)
    if expires_at:
        return messages.EXPIRING.format(time=messages.time_left(expires_at - time.time())) + notes
    return notes


def _ready(state: CharmState, plan: Plan) -> ops.StatusBase:
    deployment = state.deployment
    serves = [address for address in deployment.holders if address in deployment.report.serves]
    spares = [address for address in deployment.spares(deployment.unit) if address in serves]
    assigned = sorted((a for a in serves if a not in spares), key=lambda a: ip(a).version)
    details = f", serving {few([*assigned, *spares], 3)}" if serves else ""
    if plan.fails_over and plan.active and not serves:
        details = ", standby"
    notes = _notes(state, plan, deployment.report.zones.expires_at)
    notes += messages.NO_EXPORTER * bool(state.exporter_retry_at) + messages.of_leaving(
        state.lingering
    )
    if len(messages.READY(details="").message + details + notes) > messages.MAX_LENGTH:
        details = f", serving {len(serves)} addresses"
    return messages.READY(details=details + notes)

"""The actions. None waits for a peer: each says that it is applied, or what it waits for."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import ops

from designate_bind.named import config as named_config
from designate_bind.named import liveness
from designate_bind.named import service
from designate_bind.plan import staging
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Address
from designate_bind.plan.model import Confirmation
from designate_bind.plan.model import Plan
from designate_bind.plan.model import unit_number
from designate_bind.plan.waits import NextPlan
from designate_bind.modes import managers
from designate_bind.juju.relations import endpoints
from designate_bind.juju.relations import key_rotation
from designate_bind.juju.status import messages
from designate_bind.plan import overview
from designate_bind.juju.actions import recovery
from designate_bind.zones import seeding
from designate_bind.modes import serving
from designate_bind.juju.status import statuses
from designate_bind.juju.status.messages import few
from designate_bind.juju.reconciler import Reconciler
from designate_bind.juju.actions.results import Refused
from designate_bind.juju.actions.results import Results
from designate_bind.juju.actions.results import result_state
from designate_bind.juju.state import CharmState
from designate_bind.network import addresses
from designate_bind.network import iproute
from designate_bind.system import unit_flags
from designate_bind.system.commands import HostError


def perform(charm: ops.CharmBase, event: ops.ActionEvent) -> Results:
    """Run the function that has the action's name, with the action's parameters."""
    actions: tuple[Callable[..., Results], ...] = (
        apply_service_ips,
        show_service_ips,
        drain,
        pause,
        resume,
        restart_services,
        skip_seeding,
        rotate_keys,
        recovery.evacuate,
        recovery.sync_zones,
    )
    name = event.handle.kind.removesuffix("_action")
    known = charm.meta.actions[name.replace("_", "-")].parameters
    parameters = {key.replace("-", "_"): v for key, v in event.params.items() if key in known}
    return next(action for action in actions if action.__name__ == name)(charm, **parameters)


def apply_service_ips(charm: ops.CharmBase, all: bool = False, dry_run: bool = False) -> Results:
    reconciler = Reconciler(charm)
    deployment, before = reconciler.deployment, _up_here()
    problem = next(statuses.list_problems(reconciler.config, deployment), None)
    if problem or deployment.plan is None:
        if not dry_run:
            reconciler.run(force=True)
        if problem:
            raise Refused(problem.message)
        return result_state(NextPlan()) | {"before": ",".join(before)}

    confirmation, due = _confirm(deployment, deployment.plan, all)
    homes = dict.fromkeys(before, deployment.unit) | due.target
    # An address that has failed over stays away from home for as long as its manager decides.
    for address in deployment.plan.failover.resources.keys() & deployment.holders.keys():
        if due.target.get(address) == deployment.plan.target.get(address):
            homes[address] = deployment.holders[address]
    after = [address for address in due.active if homes.get(address) == deployment.unit]
    results = {"before": ",".join(before), "after": ",".join(after)}
    results |= _still_staged(due, deployment)

    if dry_run:
        changes = confirmation or set(after) != set(before)
        return result_state("a run without dry-run" if changes else None) | results
    state = reconciler.run(confirmation, force=confirmation is None)
    if confirmation and (problem := next(statuses.host_problems(state), None)):
        return result_state(f"this unit: {problem.message}") | results  # the confirmation stands
    _refuse_if_unwell(state)
    if set(after) != set(_up_here()) or state.deployment.leader_is_behind:
        return result_state(state.next_wait(everyones=all) or NextPlan()) | results
    return result_state(state.next_wait() if all else None) | results


def show_service_ips(charm: ops.CharmBase) -> Results:
    state = Reconciler(charm).run()
    deployment, plan = state.deployment, state.deployment.plan
    if plan is None:
        return result_state(NextPlan())
    listed = overview.addresses(plan)
    answering = liveness.answering(listed)
    problem = statuses.of_service(state)
    problem = problem.message if problem.name == "blocked" else None
    results = result_state("a fix; see action-needed" if problem else state.next_wait())
    if problem:
        results["action-needed"] = problem  # Juju sorts the results, and this name comes first
    if warning := overview.warning(deployment, answering):
        results["warning"] = warning
    return results | {
        "addresses": overview.table(deployment, plan, answering),
        "parent-zone": overview.parent_zone(deployment, plan),
        "json": overview.as_json(deployment, plan, answering, problem),
        "neutron": overview.neutron(deployment, listed),
    }


def drain(charm: ops.CharmBase) -> Results:
    reconciler = Reconciler(charm)
    deployment = reconciler.deployment
    others = {u for u, r in deployment.reports.items() if r.available and u != deployment.unit}
    others -= set(serving.absent_peers(deployment, serving.attach(charm.model, deployment)))
    if addresses.failover_held():  # a dead unit's report still says that the unit is ready
        others &= deployment.failover.healthy_units(deployment.reports)
    if stranded := [a for a in addresses.held() if not deployment.subnets.units(a) & others]:
        raise Refused(f"No other ready unit fits {few(stranded)}; add or resume one first")
    unit_flags.save(replace(unit_flags.load(), drained=True))
    state = reconciler.run()
    report = state.deployment.report
    if state.deployment.is_drained:
        return result_state(None)
    if not report.holds:
        return result_state("a peer to get the zones")
    moving = messages.MANAGER_MOVES_ALL.format(manager=deployment.failover.manager)
    return result_state(state.next_wait() or (moving if report.failover_held else NextPlan()))


def pause(charm: ops.CharmBase) -> Results:
    unit_flags.save(replace(unit_flags.load(), paused=True))
    # The addresses go first, so that other units can have them while named shuts down.
    with suppress(HostError):  # on a full disk they go all the same
        managers.release_all()
    service.stop()
    after = Reconciler(charm).run().deployment
    kept, manager = few(after.report.holds), after.failover.manager
    wait = messages.MANAGER_NEEDS_UNIT.format(manager=manager, addresses=kept)
    return result_state(wait if kept else None)


def resume(charm: ops.CharmBase) -> Results:
    deployment, flags = Reconciler(charm).deployment, unit_flags.load()
    evacuated = deployment.plan.evacuated.get(deployment.unit, 0) if deployment.plan else 0
    evacuations = max(flags.evacuations, evacuated)
    unit_flags.save(replace(flags, paused=False, drained=False, evacuations=evacuations))
    service.start()
    return _once_named_is_up(charm)


def restart_services(charm: ops.CharmBase) -> Results:
    if unit_flags.load().paused:
        raise Refused("The unit is paused; run resume")
    try:
        service.restart()
    except service.Refused as error:
        raise Refused(f"{error}; correct that, and run restart-services again") from None
    named_config.forget_refusals()
    return _once_named_is_up(charm)


def skip_seeding(charm: ops.CharmBase) -> Results:
    reconciler = Reconciler(charm)
    sources = [*reconciler.deployment.seeded_peers, *reconciler.deployment.missing_reports]
    if sources and not unit_flags.load().seeded:
        raise Refused(f"{sources[0]} may have the zones; if it is dead, remove it by force")
    seeding.declare_seeded()
    return result_state(reconciler.run().next_wait(everyones=False))


def rotate_keys(charm: ops.CharmBase, grace: int | None = None) -> Results:
    if not charm.unit.is_leader():
        raise Refused(f"Only the leader can change the keys; run this on {charm.app.name}/leader")
    state, peers = Reconciler(charm).run(), charm.model.get_relation(endpoints.PEERS)
    _refuse_if_unwell(state)
    keys = state.machine.name_server and state.machine.name_server.keys
    if not (keys and keys.peers and peers):
        raise Refused("The unit has no keys yet; see its status")
    laggard = state.rotating.laggard if state.rotating else None
    if laggard and not keys.is_rotating:
        return result_state(f"{laggard} to finish the last rotation; then run this again")
    progress = key_rotation.begin(charm.model, peers, keys, grace)
    return result_state(messages.describe_rotation(laggard, progress.ends_at))


def _confirm(
    deployment: Deployment, plan: Plan, for_all: bool
) -> tuple[Confirmation | None, Plan]:
    """Return the confirmation to give, if any, and the plan that the leader will make."""
    unit, request, last = deployment.unit, deployment.request, deployment.report
    due = staging.accept_list(plan, deployment.reports, request)
    share = staging.share(due, unit, deployment.reports)
    if (
        due.staged is None
        or request.list_id is None
        or not (for_all or share.gains or share.loses)
    ):
        return None, due
    serial = max(last.confirmation.serial if last.confirmation else 0, due.spent.get(unit, 0)) + 1
    confirmation = Confirmation(serial, request.list_id, for_all)
    reports = {**deployment.reports, unit: replace(last, confirmation=confirmation)}
    return confirmation, staging.accept_list(due, reports, request)


def _once_named_is_up(charm: ops.CharmBase) -> Results:
    state = Reconciler(charm).run()
    if not state.machine.named_answers:
        _refuse_if_unwell(state)
    return result_state(state.next_wait(everyones=False))


def _refuse_if_unwell(state: CharmState) -> None:
    if problem := next(statuses.host_problems(state), None):
        raise Refused(problem.message)


def _up_here() -> list[Address]:
    up = iproute.locate(iproute.interfaces())
    return [address for address in addresses.held() if address in up]


def _still_staged(plan: Plan, deployment: Deployment) -> Results:
    if plan.staged is None:
        return {}
    shares = {unit: staging.share(plan, unit, deployment.reports) for unit in deployment.reports}
    units = [unit for unit, share in shares.items() if share.gains or share.loses]
    return {"still-staged-on": ",".join(sorted(units, key=unit_number)) or "no unit; use all=true"}

"""The actions that take a unit out of service, bring it back, and change the keys."""

from contextlib import suppress

import ops

from designate_bind.juju import inputs, machine
from designate_bind.juju.actions.results import ActionFailed, Results, fail_if_unwell, result_state
from designate_bind.juju.reconciler import reconcile
from designate_bind.juju.relations import endpoints, key_rotation
from designate_bind.juju.status import messages
from designate_bind.modes import managers, serving
from designate_bind.named import config as named_config
from designate_bind.named import service
from designate_bind.network import addresses
from designate_bind.plan.lists import few
from designate_bind.plan.waits import NextPlan
from designate_bind.system import unit_flags
from designate_bind.system.commands import HostError


def drain(charm: ops.CharmBase) -> Results:
    now = inputs.read(charm)
    deployment = now.deployment
    others = {u for u, r in deployment.reports.items() if r.available and u != deployment.unit}
    others -= set(serving.absent_peers(deployment, machine.attach(now)))
    if addresses.failover_held():  # a dead unit's report still says that the unit is ready
        others.intersection_update(deployment.view.healthy)
    if stranded := [a for a in addresses.held() if not deployment.subnets.units(a) & others]:
        raise ActionFailed(f"No other ready unit fits {few(stranded)}; add or resume one first")
    unit_flags.change(drained=True)
    state = reconcile(now)
    report = state.deployment.report
    if state.deployment.is_drained:
        return result_state(None)
    if not report.holds:
        return result_state("a peer to get the zones")
    moving = messages.MANAGER_MOVES_ALL.format(manager=deployment.failover.manager)
    return result_state(state.next_wait() or (moving if report.failover_held else NextPlan()))


def pause(charm: ops.CharmBase) -> Results:
    unit_flags.change(paused=True)
    # The addresses go first, so that other units can have them while named shuts down.
    with suppress(HostError):  # on a full disk they go all the same
        managers.release_all()
    service.stop()
    after = reconcile(inputs.read(charm)).deployment
    kept, manager = few(after.report.holds), after.failover.manager
    wait = messages.MANAGER_NEEDS_UNIT.format(manager=manager, addresses=kept)
    return result_state(wait if kept else None)


def resume(charm: ops.CharmBase) -> Results:
    deployment, flags = inputs.read(charm).deployment, unit_flags.load()
    evacuated = deployment.plan.evacuated.get(deployment.unit, 0) if deployment.plan else 0
    evacuations = max(flags.evacuations, evacuated)
    unit_flags.change(paused=False, drained=False, evacuations=evacuations, rests_until=0)
    service.start()
    return _once_named_is_up(charm)


def restart_services(charm: ops.CharmBase) -> Results:
    if unit_flags.load().paused:
        raise ActionFailed("The unit is paused; run resume")
    try:
        service.restart()
    except service.Refused as error:
        raise ActionFailed(f"{error}; correct that, and run restart-services again") from None
    named_config.forget_refusals()
    return _once_named_is_up(charm)


def rotate_keys(charm: ops.CharmBase, grace: int | None = None) -> Results:
    if not charm.unit.is_leader():
        raise ActionFailed(
            f"Only the leader can change the keys; run this on {charm.app.name}/leader"
        )
    state, peers = reconcile(inputs.read(charm)), charm.model.get_relation(endpoints.PEERS)
    fail_if_unwell(state)
    keys = state.machine.name_server and state.machine.name_server.keys
    if not (keys and keys.peers and peers):
        raise ActionFailed("The unit has no keys yet; see its status")
    laggard = state.rotating.laggard if state.rotating else None
    if laggard and not keys.is_rotating:
        return result_state(f"{laggard} to finish the last rotation; then run this again")
    progress = key_rotation.begin(charm.model, peers, keys, grace)
    return result_state(messages.describe_rotation(laggard, progress.ends_at))


def _once_named_is_up(charm: ops.CharmBase) -> Results:
    state = reconcile(inputs.read(charm))
    if not state.machine.named_answers:
        fail_if_unwell(state)
    return result_state(state.next_wait(everyones=False))

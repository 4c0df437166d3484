"""Every event makes the one pass. Here is what a few of them do besides, or instead."""

from contextlib import suppress
from pathlib import Path

import ops

import actions
import bindings
import endpoints
import messages
import takeover
from host import background, departure, lookout, system
from host.system import HostError
from reconcile import HA_DEPARTED, Pass
from situation import Situation


def handle(charm: ops.CharmBase, event: ops.EventBase) -> None:
    match event:
        case ops.ActionEvent():
            _act(charm, event)
        case ops.InstallEvent():
            charm.unit.status = messages.INSTALLING()
            _reconcile(charm, with_relations=False)  # Juju forbids peer data in this hook
        case ops.ConfigChangedEvent():
            if done := _reconcile(charm):
                _undo_jujus_rewriting(charm, done)
        case ops.RelationDepartedEvent() if event.departing_unit == charm.unit:
            with suppress(HostError):
                system.write(_leaving(charm), "")
                departure.leave_cluster()
        case ops.RelationDepartedEvent() if event.relation.name == endpoints.HA:
            # The relation lasts until its broken hook, which may come after hacluster's stop.
            event.relation.data[charm.unit][HA_DEPARTED] = "true"
            with suppress(HostError):
                departure.outlast_cluster()
            _reconcile(charm)
        case ops.StopEvent() | ops.RemoveEvent():  # Juju skips stop if it never ran start
            _stop(charm)
        case _:
            _reconcile(charm)


def _leaving(charm: ops.CharmBase) -> Path:
    """A unit that is being removed sees every relation go, and must conclude nothing from it."""
    return charm.charm_dir / ".leaving"


def _reconcile(charm: ops.CharmBase, with_relations: bool = True) -> Situation | None:
    if _leaving(charm).exists():
        return None
    try:
        takeover.adopt(charm.charm_dir)  # in any hook, as a forced refresh runs no upgrade-charm
    except HostError as error:
        charm.unit.status = messages.HOST_ERROR(error=error)
        return None
    return Pass(charm, with_relations).run()


def _undo_jujus_rewriting(charm: ops.CharmBase, done: Situation) -> None:
    """Put this unit's own address back, if Juju is about to write a service IP over it.

    Juju 3 does that as config-changed commits, and runs no hook to say so.
    """
    if commands := bindings.corrections(charm.model, done.report.own_addresses):
        with suppress(HostError):
            background.after_hook("; ".join(commands))
        with suppress(HostError):
            lookout.forget()  # should that fail, the next look wakes the charm


def _act(charm: ops.CharmBase, event: ops.ActionEvent) -> None:
    if _leaving(charm).exists():
        event.fail("The unit is being removed")
        return
    try:
        takeover.adopt(charm.charm_dir)
        event.set_results(actions.perform(charm, event))
    except actions.Refused as refusal:
        event.fail(str(refusal))
    except HostError as error:
        _reconcile(charm)  # the action may have got half-way: report where the unit stands
        event.fail(str(error))


def _stop(charm: ops.CharmBase) -> None:
    with suppress(HostError):
        system.write(_leaving(charm), "")
    departure.clean_up()

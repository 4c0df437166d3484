"""Every event makes the one pass. Here is what a few of them do besides, or instead."""

import logging
from contextlib import suppress
from pathlib import Path

import ops

import actions
import endpoints
import messages
import takeover
from host import addresses, background, departure, system
from host.system import HostError
from reconcile import Pass

logger = logging.getLogger(__name__)


def handle(charm: ops.CharmBase, event: ops.EventBase) -> None:
    match event:
        case ops.ActionEvent():
            _act(charm, event)
        case ops.InstallEvent():
            charm.unit.status = messages.INSTALLING()
            _reconcile(charm, with_relations=False)  # Juju forbids peer data in this hook
        case ops.ConfigChangedEvent():
            _reconcile(charm)
            # As this hook commits, Juju 3 may write a service IP over our address in every
            # relation, and it runs no hook to say so.
            with suppress(HostError):
                if addresses.held():
                    background.wake_soon()
        case ops.RelationDepartedEvent() if event.departing_unit == charm.unit:
            with suppress(HostError):
                system.write(_leaving(charm), "")
                departure.leave_cluster()
        case ops.RelationDepartedEvent() if event.relation.name == endpoints.HA:
            _reconcile(charm)
            with suppress(HostError):
                departure.outlast_cluster()
        case ops.StopEvent() | ops.RemoveEvent():  # Juju skips stop if it never ran start
            _stop(charm)
        case _:
            _reconcile(charm)


def _leaving(charm: ops.CharmBase) -> Path:
    """A unit that is being removed sees every relation go, and must conclude nothing from it."""
    return charm.charm_dir / ".leaving"


def _reconcile(charm: ops.CharmBase, with_relations: bool = True) -> None:
    if _leaving(charm).exists():
        return
    try:
        takeover.adopt(charm.charm_dir)  # in any hook, as a forced refresh runs no upgrade-charm
    except HostError as error:
        charm.unit.status = messages.HOST_ERROR(error=error)
    else:
        Pass(charm, with_relations).run()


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
    try:
        departure.clean_up()
    except HostError as error:
        logger.error("Could not clean up: %s", error)

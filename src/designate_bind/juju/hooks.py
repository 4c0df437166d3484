"""What each kind of hook does."""

from contextlib import suppress

import ops

from designate_bind.agent import baseline
from designate_bind.agent import cleanup
from designate_bind.network import notices
from designate_bind.juju.actions import dispatch
from designate_bind.juju.relations import bindings
from designate_bind.juju.relations import endpoints
from designate_bind.juju.relations import ha
from designate_bind.juju import log
from designate_bind.juju.status import messages
from designate_bind.juju.takeover import adoption
from designate_bind.juju.reconciler import Reconciler
from designate_bind.juju.actions.results import Refused
from designate_bind.juju.state import CharmState
from designate_bind.system import files
from designate_bind.system.commands import HostError


class Hooks:
    def __init__(self, charm: ops.CharmBase):
        self._charm, self._unit = charm, charm.unit
        # This file says that the unit is being removed. While it exists we do not reconcile, or
        # every peer would seem to have left.
        self._leaving = charm.charm_dir / ".leaving"

    def reconcile(self, with_relations: bool = True) -> CharmState | None:
        if self._leaving.exists():
            return None
        try:
            # In any hook, because a forced refresh runs no upgrade-charm.
            adoption.adopt(self._charm.charm_dir)
        except HostError as error:
            log.set_status(self._unit, messages.HOST_ERROR(error=error))
            return None
        return Reconciler(self._charm, with_relations).run()

    def install(self) -> None:
        log.set_status(self._unit, messages.INSTALLING())
        self.reconcile(with_relations=False)  # Juju forbids peer data in this hook

    def config_changed(self) -> None:
        """Reconcile, and then undo it if Juju writes a service IP over this unit's own address.

        Juju 3 does that as config-changed commits, and runs no hook to say so.
        """
        state = self.reconcile()
        own_addresses = state.deployment.report.own_addresses if state else ()
        if corrections := bindings.corrections(self._charm.model, own_addresses):
            with suppress(HostError):
                notices.after_hook("; ".join(corrections))
            with suppress(HostError):
                baseline.forget()  # should the correction fail, the watcher wakes the charm

    def relation_departed(self, relation: ops.Relation, departing: ops.Unit | None) -> None:
        if departing == self._unit:
            self._begin_leaving()
            with suppress(HostError):
                cleanup.release_addresses(only_managed=True)
            return
        if relation.name == endpoints.HA:
            ha.detach(relation, self._unit)
        self.reconcile()

    def stop(self) -> None:
        self._begin_leaving()
        cleanup.clean_up()

    def _begin_leaving(self) -> None:
        """Stop reconciling, and say so. A subordinate can hold up the removal for good."""
        notes = ""
        with suppress(HostError):
            notes = messages.of_leaving(ha.unit_here(self._charm.charm_dir))
            files.write(self._leaving, "")
        log.set_status(self._unit, messages.LEAVING(notes=notes))
        if self._unit.is_leader():
            log.set_status(self._charm.app, messages.APP_LEAVING(notes=notes))

    def action(self, event: ops.ActionEvent) -> None:
        if self._leaving.exists():
            event.fail("The unit is being removed")
            return
        try:
            adoption.adopt(self._charm.charm_dir)
            event.set_results(dispatch.perform(self._charm, event))
        except Refused as refusal:
            event.fail(str(refusal))
        except HostError as error:
            self.reconcile()  # the action may have got half-way, so report the unit's state
            event.fail(str(error))

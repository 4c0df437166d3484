"""What each kind of hook does."""

from contextlib import suppress

import ops

from designate_bind.agent import baseline, cleanup
from designate_bind.juju import inputs, leader, log
from designate_bind.juju.actions.results import ActionFailed
from designate_bind.juju.reconciler import reconcile
from designate_bind.juju.relations import bindings, endpoints, ha, secrets
from designate_bind.juju.relations.peers import Peers
from designate_bind.juju.state import CharmState
from designate_bind.juju.status import messages
from designate_bind.juju.takeover import adoption
from designate_bind.modes import departure
from designate_bind.system import files, juju_exec, unit_flags
from designate_bind.system.commands import Errors, HostError


class Hooks(ops.Object):
    def __init__(self, charm: ops.CharmBase):
        super().__init__(charm, "hooks")
        self._charm, self._unit = charm, charm.unit
        # This file says that the unit is being removed. While it exists we do not reconcile, or
        # every peer would seem to have left.
        self._leaving = charm.charm_dir / ".leaving"

    def on_change(self, _: ops.EventBase) -> None:
        self._reconcile()

    def on_install(self, _: ops.InstallEvent) -> None:
        log.set_status(self._unit, messages.INSTALLING())
        self._reconcile(with_relations=False)  # Juju forbids peer data in this hook

    def on_config_changed(self, _: ops.ConfigChangedEvent) -> None:
        """Reconcile, and then undo it if Juju writes a wrong address into a relation.

        Juju 3 does that as config-changed commits, and runs no hook to say so.
        """
        state = self._reconcile()
        own_addresses = state.deployment.report.own_addresses if state else ()
        if corrections := bindings.corrections(self.model, own_addresses):
            with suppress(HostError):
                juju_exec.after_hook("; ".join(corrections))
            with suppress(HostError):
                baseline.forget()  # should the correction fail, the watcher wakes the charm

    def on_departed(self, event: ops.RelationDepartedEvent) -> None:
        if event.departing_unit == self._unit:
            errors = Errors()
            if not self._leaving.exists() and self._unit.is_leader():
                peer = event.unit if event.relation.name == endpoints.PEERS else None
                errors.attempt(
                    lambda: leader.plan_own_departure(inputs.read(self._charm, also=peer))
                )
            self._begin_leaving()
            errors.attempt(departure.begin, self._has_heir())
            return
        if event.relation.name == endpoints.HA:
            ha.detach(event.relation, self._unit)
        self._reconcile()

    def on_machine_upgrade(self, event: ops.EventBase) -> None:
        """Step aside before a release upgrade, and come back after it."""
        begins = isinstance(event, ops.PreSeriesUpgradeEvent)
        Errors().attempt(lambda: unit_flags.change(upgrading=begins))
        self._reconcile()

    def on_secret_remove(self, event: ops.SecretRemoveEvent) -> None:
        secrets.remove_revision(event.secret, event.revision)

    def on_stop(self, _: ops.EventBase) -> None:
        self._begin_leaving()
        cleanup.clean_up(self._has_heir())
        Errors().attempt(ha.end_node, self._charm.charm_dir)

    def on_action(self, event: ops.ActionEvent) -> None:
        if self._leaving.exists():
            event.fail("The unit is being removed")
            return
        from designate_bind.juju.actions import dispatch  # no hook needs the actions

        try:
            adoption.adopt(self._charm.charm_dir)
            event.set_results(dispatch.perform(self._charm, event))
        except ActionFailed as failure:
            event.fail(str(failure))
        except HostError as error:
            self._reconcile()  # the action may have got half-way, so report the unit's state
            event.fail(str(error))

    def _reconcile(self, with_relations: bool = True) -> CharmState | None:
        """Reconcile. What no step has caught blocks the unit, and the watcher tries again."""

        def run() -> CharmState:
            # In any hook, because a forced refresh runs no upgrade-charm.
            adoption.adopt(self._charm.charm_dir)
            return reconcile(inputs.read(self._charm, with_relations))

        errors = Errors()
        state = None if self._leaving.exists() else errors.attempt(run)
        if errors.messages:
            errors.attempt(baseline.forget)
            blocked = messages.HOST_ERROR(error=errors.messages[0])
            self._show(blocked, blocked)
        return state

    def _has_heir(self) -> bool:
        return Peers(self.model, None).has_heir()

    def _begin_leaving(self) -> None:
        """Stop reconciling, and say so. A subordinate can hold up the removal for good."""
        notes = ""
        with suppress(HostError):
            notes = messages.of_leaving(ha.unit_here(self._charm.charm_dir))
            files.write(self._leaving, "")
        self._show(messages.LEAVING(notes=notes), messages.APP_LEAVING(notes=notes))

    def _show(self, of_unit: ops.StatusBase, of_application: ops.StatusBase) -> None:
        log.set_status(self._unit, of_unit)
        if self._unit.is_leader():
            log.set_status(self._charm.app, of_application)

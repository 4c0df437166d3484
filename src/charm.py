#!/usr/bin/env python3
"""Wire Juju's events and actions to the one pass."""

import logging
from contextlib import suppress

import ops

import endpoints
import messages
import rest
import takeover
from host import addresses, background, departure, system
from host.system import HostError

logger = logging.getLogger(__name__)


class DesignateBindCharm(ops.CharmBase):
    def __init__(self, framework: ops.Framework):
        super().__init__(framework)
        # A unit that is being removed sees every relation go, and must conclude nothing from it.
        self._leaving = self.charm_dir / ".leaving"
        on = self.on
        for event in (on.start, on.upgrade_charm, on.leader_elected, on.secret_changed):
            framework.observe(event, self._reconcile)
        for name in (endpoints.PEERS, endpoints.BACKEND, endpoints.HA, endpoints.MONITORING):
            framework.observe(on[name].relation_created, self._reconcile)
            framework.observe(on[name].relation_joined, self._reconcile)
            framework.observe(on[name].relation_changed, self._reconcile)
            framework.observe(on[name].relation_departed, self._on_departed)
            framework.observe(on[name].relation_broken, self._reconcile)
        for name in self.meta.actions:
            framework.observe(on[name].action, self._on_action)
        framework.observe(on.install, self._on_install)
        framework.observe(on.config_changed, self._on_config_changed)
        framework.observe(on.update_status, self._on_update_status)
        framework.observe(on.stop, self._on_stop)

    def _reconcile(self, event: ops.EventBase) -> None:
        if self._leaving.exists():
            return
        try:
            takeover.adopt(self.charm_dir)  # in any hook: a forced refresh runs no upgrade-charm
        except HostError as error:
            self.unit.status = messages.HOST_ERROR(error=error)
            return
        from reconcile import Pass  # most of the charm, which a unit at rest need not load

        # Juju forbids peer data in the install hook.
        Pass(self, with_relations=not isinstance(event, ops.InstallEvent)).run()

    def _on_install(self, event: ops.InstallEvent) -> None:
        self.unit.status = messages.INSTALLING()
        self._reconcile(event)

    def _on_update_status(self, event: ops.UpdateStatusEvent) -> None:
        if not rest.goes_on(self.model):
            self._reconcile(event)

    def _on_config_changed(self, event: ops.ConfigChangedEvent) -> None:
        self._reconcile(event)
        # As this hook commits, Juju 3 may write a service IP over our address in every
        # relation, and it runs no hook to say so.
        with suppress(HostError):
            if addresses.held():
                background.wake_soon()

    def _on_departed(self, event: ops.RelationDepartedEvent) -> None:
        if event.departing_unit == self.unit:
            with suppress(HostError):
                system.write(self._leaving, "")
                departure.leave_cluster()
            return
        self._reconcile(event)
        if event.relation.name == endpoints.HA:
            with suppress(HostError):
                departure.outlast_cluster()

    def _on_stop(self, _: ops.StopEvent) -> None:
        with suppress(HostError):
            system.write(self._leaving, "")
        try:
            departure.clean_up()
        except HostError as error:
            logger.error("Could not clean up: %s", error)

    def _on_action(self, event: ops.ActionEvent) -> None:
        if self._leaving.exists():
            event.fail("The unit is being removed")
            return
        import actions

        try:
            takeover.adopt(self.charm_dir)
            event.set_results(actions.perform(self, event))
        except actions.Refused as refusal:
            event.fail(str(refusal))
        except HostError as error:
            self._reconcile(event)  # it may have got half-way: report where the unit stands
            event.fail(str(error))


if __name__ == "__main__":
    ops.main(DesignateBindCharm)

#!/usr/bin/env python3
"""Wire Juju's events and actions to the one pass."""

import logging
from collections.abc import Callable
from contextlib import suppress

import ops

import actions
import messages
import monitoring
import nameserver
import peers
import takeover
from host import background, departure, system
from host.system import HostError
from reconcile import HA, Pass

logger = logging.getLogger(__name__)


class DesignateBindCharm(ops.CharmBase):
    def __init__(self, framework: ops.Framework):
        super().__init__(framework)
        # Before anything else, since a forced refresh runs no upgrade-charm.
        takeover.adopt(self.charm_dir)
        # A unit that is being removed sees every relation go, and must conclude nothing from it.
        self._leaving = self.charm_dir / ".leaving"
        on, cluster, backend = self.on, self.on[peers.ENDPOINT], self.on[nameserver.BACKEND]
        for event in (
            on.start,
            on.upgrade_charm,
            on.update_status,
            on.leader_elected,
            cluster.relation_created,
            cluster.relation_joined,
            cluster.relation_changed,
            on.secret_changed,
            backend.relation_created,
            backend.relation_joined,
            backend.relation_changed,
            backend.relation_broken,
            on[HA].relation_created,
            on[HA].relation_joined,
            on[HA].relation_changed,
            on[HA].relation_broken,
            on[monitoring.ENDPOINT].relation_created,
            on[monitoring.ENDPOINT].relation_joined,
            on[monitoring.ENDPOINT].relation_changed,
            on[monitoring.ENDPOINT].relation_broken,
        ):
            framework.observe(event, self._reconcile)
        framework.observe(on.install, self._on_install)
        framework.observe(on.config_changed, self._on_config_changed)
        framework.observe(cluster.relation_departed, self._on_departed)
        framework.observe(backend.relation_departed, self._on_departed)
        framework.observe(on[HA].relation_departed, self._on_departed)
        framework.observe(on.stop, self._on_stop)
        framework.observe(on["apply-service-ips"].action, self._on_apply_service_ips)
        framework.observe(on["show-service-ips"].action, self._on_show_service_ips)
        framework.observe(on["drain"].action, self._on_drain)
        framework.observe(on["pause"].action, self._on_pause)
        framework.observe(on["resume"].action, self._on_resume)
        framework.observe(on["restart-services"].action, self._on_restart_services)
        framework.observe(on["skip-seeding"].action, self._on_skip_seeding)

    def _reconcile(self, _: ops.EventBase) -> None:
        if not self._leaving.exists():
            Pass(self).run()

    def _on_install(self, _: ops.InstallEvent) -> None:
        self.unit.status = messages.INSTALLING()
        Pass(self, with_relations=False).run()  # Juju forbids peer data in this hook

    def _on_config_changed(self, _: ops.ConfigChangedEvent) -> None:
        if not self._leaving.exists() and Pass(self).run().report.holds:
            # As this hook commits, Juju 3 may write a service IP over our address in every
            # relation, and it runs no hook to say so.
            with suppress(HostError):
                background.wake_soon()

    def _on_departed(self, event: ops.RelationDepartedEvent) -> None:
        if event.departing_unit == self.unit:
            with suppress(HostError):
                system.write(self._leaving, "")
                departure.leave_cluster()
            return
        self._reconcile(event)
        if event.relation.name == HA:
            with suppress(HostError):
                departure.outlast_cluster()

    def _on_stop(self, _: ops.StopEvent) -> None:
        with suppress(HostError):
            system.write(self._leaving, "")
        try:
            departure.clean_up()
        except HostError as error:
            logger.error("Could not clean up: %s", error)

    def _on_apply_service_ips(self, event: ops.ActionEvent) -> None:
        for_all, dry_run = event.params.get("all", False), event.params.get("dry-run", False)
        self._act(event, lambda charm: actions.apply_service_ips(charm, for_all, dry_run))

    def _on_show_service_ips(self, event: ops.ActionEvent) -> None:
        self._act(event, actions.show_service_ips)

    def _on_drain(self, event: ops.ActionEvent) -> None:
        self._act(event, actions.drain)

    def _on_pause(self, event: ops.ActionEvent) -> None:
        self._act(event, actions.pause)

    def _on_resume(self, event: ops.ActionEvent) -> None:
        self._act(event, actions.resume)

    def _on_restart_services(self, event: ops.ActionEvent) -> None:
        self._act(event, actions.restart_services)

    def _on_skip_seeding(self, event: ops.ActionEvent) -> None:
        self._act(event, actions.skip_seeding)

    def _act(
        self, event: ops.ActionEvent, action: Callable[[ops.CharmBase], actions.Results]
    ) -> None:
        if self._leaving.exists():
            event.fail("The unit is being removed")
            return
        try:
            event.set_results(action(self))
        except actions.Refused as refusal:
            event.fail(str(refusal))
        except HostError as error:
            Pass(self).run()  # the action may have got half-way: report where the unit stands
            event.fail(str(error))


if __name__ == "__main__":
    ops.main(DesignateBindCharm)

#!/usr/bin/env python3
"""Route Juju's events and actions. Most events only reconcile; a few need extra steps."""

import gc
import shutil
from typing import TYPE_CHECKING

import ops

from designate_bind.juju.relations import endpoints
from designate_bind.juju import idle

if TYPE_CHECKING:
    from designate_bind.juju.hooks import Hooks


class MachineChangedEvent(ops.EventBase):
    """The watcher has seen a change on the machine, or wants a failed step tried again."""


class Events(ops.CharmEvents):
    machine_changed = ops.EventSource(MachineChangedEvent)


class DesignateBindCharm(ops.CharmBase):
    on = Events()  # pyright: ignore[reportAssignmentType, reportIncompatibleMethodOverride]

    def __init__(self, framework: ops.Framework):
        super().__init__(framework)
        on, observe = self.on, framework.observe
        observe(on.install, self._on_install)
        observe(on.config_changed, self._on_config_changed)
        observe(on.update_status, self._on_update_status)
        observe(on.start, self._reconcile)
        observe(on.upgrade_charm, self._reconcile)
        observe(on.leader_elected, self._reconcile)
        observe(on.secret_changed, self._reconcile)
        observe(on.machine_changed, self._reconcile)
        observe(on.stop, self._on_stop)
        observe(on.remove, self._on_stop)  # Juju skips stop if it never ran start
        for name in endpoints.RELATIONS:
            observe(on[name].relation_created, self._reconcile)
            observe(on[name].relation_joined, self._reconcile)
            observe(on[name].relation_changed, self._reconcile)
            observe(on[name].relation_departed, self._on_relation_departed)
            observe(on[name].relation_broken, self._reconcile)
        for name in self.meta.actions:
            observe(on[name].action, self._on_action)

    def _hooks(self) -> "Hooks":
        # This loads most of the charm, which an idle update-status does not need.
        from designate_bind.juju.hooks import Hooks

        return Hooks(self)

    def _reconcile(self, _: ops.EventBase) -> None:
        self._hooks().reconcile()

    def _on_install(self, _: ops.InstallEvent) -> None:
        self._hooks().install()

    def _on_config_changed(self, _: ops.ConfigChangedEvent) -> None:
        self._hooks().config_changed()

    def _on_update_status(self, _: ops.UpdateStatusEvent) -> None:
        if not idle.is_idle(self.model):
            self._hooks().reconcile()

    def _on_relation_departed(self, event: ops.RelationDepartedEvent) -> None:
        self._hooks().relation_departed(event.relation, event.departing_unit)

    def _on_stop(self, _: ops.EventBase) -> None:
        self._hooks().stop()

    def _on_action(self, event: ops.ActionEvent) -> None:
        self._hooks().action(event)


if __name__ == "__main__":
    # A hook is short, and hunting for cycles among the imports would take a tenth of its time.
    gc.disable()
    # ops writes to a file in every hook. On a full disk it would crash, and no address could move.
    disk_is_full = shutil.disk_usage(".").free < 2**20
    ops.main(DesignateBindCharm, use_juju_for_storage=disk_is_full or None)
    gc.freeze()  # or Python would still hunt as it exits

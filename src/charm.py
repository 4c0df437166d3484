#!/usr/bin/env python3
"""Wire Juju's events and actions to their handlers."""

import shutil

import ops

import endpoints
import rest


class DesignateBindCharm(ops.CharmBase):
    def __init__(self, framework: ops.Framework):
        super().__init__(framework)
        on = self.on
        events = [on.install, on.start, on.config_changed, on.upgrade_charm, on.stop, on.remove]
        events += [on.update_status, on.leader_elected, on.secret_changed]
        for name in (endpoints.PEERS, endpoints.BACKEND, endpoints.HA, endpoints.MONITORING):
            events += [on[name].relation_created, on[name].relation_joined]
            events += [on[name].relation_changed]
            events += [on[name].relation_departed, on[name].relation_broken]
        events += [on[name].action for name in self.meta.actions]
        for event in events:
            framework.observe(event, self._on_event)

    def _on_event(self, event: ops.EventBase) -> None:
        if isinstance(event, ops.UpdateStatusEvent) and rest.goes_on(self.model):
            return
        import hooks  # most of the charm, which a unit at rest need not load

        hooks.handle(self, event)


if __name__ == "__main__":
    # ops writes to a file in every hook. On a full disk it would crash, and no address could move.
    disk_is_full = shutil.disk_usage(".").free < 2**20
    ops.main(DesignateBindCharm, use_juju_for_storage=disk_is_full or None)

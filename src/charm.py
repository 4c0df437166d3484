#!/usr/bin/env python3
"""Route Juju's events and actions. Most events only reconcile; a few need extra steps."""

import gc
import shutil
from contextlib import nullcontext

from designate_bind.system import class_cache

if __name__ == "__main__":
    # A hook is short, and hunting for cycles among the imports would take a tenth of its time.
    gc.disable()

with class_cache.in_use() if __name__ == "__main__" else nullcontext():
    import ops

    from designate_bind.juju.hooks import Hooks
    from designate_bind.juju.relations import endpoints


class MachineChangedEvent(ops.EventBase):
    """The watcher has seen a change on the machine, or wants a failed step tried again."""


class Events(ops.CharmEvents):
    machine_changed = ops.EventSource(MachineChangedEvent)


class DesignateBindCharm(ops.CharmBase):
    on = Events()  # pyright: ignore[reportAssignmentType, reportIncompatibleMethodOverride]

    def __init__(self, framework: ops.Framework):
        super().__init__(framework)
        self._hooks = hooks = Hooks(self)
        on, observe = self.on, framework.observe
        observe(on.install, hooks.on_install)
        observe(on.config_changed, hooks.on_config_changed)
        observe(on.start, hooks.on_change)
        observe(on.update_status, hooks.on_change)
        observe(on.upgrade_charm, hooks.on_change)
        observe(on.leader_elected, hooks.on_change)
        observe(on.secret_changed, hooks.on_change)
        observe(on.secret_remove, hooks.on_secret_remove)
        observe(on.machine_changed, hooks.on_change)
        observe(on.pre_series_upgrade, hooks.on_machine_upgrade)
        observe(on.post_series_upgrade, hooks.on_machine_upgrade)
        observe(on.stop, hooks.on_stop)
        observe(on.remove, hooks.on_stop)  # Juju skips stop if it never ran start
        for name in endpoints.RELATIONS:
            observe(on[name].relation_created, hooks.on_change)
            observe(on[name].relation_joined, hooks.on_change)
            observe(on[name].relation_changed, hooks.on_change)
            observe(on[name].relation_departed, hooks.on_departed)
            observe(on[name].relation_broken, hooks.on_change)
        for name in self.meta.actions:
            observe(on[name].action, hooks.on_action)


if __name__ == "__main__":
    # ops writes to a file in every hook. On a full disk it would crash, and no address could move.
    disk_is_full = shutil.disk_usage(".").free < 2**20
    ops.main(DesignateBindCharm, use_juju_for_storage=disk_is_full or None)
    gc.freeze()  # or Python would still hunt as it exits

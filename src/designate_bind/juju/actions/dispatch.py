"""Run an action."""

from collections.abc import Callable

import ops

from designate_bind.juju.actions import backups, maintenance, recovery, service_ips
from designate_bind.juju.actions.results import Results

_ACTIONS: dict[str, Callable[..., Results]] = {
    "apply-service-ips": service_ips.apply_service_ips,
    "show-service-ips": service_ips.show_service_ips,
    "drain": maintenance.drain,
    "pause": maintenance.pause,
    "resume": maintenance.resume,
    "restart-services": maintenance.restart_services,
    "rotate-keys": maintenance.rotate_keys,
    "create-backup": backups.create_backup,
    "restore-backup": backups.restore_backup,
    "evacuate": recovery.evacuate,
    "skip-seeding": recovery.skip_seeding,
    "sync-zones": recovery.sync_zones,
}


def perform(charm: ops.CharmBase, event: ops.ActionEvent) -> Results:
    """Call the action's function with the action's parameters."""
    name = event.handle.kind.removesuffix("_action").replace("_", "-")
    known = charm.meta.actions[name].parameters
    parameters = {key.replace("-", "_"): v for key, v in event.params.items() if key in known}
    return _ACTIONS[name](charm, **parameters)

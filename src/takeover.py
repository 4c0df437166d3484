"""Take a unit over from OpenStack's designate-bind charm, in whichever hook comes first."""

import shutil
from contextlib import suppress
from pathlib import Path

import ops

from charms.designate_bind.v0 import bind_rndc
from host import leftovers, standing
from host.standing import Standing
from host.system import HostError, run

_LEADER_SETTINGS = ("rndc_key", "sync_src", "sync_time")


def adopt(charm_dir: Path) -> None:
    """Keep the unit's zones, and its pause. Its addresses are found in Pacemaker's CIB."""
    if leftovers.exist(charm_dir) and not standing.is_recorded():
        standing.save(Standing(paused=leftovers.was_paused(charm_dir), seeded=True))


def old_key(model: ops.Model, backends: list[ops.Relation]) -> str | None:
    """The key that Designate has. The one on disk may be only the package's."""
    for relation in backends:
        if key := bind_rndc.published_key(relation, model.unit):
            return key
    if not shutil.which("leader-get"):  # Juju 4 has none, and cannot run the old charm
        return None
    key = run("leader-get", "rndc_key").strip()
    return key if bind_rndc.is_key(key) else None


def finish(charm: ops.CharmBase, cluster: ops.Relation) -> None:
    """Clear away what the old charm left. Call this once no peer runs it any more."""
    if not leftovers.exist(charm.charm_dir):
        return
    cluster.data[charm.unit].pop("sync_request", None)
    if charm.unit.is_leader():
        with suppress(HostError):
            run("leader-set", *(f"{name}=" for name in _LEADER_SETTINGS))
    leftovers.remove(charm.charm_dir)

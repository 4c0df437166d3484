"""Take a unit over from OpenStack's designate-bind charm, in whichever hook comes first."""

from pathlib import Path

import ops

from charms.designate_bind.v0 import bind_rndc
from designate_bind.juju.takeover import legacy_charm
from designate_bind.system import unit_flags
from designate_bind.system.unit_flags import UnitFlags


def adopt(charm_dir: Path) -> None:
    """Keep the unit's zones and its pause. The failover manager knows the unit's addresses."""
    if legacy_charm.is_present(charm_dir) and not unit_flags.is_recorded():
        unit_flags.save(UnitFlags(paused=legacy_charm.was_paused(charm_dir), seeded=True))


def old_key(charm: ops.CharmBase, backends: list[ops.Relation]) -> str | None:
    """Return the key that Designate has. The key on disk may be only the package's own."""
    for relation in backends:
        if key := bind_rndc.published_key(relation, charm.unit):
            return key
    # A new leader may be the first to run this charm, with nothing of the old one on its machine.
    could_have_one = legacy_charm.is_present(charm.charm_dir) or charm.unit.is_leader()
    key = legacy_charm.leaders_key() if could_have_one else ""
    return key if bind_rndc.is_key(key) else None


def finish(charm: ops.CharmBase, peers: ops.Relation) -> None:
    """Clear away what the old charm left. Call this once no peer runs the old charm any more."""
    if not legacy_charm.is_present(charm.charm_dir):
        return
    peers.data[charm.unit].pop("sync_request", None)
    if charm.unit.is_leader():
        legacy_charm.clear_leader_settings()
    legacy_charm.remove(charm.charm_dir)

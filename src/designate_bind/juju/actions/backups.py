"""The actions that make a backup of the zones, and restore one."""

from pathlib import Path

import ops

from designate_bind.juju import inputs
from designate_bind.juju.actions.results import ActionFailed, Results, named_lists, result_state
from designate_bind.juju.reconciler import reconcile
from designate_bind.named import liveness
from designate_bind.network import addresses
from designate_bind.plan.lists import quote
from designate_bind.system import unit_flags
from designate_bind.zones import briefing, exchange
from designate_bind.zones.backup import archive, operations


def create_backup(charm: ops.CharmBase) -> Results:
    plan = inputs.read(charm).deployment.plan
    is_whole = unit_flags.load().seeded and not (plan and plan.refilling)
    if not (is_whole and exchange.is_level() and liveness.named_answers()):
        raise ActionFailed(
            "This unit is paused, or may lack zones; see its status, or use another"
        )
    path, count = operations.create(charm.app.name)
    return result_state(None) | {"path": str(path), "zones": str(count)}


def restore_backup(charm: ops.CharmBase, path: str = "", dry_run: bool = False) -> Results:
    path, brief = path.strip().strip("\"'"), exchange.brief()
    if brief is None or unit_flags.load().paused or not liveness.named_answers():
        raise ActionFailed("This unit is paused, or its named is not ready; see its status")
    try:
        found = operations.restore(Path(path), brief.peers, not addresses.up_here(), dry_run)
    except archive.Refused as cause:
        raise ActionFailed(f"{quote(path)} {cause}. Nothing has changed") from None
    results = {"restored": str(len(found.zones)), "kept": str(len(found.kept))}
    results |= named_lists({"deleted-since": found.deleted})
    if dry_run:
        return result_state("a run without dry-run" if found.zones else None) | results
    if found.zones:
        briefing.declare_seeded()
    return result_state(reconcile(inputs.read(charm)).next_wait(everyones=False)) | results

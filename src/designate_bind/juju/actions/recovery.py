"""The actions for when something has broken."""

from collections.abc import Iterable

import ops

from designate_bind.juju import inputs, machine
from designate_bind.juju.actions.results import ActionFailed, Results, result_state
from designate_bind.juju.reconciler import reconcile
from designate_bind.juju.report import Requests
from designate_bind.modes import serving
from designate_bind.named import liveness
from designate_bind.plan import lists
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.lists import BadValue, few, quote
from designate_bind.plan.model import Unit
from designate_bind.plan.waits import NextPlan, Take
from designate_bind.system import files, unit_flags
from designate_bind.zones import seeding, zone_sync
from designate_bind.zones.listing import Zone

_NAMES_IN_RESULT = 100


def evacuate(charm: ops.CharmBase, unit: str = "", force: bool = False) -> Results:
    now = inputs.read(charm)
    deployment = now.deployment
    dead = _peer(unit, deployment)
    attachment = machine.attach(now)
    absent = serving.absent_peers(deployment, attachment)
    if not force:
        report = deployment.reports[dead]
        is_near = any(map(attachment.link_of, report.own_addresses))
        asked = [a for a in (report.address, *report.serves) if a and not attachment.link_of(a)]
        if (is_near and dead not in absent) or liveness.answering(asked):
            raise ActionFailed(
                f"{dead} still answers; run drain on it, or evacuate with force=true"
            )

    addresses = [address for address, holder in deployment.holders.items() if holder == dead]
    others = {u for u, r in deployment.reports.items() if r.available} - {dead, *absent}
    if addresses and not any(deployment.subnets.units(a) & others for a in addresses):
        raise ActionFailed(f"No other ready unit fits {few(addresses)}; add or resume one first")

    after = reconcile(now, Requests(evacuate=dead)).deployment
    moved = {"addresses": ",".join(addresses)}
    if after.plan is None or dead not in after.plan.evacuated:
        leads = after.plan is not None and after.plan.leader == dead and not force
        wait = "Juju to elect a new leader, in about a minute" if leads else NextPlan()
        return result_state(wait) | moved
    takes = (
        wait for wait in after.waits() if isinstance(wait, Take) and wait.address in addresses
    )
    return result_state(next(takes, None) or next(iter(after.assessment.waits), None)) | moved


def skip_seeding(charm: ops.CharmBase) -> Results:
    now = inputs.read(charm)
    sources = [*now.deployment.seeded_peers, *now.deployment.missing_reports]
    if sources and not unit_flags.load().seeded:
        raise ActionFailed(f"{sources[0]} may have the zones; if it is dead, remove it by force")
    seeding.declare_seeded()
    return result_state(reconcile(now).next_wait(everyones=False))


def sync_zones(charm: ops.CharmBase, prune: bool = False, dry_run: bool = False) -> Results:
    deployment, flags = inputs.read(charm).deployment, unit_flags.load()
    if flags.paused or not flags.seeded or not liveness.named_answers():
        raise ActionFailed(
            "This unit is paused, not yet seeded, or its named is down; see its status"
        )
    peers = {
        a: unit for unit in deployment.seeded_peers if (a := deployment.reports[unit].address)
    }
    with files.lock("zones"):
        found = zone_sync.compare(peers)
        if len(found.silent_peers) == len(peers):
            raise ActionFailed(
                "No peer with the zones answers, so there is nothing to compare with"
            )
        pruned = []
        if not dry_run:
            zone_sync.fetch(found)
            pruned = zone_sync.prune(found) if prune else []
    found_lists = {
        "missing": _names(found.missing),
        "older": _names(found.older),
        "only-here": _names(found.only_here),
        "still-in-designate": _names(found.still_wanted),
        "pruned": _names(pruned),
        "deleted-but-on-peers": _names(found.deleted),
        "silent-peers": ",".join(peers[address] for address in found.silent_peers),
    }
    can_prune = prune and len(found.only_here) > len(found.still_wanted)
    is_pending = dry_run and (found.missing or found.older or can_prune)
    state = result_state("a run without dry-run" if is_pending else None)
    return state | {name: text for name, text in found_lists.items() if text}


def _peer(text: str, deployment: Deployment) -> Unit:
    """Read a unit's name, or only its number."""
    try:
        words = lists.words(text.lower())
    except BadValue:
        words = []
    application = deployment.unit.partition("/")[0]
    unit = Unit(f"{application}/{words[0]}" if words and words[0].isdigit() else "".join(words))
    if unit == deployment.unit:
        raise ActionFailed(f"{unit} is this unit, and it is alive; run drain")
    if len(words) != 1 or unit not in deployment.reports:
        peers = sorted(deployment.reports.keys() - {deployment.unit})
        raise ActionFailed(
            f"unit: {quote(text)} is not a peer; name one of: {few(peers, 5) or 'none'}"
        )
    return unit


def _names(zones: Iterable[Zone]) -> str:
    return few(sorted(zone.name for zone in zones), _NAMES_IN_RESULT)

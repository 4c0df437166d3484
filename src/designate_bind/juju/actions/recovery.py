"""The actions for when something has broken."""

import ops

from designate_bind.juju import inputs, machine
from designate_bind.juju.actions.results import ActionFailed, Results, named_lists, result_state
from designate_bind.juju.reconciler import reconcile
from designate_bind.juju.report import Requests
from designate_bind.modes import serving
from designate_bind.named import liveness
from designate_bind.plan import lists
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.lists import BadValue, few, quote
from designate_bind.plan.model import Unit
from designate_bind.plan.waits import NextPlan, Take
from designate_bind.system import unit_flags
from designate_bind.zones import briefing, exchange, one_run


def evacuate(charm: ops.CharmBase, unit: str = "", force: bool = False) -> Results:
    now = inputs.read(charm)
    deployment = now.deployment
    dead = _peer(unit, deployment)
    attachment = machine.attach(now)
    absent = serving.absent_peers(deployment, attachment)
    if not force:
        report = deployment.reports[dead]
        is_near = any(map(attachment.link_of, report.own_addresses))
        its_own = (a for a in report.serves if a not in deployment.view.copies)
        asked = [a for a in (report.address, *its_own) if a and not attachment.link_of(a)]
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


def skip_seeding(charm: ops.CharmBase, accept_loss: bool = False) -> Results:
    now = inputs.read(charm)
    sources = [*now.deployment.seeded_peers, *now.deployment.missing_reports]
    if sources and not unit_flags.load().seeded:
        raise ActionFailed(f"{sources[0]} may have the zones; if it is dead, remove it by force")
    briefing.declare_seeded()
    state = reconcile(now, Requests(accept_loss=accept_loss))
    return result_state(state.next_wait(everyones=False))


def sync_zones(_: ops.CharmBase, prune: bool = False, dry_run: bool = False) -> Results:
    brief, flags = exchange.brief(), unit_flags.load()
    if flags.paused or not (brief and flags.seeded) or not liveness.named_answers():
        raise ActionFailed(
            "This unit is paused, not yet seeded, or its named is down; see its status"
        )
    outcome = one_run.run(brief, prune, dry_run)
    if outcome is None:
        raise ActionFailed(
            "No peer with the zones answers, nor Designate, so there is nothing to compare with"
        )
    state = result_state("a run without dry-run" if dry_run and outcome.has_work else None)
    return state | named_lists(outcome.lists)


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

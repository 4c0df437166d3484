"""The actions. None waits for a peer: each says whether it is applied, or what it waits for."""

from contextlib import suppress
from dataclasses import replace

import ops

import overview
import seeding
import serving
import statuses
from host import addresses, departure, health, kernel, named, standing
from host.system import HostError
from messages import few
from reconcile import Pass
from service_ips import intake
from service_ips.model import Address, Confirmation, Plan, unit_number
from situation import Situation

Results = dict[str, str]


class Refused(Exception):
    """The action did not do what was asked, for this reason."""


def perform(charm: ops.CharmBase, event: ops.ActionEvent) -> Results:
    name = event.handle.kind.removesuffix("_action")
    if name == apply_service_ips.__name__:
        for_all, dry_run = event.params.get("all", False), event.params.get("dry-run", False)
        return apply_service_ips(charm, for_all, dry_run)
    others = (show_service_ips, drain, pause, resume, restart_services, skip_seeding)
    return next(action for action in others if action.__name__ == name)(charm)


def apply_service_ips(charm: ops.CharmBase, for_all: bool, dry_run: bool) -> Results:
    work = Pass(charm)
    seen, before = work.look(), _up_here()
    listing, manual = seen.options.listing, seen.options.manual
    problem = next(statuses.list_problems(seen), None)
    if problem or listing is None or seen.plan is None:
        if not dry_run:
            seen = work.run(again=True)
        if problem:
            raise Refused(problem.message)
        return _state("the leader to plan") | {"before": ",".join(before)}

    # Work out what the leader will, from the list as it reads here and now.
    due = intake.take_in(seen.plan, seen.reports, listing, manual)
    share = intake.share(due, seen.unit, seen.reports)
    confirmation = None
    if due.staged is not None and (for_all or share.gains or share.loses):
        last = seen.report.confirmation.serial if seen.report.confirmation else 0
        confirmation = Confirmation(
            max(last, due.spent.get(seen.unit, 0)) + 1, listing.id, for_all
        )
        reports = {**seen.reports, seen.unit: replace(seen.report, confirmation=confirmation)}
        due = intake.take_in(due, reports, listing, manual)
    homes = dict.fromkeys(before, seen.unit) | due.target
    # What Pacemaker has failed over stays away from home for as long as Pacemaker sees fit.
    for address in seen.plan.cluster.resources.keys() & seen.holders.keys():
        if due.target.get(address) == seen.plan.target.get(address):
            homes[address] = seen.holders[address]
    after = [address for address in due.in_force if homes.get(address) == seen.unit]
    results = {"before": ",".join(before), "after": ",".join(after)} | _still_staged(due, seen)

    if dry_run:
        changes = confirmation or set(after) != set(before)
        return _state("a run without dry-run" if changes else None) | results
    done = work.run(confirmation, again=confirmation is None)
    if confirmation and (problem := next(statuses.host_problems(done), None)):
        return _state(f"this unit: {problem.message}") | results  # the confirmation stands
    _refuse_if_unwell(done)
    waiting = statuses.waiting_for(done, everyones=for_all)
    mine_done = set(after) == set(_up_here()) and not done.leader_is_behind
    if mine_done and not for_all:
        waiting = None
    elif not mine_done:
        waiting = waiting or "the leader to plan"
    return _state(waiting) | results


def show_service_ips(charm: ops.CharmBase) -> Results:
    situation = Pass(charm).run()
    if situation.plan is None:
        return _state("the leader to plan")
    listed = overview.addresses(situation.plan)
    answering = health.answering(listed)
    results = _state(statuses.waiting_for(situation))
    if warning := overview.warning(situation, answering):
        results["warning"] = warning
    return results | {
        "addresses": overview.table(situation, situation.plan, answering),
        "parent-zone": overview.parent_zone(situation.plan),
        "neutron": overview.neutron(situation, listed),
    }


def drain(charm: ops.CharmBase) -> Results:
    work = Pass(charm)
    seen = work.look()
    others = {u for u, report in seen.reports.items() if report.available and u != seen.unit}
    others -= set(serving.absent_peers(seen, serving.attach(charm.model, seen)))
    if seen.cib and addresses.inherited():  # a dead unit's report still says that it is ready
        others = {unit for unit in others if seen.cib.health.get(seen.reports[unit].node)}
    if stranded := [a for a in addresses.held() if not seen.fit.units(a) & others]:
        raise Refused(f"No other ready unit fits {few(stranded)}; add or resume one first")
    standing.save(replace(standing.load(), drained=True))
    done = work.run()
    if statuses.is_drained(done):
        return _state(None)
    if not done.report.holds:
        return _state("a peer to get the zones")
    mover = "Pacemaker to move the addresses" if done.report.inherited else "the leader to plan"
    return _state(statuses.waiting_for(done) or mover)


def pause(charm: ops.CharmBase) -> Results:
    standing.save(replace(standing.load(), paused=True))
    # The addresses go first, so that other units can have them while named shuts down.
    with suppress(HostError):  # on a full disk they go all the same
        departure.let_go(patience=5)
    named.stop()
    kept = Pass(charm).run().report.holds
    return _state(f"a healthy unit for Pacemaker to move {few(kept)} to" if kept else None)


def resume(charm: ops.CharmBase) -> Results:
    standing.save(replace(standing.load(), paused=False, drained=False))
    named.start()
    return _once_named_is_up(charm)


def restart_services(charm: ops.CharmBase) -> Results:
    if standing.load().paused:
        raise Refused("The unit is paused; run resume")
    try:
        named.restart()
    except named.Refused as error:
        raise Refused(f"{error}; correct that, and run restart-services again") from None
    return _once_named_is_up(charm)


def skip_seeding(charm: ops.CharmBase) -> Results:
    seen = Pass(charm).look()
    sources = [*seen.seeded_peers, *seen.unheard]
    if sources and not standing.load().seeded:
        raise Refused(f"{sources[0]} may have the zones; if it is dead, remove it by force")
    seeding.declare_seeded()
    return _state(statuses.waiting_for(Pass(charm).run(), everyones=False))


def _once_named_is_up(charm: ops.CharmBase) -> Results:
    done = Pass(charm).run()
    if not done.local.named_answers:
        _refuse_if_unwell(done)
    return _state(statuses.waiting_for(done, everyones=False))


def _refuse_if_unwell(situation: Situation) -> None:
    if problem := next(statuses.host_problems(situation), None):
        raise Refused(problem.message)


def _up_here() -> list[Address]:
    up = kernel.locate(kernel.interfaces())
    return [address for address in addresses.held() if address in up]


def _still_staged(plan: Plan, situation: Situation) -> Results:
    if plan.staged is None:
        return {}
    shares = {unit: intake.share(plan, unit, situation.reports) for unit in situation.reports}
    units = [unit for unit, share in shares.items() if share.gains or share.loses]
    return {"still-staged-on": ",".join(sorted(units, key=unit_number)) or "no unit; use all=true"}


def _state(waiting_for: str | None) -> Results:
    return (
        {"state": "pending", "waiting-for": waiting_for} if waiting_for else {"state": "applied"}
    )

"""One thorough round of the synchroniser, for the sync-zones action to print."""

from dataclasses import dataclass

from designate_bind.system import files
from designate_bind.system.commands import HostError
from designate_bind.zones import decision
from designate_bind.zones.decision import Step, Terms, Verb
from designate_bind.zones.exchange import Brief
from designate_bind.zones.surveyor import Surveyor

# Besides those that differ, unless the run prunes. More would outlast `juju run`.
_MOST_ASKED = 2000


@dataclass(frozen=True)
class Outcome:
    # The names of zones or units, by the action's key for them.
    lists: dict[str, list[str]]
    has_work: bool


def run(brief: Brief, prune: bool, dry_run: bool) -> Outcome | None:
    """Return None if neither a peer nor a primary answers."""
    with files.lock("zones"):
        surveyor = Surveyor()
        differing, ours = surveyor.differences(brief.peers, True), dict(surveyor.own.zones)
        peers = surveyor.peers.inventories
        only_here = {n for n in ours if peers and not any(surveyor.copies(n)[1:])}
        names = {*differing, *only_here, *list(ours)[: None if prune else _MOST_ASKED]}
        survey = surveyor.gather(names, len(brief.peers), {})
        if not (peers or survey.answers):
            return None
        steps = decision.decide(names, survey, Terms(is_asked=True, may_prune=prune))
        # Only the peers can tell of a zone that has no primary.
        steps |= {n: Step(Verb.REMOVE, ours[n]) for n in only_here if not ours[n].primaries}
        removals = {name for name, step in steps.items() if step.verb is Verb.REMOVE}
        fetches = {name for name, step in steps.items() if step.verb in decision.FETCHES}
        due = fetches | removals if prune else fetches
        if not dry_run and (errors := surveyor.apply({n: steps[n] for n in due}, False)):
            raise HostError(f"cannot mend {min(errors)}: {errors[min(errors)]}")
    loaded = {name for name, zone in ours.items() if zone.serial is not None}
    in_designate = {name for name, answer in survey.answers.items() if answer.serial is not None}
    lists = {
        "missing": fetches - loaded,
        "older": fetches & loaded,
        "only-here": only_here,
        "still-in-designate": only_here & in_designate,
        "not-in-designate": ours.keys() & survey.answers.keys() - in_designate,
        "pruned": () if dry_run else due & removals,
        "deleted-but-on-peers": differing - ours.keys() - fetches,
        "silent-peers": [unit for address, unit in brief.peers.items() if address not in peers],
    }
    return Outcome({key: sorted(found) for key, found in lists.items() if found}, bool(due))

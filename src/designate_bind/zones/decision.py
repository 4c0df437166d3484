"""Decide what each zone needs, from what this unit, its peers and the primaries have."""

import enum
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from designate_bind.plan.model import Address
from designate_bind.zones.zone import Inventory, Server, Zone, is_better, is_newer

# All in seconds. Designate still answers for a zone while it is deleting the zone. So a deleted
# zone is not fetched again at once. The shorter wait is for a deletion that Designate cannot be
# stuck in: every peer answers, and no other unit has deleted the zone.
DELETION_ENDS, _LONE_DELETION_ENDS = 600, 30
# Replacing a zone leaves it unserved for a moment, so named first gets this long to refresh it.
_REFRESH_ENDS = 5
# More than this share of the zones is too many to remove on the primary's word alone.
_MANY = 0.3


class Answer(NamedTuple):
    primary: Server
    # None if the primary denies the zone.
    serial: int | None


@dataclass(frozen=True, kw_only=True)
class Survey:
    here: Inventory
    # The peers that answer.
    peers: Mapping[Address, Inventory]
    has_silent_peer: bool = False
    # What the primaries have said just now. A zone whose primaries are silent has no entry.
    answers: Mapping[str, Answer] = field(default_factory=dict)
    # Zones taken at random. They tell a denial of one zone from a denial of all.
    sample: Collection[str] = ()
    # For how many seconds each zone has been in doubt.
    waited: Mapping[str, float] = field(default_factory=dict)
    # The zones that named has long failed to refresh.
    overdue: Collection[str] = ()
    now: int = 0


@dataclass(frozen=True, kw_only=True)
class Terms:
    # Whether no client relies on this unit yet.
    is_idle: bool = False
    # Whether the operator has asked for this run, and has confirmed its removals.
    is_asked: bool = False
    may_prune: bool = False


class Verb(enum.Enum):
    # Put a peer's copy in place of whatever is here.
    COPY = enum.auto()
    # Put a peer's statement in place of whatever is here. named then fetches the data.
    ADD = enum.auto()
    REFRESH = enum.auto()
    RETRANSFER = enum.auto()
    REMOVE = enum.auto()
    # The others change nothing. Designate may be deleting the zone.
    WAIT = enum.auto()
    # No unit has the zone's data, and its primary gives none.
    EXPIRED = enum.auto()
    # A peer has deleted the zone, and its primary does not say who is right.
    DISPUTED = enum.auto()
    # The primary denies the zone, with too many others, or with all others.
    UNCONFIRMED = enum.auto()
    REFUSED = enum.auto()


FETCHES = (Verb.COPY, Verb.ADD, Verb.REFRESH, Verb.RETRANSFER)


class Step(NamedTuple):
    verb: Verb
    zone: Zone
    peer: Address | None = None

    @property
    def follows_peer(self) -> bool:
        """Whether this unit is worse off than its peers until the step is done."""
        return self.verb in (Verb.COPY, Verb.ADD, Verb.REMOVE)


def differences(here: Inventory, peers: Collection[Inventory]) -> set[str]:
    """Return the zones that this unit does not serve as some peer does, or a peer has deleted."""
    found = {n for n, zone in here.zones.items() if zone.serial is None and zone.is_secondary}
    for peer in peers:
        for name, theirs in peer.zones.items() - here.zones.items():
            mine = here.zones.get(name)
            if (
                mine is None
                or mine.file != theirs.file
                or theirs.serial not in (None, mine.serial)
            ):
                found.add(name)
        only_here = here.zones.keys() - peer.zones.keys()
        found.update(name for name in only_here if here.zones[name].file in peer.deleted)
    return found


def needs_saved_copy(saved: Zone, units: Collection[Inventory]) -> bool:
    """Return whether a backup's copy of a zone is better than every unit's.

    A zone with another file was made again. Its serial may be lower, and it is newer all the same.
    """
    copies = (unit.zones[saved.name] for unit in units if saved.name in unit.zones)
    return all(zone.file == saved.file and is_better(saved, zone) for zone in copies)


def decide(names: Collection[str], survey: Survey, terms: Terms) -> dict[str, Step]:
    """Return the step for each of these zones that needs one."""
    judge = _Judge(survey, terms)
    return {name: step for name in names if (step := judge.step(name))}


class _Judge:
    def __init__(self, survey: Survey, terms: Terms):
        self._survey, self._terms, self._ours = survey, terms, survey.here.zones
        self._units = (survey.here, *survey.peers.values())
        answers = survey.answers
        # Designate denies every zone when it demands TSIG, or has lost its database.
        self._admitting = {a.primary for a in answers.values() if a.serial is not None}
        units = self._units if any(a.serial is None for a in answers.values()) else ()
        known = {name: zone for unit in units for name, zone in unit.zones.items()}
        denied = {name for name in answers.keys() & known if answers[name].serial is None}
        unexplained = {name for name in denied if not self._deletions(known[name])}
        # Then the last zone can go too, although no other zone shows that we are admitted.
        self._all_explained = not unexplained
        sampled = answers.keys() & survey.sample
        share = len(sampled & unexplained) / max(len(sampled), 1)
        estimate = len(unexplained) + share * len(known.keys() - answers.keys())
        self._are_many = estimate > max(1, _MANY * len(known))

    def step(self, name: str) -> Step | None:
        mine, answer = self._ours.get(name), self._survey.answers.get(name)
        peers = self._survey.peers.items()
        theirs = {peer: unit.zones[name] for peer, unit in peers if name in unit.zones}
        zone = mine or next(iter(theirs.values()), None)
        if zone is None or (mine and not mine.is_secondary):  # somebody may be editing it
            return None
        if answer is None:
            return self._by_peers(mine, theirs)
        if answer.serial is not None:
            return self._by_primary(mine, theirs, answer.serial)
        if (doubt := self._doubt(zone, answer)) is None:
            return mine and Step(Verb.REMOVE, mine)
        step = self._by_peers(mine, theirs)
        if mine and (step is None or step.verb is Verb.EXPIRED):
            return Step(doubt, mine)
        return step

    def _doubt(self, zone: Zone, denial: Answer) -> Verb | None:
        """Return why a denial does not prove that the zone is deleted, or None if it does."""
        is_explained = bool(self._deletions(zone))
        if denial.primary not in self._admitting:
            return None if is_explained and self._all_explained else Verb.REFUSED
        if is_explained or self._terms.may_prune:
            return None
        return Verb.UNCONFIRMED if self._are_many or not zone.is_designates else None

    def _by_primary(
        self, mine: Zone | None, theirs: dict[Address, Zone], serial: int
    ) -> Step | None:
        live = self._live(theirs)
        if mine is None or (
            self._deletions(mine) and any(z.file != mine.file for z in live.values())
        ):
            wanted = live or {p: z for p, z in theirs.items() if not self._is_being_deleted(z)}
            if not wanted:
                return Step(Verb.WAIT, next(iter(theirs.values())))
            peer = max(wanted, key=lambda peer: wanted[peer].serial == serial)
            return Step(
                Verb.COPY if wanted[peer].serial == serial else Verb.ADD, wanted[peer], peer
            )

        has_waited = self._survey.waited.get(mine.name, 0) >= _REFRESH_ENDS
        if mine.serial == serial:
            if self._deletions(mine):
                return Step(Verb.WAIT, mine)
            if mine.name in self._survey.overdue:  # by itself, named can wait for hours
                return Step(Verb.REFRESH, mine)
            # A zone that is made again can have the same serial, and nobody knows the right id.
            is_unsure = any(zone.file != mine.file for zone in live.values()) and not has_waited
            return Step(Verb.RETRANSFER, mine) if is_unsure else None
        can_replace = has_waited or self._terms.is_idle or mine.serial is None
        for peer, zone in theirs.items() if can_replace else ():
            if zone.serial == serial and (peer in live or zone.file == mine.file):
                return Step(Verb.COPY, zone, peer)
        is_older = mine.serial is None or is_newer(serial, mine.serial)
        return Step(Verb.REFRESH if is_older else Verb.RETRANSFER, mine)

    def _by_peers(self, mine: Zone | None, theirs: dict[Address, Zone]) -> Step | None:
        """Follow the best peer, because the primary says nothing that can be trusted."""
        live, best = self._live(theirs), None
        for peer, zone in theirs.items():
            is_wanted = peer in live or (mine and zone.file == mine.file)
            is_wanted = is_wanted or (self._terms.is_asked and not zone.primaries)
            if is_wanted and (best is None or is_better(zone, best.zone)):
                best = Step(Verb.ADD if zone.serial is None else Verb.COPY, zone, peer)
        if mine is None:
            return best or Step(Verb.WAIT, next(iter(theirs.values())))
        is_deleted = bool(self._deletions(mine))
        if best and (is_better(best.zone, mine) or (is_deleted and best.peer in live)):
            return best
        if mine.serial is None:
            return Step(Verb.EXPIRED, mine)
        return Step(Verb.DISPUTED, mine) if is_deleted else None

    def _live(self, theirs: dict[Address, Zone]) -> dict[Address, Zone]:
        return {peer: zone for peer, zone in theirs.items() if not self._deletions(zone)}

    def _deletions(self, zone: Zone) -> list[int]:
        """Return when the zone was deleted, on each unit that has deleted it."""
        file = zone.file
        return [unit.deleted[file] for unit in self._units if file in unit.deleted]

    def _is_being_deleted(self, zone: Zone) -> bool:
        times = self._deletions(zone)
        is_lone = len(times) == 1 and not self._survey.has_silent_peer
        wait = _LONE_DELETION_ENDS if is_lone else DELETION_ENDS
        return not self._terms.is_asked and self._survey.now < max(times) + wait

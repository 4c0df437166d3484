"""Choose the zones for each round, and tell what stays wrong. Questions to Designate are paced."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

from designate_bind.plan.model import ZoneHealth
from designate_bind.zones.decision import Step, Verb
from designate_bind.zones.zone import Zone, is_better

# All in seconds. Designate tells the units one after the other, so a new difference can wait.
_SETTLES, _LONGEST_RETRY = 1, 60
# How long a zone may stay behind unreported: if named has logged why, and if it has not.
_OVERDUE_WITH_CAUSE, _OVERDUE = 10, 30
# How many zones in doubt a round takes, and how many that only lack a check.
DOUBTED, UNCHECKED = 100, 20
_FAILURES = 2

# What each unit has of a zone. This unit comes first.
Copies = tuple[Zone | None, ...]


@dataclass
class _Doubt:
    copies: Copies
    since: float
    due: float
    is_examined: bool = False
    step: Step | None = None
    # How many times in a row the step has failed, and why.
    failures: int = 0
    error: str = ""


class Agenda:
    def __init__(self) -> None:
        self._doubts: dict[str, _Doubt] = {}
        self._last_arrival = 0.0
        # The zones to check soon, and the others in their turn. None is a round of rest.
        self._unchecked: dict[str, None] = {}
        self._turns: deque[str | None] = deque()

    def doubt(self, zones: Mapping[str, Copies], now: float) -> None:
        """Doubt these zones, and no others."""
        before, self._doubts = self._doubts, {}
        for name, copies in zones.items():
            doubt = self._doubts[name] = before.get(name) or _Doubt(copies, now, now + _SETTLES)
            if _state(doubt.copies[0]) != _state(copies[0]):
                doubt = self._doubts[name] = _Doubt(copies, now, now + _SETTLES)
                self._last_arrival = now
            if list(map(_state, doubt.copies)) != list(map(_state, copies)):
                doubt.due = min(doubt.due, now + _SETTLES)
            doubt.copies = copies

    def unresolved(self) -> set[str]:
        return {name for name, doubt in self._doubts.items() if doubt.step}

    def check_soon(self, names: Iterable[str], now: float) -> None:
        for name in names:
            self._unchecked[name] = None
            if name in self._doubts:
                self._doubts[name].due = min(self._doubts[name].due, now)

    def check_first(self, names: Collection[str]) -> None:
        if new := [name for name in names if name not in self._doubts]:
            self._unchecked = dict.fromkeys(new) | self._unchecked

    def take_doubted(self, now: float, at_once: bool) -> tuple[list[str], list[str]]:
        """Return the zones to ask Designate about, and those to copy first and ask about later.

        Asking about all the zones of a new unit would take Designate minutes.
        """
        due = {n: doubt for n, doubt in self._doubts.items() if at_once or doubt.due <= now}
        plain = {name for name, doubt in due.items() if _is_only_missing_here(doubt)}
        unasked = plain if len(plain) > 2 * DOUBTED else set()
        asked = sorted(due.keys() - unasked, key=lambda name: due[name].due)
        self._unchecked |= dict.fromkeys(unasked)
        return asked[: None if at_once else DOUBTED], [name for name in due if name in unasked]

    def take_unchecked(self, most: int, every_zone: Collection[str]) -> list[str]:
        """Return the zones that are next for a check. At rest that is one in every other round."""
        names = list(islice(self._unchecked, most))
        for name in names:
            del self._unchecked[name]
        if not (names or self._turns):
            self._turns.extend(turn for name in every_zone for turn in (None, name))
        return names or list(filter(None, [self._turns.popleft()] if self._turns else []))

    def waited(self, now: float) -> dict[str, float]:
        return {name: now - doubt.since for name, doubt in self._doubts.items()}

    def record(self, name: str, copies: Copies, step: Step | None, error: str, now: float) -> None:
        """Note what was decided for a zone, and why that failed if it did."""
        if step or name in self._doubts:
            doubt = self._doubts.setdefault(name, _Doubt(copies, now, now))
            is_done = step and step.follows_peer and not error
            doubt.is_examined, doubt.step, doubt.error = True, None if is_done else step, error
            doubt.failures = doubt.failures + 1 if error else 0
            # However many zones stay in doubt, in the end they cost Designate a query a second.
            longest = max(_LONGEST_RETRY, len(self._doubts))
            doubt.due = now + min(max((now - doubt.since) / 5, _SETTLES), longest)

    def is_settled(self) -> bool:
        """Return False if a step has failed only once, and so deserves another try."""
        return not any(0 < doubt.failures < _FAILURES for doubt in self._doubts.values())

    def health(self, complaints: Mapping[str, str], now: float) -> ZoneHealth:
        """Count the zones that stay wrong. `complaints` has what named has logged of each."""
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for name, doubt in self._doubts.items():
            complaint = complaints.get(name, "")
            found[self._kind(doubt, bool(complaint), now)][name] = doubt.error or complaint
        if len(found["backlog"]) > 2 * DOUBTED:
            found["lacking"] |= found["backlog"]
        first = next((found[kind] for kind in ZoneHealth.KINDS if found[kind]), {"": ""})
        counts = {kind: len(found[kind]) for kind in ZoneHealth.KINDS}
        return ZoneHealth(**counts, example=min(first), reason=first[min(first)])

    def _kind(self, doubt: _Doubt, has_complaint: bool, now: float) -> str:
        if doubt.step is None:
            mine, *theirs = doubt.copies
            is_behind = any(zone and (mine is None or is_better(zone, mine)) for zone in theirs)
            is_late = not doubt.is_examined and now - doubt.since >= _OVERDUE
            return "backlog" if is_behind and is_late else ""
        verb = doubt.step.verb
        if doubt.step.follows_peer and doubt.failures >= _FAILURES:
            return "lacking" if doubt.step.zone.is_designates else "uncopied"
        # named may have a key that we lack, so a refusal counts only if named is refused too.
        if verb in (Verb.DISPUTED, Verb.UNCONFIRMED) or (verb is Verb.REFUSED and has_complaint):
            return verb.name.lower()
        # While other zones arrive, this one may only be waiting for its turn.
        is_overdue = now - max(doubt.since, self._last_arrival) >= _OVERDUE
        if is_overdue or (has_complaint and now - doubt.since >= _OVERDUE_WITH_CAUSE):
            kinds = {Verb.REFRESH: "behind", Verb.RETRANSFER: "behind", Verb.EXPIRED: "expired"}
            return kinds.get(verb, "")
        return ""


def _state(zone: Zone | None) -> tuple[str, int | None] | None:
    """Return what matters of a copy. Designate shuffles the primaries at every update."""
    return zone and (zone.file, zone.serial)


def _is_only_missing_here(doubt: _Doubt) -> bool:
    mine, *theirs = doubt.copies
    is_everywhere = bool(theirs) and all(zone and zone.serial is not None for zone in theirs)
    return is_everywhere and not doubt.is_examined and (mine is None or mine.serial is None)

"""Know which secondary zones named serves, and until when, while asking named very little.

named tells how long each zone has left. So a healthy zone needs its next query only when it would
be overdue for a refresh, some hours later.
"""

import random
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TypeVar

from designate_bind.named.dns_client import Soa
from designate_bind.zones.listing import Zone

_SAMPLE = 20
_SHORTEST_REFRESH = 300  # named's limit
_MISSED_REFRESHES = 3

Item = TypeVar("Item")


@dataclass(frozen=True)
class _State:
    asked_at: float
    # None if named has no data for the zone.
    expires_at: float | None
    # From when the zone has missed several refreshes.
    stale_at: float = 0


class Survey:
    def __init__(self, ask: Callable[[Zone], Soa | None]):
        self._ask = ask
        self._states: dict[Zone, _State] = {}

    def forget(self, zones: Collection[Zone]) -> None:
        """Make the next update ask for these zones."""
        for zone in zones:
            self._states.pop(zone, None)

    def update(self, zones: Collection[Zone], now: float) -> None:
        self._states = {zone: self._states[zone] for zone in zones if zone in self._states}
        for zone in zones:
            state = self._states.get(zone)
            deadlines = (state.stale_at, state.expires_at or 0) if state else ()
            if state is None or any(state.asked_at < time <= now for time in deadlines):
                self._has_changed(zone, now)
        unwell = [zone for zone, state in self._states.items() if state.stale_at <= now]
        recheck(unwell, lambda zone: self._has_changed(zone, now))
        for zone in random.sample(list(zones), min(len(zones), _SAMPLE)):
            self._has_changed(zone, now)

    def unloaded(self) -> list[Zone]:
        return [zone for zone, state in self._states.items() if state.expires_at is None]

    def stale(self, now: float) -> dict[Zone, float]:
        """Return when each zone expires, for those that have missed several refreshes."""
        states = self._states.items()
        return {z: s.expires_at for z, s in states if s.expires_at and s.stale_at <= now}

    def _has_changed(self, zone: Zone, now: float) -> bool:
        """Ask named, and return whether the zone has become well or unwell."""
        before, state = self._states.get(zone), _State(now, None)
        if soa := self._ask(zone):
            expires_at = now + max(soa.expires_in, 1)
            patience = min(_MISSED_REFRESHES * max(soa.refresh, _SHORTEST_REFRESH), soa.expire / 2)
            state = _State(now, expires_at, expires_at - soa.expire + patience)
        self._states[zone] = state
        return before is None or _kind(before, now) != _kind(state, now)


def recheck(items: list[Item], has_changed: Callable[[Item], object]) -> None:
    """Check a few of the items, and the rest only if one of those has changed.

    Many zones fail for one reason, and recover together.
    """
    shuffled = random.sample(items, len(items))
    if [item for item in shuffled[:_SAMPLE] if has_changed(item)]:
        for item in shuffled[_SAMPLE:]:
            has_changed(item)


def _kind(state: _State, now: float) -> tuple[bool, bool]:
    return state.expires_at is None, state.stale_at <= now

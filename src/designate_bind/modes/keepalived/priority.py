"""A unit's VRRP priority for an address. Its condition counts first, and then its rank."""

import enum
import math

# Each step of `Condition` takes this much off the priority. No rank takes as much.
STEP = 50

_FIRST_HOLD, _LONGEST_HOLD, _FORGIVEN_AFTER = 2, 120, 300


class Condition(enum.IntEnum):
    """From best to worst. A unit keeps its addresses for as long as no other is better off."""

    WELL = 0
    HELD_BACK = 1
    # The unit is drained, or the charm has not checked its zones since it started.
    WITHDRAWN = 2
    LACKS_ZONES = 3
    HUNG = 4


def of_rank(rank: int) -> int:
    # A stand-by waits the longer, the lower its priority. Wide gaps let the first act alone.
    return 250 - 12 * min(rank, 3) - min(max(rank - 3, 0), 13)


class HoldBack:
    """A named that has failed must stay up for a while: twice as long after each relapse."""

    def __init__(self) -> None:
        self._was_up, self._seconds, self._last_down = False, 0, -math.inf

    def applies(self, is_up: bool, now: float) -> bool:
        if self._was_up and not is_up:
            is_relapse = now - self._last_down < _FORGIVEN_AFTER
            self._seconds = min(2 * self._seconds, _LONGEST_HOLD) if is_relapse else _FIRST_HOLD
        if self._seconds and not is_up:
            self._last_down = now
        self._was_up = is_up
        return now < self._last_down + self._seconds

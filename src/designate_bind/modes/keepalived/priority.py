"""A unit's VRRP priority for an address. Its condition counts first, and then its rank."""

import enum

# Each step of `Condition` takes this much off the priority. No rank takes as much.
STEP = 50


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

"""Rank the units for each address: its home, then where it goes after each loss."""

from collections.abc import Mapping
from functools import cache

from designate_bind.plan.model import Address, Unit, unit_number
from designate_bind.plan.placement import Candidates, place


def rank(
    candidates: Candidates, homes: Mapping[Address, Unit], zones: Mapping[Unit, str], depth: int
) -> dict[Address, tuple[Unit, ...]]:
    """Order each address's candidates. The first `depth` are planned, and the rest just follow."""

    @cache
    def after_losing(lost: tuple[Unit, ...]) -> dict[Address, Unit]:
        before = after_losing(lost[:-1]) if lost else homes
        left = {address: units.difference(lost) for address, units in candidates.items()}
        # A loss moves only the lost unit's addresses.
        for address, unit in before.items():
            if unit in left.get(address, ()):
                left[address] = frozenset({unit})
        # No leader breaks ties here: an election must not rewrite the constraints.
        return place(dict(sorted(left.items())), {}, zones, None)

    rankings = {}
    for address, units in candidates.items():
        chain: tuple[Unit, ...] = ()
        while len(chain) < min(depth, len(units)):
            chain += (after_losing(chain)[address],)
        rankings[address] = (*chain, *sorted(units.difference(chain), key=unit_number))
    return rankings

"""What a hook leaves for the keeper and the watcher to follow up on the link."""

import time
from contextlib import suppress
from dataclasses import dataclass, field

from designate_bind.network import addresses
from designate_bind.network.addresses import Claim
from designate_bind.plan.model import Address
from designate_bind.system import paths, store
from designate_bind.system.commands import HostError

# The other unit needs a hook to let go, which takes longer than a pause at rest.
_LONGEST_SECONDS, _INTERVAL_SECONDS, _SECONDS_AT_REST = 300, 0.12, 0.3


@dataclass(frozen=True)
class _Claims:
    claims: dict[Address, Claim] = field(default_factory=dict)


def announce(claims: dict[Address, Claim]) -> None:
    """Have the keeper announce these addresses again and again, and no others."""
    before = _announcing()
    if claims != before:
        store.save(paths.ANNOUNCING, _Claims(claims))
    # Announce once more at the end, in case the handover has outlasted the announcements.
    addresses.announce({a: claim for a, claim in before.items() if a not in claims})


def announce_forever() -> None:
    """Announce each address during its handover, while both units answer ARP for it."""
    ends: dict[Address, float] = {}
    while True:
        claims, now = _announcing(), time.monotonic()
        ends = {address: ends.get(address, now + _LONGEST_SECONDS) for address in claims}
        with suppress(HostError):  # the link may be down
            addresses.announce({a: claim for a, claim in claims.items() if now < ends[a]})
        time.sleep(_INTERVAL_SECONDS if claims else _SECONDS_AT_REST)


def watch_conflicts(claims: dict[Address, Claim]) -> None:
    """Have the watcher wake the charm as soon as another host has freed one of these addresses."""
    if claims != conflicts():
        store.save(paths.CONFLICTS, _Claims(claims))


def conflicts() -> dict[Address, Claim]:
    return store.load_or_default(_Claims, paths.CONFLICTS).claims


def _announcing() -> dict[Address, Claim]:
    return store.load_or_default(_Claims, paths.ANNOUNCING).claims

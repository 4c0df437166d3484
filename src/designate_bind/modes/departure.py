"""Keep answering on this unit's addresses while it is being removed, until peers have them."""

import logging
import time
from collections.abc import Collection
from contextlib import suppress

from designate_bind.health import findings
from designate_bind.modes import managers
from designate_bind.network import addresses
from designate_bind.plan.model import Address, ip
from designate_bind.system.commands import HostError, wait_for

logger = logging.getLogger(__name__)

# All in seconds. A manager needs no hook to move an address, and a peer needs two.
_MANAGER_MOVES, _PEER_TAKES = 10, 60
# The new holder answers ARP a moment before its named listens and it tells the clients.
_CLIENTS_TURN = 1


def release_managed(has_heir: bool) -> None:
    """Have the failover managers move their addresses. A copy on lo answers meanwhile."""
    held = addresses.held()
    # An IPv6 address must be on the link to answer, and could then not come up elsewhere.
    pinned = [a for a in addresses.failover_held() if has_heir and ip(a).version == 4]
    with suppress(HostError):  # on a full disk they move all the same
        addresses.pin(pinned)
    managers.leave()
    _release(pinned, _MANAGER_MOVES)
    _log_released(held)


def release_own(has_heir: bool) -> None:
    held = addresses.held()
    _release(held, _PEER_TAKES if has_heir else 0)
    _log_released(held)


def _release(leaving: Collection[Address], seconds: float) -> None:
    # The watchlist has a peer on each link that has any.
    shared = {each.link for each in findings.watchlist().neighbours.values() if each.unit}

    def are_taken() -> bool:
        claims = {a: c for a, c in addresses.claims_for(leaving).items() if c.interface in shared}
        return addresses.find_conflicts(claims).keys() == claims.keys()

    with suppress(HostError):  # with no link, nobody is served here
        if leaving and seconds and wait_for(are_taken, seconds):
            time.sleep(_CLIENTS_TURN)
    addresses.drop(leaving)


def _log_released(held: list[Address]) -> None:
    if released := sorted(set(held) - set(addresses.held())):
        logger.info("Released %s: this unit is being removed", ", ".join(released))

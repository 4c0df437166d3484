"""At a removal or a release upgrade, answer on this unit's addresses until peers have them."""

import logging
import time
from collections.abc import Collection
from contextlib import suppress

from designate_bind.health import findings
from designate_bind.modes import managers
from designate_bind.network import addresses, notices
from designate_bind.plan.model import Address
from designate_bind.system import unit_flags
from designate_bind.system.commands import HostError, wait_for

logger = logging.getLogger(__name__)

# All in seconds. A manager needs no hook to move an address, and a peer needs two.
_MANAGER_MOVES, _PEER_TAKES = 10, 60
# The new holder answers ARP a moment before its named listens and it tells the clients.
_CLIENTS_TURN = 1


def begin(has_heir: bool) -> None:
    """Leave the managers that another charm provides, before that charm takes them away."""
    with suppress(HostError):
        notices.announce({})  # or this unit would draw the clients back from the next holder
    held, managed = addresses.held(), addresses.failover_held()
    if [m for m in managers.ALL if m.needs_relation and m.leave(has_heir)]:
        _wait_until_taken(managed, _MANAGER_MOVES * has_heir)
        addresses.drop(managed)
    _log_released(held)


def finish(has_heir: bool) -> None:
    """Give up every address, once the leader has given each to a peer."""
    held = addresses.held()
    _wait_until_taken(held, _PEER_TAKES * has_heir)
    try:
        for manager in managers.ALL:
            if not manager.needs_relation:
                manager.leave(has_heir)
    finally:
        addresses.drop(addresses.held())
    _log_released(held)


def step_aside_forever() -> None:
    """Give up the addresses that peers take while this machine is upgraded, with no hook."""
    while True:
        time.sleep(1)
        with suppress(HostError):  # the link is down
            if unit_flags.load().upgrading and (held := addresses.up_here()):
                _step_aside(held)


def _step_aside(held: list[Address]) -> None:
    if addresses.find_conflicts(addresses.claims_for(held)).keys() != set(held):
        return
    notices.announce({})
    time.sleep(_CLIENTS_TURN)
    if unit_flags.load().upgrading:
        managers.release_all()
        logger.info("Released %s: this machine is being upgraded", ", ".join(held))


def _wait_until_taken(leaving: Collection[Address], seconds: float) -> None:
    # The watchlist has a peer on each link that has any.
    shared = {each.link for each in findings.watchlist().neighbours.values() if each.unit}

    def are_taken() -> bool:
        claims = {a: c for a, c in addresses.claims_for(leaving).items() if c.interface in shared}
        return addresses.find_conflicts(claims).keys() == claims.keys()

    with suppress(HostError):  # with no link, nobody is served here
        if leaving and seconds and wait_for(are_taken, seconds):
            time.sleep(_CLIENTS_TURN)


def _log_released(held: list[Address]) -> None:
    if released := sorted(set(held) - set(addresses.held())):
        logger.info("Released %s: this unit is being removed", ", ".join(released))

"""Put back an address that networkd has taken from Pacemaker, whose own monitor is slow."""

import logging
import time

from designate_bind.modes.pacemaker import crm_tools
from designate_bind.network import addresses, iproute, ledger, links
from designate_bind.network.addresses import Claim
from designate_bind.plan.model import Address
from designate_bind.system import files

logger = logging.getLogger(__name__)

# By then Pacemaker's own monitor has noticed.
_REVIVE_SECONDS = 15
_RETRY_SECONDS = 0.2


class Reviver:
    def __init__(self) -> None:
        self._up: set[Address] = set()
        # The addresses that have vanished, and until when to bring each back.
        self._lost: dict[Address, float] = {}

    def look(self) -> float | None:
        """Revive what has vanished since the last look. Return in how many seconds to retry."""
        record, now = ledger.load(), time.monotonic()
        link_only = {*record.addresses, *record.failover_managed} - set(record.on_lo)
        up = link_only & iproute.locate(iproute.interfaces()).keys() if link_only else set()
        lost = self._lost | dict.fromkeys(self._up - up, now + _REVIVE_SECONDS)
        self._lost = {a: end for a, end in lost.items() if a in link_only - up and now < end}
        self._up = up
        if claims := addresses.claims_for(self._lost):
            _revive(claims)
            self._lost = {a: end for a, end in self._lost.items() if a not in claims}
        return _RETRY_SECONDS if self._lost else None


def _revive(claims: dict[Address, Claim]) -> None:
    """Bring back the addresses that Pacemaker has not stopped itself."""
    # The probe comes first. It also gives Pacemaker time to record a stop.
    taken = addresses.find_conflicts(claims)
    with files.lock():
        record, runs_here = ledger.load(), crm_tools.runs_here()
        if runs_here is None:
            return
        due = {
            address: claim
            for address, claim in claims.items()
            if address not in taken and address in (*record.addresses, *record.failover_managed)
            if runs_here.get(address, address in record.addresses)
        }
        iproute.apply(
            iproute.link_addition(a, link.name, links.failover_prefix(a, link, record))
            for a, link in links.find(due, record, iproute.interfaces()).items()
        )
    addresses.announce(due)
    if due:
        logger.info("Put back %s: the failover manager still runs it here", ", ".join(due))

"""Keep the service IPs up between hooks, whatever networkd or a person does to the links."""

import logging
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from designate_bind.agent import baseline
from designate_bind.plan.model import Address
from designate_bind.plan.model import Mac
from designate_bind.modes import managers
from designate_bind.network import addresses
from designate_bind.network import iproute
from designate_bind.network import ledger
from designate_bind.network import links
from designate_bind.network.addresses import Claim
from designate_bind.system import files
from designate_bind.system.commands import HostError

logger = logging.getLogger(__name__)

# By then the failover manager's own monitor has noticed.
_REVIVE_SECONDS = 15
_RETRY_SECONDS, _SECONDS_AFTER_ERROR = 0.2, 5
_BOOT_SECONDS, _BOOT_PROBES = 120, 3


def run_forever() -> None:
    """Correct the addresses whenever the kernel reports a change."""
    keeper = _Keeper()
    with iproute.changes() as wait:
        while True:
            try:
                keeper.correct()
                managers.follow_links()
                timeout = _RETRY_SECONDS if keeper.lost else None
            except HostError as error:
                logger.error("%s", error)
                timeout = _SECONDS_AFTER_ERROR
            wait(timeout)
            time.sleep(0.01)  # changes come in bursts


def check_after_boot() -> None:
    """Give up each address that has found another holder while this machine was off."""
    with files.lock():
        record = ledger.load()
        if record.settled and (record.left_lo or record.left_link):  # networkd has forgotten them
            ledger.save(replace(record, left_lo=(), left_link={}))
    watched, probes = set(record.on_lo), 0
    deadline = time.monotonic() + _BOOT_SECONDS
    # A switch port can show carrier long before it forwards, so go on until Juju gets through.
    while watched and time.monotonic() < deadline:
        if probes >= _BOOT_PROBES and baseline.stamp():
            return
        with suppress(HostError):  # the link may not be usable yet
            claims = _claims(watched)
            if conflicts := addresses.find_conflicts(claims):
                addresses.drop(conflicts)
            for address, mac in conflicts.items():
                logger.info("Released %s: %s took it while this machine was off", address, mac)
            probes += bool(claims)
        watched.intersection_update(addresses.held())
        time.sleep(0.5)


class _Keeper:
    def __init__(self) -> None:
        self._macs: dict[Address, Mac | None] = {}
        self._link_only: set[Address] = set()
        # The managed addresses that have vanished, and until when to bring each back.
        self.lost: dict[Address, float] = {}

    def correct(self) -> None:
        with files.lock():
            record = ledger.load()
            if record.on_lo and record.in_netplan and iproute.borrows_source(iproute.interfaces()):
                record = replace(record, in_netplan=False)  # the route must not wait for a hook
            if changes := addresses.arrange(record, record.on_lo, spared=record.addresses):
                logger.info("Corrected the addresses after a change: ip %s", "; ip ".join(changes))
        interfaces, now = iproute.interfaces(), time.monotonic()

        # A new bridge has another MAC than its port had.
        homes = links.find(record.on_lo, record, interfaces)
        moved = [a for a, link in homes.items() if self._macs.get(a, link.mac) != link.mac]
        addresses.announce({address: Claim(homes[address].name) for address in moved})
        self._macs |= {address: link.mac for address, link in homes.items()}

        link_only = {*record.addresses, *record.failover_managed} - set(record.on_lo)
        up = link_only & iproute.locate(interfaces).keys()
        self.lost |= dict.fromkeys(self._link_only - up, now + _REVIVE_SECONDS)
        self.lost = {a: end for a, end in self.lost.items() if a in link_only - up and now < end}
        self._link_only = up
        if claims := _claims(self.lost):
            _revive(claims)
            self.lost = {a: end for a, end in self.lost.items() if a not in claims}


def _claims(wanted: Collection[Address]) -> dict[Address, Claim]:
    homes = links.find(wanted, ledger.load(), iproute.interfaces()) if wanted else {}
    return {address: Claim(link.name) for address, link in homes.items() if link.has_carrier}


def _revive(claims: dict[Address, Claim]) -> None:
    """Bring back the addresses that the failover manager has not stopped itself."""
    # The probe comes first. It also gives the manager time to record a stop.
    taken = addresses.find_conflicts(claims)
    with files.lock():
        record, runs_here = ledger.load(), managers.runs_here()
        if runs_here is None:
            return
        due = {
            address: claim
            for address, claim in claims.items()
            if address not in taken and address in (*record.addresses, *record.failover_managed)
            if runs_here.get(address, address in record.addresses)
        }
        iproute.apply(
            iproute.link_addition(a, claim.interface, links.failover_prefix(a, record))
            for a, claim in due.items()
        )
    addresses.announce(due)
    if due:
        logger.info("Put back %s: the failover manager still runs it here", ", ".join(due))

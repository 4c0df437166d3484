"""Keep the service IPs up between hooks, whatever networkd or a person does to the links."""

import logging
import math
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from designate_bind.agent import baseline, listening
from designate_bind.modes import departure, managers
from designate_bind.network import addresses, iproute, ledger, links, notices
from designate_bind.network.addresses import Claim
from designate_bind.plan.model import Address, Mac
from designate_bind.system import daemon, files, paths
from designate_bind.system.commands import HostError, wait_for
from designate_bind.zones import exchange

logger = logging.getLogger(__name__)

_SECONDS_AFTER_ERROR, _LONGEST_CORRECTION, _FROZEN_SECONDS = 5, 300, 10
_BOOT_SECONDS, _BOOT_PROBES = 120, 3
_NAMED_SECONDS, _COMPARISON_SECONDS = 300, 60


def run_forever() -> None:
    """Correct the addresses whenever the kernel reports a change."""
    loops = (notices.announce_forever, listening.run_forever, departure.step_aside_forever)
    for loop in (*loops, check_after_freezes):
        daemon.in_background(loop)
    if not paths.BOOT_CHECKED.exists():
        daemon.in_background(check_after_boot)
        if exchange.brief() and ledger.load().on_lo and not exchange.result().is_current:
            files.write(paths.ADDRESSES_WITHHELD, "")
    if paths.ADDRESSES_WITHHELD.exists():
        daemon.in_background(release_when_compared)
    keeper = Keeper()
    with iproute.changes() as wait:
        while True:
            daemon.promise(_LONGEST_CORRECTION)
            try:
                keeper.correct()
                files.write(paths.KEEPER_STARTED, "")
                retries = [manager.follow_network() for manager in managers.ALL]
                timeout = min(filter(None, retries), default=None)
            except HostError as error:
                logger.error("%s", error)
                timeout = _SECONDS_AFTER_ERROR
            daemon.promise(math.inf)
            wait(timeout)
            time.sleep(0.01)  # changes come in bursts


def release_when_compared() -> None:
    """Let the addresses come up once named has the changes that it missed while it was off.

    A late answer is better than a wrong one. But a broken synchroniser must not stop it all.
    """
    wait_for(exchange.named_pid, _NAMED_SECONDS)
    wait_for(lambda: exchange.result().is_current, _COMPARISON_SECONDS)
    _release_taken(ledger.load().on_lo)  # or the announcement would draw the new holder's clients
    files.remove(paths.ADDRESSES_WITHHELD)
    with suppress(HostError):  # the main loop tries again
        Keeper().correct()
        addresses.announce(addresses.claims_for(ledger.load().on_lo))


def _release_taken(watched: Collection[Address]) -> bool:
    """Give up those of the addresses that another host has. Return whether any was probed."""
    with suppress(HostError):  # the link may not be usable yet
        claims = addresses.claims_for(watched)
        if conflicts := addresses.find_conflicts(claims):
            addresses.drop(conflicts)
        for address, mac in conflicts.items():
            logger.info("Released %s: %s took it while this machine was off", address, mac)
        return bool(claims)
    return False


def check_after_boot() -> None:
    """Give up each address that has found another holder while this machine was off."""
    with files.lock():
        record = ledger.load()
        if record.settled and record.left:  # networkd has forgotten them
            ledger.save(replace(record, left=()))
    watched, probes = set(record.on_lo), 0
    deadline = time.monotonic() + _BOOT_SECONDS
    # A switch port can show carrier long before it forwards, so go on until Juju gets through.
    while watched and time.monotonic() < deadline:
        if probes >= _BOOT_PROBES and baseline.stamp():
            break
        probes += _release_taken(watched)
        watched.intersection_update(ledger.load().addresses)
        time.sleep(0.5)
    files.write(paths.BOOT_CHECKED, "")


def check_after_freezes() -> None:
    """Give up each address that has found another holder while this machine stood still."""
    while True:
        before = time.monotonic()
        time.sleep(0.5)
        for _ in range(_BOOT_PROBES if time.monotonic() > before + _FROZEN_SECONDS else 0):
            _release_taken(ledger.load().on_lo)


class Keeper:
    def __init__(self) -> None:
        self._macs: dict[Address, Mac | None] = {}

    def correct(self) -> None:
        with files.lock():
            record = ledger.load()
            if record.on_lo and record.in_netplan and iproute.borrows_source(iproute.interfaces()):
                record = replace(record, in_netplan=False)  # the route must not wait for a hook
            if changes := addresses.arrange(record, record.on_lo, spared=record.addresses):
                logger.info("Corrected the addresses after a change: ip %s", "; ip ".join(changes))

        # A new bridge has another MAC than its port had.
        homes = links.find(record.on_lo, record, iproute.interfaces())
        moved = [a for a, link in homes.items() if self._macs.get(a, link.mac) != link.mac]
        addresses.announce({address: Claim(homes[address].name) for address in moved})
        self._macs |= {address: link.mac for address, link in homes.items()}

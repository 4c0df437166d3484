"""Ask the other units' service IPs over the network, as a client would."""

import logging
import time
from collections import deque
from collections.abc import Collection
from contextlib import suppress

from designate_bind.health import findings, verdicts
from designate_bind.health.verdicts import Findings, Watchlist
from designate_bind.named import liveness
from designate_bind.network import addresses, arp_ndp, iproute, ledger
from designate_bind.plan.model import Address, Mac
from designate_bind.system import daemon
from designate_bind.system.commands import HostError

logger = logging.getLogger(__name__)

_SECONDS_WHILE_WELL, _SECONDS_WHILE_UNWELL = 10, 4
# A fault counts only if this many rounds in a row find it. That outlasts lost packets, a restart
# of named, and a failover.
_ROUNDS = 4
_SECONDS_BETWEEN_ANNOUNCEMENTS = 0.15


def run_forever() -> None:
    watch = PeerWatch()
    while True:
        daemon.promise(180)
        try:
            found = watch.round()
        except HostError as error:
            logger.error("Cannot check the peers: %s", error)
            found = Findings()
        watch.rest(_SECONDS_WHILE_WELL if found == Findings() else _SECONDS_WHILE_UNWELL)


class PeerWatch:
    def __init__(self) -> None:
        # Start from the stored findings, so that a restart does not hide a fault for a while.
        self._earlier = deque([findings.on_peers()] * (_ROUNDS - 1), maxlen=_ROUNDS - 1)
        self._heard: set[Address] = set()
        # This unit's addresses that an evacuated machine still answers for, with their links.
        self._contested: dict[Address, str] = {}

    def rest(self, seconds: float) -> None:
        """Wait for the next round, and keep telling the link which addresses are ours."""
        deadline = time.monotonic() + seconds
        while self._contested and time.monotonic() < deadline:
            with suppress(HostError):
                arp_ndp.announce(self._contested)
            time.sleep(_SECONDS_BETWEEN_ANNOUNCEMENTS)
        time.sleep(max(deadline - time.monotonic(), 0))

    def round(self) -> Findings:
        """Probe once, save what is confirmed, and return what this round has found."""
        watched = findings.watchlist()
        if self._earlier[-1].cut_off:
            self._heard.update(watched.neighbours)
        macs, answering = _probe(watched)
        self._heard.update(answering, (address for address in macs if macs[address]))
        found = verdicts.judge(watched, macs, answering, self._heard)
        self._contested = _also_held_by(watched.evacuated_macs, watched, macs)
        if taken := _also_held_by(set(watched.macs) - set(watched.evacuated_macs), watched, macs):
            _release(taken if self._earlier[-1].cut_off else _announced(taken))
        sure = verdicts.confirmed(self._earlier, found)
        self._earlier.append(found)
        if findings.save_on_peers(sure):
            logger.info("The check of peers finds: %s", _describe(sure))
        return found


def _probe(watched: Watchlist) -> tuple[dict[Address, set[Mac]], set[Address]]:
    """Return who answers ARP or NDP for each address, and which addresses answer a query."""
    links = {address: neighbour.link for address, neighbour in watched.neighbours.items()}
    links |= {address: target.link for address, target in watched.targets.items() if target.link}
    macs = {}
    for link in set(links.values()):
        with suppress(HostError):  # the link is down, so nobody on it answers
            macs |= addresses.probe({address: link for address in links if links[address] == link})

    # A unit's own addresses answer it over loopback, which proves nothing. Hooks check those.
    here = iproute.locate(iproute.interfaces()).keys() & watched.targets.keys() if links else set()
    far = {a: target for a, target in watched.targets.items() if target.link is None}
    asked = [a for a in watched.targets if a not in here and (a in far or macs.get(a))]
    asked += filter(None, {target.holder_address for target in far.values()})
    return macs, {*here, *liveness.answering(asked)}


def _also_held_by(
    rivals: Collection[Mac], watched: Watchlist, macs: dict[Address, set[Mac]]
) -> dict[Address, str]:
    """Return the addresses that are ours alone and that a rival answers for, with their links."""
    return {
        address: target.link
        for address, target in watched.targets.items()
        if target.is_ours_alone and target.link and macs.get(address, set()).intersection(rivals)
    }


def _announced(links: dict[Address, str]) -> set[Address]:
    """Return those that a peer keeps announcing. An address that was added by hand is quiet."""
    interfaces, found = iproute.interfaces(), set()
    for name in interfaces.keys() & links.values():
        heard = arp_ndp.overhear(interfaces[name], links, 0.5)
        found |= arp_ndp.overhear(interfaces[name], heard, 0.5)
    return found


def _release(taken: Collection[Address]) -> None:
    """Give up the addresses that were evacuated while this machine was cut off or frozen.

    Juju may take minutes to get the new plan here.
    """
    if ours := [address for address in ledger.load().on_lo if address in taken]:
        addresses.drop(ours)
        logger.info("Released %s: a peer has taken it", ", ".join(ours))


def _describe(found: Findings) -> str:
    facts = ["this machine is cut off"] if found.cut_off else []
    facts += [f"{unit} is silent" for unit in found.absent]
    for address, fault in found.faults.items():
        facts.append(
            f"{address} is in use by {fault.stranger}"
            if fault.stranger
            else f"{address} is silent"
        )
    return ", ".join(facts) or "all is well"

"""Follow the peers' lists of zones. A list that is the same as ours costs only one query."""

import time
from collections.abc import Collection

import dns.tsig

from designate_bind.named import dns_client
from designate_bind.plan.model import Address
from designate_bind.system.commands import HostError
from designate_bind.zones import listing
from designate_bind.zones.listing import Zone


class ZonePeers:
    def __init__(self) -> None:
        self.answering: list[Address] = []
        self.all_answer = False
        self._last_silence = time.monotonic()
        # The id and the zones of each list that differs from ours.
        self._lists: dict[Address, tuple[str, list[Zone]]] = {}

    def update(self, peers: Collection[Address], our_id: str, key: dns.tsig.Key) -> None:
        before, self._lists, self.answering = self._lists, {}, []
        for peer in peers:
            try:
                soa = dns_client.soa(listing.LIST_ZONE, peer, key)
                if soa and soa.mailbox != our_id:
                    is_known = peer in before and before[peer][0] == soa.mailbox
                    self._lists[peer] = (
                        before[peer] if is_known else (soa.mailbox, listing.fetch_offer(peer))
                    )
            except HostError:
                continue
            self.answering += [peer] if soa else []
        self.all_answer = len(self.answering) == len(peers)
        if not self.all_answer:
            self.restart_clock()

    def extra_zones(self, ours: Collection[str]) -> dict[str, Zone]:
        """Return the zones that some peer lists and this unit does not."""
        listed = (zone for _, theirs in self._lists.values() for zone in theirs)
        return {zone.name: zone for zone in listed if zone.name not in ours}

    def restart_clock(self) -> None:
        self._last_silence = time.monotonic()

    def seconds_all_answer(self) -> float:
        """Return for how long no peer is known to have missed a change."""
        return time.monotonic() - self._last_silence

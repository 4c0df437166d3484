"""Compare this unit's zones with its peers', once and in full. The sync-zones action uses this."""

import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from designate_bind.named import dns_client
from designate_bind.plan.model import LOOPBACK, Address
from designate_bind.system.commands import HostError, run
from designate_bind.zones import deleted_zones, listing, zone_repair
from designate_bind.zones.listing import Zone
from designate_bind.zones.primaries import Primaries, Verdict
from designate_bind.zones.wire import transfers

logger = logging.getLogger(__name__)


@dataclass
class Difference:
    # What this unit lacks, or has an older serial of, each with the peer to fetch it from.
    missing: dict[Zone, Address] = field(default_factory=dict)
    older: dict[Zone, Address] = field(default_factory=dict)
    # What peers still have, although it was deleted.
    deleted: list[Zone] = field(default_factory=list)
    only_here: list[Zone] = field(default_factory=list)
    # The part of `only_here` that a primary still serves, so the peers are the ones at fault.
    still_wanted: list[Zone] = field(default_factory=list)
    silent_peers: list[Address] = field(default_factory=list)


def is_newer(serial: int, than: int) -> bool:
    """Compare serials, which wrap around (RFC 1982)."""
    return 0 < (serial - than) % 2**32 < 2**31


def compare(peers: Collection[Address]) -> Difference:
    ours = {zone.name: zone for zone in listing.added()}
    found, listed, serials = Difference(), dict[str, Zone](), dict[str, tuple[int, Address]]()
    for peer in peers:
        try:
            offered = {zone.name: zone for zone in listing.fetch_offer(peer)}
            # Ask for our zones too, since the peer's list can be a moment old.
            theirs = transfers.serials(offered.keys() | ours.keys(), peer)
        except HostError:
            found.silent_peers.append(peer)
            continue
        listed |= offered
        for name, serial in theirs.items():
            if name not in serials or is_newer(serial, serials[name][0]):
                serials[name] = serial, peer

    loaded, configured = transfers.serials(ours, LOOPBACK), listing.configured_names()
    primaries, deleted = Primaries(), deleted_zones.load()
    for name, (serial, peer) in sorted(serials.items()):
        zone = ours.get(name) or listed[name]
        if name in configured or (name in loaded and not is_newer(serial, loaded[name])):
            continue
        if name in loaded:
            # Somebody may be editing a primary zone here, so never write over it.
            found.older |= {zone: peer} if zone.is_secondary else {}
        elif zone in deleted or primaries.ask(zone) is Verdict.DELETED:
            found.deleted.append(zone)
        else:
            found.missing[zone] = peer
    found.only_here = [ours[name] for name in sorted(ours.keys() - listed.keys() - serials.keys())]
    found.still_wanted = [z for z in found.only_here if primaries.ask(z) is Verdict.HAS_IT]
    return found


def fetch(difference: Difference) -> None:
    """Fetch what is missing or older. A zone that fails stops no other."""
    present, primaries = {zone.name for zone in listing.added()}, Primaries()
    # Replacing a zone leaves it unserved for a moment, so prefer its primary where that answers.
    by_primary = [zone for zone in difference.older if primaries.ask(zone) is Verdict.HAS_IT]
    for zone in by_primary:
        run("rndc", "refresh", zone.name)
    older = {zone: peer for zone, peer in difference.older.items() if zone not in by_primary}
    key, errors = dns_client.peers_key(), []
    for sources in (difference.missing, older):
        for peer in set(sources.values()):
            try:
                soas = {
                    z: dns_client.soa(z.name, peer, key) for z in sources if sources[z] == peer
                }
                wanted = {zone: soa for zone, soa in soas.items() if soa}
                zone_repair.fetch(wanted, peer, present, loaded=sources is older)
                logger.info("Copied %d zones from %s, as sync-zones asked", len(wanted), peer)
            except HostError as error:
                errors.append(error)
    if errors:
        raise errors[0]


def prune(difference: Difference) -> list[Zone]:
    """Delete the zones that only this unit has, unless a primary still serves them."""
    pruned = [zone for zone in difference.only_here if zone not in difference.still_wanted]
    with suppress(HostError):  # a silent peer may have them
        deleted_zones.add(pruned if difference.silent_peers else ())
    for zone in pruned:
        listing.delete(zone, clean=True)
        logger.info("Deleted zone %s, because no peer has it and sync-zones asked", zone.name)
    return pruned

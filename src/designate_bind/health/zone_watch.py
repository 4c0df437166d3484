"""Check that named serves every zone that a peer serves, and fetch the zones that it lacks."""

import logging
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from designate_bind.health import findings
from designate_bind.health.zone_peers import ZonePeers
from designate_bind.named import dns_client
from designate_bind.named.dns_client import Soa
from designate_bind.plan.model import LOOPBACK, Address, ZoneHealth
from designate_bind.system import files, systemd
from designate_bind.system.commands import HostError, run
from designate_bind.zones import deleted_zones, listing, zone_copy, zone_repair, zone_survey
from designate_bind.zones.listing import Zone
from designate_bind.zones.primaries import Primaries, Verdict

logger = logging.getLogger(__name__)

_NAMED_STARTED = Path("/run/named/named.pid")

# All in seconds. Designate changes the units one after the other, so a difference counts only once
# it has lasted. A zone that no unit has ever loaded gets longer still.
_ROUND, _SETTLE, _NEW_ZONE = 10, 15, 45
# If Designate still serves a deleted zone this long after every unit is back, it wants the zone.
_DELETION_FINISHES = 600
# Fetching more zones than this takes long enough to give the addresses away first.
_FEW_ZONES = 200
_REFRESHES_PER_ROUND = 200


def run_forever() -> None:
    watch, due, seen, last_error = ZoneWatch(), 0.0, None, ""
    while True:
        began, stamps = (
            time.monotonic(),
            (files.stamp(listing.DATABASE), files.stamp(_NAMED_STARTED)),
        )
        if began >= due or stamps != seen:
            try:
                if watch.round(restarted=seen is None or stamps[1] != seen[1]):
                    seen = stamps
                last_error = ""
            except HostError as error:
                seen = stamps
                watch.forget()
                if str(error) != last_error:
                    logger.error("Cannot check the zones: %s", last_error := str(error))
            due = time.monotonic() + _ROUND
        # However many zones there are, leave most of the time to named.
        time.sleep(min(max(1, 4 * (time.monotonic() - began)), _ROUND))


class ZoneWatch:
    def __init__(self) -> None:
        self._survey = zone_survey.Survey(lambda zone: self._soa(zone, LOOPBACK))
        self._peers = ZonePeers()
        self._ours: dict[str, Zone] = {}
        self._database: int | None = None
        self._offered: list[Zone] | None = None
        # The zones that were deleted here, for as long as a peer lists them.
        self._vanished: set[str] = set()
        # Since when each zone has been unserved here.
        self._since: dict[str, float] = {}
        # The unserved zones that no peer served either, when last asked.
        self._nowhere: set[str] = set()
        # The zones here that their primary has deleted. Nobody misses those when they expire.
        self._unwanted: set[Zone] = set()

    def forget(self) -> None:
        self._survey.forget(set(self._ours.values()))
        self._offered = None

    def round(self, restarted: bool) -> bool:
        """Check once and repair. Return False if named is not ready for that yet."""
        peers = findings.watchlist().zone_peers
        if peers is None:
            findings.save_on_zones(ZoneHealth())
            self.forget()
            return False
        if systemd.state("named") != "active" or zone_copy.is_running():
            self._since.clear()
            return False
        if restarted:
            self.forget()
        self._key, self._primaries = dns_client.peers_key(), Primaries()
        with files.lock("zones"):
            vanished = self._read_our_list()
            self._peers.update(peers, listing.list_id(self._ours.values()), self._key)
            self._remember_deletions(vanished)
            self._survey.update([z for z in self._ours.values() if z.is_secondary], time.time())
            self._repair()
        return True

    def _read_our_list(self) -> list[Zone]:
        """Read and offer our list if it has changed. Return the zones that have gone."""
        before = self._ours
        if (stamp := files.stamp(listing.DATABASE)) != self._database:
            self._ours, self._database = {zone.name: zone for zone in listing.added()}, stamp
        listed, offered = (
            list(self._ours.values()),
            self._soa(Zone(listing.LIST_ZONE, ""), LOOPBACK),
        )
        if listed != self._offered or not offered or offered.mailbox != listing.list_id(listed):
            listing.offer(listed)
            self._offered = listed
        return [zone for name, zone in before.items() if name not in self._ours]

    def _remember_deletions(self, vanished: list[Zone]) -> None:
        extra = self._peers.extra_zones(self._ours).keys()
        self._vanished = extra & {*self._vanished, *(zone.name for zone in vanished)}
        if self._peers.all_answer:
            deleted_zones.keep_only(extra)
        else:
            deleted_zones.add(vanished)  # the silent peer has missed this

    def _repair(self) -> None:
        now, extra = time.monotonic(), self._peers.extra_zones(self._ours)
        configured = listing.configured_names() if extra else ()
        unserved = [z for z in extra.values() if z.is_secondary and z.name not in configured]
        unserved += (zone for zone in self._survey.unloaded() if zone not in self._unwanted)
        self._since = {zone.name: self._since.get(zone.name, now) for zone in unserved}
        self._nowhere &= self._since.keys()
        due = [z for z in unserved if now - self._since[z.name] >= _SETTLE or self._has_expired(z)]

        sources = self._find_sources(due)
        lacking = [zone for found in sources.values() for zone in found]
        if len(lacking) > _FEW_ZONES:
            self._publish(lacking, [])
        for peer, found in sources.items():
            try:
                zone_repair.fetch(found, peer, self._ours)
                text = "Copied %d zones from %s, because this unit did not serve them; one is %s"
                logger.info(text, len(found), peer, next(iter(found)).name)
            except HostError as error:
                logger.error("Cannot copy zones from %s: %s", peer, error)
        self._survey.forget(set(lacking))

        nowhere = [zone for zone in due if zone.name in self._nowhere and zone.name in self._ours]
        self._ask_primaries([*nowhere, *self._survey.stale(time.time())])
        overdue = (
            z for z in nowhere if self._has_expired(z) or now - self._since[z.name] >= _NEW_ZONE
        )
        self._publish(
            self._still_unserved(lacking), [z for z in overdue if z not in self._unwanted]
        )

    def _find_sources(self, unserved: list[Zone]) -> dict[Address, dict[Zone, Soa]]:
        """Return the zones to fetch from each peer, with the peer's SOA of each."""
        sources, deleted = defaultdict(dict), deleted_zones.load()
        peers = list(self._peers.answering)

        def find(zone: Zone) -> bool:
            soas = {}
            for peer in list(peers):
                try:
                    soas[peer] = self._soa(zone, peer)
                except HostError:
                    peers.remove(peer)
            served = {peer: soa for peer, soa in soas.items() if soa}
            if not served or not self._may_fetch(zone, zone in deleted, len(served) == len(soas)):
                self._nowhere.add(zone.name)
                return False
            self._nowhere.discard(zone.name)
            best = max(served, key=lambda peer: served[peer].expires_in)
            sources[best][zone] = served[best]
            return True

        asked_before = [zone for zone in unserved if zone.name in self._nowhere]
        for zone in [zone for zone in unserved if zone.name not in self._nowhere]:
            find(zone)
        zone_survey.recheck(asked_before, find)
        return sources

    def _may_fetch(self, zone: Zone, was_deleted: bool, all_peers_serve: bool) -> bool:
        """Return False if the zone may be one that Designate has deleted."""
        if zone.name in self._vanished and not all_peers_serve and not was_deleted:
            deleted_zones.add([zone])  # it went from several units, as Designate's deletions do
            self._peers.restart_clock()
            return False
        if was_deleted and self._peers.seconds_all_answer() < _DELETION_FINISHES:
            return False
        verdict, is_here = self._primaries.ask(zone), zone.name in self._ours
        if verdict is Verdict.DELETED and not is_here:
            deleted_zones.add([zone])  # the primary may be silent the next time
        if verdict is Verdict.SILENT:
            return is_here or (all_peers_serve and not was_deleted)
        return verdict is Verdict.HAS_IT

    def _ask_primaries(self, unwell: list[Zone]) -> None:
        """Make named try again where a primary is back. By itself it can wait for hours."""
        self._unwanted &= set(self._ours.values())
        refreshes = 0
        for zone in (zone for zone in unwell if zone not in self._unwanted):
            verdict = self._primaries.ask(zone)
            if verdict is Verdict.DELETED:
                self._unwanted.add(zone)
            elif verdict is Verdict.HAS_IT:
                with suppress(HostError):  # the zone may have just been deleted
                    run("rndc", "refresh", zone.name)
                if (refreshes := refreshes + 1) == _REFRESHES_PER_ROUND:
                    return

    def _still_unserved(self, fetched: list[Zone]) -> list[Zone]:
        return [zone for zone in fetched if not self._soa(zone, LOOPBACK)]

    def _has_expired(self, zone: Zone) -> bool:
        """Tell an unserved zone that once had data from a zone that is still on its way."""
        return zone.name in self._ours and (listing.DIRECTORY / zone.file).exists()

    def _publish(self, lacking: list[Zone], expired: list[Zone]) -> None:
        stale = self._survey.stale(time.time())
        first = min((stale[zone] for zone in stale if zone not in self._unwanted), default=None)
        last = findings.on_zones().expires_at
        # Each answer gives a slightly different time, and that must not wake the charm.
        is_same = first and last and abs(first - last) < 120
        expires_at = last if is_same else int(first) if first else None
        example = min((zone.name for zone in lacking or expired), default="")
        if findings.save_on_zones(ZoneHealth(len(lacking), len(expired), example, expires_at)):
            text = "The check of zones finds: %d lacking, %d expired, %d overdue for a refresh"
            logger.info(text, len(lacking), len(expired), len(stale))

    def _soa(self, zone: Zone, server: Address) -> Soa | None:
        return dns_client.soa(zone.name, server, self._key)

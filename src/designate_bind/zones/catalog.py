"""Publish the catalog of zones (RFC 9432) for the outside secondaries.

Of the units that answer each other, the one with the lowest number writes the catalog. Every unit
copies the newest that it finds. So all give the same members under the same serial, with no hook.
"""

import logging
import struct
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

import dns.name
from dns.rdatatype import NS, PTR, SOA, TXT

from designate_bind.named import service
from designate_bind.plan.model import LOOPBACK, Address, unit_number
from designate_bind.system import files
from designate_bind.system.commands import HostError, run
from designate_bind.zones import catalog_members, zone_files
from designate_bind.zones.catalog_members import Members
from designate_bind.zones.exchange import Brief
from designate_bind.zones.surveyor import Surveyor
from designate_bind.zones.wire import bulk_reader, transfers
from designate_bind.zones.wire.bulk_reader import Record
from designate_bind.zones.zone import is_newer

logger = logging.getLogger(__name__)

# In seconds: refresh, retry, expire and the negative TTL. An expired catalog is not used.
_TIMERS = (60, 10, 2**31 - 1, 0)
_NOWHERE, _VERSION = b"\7invalid\0", b"\x012"


@dataclass(frozen=True)
class _Edition:
    serial: int | None = None
    members: Members = field(default_factory=dict)


class Catalog:
    def __init__(self, surveyor: Surveyor):
        self._surveyor, self._name, self._edition = surveyor, None, _Edition()
        # What the last edition was chosen from, and the peers that answered then.
        self._facts, self._peers = (), None

    def update(self, brief: Brief) -> None:
        if brief.catalog != self._name:
            self._begin(brief.catalog)
        if not (self._name and brief.seeded and brief.unit):
            return
        peers = self._surveyor.peers.inventories.keys() & brief.peers.keys()
        for peer in peers:
            with suppress(HostError, transfers.Broken):  # the next round finds the peer silent
                self._adopt(self._read(peer, self._edition.serial))
        is_author = all(unit_number(brief.unit) < unit_number(brief.peers[p]) for p in peers)
        if is_author and not brief.is_refilling:
            self._write(frozenset(peers), len(peers) < len(brief.peers))
        else:
            self._peers = None

    def _begin(self, name: str) -> None:
        for path in service.CACHE.glob(service.catalog_file("*").name):
            if path != service.catalog_file(name):
                files.remove(path)  # it would be out of date when its name is used again
        self._name, self._peers = name, None
        try:
            self._edition = (name and self._read(LOOPBACK, None)) or _Edition()
        except (HostError, transfers.Broken) as error:
            self._name = None
            raise HostError(f"cannot read the catalog: {error}") from None

    def _write(self, peers: frozenset[Address], has_silent_peer: bool) -> None:
        surveyor, last = self._surveyor, self._edition
        facts = (surveyor.own.version, last.serial, *surveyor.peers.serials.items())
        if (facts, peers) == (self._facts, self._peers):
            return
        members = catalog_members.choose(last.members, surveyor.units(), has_silent_peer)
        # A peer that has come or gone may have given out an edition that this unit never saw.
        is_due = members != last.members or peers != self._peers
        # A new application must not make the secondaries delete what its forerunner gave them.
        if is_due and (members or last.serial is not None):
            if (serial := catalog_members.next_serial(last.serial, int(time.time()))) is None:
                return
            self._adopt(_Edition(serial, members))
            logger.info("The catalog has %d zones, under serial %d", len(members), serial)
        self._facts, self._peers = facts, peers

    def _adopt(self, edition: _Edition | None) -> None:
        if edition and self._name:
            text = zone_files.text(_records(self._name, edition)).decode()
            files.write(service.catalog_file(self._name), text, 0o640, "bind")
            run("rndc", "reload", self._name)
            self._edition = edition

    def _read(self, server: Address, known: int | None) -> _Edition | None:
        """Return the server's edition, if that is newer than the known serial."""
        assert self._name
        soa = transfers.soas([self._name], server, timeout=0.5).get(self._name)
        if soa is None or (known is not None and not is_newer(soa.serial, known)):
            return None
        with transfers.connect(server) as connection:
            records = next(connection.transfer([self._name])).records
        if (soa := bulk_reader.soa(records)) is None:
            raise transfers.Broken("its transfer is refused")
        pointers = (record for record in records if record.type == PTR)
        members = {r.owner[1 : 1 + r.owner[0]].decode(): _text(r.data) for r in pointers}
        return _Edition(soa.serial, members)


def _records(name: str, edition: _Edition) -> list[Record]:
    apex = _wire(name)
    return [
        Record(apex, SOA, 0, 2 * _NOWHERE + struct.pack("!5I", edition.serial, *_TIMERS)),
        Record(apex, NS, 0, _NOWHERE),
        Record(b"\7version" + apex, TXT, 0, _VERSION),
        *(
            Record(bytes([len(member)]) + member.encode() + b"\5zones" + apex, PTR, 0, _wire(zone))
            for member, zone in edition.members.items()
        ),
    ]


@lru_cache(2**18)
def _wire(name: str) -> bytes:
    return dns.name.from_text(name).to_digestable()


@lru_cache(2**18)
def _text(wire: bytes) -> str:
    return dns.name.from_wire(wire, 0)[0].to_text(omit_final_dot=True)

"""Find the name servers that the zones name, and the addresses that the zones give them."""

import heapq
from collections.abc import Collection

import dns.exception
import dns.flags
import dns.message
import dns.query
from dns.rdatatype import AAAA, NS, A, RdataType

from designate_bind.plan.model import LOOPBACK, Address, ip
from designate_bind.system.commands import HostError
from designate_bind.zones.zone import Zone

# Designate gives every zone of a pool the same NS records, so a few zones tell all.
_ZONES, _MOST = 3, 16


def find(zones: Collection[Zone]) -> dict[str, tuple[Address, ...]]:
    served = (zone.name for zone in zones if zone.serial is not None and zone.is_secondary)
    names = {name.lower() for zone in heapq.nsmallest(_ZONES, served) for name in _ask(zone, NS)}
    return {
        name: tuple(Address(str(ip(a))) for a in (*_ask(name, A), *_ask(name, AAAA)))
        for name in sorted(names)[:_MOST]
    }


def _ask(name: str, kind: RdataType) -> list[str]:
    try:
        query = dns.message.make_query(name, kind, flags=0)
        reply, _ = dns.query.udp_with_fallback(query, LOOPBACK, timeout=2)
    except (OSError, dns.exception.DNSException) as error:
        raise HostError(f"named on {LOOPBACK} does not answer") from error
    sets = [found for found in reply.answer if found.rdtype == kind and reply.flags & dns.flags.AA]
    return sorted(str(record) for found in sets for record in found)[:_MOST]

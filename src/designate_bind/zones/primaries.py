"""Ask a zone's primaries, which are Designate's, for its serial."""

import math
import time

import dns.exception
import dns.flags
import dns.message
import dns.query
from dns.rcode import NOERROR, NXDOMAIN, REFUSED
from dns.rdatatype import SOA

from designate_bind.named import liveness
from designate_bind.zones.decision import Answer
from designate_bind.zones.zone import Server, Zone

_TRIES, _TIMEOUT, _SILENT_SECONDS, _AWAY_SECONDS = 2, 1, 10, 60


class Primaries:
    """Asks one question at a time, because each costs Designate a database query."""

    def __init__(self) -> None:
        # Since when each silent server has been silent, and when it was last asked.
        self._silent: dict[Server, tuple[float, float]] = {}
        self._has_returned = False

    def ask(self, zone: Zone) -> Answer | None:
        """Return None if no primary says whether it has the zone."""
        for server in zone.primaries:
            since, asked = self._silent.get(server, (now := time.monotonic(), -math.inf))
            if now < asked + _SILENT_SECONDS:  # however many zones name that server
                continue
            if (reply := _ask(zone.name, server)) is None:
                self._silent[server] = since, time.monotonic()
                continue
            self._silent.pop(server, None)
            # A Designate that was only slow for a moment must not get a question for every zone.
            self._has_returned |= now > since + _AWAY_SECONDS
            soas = [found for found in reply.answer if found.rdtype == SOA]
            if soas and reply.flags & dns.flags.AA and soas[0].name == reply.question[0].name:
                return Answer(server, next(iter(soas[0])).serial)
            if reply.rcode() in (NOERROR, NXDOMAIN, REFUSED):
                return Answer(server, None)
        return None

    def take_return(self) -> bool:
        """Return whether a server has come back from a long silence since the last call."""
        has_returned, self._has_returned = self._has_returned, False
        return has_returned


def _ask(name: str, server: Server) -> dns.message.Message | None:
    query = dns.message.make_query(name, SOA, flags=0)
    for _ in range(_TRIES):
        try:
            with liveness.udp_socket(*server) as connection:
                connection.setblocking(False)
                return dns.query.udp(query, server[0], _TIMEOUT, server[1], sock=connection)
        except (OSError, ValueError, dns.exception.DNSException):
            continue
    return None

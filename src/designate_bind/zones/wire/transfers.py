"""Ask a server about many zones over one connection: for their SOAs, or for their records.

named and dig open a connection for each zone. Every closed connection keeps its port for a minute.
With thousands of those, the kernel's search for a free port takes far longer than a transfer.
"""

import random
import re
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NamedTuple

import dns.exception
import dns.tsig
from dns.rdatatype import AXFR, OPT, SOA

from designate_bind.named import liveness
from designate_bind.named.service import PEERS_KEY_FILE
from designate_bind.plan.model import LOOPBACK, Address
from designate_bind.system import files
from designate_bind.system.commands import HostError
from designate_bind.zones.wire import bulk_reader
from designate_bind.zones.wire.bulk_reader import Record, Soa
from designate_bind.zones.wire.bulk_signer import Query, Signer, unsigned_query

_TIMEOUT_SECONDS = 10
_TRIES = 3
# Enough to hide the round trip, and few enough for any socket's buffer.
_QUERIES_AT_ONCE = 32


class Broken(Exception):
    """The connection cannot be used any more."""


class Transfer(NamedTuple):
    name: str
    # Empty if the server declines.
    records: list[Record]
    # The seconds since the server last refreshed the zone.
    age: int


class Connection:
    def __init__(self, link: socket.socket, key: dns.tsig.Key):
        self._link, self._signer = link, Signer(key)

    def transfer(self, names: Iterable[str]) -> Iterator[Transfer]:
        """Yield each zone. The server prepares the next zone while the caller stores this one."""
        try:
            waiting = None
            for name in (*names, None):
                found = waiting and self._receive(*waiting)
                waiting = (name, self._send(name)) if name is not None else None
                if found:
                    yield found
        except (OSError, ValueError, IndexError, dns.exception.DNSException) as error:
            raise Broken(error) from error

    def _send(self, name: str) -> Query:
        query = self._signer.query(name, AXFR, random.getrandbits(16))
        self._link.sendall(len(query.wire).to_bytes(2, "big") + query.wire)
        return query

    def _receive(self, name: str, query: Query) -> Transfer:
        found: list[Record] = []
        signed_so_far = timers = None
        while len(found) < 2 or found[-1].type != SOA:  # the SOA comes first and last
            reply = self._read(int.from_bytes(self._read(2), "big"))
            if bulk_reader.response_code(reply):
                return Transfer(name, [], 0)
            *placed, (offset, signature) = bulk_reader.records(reply)
            signed_so_far = self._signer.verify(query, reply, offset, signature, signed_so_far)
            records = [record for _, record in placed]
            timers = timers or bulk_reader.soa(records)
            found += (record for record in records if record.type != OPT)
        age = timers.expire - timers.expires_in if timers and timers.expires_in is not None else 0
        return Transfer(name, found[:-1], max(age, 0))

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := self._link.recv(size - len(data))):
                raise Broken("the connection was closed")
            data += more
        return data


@contextmanager
def connect(server: Address) -> Iterator[Connection]:
    try:
        link = socket.create_connection((server, 53), _TIMEOUT_SECONDS)
    except OSError as error:
        raise Broken(error.strerror or error) from error
    with link:
        yield Connection(link, _peers_key())


def soas(names: Iterable[str], server: Address, timeout: float = 2) -> dict[str, Soa]:
    """Return the SOA of each of the zones that the server has loaded.

    A query to a peer is signed, so that allowed_nets lets it in. The reply's signature is not
    checked: it only tells when to fetch a signed list.
    """
    signer, found = Signer(_peers_key()), {}

    def query(name: str, query_id: int) -> bytes:
        if server == LOOPBACK:  # signing would double the time for a whole unit's zones
            return unsigned_query(name, SOA, query_id)
        return signer.query(name, SOA, query_id).wire

    numbered = enumerate(names, start=random.getrandbits(16))
    try:
        with liveness.udp_socket(server) as connection:
            connection.settimeout(timeout)
            while batch := {n % 2**16: name for n, name in islice(numbered, _QUERIES_AT_ONCE)}:
                queries = {n: query(name, n) for n, name in batch.items()}
                for query_id, reply in _exchange(connection, queries).items():
                    with suppress(ValueError):
                        records = (
                            bulk_reader.records(reply) if bulk_reader.has_answer(reply) else ()
                        )
                        if soa := bulk_reader.soa([record for _, record in records]):
                            found[batch[query_id]] = soa
    except OSError as error:
        raise HostError(f"named on {server} does not answer") from error
    return found


def _peers_key() -> dns.tsig.Key:
    """Return the key to sign with. During a rotation the file has a second one."""
    first = re.search(r'key "(\S+)".*?secret "(\S+)"', files.read(PEERS_KEY_FILE) or "", re.S)
    if not first:
        raise HostError(f"{PEERS_KEY_FILE} has no key")
    return dns.tsig.Key(first[1], first[2], dns.tsig.HMAC_SHA256)


def _exchange(connection: socket.socket, queries: dict[int, bytes]) -> dict[int, bytes]:
    """Return the reply to each query, by its id. Only the unanswered queries are sent again."""
    replies = {}
    for _ in range(_TRIES):
        with suppress(OSError):
            for query_id in queries.keys() - replies.keys():
                connection.send(queries[query_id])
            while len(replies) < len(queries):
                reply = connection.recv(4096)
                # Any other is a late reply to an earlier query.
                if (query_id := int.from_bytes(reply[:2], "big")) in queries:
                    replies[query_id] = reply
            return replies
    raise TimeoutError

"""Ask a server about many zones over one connection: for their serials, or for their records.

named and dig open a connection for each zone. Every closed connection keeps its port for a minute.
Past some 7,000 of those, the kernel's search for a free port takes far longer than a transfer.
"""

import random
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice

import dns.exception
import dns.tsig
from dns.rdatatype import AXFR, SOA

from designate_bind.named import dns_client
from designate_bind.plan.model import Address
from designate_bind.system.commands import HostError
from designate_bind.zones.wire import bulk_reader
from designate_bind.zones.wire.bulk_reader import Record
from designate_bind.zones.wire.bulk_signer import Signer

TIMEOUT_SECONDS = 10
_TRIES = 3
# Enough to hide the round trip, and few enough for any socket's buffer.
_QUERIES_AT_ONCE = 32


class Broken(Exception):
    """The connection cannot be used any more."""


class Connection:
    def __init__(self, link: socket.socket, key: dns.tsig.Key):
        self._link, self._signer = link, Signer(key)

    def transfer(self, zone: str) -> list[Record] | None:
        """Return the zone's records, or None if the server declines."""
        found: list[Record] = []
        try:
            query = self._signer.query(zone, AXFR, random.getrandbits(16))
            self._link.sendall(len(query.wire).to_bytes(2, "big") + query.wire)
            signed_so_far = None
            while len(found) < 2 or found[-1].type != SOA:  # the SOA comes first and last
                reply = self._read(int.from_bytes(self._read(2), "big"))
                if bulk_reader.response_code(reply):
                    return None
                *records, (offset, signature) = bulk_reader.records(reply)
                signed_so_far = self._signer.verify(query, reply, offset, signature, signed_so_far)
                found += (record for _, record in records)
        except (OSError, ValueError, IndexError, dns.exception.DNSException) as error:
            raise Broken(error) from error
        return found[:-1]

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
        link = socket.create_connection((server, 53), TIMEOUT_SECONDS)
    except OSError as error:
        raise Broken(error.strerror or error) from error
    with link:
        yield Connection(link, dns_client.peers_key())


def serials(names: Iterable[str], server: Address) -> dict[str, int]:
    """Return the serial of each of the zones that the server has loaded.

    The replies' signatures are not checked: a wrong serial only makes named ask its primary.
    """
    signer, found = Signer(dns_client.peers_key()), {}
    numbered = enumerate(names, start=random.getrandbits(16))
    try:
        with dns_client.udp_socket(server) as connection:
            connection.settimeout(2)
            while batch := {n % 2**16: name for n, name in islice(numbered, _QUERIES_AT_ONCE)}:
                queries = {n: signer.query(name, SOA, n).wire for n, name in batch.items()}
                replies = _exchange(connection, queries)
                for query_id, name in batch.items():
                    with suppress(ValueError):
                        if (serial := bulk_reader.serial(replies[query_id])) is not None:
                            found[name] = serial
    except OSError as error:
        raise HostError(f"{server} stopped answering") from error
    return found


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

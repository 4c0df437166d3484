"""Transfer many zones over one connection.

named and dig open one for each zone. Every closed one keeps its port for a minute, and past
some 7,000 of those the kernel's search for a free port takes far longer than a transfer.
"""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from host import packets, tsig
from host.packets import Record
from service_ips.model import Address

PATIENCE_SECONDS = 10


class Broken(Exception):
    """The connection is of no more use."""


class Connection:
    def __init__(self, link: socket.socket, key: bytes):
        self._link, self._key = link, key

    def transfer(self, zone: str) -> list[Record] | None:
        """The zone's records, or None if the server declines."""
        exchange = tsig.Exchange(packets.query(zone, packets.AXFR), self._key)
        found: list[Record] = []
        try:
            self._link.sendall(packets.with_length(exchange.query))
            while len(found) < 2 or found[-1].type != packets.SOA:  # it comes first and last
                reply = self._read(int.from_bytes(self._read(2), "big"))
                if packets.response_code(reply):
                    return None
                found += exchange.verified(reply)
        except (OSError, ValueError, IndexError) as error:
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
        link = socket.create_connection((server, 53), PATIENCE_SECONDS)
    except OSError as error:
        raise Broken(error.strerror or error) from error
    with link:
        yield Connection(link, tsig.peers_key())

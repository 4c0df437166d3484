"""Ask a server for the serials of many zones. `dig -f` takes a minute for what takes seconds."""

import socket
from collections.abc import Iterable
from contextlib import suppress

from host import health, packets, tsig
from host.system import HostError
from service_ips.model import Address

_TRIES = 3


def of(names: Iterable[str], server: Address) -> dict[str, int]:
    """Zones that the server has not loaded are left out.

    The queries are signed, because allowed_nets may leave the units out. The replies go
    unchecked: a wrong serial only has named ask its primary.
    """
    key, found = tsig.peers_key(), {}
    with socket.socket(health.family(server), socket.SOCK_DGRAM) as connection:
        connection.settimeout(2)
        connection.connect((server, 53))
        for name in names:
            reply = _exchange(connection, tsig.Exchange(packets.query(name), key).query)
            if reply is None:
                raise HostError(f"{server} stopped answering")
            if (serial := _serial(reply)) is not None:
                found[name] = serial
    return found


def _exchange(connection: socket.socket, query: bytes) -> bytes | None:
    for _ in range(_TRIES):
        with suppress(OSError):
            connection.send(query)
            while (reply := connection.recv(4096))[:2] != query[:2]:
                pass  # a late reply to an earlier query
            return reply
    return None


def _serial(reply: bytes) -> int | None:
    has_answer = reply[6:8] != bytes(2)
    with suppress(ValueError):
        for _, record in packets.records(reply) if has_answer else ():
            if record.type == packets.SOA:
                return int.from_bytes(record.data[-20:-16], "big")  # the first of five numbers
    return None

"""Ask a server for the serials of many zones. `dig -f` takes a minute for what takes seconds."""

import base64
import hmac
import re
import socket
import struct
import time
from collections.abc import Iterable
from contextlib import suppress

from host import health, system, zones
from host.system import HostError
from service_ips.model import Address

_ALGORITHM = health.packed_name("hmac-sha256")
_TSIG, _ANY, _FUDGE_SECONDS = 250, 255, 300
_TRIES = 3


def of(names: Iterable[str], server: Address) -> dict[str, int]:
    """Zones that the server has not loaded are left out."""
    secret = re.search(r'secret "(\S+)"', system.read(zones.KEY_FILE) or "")
    if not secret:
        raise HostError(f"{zones.KEY_FILE} has no key")
    key, found = base64.b64decode(secret[1]), {}
    with socket.socket(health.family(server), socket.SOCK_DGRAM) as connection:
        connection.settimeout(2)
        connection.connect((server, 53))
        for name in names:
            query = health.soa_query(name)
            reply = _exchange(connection, _signed(query, key))
            if reply is None:
                raise HostError(f"{server} stopped answering")
            if (serial := _serial(reply, len(query))) is not None:
                found[name] = serial
    return found


def _signed(query: bytes, key: bytes) -> bytes:
    """RFC 8945, because allowed_nets may leave the units out.

    The reply's signature goes unchecked: a wrong serial only has named ask its primary.
    """
    owner = health.packed_name(zones.KEY_NAME)
    when = int(time.time()).to_bytes(6, "big") + struct.pack("!H", _FUDGE_SECONDS)
    scope, no_error = struct.pack("!HI", _ANY, 0), bytes(4)
    mac = hmac.digest(key, query + owner + scope + _ALGORITHM + when + no_error, "sha256")
    data = _ALGORITHM + when + struct.pack("!H", len(mac)) + mac + query[:2] + no_error
    record = owner + struct.pack("!H", _TSIG) + scope + struct.pack("!H", len(data)) + data
    return query[:10] + struct.pack("!H", 1) + query[12:] + record


def _exchange(connection: socket.socket, query: bytes) -> bytes | None:
    for _ in range(_TRIES):
        with suppress(OSError):
            connection.send(query)
            while (reply := connection.recv(4096))[:2] != query[:2]:
                pass  # a late reply to an earlier query
            return reply
    return None


def _serial(reply: bytes, answer_at: int) -> int | None:
    if len(reply) <= answer_at or reply[6:8] == bytes(2):
        return None
    # The owner is labels that end in a zero, or in a pointer of two bytes.
    at = answer_at
    while 0 < reply[at] < 0xC0:
        at += 1 + reply[at]
    at += 2 if reply[at] else 1
    end = at + 10 + int.from_bytes(reply[at + 8 : at + 10], "big")
    return int.from_bytes(reply[end - 20 : end - 16], "big")  # the first of five numbers

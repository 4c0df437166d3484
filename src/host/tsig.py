"""Sign a query with the peers' key, and check the replies to it (RFC 8945)."""

import base64
import hmac
import re
import struct
import time

from host import packets, system, zones
from host.packets import Record, with_length
from host.system import HostError

_OWNER, _ALGORITHM = packets.packed_name(zones.KEY_NAME), packets.packed_name("hmac-sha256")
_ANY, _FUDGE_SECONDS, _TIMERS_SIZE = 255, 300, 8
_SCOPE, _NO_ERROR = struct.pack("!HI", _ANY, 0), bytes(4)


def peers_key() -> bytes:
    secret = re.search(r'secret "(\S+)"', system.read(zones.KEY_FILE) or "")
    if not secret:
        raise HostError(f"{zones.KEY_FILE} has no key")
    return base64.b64decode(secret[1])


class Exchange:
    """A signed query. The signature of each reply covers the signature before it."""

    def __init__(self, query: bytes, key: bytes):
        timers = int(time.time()).to_bytes(6, "big") + struct.pack("!H", _FUDGE_SECONDS)
        self._key, self._is_first_reply = key, True
        self._mac = hmac.digest(key, query + _variables(timers), "sha256")
        data = _ALGORITHM + timers + with_length(self._mac) + query[:2] + _NO_ERROR
        record = _OWNER + struct.pack("!H", packets.TSIG) + _SCOPE + with_length(data)
        self.query = _recounted(query, +1) + record

    def verified(self, reply: bytes) -> list[Record]:
        """The reply's records. Raises ValueError unless it is signed, as named signs each."""
        found = list(packets.records(reply))
        if not found or found[-1][1].type != packets.TSIG:
            raise ValueError("a reply is not signed")
        end, signature = found.pop()
        rest = signature.data[len(_ALGORITHM) :]
        timers, rest = rest[:_TIMERS_SIZE], rest[_TIMERS_SIZE:]
        covered = with_length(self._mac) + _recounted(reply[:end], -1)
        covered += _variables(timers) if self._is_first_reply else timers
        self._mac, self._is_first_reply = hmac.digest(self._key, covered, "sha256"), False
        expected = with_length(self._mac)
        if not hmac.compare_digest(expected, rest[: len(expected)]):
            raise ValueError("a reply's signature is wrong")
        return [record for _, record in found]


def _variables(timers: bytes) -> bytes:
    return _OWNER + _SCOPE + _ALGORITHM + timers + _NO_ERROR


def _recounted(message: bytes, change: int) -> bytes:
    """With another count of additional records, of which the signature is one."""
    (count,) = struct.unpack_from("!H", message, 10)
    return message[:10] + struct.pack("!H", (count + change) & 0xFFFF) + message[12:]

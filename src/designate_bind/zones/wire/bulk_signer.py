"""Sign queries and verify replies in bulk.

dnspython computes and checks every signature. Only the fields around a signature are packed here:
dnspython's objects for a message and its records cost most of the time that a copy of zones takes.
"""

import struct
import time
from typing import Any, NamedTuple

import dns.name
import dns.tsig
from dns.rdataclass import ANY, IN
from dns.rdatatype import OPT, TSIG

from designate_bind.zones.wire.bulk_reader import Record

_FUDGE_SECONDS, _HEADER = 300, struct.Struct("!6H")
# An EDNS record with the option EXPIRE (RFC 7314).
_ASK_FOR_EXPIRY = struct.pack("!BHHI3H", 0, OPT, 1232, 0, 4, 9, 0)
# The time (in two parts), the fudge, and the size of the MAC. See RFC 8945, section 4.2.
_BEFORE_MAC = struct.Struct("!HIHH")
# The query's id, the error, and the size of the other data.
_AFTER_MAC = struct.Struct("!3H")


class Query(NamedTuple):
    wire: bytes
    mac: bytes


class _Signature(NamedTuple):
    """What `dns.tsig` uses of a TSIG record."""

    algorithm: dns.name.Name
    original_id: int
    time_signed: int
    fudge: int = _FUDGE_SECONDS
    mac: bytes = b""
    error: int = 0
    other: bytes = b""

    def replace(self, **changes: Any) -> "_Signature":
        return self._replace(**changes)


def unsigned_query(zone: str, kind: int, query_id: int) -> bytes:
    question = dns.name.from_text(zone).to_digestable() + struct.pack("!2H", kind, IN)
    return _HEADER.pack(query_id, 0, 1, 0, 0, 1) + question + _ASK_FOR_EXPIRY


class Signer:
    def __init__(self, key: dns.tsig.Key):
        self._key = key
        self._owner, self._algorithm = key.name.to_digestable(), key.algorithm.to_digestable()

    def query(self, zone: str, kind: int, query_id: int) -> Query:
        now = int(time.time())
        unsigned = unsigned_query(zone, kind, query_id)
        blank = _Signature(self._key.algorithm, query_id, now)
        mac = dns.tsig.sign(unsigned, self._key, blank, now)[0].mac
        data = self._algorithm + _BEFORE_MAC.pack(*divmod(now, 2**32), blank.fudge, len(mac))
        data += mac + _AFTER_MAC.pack(query_id, 0, 0)
        record = self._owner + struct.pack("!2HIH", TSIG, ANY, 0, len(data)) + data
        return Query(
            _HEADER.pack(query_id, 0, 1, 0, 0, 2) + unsigned[_HEADER.size :] + record, mac
        )

    def verify(self, query: Query, reply: bytes, offset: int, last: Record, context: Any) -> Any:
        """Check a reply by its last record. Return the context for checking the next reply."""
        if last.type != TSIG:
            raise ValueError("a reply is not signed")  # named signs every reply
        key, now = self._key, int(time.time())
        signature = self._read(last.data)
        return dns.tsig.validate(
            reply, key, key.name, signature, now, query.mac, offset, context, multi=True
        )

    def _read(self, data: bytes) -> _Signature:
        # A signature by another algorithm is misread, and then fails to verify.
        mac_at = len(self._algorithm) + _BEFORE_MAC.size
        try:
            high, low, fudge, size = _BEFORE_MAC.unpack_from(data, len(self._algorithm))
            original_id, error, _ = _AFTER_MAC.unpack_from(data, mac_at + size)
        except struct.error as cause:
            raise ValueError("a signature is cut short") from cause
        mac, other = data[mac_at : mac_at + size], data[mac_at + size + _AFTER_MAC.size :]
        signed_at = high << 32 | low
        return _Signature(self._key.algorithm, original_id, signed_at, fudge, mac, error, other)

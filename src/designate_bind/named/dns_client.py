"""Send DNS queries, signed with the peers' key where allowed_nets may shut the units out."""

import re
import socket
from dataclasses import dataclass
from pathlib import Path

import dns.edns
import dns.exception
import dns.flags
import dns.inet
import dns.message
import dns.query
import dns.rcode
import dns.tsig
import dns.zone
from dns.rdatatype import SOA

from designate_bind.system import files
from designate_bind.system.commands import HostError

KEY_FILE = Path("/etc/bind/peers.key")

_NO_REPLY = (OSError, EOFError, dns.exception.DNSException)
_TRIES = 3
_ASK_FOR_EXPIRY = dns.edns.GenericOption(dns.edns.OptionType.EXPIRE, b"")  # RFC 7314
_LONGEST_EXPIRE = 24 * 7 * 86400  # named's limit


@dataclass(frozen=True)
class Soa:
    serial: int
    refresh: int
    expire: int
    # The seconds until the zone expires on the server that was asked.
    expires_in: int
    mailbox: str


def peers_key() -> dns.tsig.Key:
    """Return the key to sign with. During a rotation the file has a second one."""
    first = re.search(r'key "(\S+)".*?secret "(\S+)"', files.read(KEY_FILE) or "", re.S)
    if not first:
        raise HostError(f"{KEY_FILE} has no key")
    return dns.tsig.Key(first[1], first[2], dns.tsig.HMAC_SHA256)


def soa_query(zone: str, key: dns.tsig.Key | None = None) -> dns.message.Message:
    query = dns.message.make_query(zone, "SOA", use_edns=0, flags=0)
    if key:
        query.use_tsig(key)
    return query


def udp_socket(server: str, port: int = 53) -> socket.socket:
    """Return a connected socket. It learns at once that nothing listens on the port."""
    connection = socket.socket(dns.inet.af_for_address(server), socket.SOCK_DGRAM)
    try:
        connection.connect((server, port))
    except OSError:
        connection.close()
        raise
    return connection


def ask(
    query: dns.message.Message, server: str, port: int = 53, timeout: float = 1
) -> dns.message.Message | None:
    """Return the reply, or None if no valid reply comes in time."""
    try:
        with udp_socket(server, port) as connection:
            connection.setblocking(False)
            return dns.query.udp(query, server, timeout, port, sock=connection)
    except _NO_REPLY:
        return None


def replies(query: bytes, server: str) -> bool:
    """Return whether the server replies to a query over both UDP and TCP.

    The watcher asks every address all day, and parsing the replies would be most of its work.
    """
    try:
        with udp_socket(server) as udp:
            udp.settimeout(1)
            udp.send(query)
            udp.recv(1)
        with socket.create_connection((server, 53), timeout=1) as tcp:
            tcp.sendall(len(query).to_bytes(2, "big") + query)
            return bool(tcp.recv(4096))
    except OSError:
        return False


def zone_status(zone: str, server: str, port: int = 53, signed: bool = False) -> str | None:
    """Return the response code for the zone's SOA, or None if the server does not reply.

    The code is NOERROR only if the server has the zone itself.
    """
    query = soa_query(zone, peers_key() if signed else None)
    replies = (ask(query, server, port, timeout=2) for _ in range(_TRIES))
    if (reply := next(filter(None, replies), None)) is None:
        return None
    code = dns.rcode.to_text(reply.rcode())
    has_zone = reply.flags & dns.flags.AA and reply.answer
    return "REFUSED" if code == "NOERROR" and not has_zone else code


def soa(zone: str, server: str, key: dns.tsig.Key) -> Soa | None:
    """Return the SOA if the server serves the zone. Raise HostError if it does not reply."""
    query = dns.message.make_query(zone, "SOA", options=[_ASK_FOR_EXPIRY], flags=0)
    query.use_tsig(key)
    reply = next(filter(None, (ask(query, server) for _ in range(_TRIES))), None)
    if reply is None:
        raise HostError(f"{server} does not answer")
    if not (reply.flags & dns.flags.AA and reply.answer and reply.answer[0].rdtype == SOA):
        return None
    record = next(iter(reply.answer[0]))
    expire = min(record.expire, _LONGEST_EXPIRE)
    options = reply.get_options(_ASK_FOR_EXPIRY.otype)
    left = int.from_bytes(options[0].to_wire() or b"", "big") if options else expire
    return Soa(record.serial, record.refresh, expire, left, record.rname.to_text())


def transfer(zone: str, server: str) -> dns.zone.Zone | None:
    """Return a zone by a signed transfer, or None if the transfer fails."""
    key = peers_key()
    try:
        return dns.zone.from_xfr(dns.query.xfr(server, zone, timeout=10, keyring={key.name: key}))
    except _NO_REPLY:
        return None

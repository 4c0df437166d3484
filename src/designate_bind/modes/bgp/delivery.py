"""Find out whether a router delivers an anycast address to some unit.

A session that is up proves nothing, since the router may filter the route. And this machine
answers its own queries itself. So a query goes to the router's MAC, and a packet socket sees what
comes back: that query, or another unit's reply. The kernel takes both for forgeries.

A second query goes the other way, from the anycast address. A port may refuse to let that out.
"""

import select
import socket
import struct
import time
from collections.abc import Collection

from designate_bind.named import liveness
from designate_bind.network import bpf
from designate_bind.network.bpf import JUMP_IF_EQUAL, LOAD_HALF, RETURN
from designate_bind.plan.model import Address, Mac, ip

_SECONDS, _TTL, _DNS = 0.5, 64, 53
# By IP version: the EtherType, and the size of the header, which ends with the two addresses.
_FAMILIES = {4: (socket.AF_INET, 0x0800, 20), 6: (socket.AF_INET6, 0x86DD, 40)}


def reached(
    wanted: Collection[Address], source: Address, link: str, routers: Collection[Mac]
) -> set[Address]:
    """Return the addresses that work both ways. `source` is an own address of their family."""
    arrived = _come_back(wanted, source, link, routers, is_outward=False)
    return _come_back(arrived, source, link, routers, is_outward=True)


def _come_back(
    wanted: Collection[Address],
    source: Address,
    link: str,
    routers: Collection[Mac],
    is_outward: bool,
) -> set[Address]:
    family, ethertype, header = _FAMILIES[ip(source).version]
    missing, width = {ip(address).packed: address for address in wanted}, len(ip(source).packed)
    with (
        socket.socket(family, socket.SOCK_DGRAM) as reserved,
        socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as wire,
    ):
        reserved.bind((source, 0))
        port = reserved.getsockname()[1]
        ours_alone = [
            *((LOAD_HALF, 0, 0, header), (JUMP_IF_EQUAL, 2, 0, port)),
            *((LOAD_HALF, 0, 0, header + 2), (JUMP_IF_EQUAL, 0, 1, port)),
            *((RETURN, 0, 0, header), (RETURN, 0, 0, 0)),
        ]
        bpf.attach(wire, ours_alone)
        wire.bind((link, ethertype))

        def listen(seconds: float) -> None:
            end = time.monotonic() + seconds
            while missing and select.select([wire], [], [], max(end - time.monotonic(), 0))[0]:
                packet = wire.recv(header)
                missing.pop(packet[-width:], None)
                missing.pop(packet[-2 * width : -width], None)

        for mac in routers:
            for target in list(missing):
                to = (link, ethertype, 0, 0, bytes.fromhex(mac.replace(":", "")))
                ends = (target, ip(source).packed) if is_outward else (ip(source).packed, target)
                wire.sendto(query(*ends, port), to)
                listen(0)
            listen(_SECONDS)
    return set(wanted) - set(missing.values())


def query(source: bytes, target: bytes, port: int) -> bytes:
    """Return an IP packet with a query for the health zone."""
    length, ends = 8 + len(liveness.QUERY), source + target
    start = struct.pack("!HHH", port, _DNS, length)
    covered = ends + struct.pack("!HH", socket.IPPROTO_UDP, length) + start + liveness.QUERY
    datagram = start + _checksum(covered) + liveness.QUERY
    if len(source) == 16:
        return struct.pack("!IHBB", 6 << 28, length, socket.IPPROTO_UDP, _TTL) + ends + datagram
    fields = struct.pack("!BxH4xBB", 0x45, 20 + length, _TTL, socket.IPPROTO_UDP)
    return fields + _checksum(fields + ends) + ends + datagram


def _checksum(data: bytes) -> bytes:
    # The ones' complement sum of 16-bit words is the remainder by 0xFFFF.
    return (0xFFFF - int.from_bytes(data + bytes(len(data) % 2), "big") % 0xFFFF).to_bytes(
        2, "big"
    )

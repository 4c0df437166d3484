"""Listen to VRRP on a link, and test whether it gets through.

A stand-by sends nothing, so silence proves nothing. So the units greet each other in VRRP's own
IP protocol. A greeting has router id 0, which is never in use, so keepalived ignores it.
"""

import enum
import socket
import struct
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

from designate_bind.network import bpf
from designate_bind.plan.model import Address, ip

_PROTOCOL, _TTL = 112, 255
_GROUPS = {4: "224.0.0.18", 6: "ff02::12"}
_IP_PKTINFO = 8
# Version and type, router id, priority, count, interval, checksum. Then the plan's revision.
_GREETING = struct.Struct("!BBBBHHQ")
_MOST_PACKETS, _LONGEST_PACKET = 2000, 128
_MIXER = 0x9E3779B1


class Kind(enum.IntEnum):
    HELLO = 1
    # The two replies.
    PEER = 2
    NOT_A_PEER = 3


@dataclass(frozen=True)
class Greeting:
    source: Address
    kind: int
    revision: int


@dataclass(frozen=True)
class Advertisement:
    source: Address
    router_id: int
    address: Address


class VrrpSocket:
    def __init__(self, interface: str, source: Address):
        self._source, index = ip(source), socket.if_nametoindex(interface)
        group = ip(_GROUPS[self._source.version]).packed
        if self._source.version == 4:
            family, level = socket.AF_INET, socket.IPPROTO_IP
            options = {
                socket.IP_TTL: _TTL,
                socket.IP_ADD_MEMBERSHIP: struct.pack("4s4xi", group, index),
            }
            self._sender = (level, _IP_PKTINFO, struct.pack("i4s4x", index, self._source.packed))
        else:
            family, level = socket.AF_INET6, socket.IPPROTO_IPV6
            options = {
                socket.IPV6_UNICAST_HOPS: _TTL,
                socket.IPV6_RECVHOPLIMIT: 1,
                socket.IPV6_JOIN_GROUP: struct.pack("16si", group, index),
            }
            sender = struct.pack("16si", self._source.packed, index)
            self._sender = (level, socket.IPV6_PKTINFO, sender)
        self._socket = socket.socket(family, socket.SOCK_RAW | socket.SOCK_NONBLOCK, _PROTOCOL)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
        for option, value in options.items():
            self._socket.setsockopt(level, option, value)
        self.index = index
        self._ignored: tuple[Address, ...] = ()

    def close(self) -> None:
        self._socket.close()

    def ignore(self, addresses: tuple[Address, ...]) -> None:
        """Receive no advertisement for these addresses. Each has ten a second."""
        if addresses != self._ignored:
            bpf.attach(self._socket, _all_but(addresses, self._source.version))
            self._ignored = addresses

    def greet(self, peer: Address, kind: Kind, revision: int) -> None:
        packet = _GREETING.pack(0x31, 0, kind, 0, 0, 0, revision)
        with suppress(OSError):  # the link is down, or a firewall here refuses it
            self._socket.sendmsg([packet], [self._sender], 0, (peer, 0))

    def receive(self) -> list[Greeting | Advertisement]:
        """Return what has come from the link itself since the last call, each packet once."""
        packets = set()
        with suppress(OSError):  # there are no more
            for _ in range(_MOST_PACKETS):
                data, extras, _, sender = self._socket.recvmsg(_LONGEST_PACKET, 32)
                if self._source.version == 4:
                    ttl, data = data[8], data[4 * (data[0] & 15) :]
                else:
                    ttl = int.from_bytes(extras[0][2], sys.byteorder)
                if ttl == _TTL:
                    packets.add((sender[0], data))
        return list(filter(None, (self._parse(*packet) for packet in packets)))

    def _parse(self, sender: str, data: bytes) -> Greeting | Advertisement | None:
        source, size = Address(sender.partition("%")[0]), len(self._source.packed)
        if len(data) == _GREETING.size and data[1] == 0:
            _, _, kind, *_, revision = _GREETING.unpack(data)
            return Greeting(source, kind, revision)
        if len(data) >= 8 + size and data[1]:
            first = socket.inet_ntop(self._socket.family, data[8 : 8 + size])
            return Advertisement(source, data[1], Address(str(ip(first))))
        return None


def _all_but(addresses: Iterable[Address], version: int) -> list[bpf.Instruction]:
    """Return a filter that knows an IPv4 address by its one word, and an IPv6 one by a hash."""
    header, words = (20, 1) if version == 4 else (0, 4)  # only IPv4's sockets get the IP header
    keep, drop = (bpf.RETURN, 0, 0, _LONGEST_PACKET), (bpf.RETURN, 0, 0, 0)
    program = [(bpf.LOAD_BYTE, 0, 0, header + 1), (bpf.JUMP_IF_EQUAL, 0, 1, 0), keep]  # a greeting
    program.append((bpf.LOAD_WORD, 0, 0, header + 8))
    for word in range(1, words):
        program += [(bpf.MULTIPLY, 0, 0, _MIXER), (bpf.COPY_TO_X, 0, 0, 0)]
        program += [(bpf.LOAD_WORD, 0, 0, header + 8 + 4 * word), (bpf.ADD_X, 0, 0, 0)]
    for address in (each for each in map(ip, addresses) if each.version == version):
        parts = struct.unpack(f"!{words}I", address.packed)
        hashed = reduce(lambda total, part: total * _MIXER + part, parts) % 2**32
        program += [(bpf.JUMP_IF_EQUAL, 0, 1, hashed), drop]
    return [*program, keep]

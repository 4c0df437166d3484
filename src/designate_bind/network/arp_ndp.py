"""Ask the link who holds an address, and tell it that we do: ARP and IPv6 neighbour discovery.

arping and ndisc6 take one address a run, and up to a second for it; neither can
announce an IPv6 address.
"""

import select
import socket
import struct
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress

from designate_bind.network import bpf, iproute
from designate_bind.network.bpf import JUMP_IF_EQUAL, LOAD_BYTE, RETURN
from designate_bind.network.iproute import Interface
from designate_bind.plan.model import Address, Mac, ip, network
from designate_bind.system.commands import HostError

_PROBES, _PROBE_INTERVAL = 3, 0.1

_ETH_P_ARP, _ETH_P_IPV6, _IPV6_HEADER_SIZE = 0x0806, 0x86DD, 40
_ARP_REQUEST = struct.pack("!HHBBH", 1, 0x0800, 6, 4, 1)
_SOLICITATION, _ADVERTISEMENT = 135, 136
_SOURCE_MAC, _TARGET_MAC = 1, 2
_OVERRIDE = 0x20
# A program that passes only neighbour advertisements, and so none of the DNS traffic.
_FILTER = (
    (LOAD_BYTE, 0, 0, 6),  # the next header
    (JUMP_IF_EQUAL, 0, 3, socket.IPPROTO_ICMPV6),
    (LOAD_BYTE, 0, 0, _IPV6_HEADER_SIZE),  # the message's type
    (JUMP_IF_EQUAL, 0, 1, _ADVERTISEMENT),
    (RETURN, 0, 0, 1500),
    (RETURN, 0, 0, 0),
)


def probe(interface: Interface, addresses: Iterable[Address]) -> dict[Address, set[Mac]]:
    """Return the MACs that answer for each address."""
    if not interface.has_carrier:
        raise HostError(f"{interface.name} has no carrier")
    answers: dict[Address, set[Mac]] = {address: set() for address in addresses}
    try:
        with ExitStack() as stack:
            links = _open(stack, interface, answers)
            for _ in range(_PROBES):
                for address in answers:
                    links[ip(address).version].ask(address)
                    _listen(links.values(), answers, 0)
                _listen(links.values(), answers, _PROBE_INTERVAL)
    except OSError as error:
        raise HostError(f"cannot probe on {interface.name}: {error.strerror}") from error
    return answers


def overhear(interface: Interface, addresses: Iterable[Address], seconds: float) -> set[Address]:
    """Return the addresses that some machine announces, unasked, within this time."""
    heard: dict[Address, set[Mac]] = {address: set() for address in addresses}
    with suppress(OSError), ExitStack() as stack:
        _listen(_open(stack, interface, heard).values(), heard, seconds)
    return {address for address, macs in heard.items() if macs - {interface.mac}}


def announce(links: Mapping[Address, str]) -> None:
    """Point neighbours' caches at this machine, for those of the addresses that are up here."""
    interfaces = iproute.interfaces() if links else {}
    up = iproute.locate(interfaces)
    for name in interfaces.keys() & links.values():
        ours = [address for address in links if links[address] == name and address in up]
        # On a link that is down there is nobody to tell.
        with suppress(OSError, HostError), ExitStack() as stack:
            sockets = _open(stack, interfaces[name], ours)
            for address in ours:
                sockets[ip(address).version].announce(address)


def advertised(message: bytes, sender: bytes) -> tuple[bytes, bytes] | None:
    """Return a neighbour advertisement's address, and its MAC or else that of the `sender`."""
    if len(message) < 24:
        return None
    options = message[24:]
    while len(options) >= 8 and options[1] and options[0] != _TARGET_MAC:
        options = options[8 * options[1] :]
    has_mac = len(options) >= 8 and options[0] == _TARGET_MAC
    return message[8:24], options[2:8] if has_mac else sender


class _Arp:
    def __init__(self, interface: Interface, mac: bytes, stack: ExitStack):
        self._mac, self._everyone = mac, (interface.name, _ETH_P_ARP, 0, 0, b"\xff" * 6)
        self.socket = stack.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM))
        self.socket.bind((interface.name, _ETH_P_ARP))
        self._own = [
            (entry.address, network(f"{entry.address}/{entry.prefix}", strict=False))
            for entry in interface.entries
            if not entry.has_host_prefix and "secondary" not in entry.flags
        ]

    def ask(self, address: Address) -> None:
        # Any holder answers 0.0.0.0 (RFC 5227), but Neutron lets only the port's own address out.
        senders = [own for own, subnet in self._own if ip(address) in subnet and own != address]
        for sender in ("0.0.0.0", *senders[:1]):
            self._request(ip(sender).packed, ip(address).packed)

    def announce(self, address: Address) -> None:
        self._request(ip(address).packed, ip(address).packed)

    def receive(self) -> tuple[bytes, bytes] | None:
        packet = self.socket.recv(128)
        is_ipv4 = len(packet) >= 28 and packet[2:6] == _ARP_REQUEST[2:6]
        return (packet[14:18], packet[8:14]) if is_ipv4 else None

    def _request(self, sender: bytes, target: bytes) -> None:
        self.socket.sendto(_ARP_REQUEST + self._mac + sender + bytes(6) + target, self._everyone)


class _Ndp:
    def __init__(self, interface: Interface, mac: bytes, stack: ExitStack):
        self._mac, self._index = mac, interface.index
        out = socket.socket(socket.AF_INET6, socket.SOCK_RAW, socket.IPPROTO_ICMPV6)
        self._out = stack.enter_context(out)
        out.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.name.encode())
        out.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_HOPS, 255)
        out.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_MULTICAST_LOOP, 0)
        # Only this kind of socket tells the frame's source.
        self.socket = stack.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM))
        bpf.attach(self.socket, _FILTER)
        self.socket.bind((interface.name, _ETH_P_IPV6))

    def ask(self, address: Address) -> None:
        group = ip("ff02::1:ff00:0") + (int(ip(address)) & 0xFFFFFF)
        self._send(_SOLICITATION, 0, address, _SOURCE_MAC, str(group))

    def announce(self, address: Address) -> None:
        self._send(_ADVERTISEMENT, _OVERRIDE, address, _TARGET_MAC, "ff02::1")

    def receive(self) -> tuple[bytes, bytes] | None:
        packet, (*_, sender) = self.socket.recvfrom(1500)
        return advertised(packet[_IPV6_HEADER_SIZE:], sender)

    def _send(self, kind: int, flags: int, address: Address, option: int, group: str) -> None:
        # The kernel fills in the checksum.
        packet = struct.pack(
            "!B3xB3x16sBB6s", kind, flags, ip(address).packed, option, 1, self._mac
        )
        self._out.sendto(packet, (group, 0, 0, self._index))


def _open(
    stack: ExitStack, interface: Interface, addresses: Iterable[Address]
) -> dict[int, _Arp | _Ndp]:
    if interface.mac is None:
        raise HostError(f"{interface.name} is not an Ethernet interface")
    mac, links = bytes.fromhex(interface.mac.replace(":", "")), {}
    for version in {ip(address).version for address in addresses}:
        links[version] = (_Arp if version == 4 else _Ndp)(interface, mac, stack)
    return links


def _listen(
    links: Iterable[_Arp | _Ndp], answers: dict[Address, set[Mac]], seconds: float
) -> None:
    by_socket = {link.socket: link for link in links}
    deadline = time.monotonic() + seconds
    while True:
        left = max(0.0, deadline - time.monotonic())
        for readable in select.select(list(by_socket), [], [], left)[0]:
            if heard := by_socket[readable].receive():
                address = Address(socket.inet_ntop(_family(heard[0]), heard[0]))
                answers.get(address, set()).add(Mac(heard[1].hex(":")))
        if not left:
            return


def _family(packed: bytes) -> int:
    return socket.AF_INET if len(packed) == 4 else socket.AF_INET6

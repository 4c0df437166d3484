"""The filter of the guard's socket, run by the kernel on a pair of local sockets."""

import socket
from ipaddress import ip_address

import pytest

from designate_bind.modes.keepalived import vrrp_socket
from designate_bind.network import bpf

IGNORED = ["192.0.2.10", "2001:db8::53", *(f"2001:db8:ffff:ffff::{n:x}" for n in range(254))]


def passes(version, router_id, rest):
    packet = bytes(20 if version == 4 else 0) + bytes([0x31, router_id]) + bytes(6) + rest
    sender, receiver = socket.socketpair(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
    with sender, receiver:
        bpf.attach(receiver, vrrp_socket._all_but(IGNORED, version))
        sender.send(packet)
        try:
            return receiver.recv(200) == packet
        except BlockingIOError:
            return False


@pytest.mark.parametrize("address", [*IGNORED[:2], IGNORED[-1]])
def test_an_advertisement_for_a_service_ip_is_dropped(address):
    assert not passes(ip_address(address).version, 7, ip_address(address).packed)


@pytest.mark.parametrize("address", ["192.0.2.11", "10.0.2.10", "2001:db8::54", "fe80::53"])
def test_an_advertisement_for_any_other_address_passes(address):
    assert passes(ip_address(address).version, 7, ip_address(address).packed)


@pytest.mark.parametrize("version", [4, 6])
def test_a_greeting_passes(version):
    assert passes(version, 0, ip_address(IGNORED[0]).packed * 2)

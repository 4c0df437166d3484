"""A full machine's Ethernet ports, and their cables to the model's switch."""

import contextlib
import fcntl
import os
import select
import socket
import struct
import threading
from typing import NamedTuple

from ..network import Subnet

VLAN = 100
TAG = struct.pack("!HH", 0x8100, VLAN)
TUNSETIFF, IFF_TAP, IFF_NO_PI = 0x400454CA, 0x2, 0x1000


class Port(NamedTuple):
    mac: str
    subnet: Subnet
    is_tagged: bool = False


def ports(nics, shape):
    """Return a machine's ports, which its kernel calls eth0 and up. A bond has the two ends."""
    if shape != "bond-vlan":
        return [Port(nic.mac, nic.subnet) for nic in nics]
    first, *others = nics
    one, two = (Port(f"02:00:00:{n:02x}{first.mac[-6:]}", first.subnet) for n in (2, 3))
    return [one, *(Port(nic.mac, nic.subnet, is_tagged=True) for nic in others), two]


def _tap(name):
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TAP | IFF_NO_PI))
    return tap


def _trunk(machine, tap):
    """Carry frames until the tap is deleted. They have a tag on the machine's side only.

    So the kernel that runs the lab needs no VLANs.
    """
    with machine, open(tap, "r+b", buffering=0) as switch, contextlib.suppress(OSError):
        while True:
            readable = select.select([machine, switch], [], [])[0]
            if switch in readable:
                frame = switch.read(65536)
                with contextlib.suppress(BlockingIOError):
                    machine.send(frame[:12] + TAG + frame[12:], socket.MSG_DONTWAIT)
            if machine in readable and (frame := machine.recv(65536))[12:16] == TAG:
                switch.write(frame[:12] + frame[16:])


def plug(net, hostname, port):
    """Connect a port to the switch. Return QEMU's kind of netdev for it, and a descriptor."""
    tap = net.attach(hostname, port.subnet, _tap)
    if not port.is_tagged:
        return "tap", tap
    ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
    threading.Thread(target=_trunk, args=(ours, tap), daemon=True).start()
    return "socket", theirs.detach()

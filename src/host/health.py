"""Whether named answers, as a client would find out."""

import socket
import struct
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from host import packets
from host.system import run, wait_for
from service_ips.model import Address, ip

# A zone of our own, so that there is something to ask before Designate has added any.
ZONE = "health.designate-bind.invalid"

LOOPBACK = Address("127.0.0.1")
_NOERROR = 0


def named_answers() -> bool:
    """Be patient with a named that is starting, so that a restart moves no address."""
    # Just after a start, named replies before its zones are loaded and systemd calls it active.
    if _service_state() != "active":
        wait_for(lambda: _service_state() != "changing", 60)
        if _service_state() != "active":
            return False
    return wait_for(named_answers_at_once, 3)


def named_answers_at_once() -> bool:
    return _ask(LOOPBACK, socket.SOCK_DGRAM) == _NOERROR


def answering(addresses: Iterable[Address], patience: float = 0) -> list[Address]:
    """Return those addresses on which a name server replies over both UDP and TCP."""

    def answers(address: Address) -> bool:
        kinds = (socket.SOCK_DGRAM, socket.SOCK_STREAM)
        return wait_for(lambda: all(_ask(address, kind) is not None for kind in kinds), patience)

    addresses = list(addresses)
    with ThreadPoolExecutor(32) as pool:
        results = list(pool.map(answers, addresses))
    return [address for address, result in zip(addresses, results, strict=True) if result]


def family(address: Address) -> socket.AddressFamily:
    return socket.AF_INET if ip(address).version == 4 else socket.AF_INET6


def _service_state() -> str:
    output = run("systemctl", "show", "--property=ActiveState,Job", "named")
    state = dict(line.split("=", 1) for line in output.splitlines())
    changing = state.get("Job", "") not in ("", "0") or state["ActiveState"].endswith("ing")
    return "changing" if changing else state["ActiveState"]


def _ask(address: Address, kind: socket.SocketKind) -> int | None:
    """Return the reply's response code, or None if there is no reply within a second."""
    query = packets.query(ZONE)
    framing = struct.pack("!H", len(query)) if kind == socket.SOCK_STREAM else b""
    try:
        with socket.socket(family(address), kind) as connection:
            connection.settimeout(1)
            connection.connect((address, 53))
            connection.sendall(framing + query)
            with connection.makefile("rb") as replies:
                header = replies.read(len(framing) + 4)[len(framing) :]
    except OSError:
        return None
    return packets.response_code(header) if len(header) == 4 and header[:2] == query[:2] else None

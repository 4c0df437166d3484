"""Find out whether named answers, in the way that a client would."""

import socket
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import compress, takewhile

from designate_bind.plan.model import LOOPBACK, Address
from designate_bind.system import systemd
from designate_bind.system.commands import wait_for

# A zone of our own, so that there is something to ask for before Designate has added any zone.
ZONE = "health.designate-bind.invalid"
# Only the units may ask for this one. So a machine can learn that it is no longer a unit.
UNITS_ZONE = "units.designate-bind.invalid"


def _soa_query(zone: str) -> bytes:
    # Importing dnspython would cost every hook 40 ms.
    name = b"".join(bytes([len(label)]) + label.encode() for label in f"{zone}.".split("."))
    return bytes.fromhex("0035 0000 0001 0000 0000 0000") + name + bytes.fromhex("0006 0001")


QUERY = _soa_query(ZONE)


def named_answers() -> bool:
    """Return whether named answers. Wait for a starting named, so a restart moves no address."""
    # Just after a start, named replies before its zones are loaded and systemd calls it active.
    if _service_state() != "active":
        wait_for(lambda: _service_state() != "changing", 60)
        if _service_state() != "active":
            return False
    return wait_for(named_answers_at_once, 3)


def named_answers_at_once() -> bool:
    try:
        return is_noerror(_ask_over_udp(LOOPBACK))
    except OSError:
        return False


def answering(addresses: Iterable[Address], timeout: float = 0) -> list[Address]:
    """Return the addresses on which a name server replies over both UDP and TCP."""
    addresses = list(addresses)
    # Threads cost more than the questions do, so use them only from the first slow reply on.
    quick = list(takewhile(lambda address: _replies(address, 0.05), addresses))
    rest = addresses[len(quick) :]
    with ThreadPoolExecutor(32) as pool:
        results = pool.map(lambda a: wait_for(lambda: _replies(a, 1), timeout), rest)
        return [*quick, *compress(rest, results)]


def replies_over_udp(server: Address, timeout: float) -> bool:
    try:
        return bool(_ask_over_udp(server, timeout))
    except OSError:
        return False


def takes_us_for_a_unit(peer: Address, timeout: float) -> bool | None:
    """Return None if the peer does not reply."""
    try:
        return is_noerror(_ask_over_udp(peer, timeout, _soa_query(UNITS_ZONE)))
    except OSError:
        return None


def is_noerror(reply: bytes) -> bool:
    return reply[3] & 0x0F == 0


def udp_socket(server: str, port: int = 53) -> socket.socket:
    """Return a connected socket. It learns at once that nothing listens on the port."""
    connection = socket.socket(
        socket.AF_INET6 if ":" in server else socket.AF_INET, socket.SOCK_DGRAM
    )
    try:
        connection.connect((server, port))
    except OSError:
        connection.close()
        raise
    return connection


def _ask_over_udp(server: Address, timeout: float = 1, query: bytes = QUERY) -> bytes:
    with udp_socket(server) as connection:
        connection.settimeout(timeout)
        connection.send(query)
        return connection.recv(512)


def _replies(server: Address, timeout: float) -> bool:
    try:
        _ask_over_udp(server, timeout)
        with socket.create_connection((server, 53), timeout) as connection:
            connection.sendall(len(QUERY).to_bytes(2, "big") + QUERY)
            return bool(connection.recv(4096))
    except OSError:
        return False


def _service_state() -> str:
    # The two come in any order. A job is a number, and there is none unless it is queued.
    values = systemd.show("ActiveState,Job", "named")
    state = next(value for value in values if not value.isdigit())
    has_job = any(value.isdigit() and int(value) for value in values)
    return "changing" if has_job or state.endswith("ing") else state

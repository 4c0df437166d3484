"""Find out whether named answers, in the way that a client would."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from dns.rcode import NOERROR

from designate_bind.named import dns_client
from designate_bind.plan.model import LOOPBACK, Address
from designate_bind.system import systemd
from designate_bind.system.commands import wait_for

# A zone of our own, so that there is something to ask for before Designate has added any zone.
ZONE = "health.designate-bind.invalid"


def named_answers() -> bool:
    """Return whether named answers. Wait for a starting named, so a restart moves no address."""
    # Just after a start, named replies before its zones are loaded and systemd calls it active.
    if _service_state() != "active":
        wait_for(lambda: _service_state() != "changing", 60)
        if _service_state() != "active":
            return False
    return wait_for(named_answers_at_once, 3)


def named_answers_at_once() -> bool:
    reply = dns_client.ask(dns_client.soa_query(ZONE), LOOPBACK)
    return reply is not None and reply.rcode() == NOERROR


def answering(addresses: Iterable[Address], timeout: float = 0) -> list[Address]:
    """Return the addresses on which a name server replies over both UDP and TCP."""
    query, addresses = dns_client.soa_query(ZONE).to_wire(), list(addresses)

    def replies(address: Address) -> bool:
        return wait_for(lambda: dns_client.replies(query, address), timeout)

    with ThreadPoolExecutor(32) as pool:
        results = list(pool.map(replies, addresses))
    return [address for address, result in zip(addresses, results, strict=True) if result]


def _service_state() -> str:
    # The two come in any order. A job is a number, and there is none unless it is queued.
    values = systemd.show("ActiveState,Job", "named")
    state = next(value for value in values if not value.isdigit())
    has_job = any(value.isdigit() and int(value) for value in values)
    return "changing" if has_job or state.endswith("ing") else state

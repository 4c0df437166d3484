"""What bgp mode says in the statuses and in show-service-ips."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from designate_bind.plan.lists import few
from designate_bind.plan.model import Address, Reports, Session, Unit, ip
from designate_bind.plan.overview import spread
from designate_bind.plan.problems import Problem
from designate_bind.plan.waits import Step, Wait

NO_BFD = "; no BFD on {units}"
DOWN = "; {units} down"
SPREAD = "; announced from {spread}"


class NoSession(Wait):
    text = "a BGP session; show-service-ips prints what the routers need"


class NotAnnounced(Step):
    text = "{unit} to announce {address}"


@dataclass(frozen=True)
class NotReached(Wait):
    text = "the routers to deliver {address}"
    address: Address


@dataclass(frozen=True)
class NoHeir(Wait):
    text = "a unit that is not drained to announce {address}"
    address: Address


class NoPeer(Problem):
    text = "{unit} has no router of bgp-peers on its dns-frontend subnets; add one"


@dataclass(frozen=True)
class SessionDown(Problem):
    text = "BGP from {unit} to {router} is down: {fault}; check the router and bgp-* options"
    has_count = False
    router: Address
    fault: str


@dataclass(frozen=True)
class Unrouted(Problem):
    text = "The routers of {unit} do not deliver {address}; check filters and address pairs"
    has_count = False
    address: Address


@dataclass(frozen=True)
class Uncarried(Problem):
    text = (
        "No BGP session of {unit} can carry {address}; add its family to the link and the router"
    )
    has_count = False
    address: Address


def notes(copies: Sequence[Sequence[Unit]], live: Reports, down: Sequence[Unit]) -> str:
    """Return the notes for the application's status. The least spread address counts."""
    text = SPREAD.format(spread=spread(min(copies, key=len), live)) if copies else ""
    slow = [u for u, r in live.items() if r.bgp and any(s.lacks_bfd for s in r.bgp.sessions)]
    for note, units in ((DOWN, down), (NO_BFD, slow)):
        text += note.format(units=few(units, 1)) if units else ""
    return text


def results(addresses: Collection[Address], reports: Reports, live: Reports) -> dict[str, str]:
    """Return each session's state, and what each router must be told."""
    states, needs = [], {}
    for unit, bgp in sorted((u, r.bgp) for u, r in reports.items() if r.bgp):
        for session in bgp.sessions:
            state = _state(session) if unit in live else "unknown: the unit does not answer"
            states.append(f"{unit} to {session.router}: {state}")
            lines = needs.setdefault(f"Router {session.router}, AS {session.router_asn}:", [])
            lines.append(f"  neighbor {session.source} remote-as {bgp.asn}  # {unit}")
    prefixes = [f"  accept {a}/{ip(a).max_prefixlen}" for a in dict.fromkeys(addresses)]
    rest = ["Every router:", *prefixes, "  use equal-cost multipath, and BFD (UDP port 3784)"]
    routers = [line for router, lines in needs.items() for line in (router, *lines)]
    return {"sessions": "\n".join(states), "routers": "\n".join([*routers, *rest])}


def _state(session: Session) -> str:
    if session.is_up:
        return f"up, with {'' if session.has_bfd else 'no '}BFD"
    return f"down: {session.fault}" if session.fault else "starting"

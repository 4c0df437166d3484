"""What hooks tell this unit's speaker, and which addresses the speaker then offers."""

import enum
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from designate_bind.modes.bgp import policy
from designate_bind.modes.bgp.options import Options
from designate_bind.plan.model import (
    Address,
    Plan,
    Report,
    Reports,
    Session,
    Unit,
    ip,
    subnet_around,
)


class Condition(enum.Enum):
    WELL = "is well"
    # Doubtful answers are better than none, so such a unit goes on if no other announces.
    DOUBTFUL = "is behind, removed or being upgraded, or has just booted or failed"
    UNFIT = "has no named that answers, or is paused or not seeded"


@dataclass(frozen=True)
class Duty:
    # The stamp of the drain for which the leader lets this unit withdraw the address.
    excused: int | None
    # The other units that announce it.
    heirs: tuple[Unit, ...]


@dataclass(frozen=True)
class Settings:
    """This is a stored format."""

    options: Options = field(default_factory=Options)
    sessions: tuple[Session, ...] = ()
    duties: dict[Address, Duty] = field(default_factory=dict)
    # Where each other unit's named answers.
    peers: dict[Unit, Address] = field(default_factory=dict)


def duties(unit: Unit, plan: Plan, reports: Reports) -> dict[Address, Duty]:
    others = {peer: report for peer, report in reports.items() if peer != unit}
    return {
        address: Duty(resource.excused.get(unit), tuple(policy.heirs(address, others)))
        for address, resource in (plan.failover.resources if plan.is_routed else {}).items()
    }


def offered(
    duties: Mapping[Address, Duty],
    condition: Condition,
    drain: int | None,
    silent: Collection[Unit],
) -> list[Address]:
    """Return the addresses to announce. `drain` is the stamp of the flags, while drained."""
    return [
        address
        for address, duty in duties.items()
        if condition is not Condition.UNFIT
        if (condition is Condition.WELL and (drain is None or drain != duty.excused))
        or all(heir in silent for heir in duty.heirs)
    ]


def sessions(
    options: Options, report: Report, links: Mapping[Address, str], needs_ipv6: bool
) -> tuple[Session, ...]:
    """Return a session with each listed router on the unit's subnets. `links` locates addresses.

    The IPv6 gateway counts only where it is needed, since many routers speak BGP over IPv4 alone.
    """
    gateways = [each for each in report.gateways if subnet_around(each, report.subnets)]
    four = [gateway for gateway in gateways if ip(gateway).version == 4]
    gateways = gateways if needs_ipv6 else four or gateways
    routers = {each: peer.asn for peer in options.peers if not peer.router for each in gateways}
    routers |= {peer.router: peer.asn for peer in options.peers if peer.router}
    found = []
    for router, asn in sorted(routers.items()):
        subnet = subnet_around(router, report.subnets)
        own = [a for a in report.own_addresses if a in links and a != router]
        if source := next((a for a in own if subnet and subnet_around(a, [subnet])), None):
            beside = (a for a in own if links[a] == links[source])
            other = next((a for a in beside if ip(a).version != ip(source).version), None)
            found.append(Session(router, asn, source, other))
    return tuple(found)

"""Tell the watcher which peers to check, and read what it has found."""

from dataclasses import dataclass

from designate_bind.health import findings
from designate_bind.health.verdicts import Findings, Neighbour, Target, Watchlist
from designate_bind.network.attachment import Attachment
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Address, Plan, Unit, unit_number
from designate_bind.zones import exchange


@dataclass(frozen=True)
class Observed:
    """What the watcher and the synchroniser have found."""

    fingerprint: str
    peers: Findings
    zones: exchange.Result


def read() -> Observed:
    # The fingerprint comes first. Then a later change is sure to wake the charm again.
    return Observed(findings.fingerprint(), findings.on_peers(), exchange.result())


def watchlist(deployment: Deployment, attachment: Attachment) -> Watchlist:
    me, plan, reports = deployment.unit, deployment.plan or Plan(), deployment.reports
    units = watched_units(deployment)
    neighbours = {
        address: Neighbour(link, unit)
        for unit, addresses in (
            (None, attachment.gateways),
            *((unit, reports[unit].own_addresses) for unit in sorted(units)),
        )
        for address in addresses
        if (link := attachment.link_of(address))
    }
    targets: dict[Address, Target] = {}
    for address, holder in deployment.servers.items():
        link, grant = attachment.link_of(address), plan.grants.get(address)
        if link and (holder in units or holder == me):
            targets[address] = Target(holder, link, None, bool(grant and grant.units == [me]))
        elif me == plan.leader and deployment.subnets.units(address) == {holder} and holder != me:
            targets[address] = Target(holder, None, reports[holder].address)  # nobody is nearer
    macs = tuple(sorted({mac for report in reports.values() for mac in report.macs}))
    gone = sorted(plan.evacuated.keys() & reports.keys() - {me})
    return Watchlist(targets, neighbours, macs, tuple(m for u in gone for m in reports[u].macs))


def watched_units(deployment: Deployment) -> set[Unit]:
    me, plan, own = deployment.unit, deployment.plan or Plan(), deployment.report
    peers = {u: r for u, r in deployment.reports.items() if u != me and u not in plan.evacuated}
    if me == plan.leader:
        return set(peers)
    units = {plan.leader, *own.absent, *own.unreached}
    units.update(unit for grant in plan.granted_to(me).values() for unit in grant.units)
    # If a peer says that one of our addresses fails, we must know that the peer is still alive.
    units.update(u for u, r in peers.items() if any(f.holder == me for f in r.faults.values()))
    for subnet in own.subnets:
        near = [u for u in peers if subnet in peers[u].subnets and u not in own.absent]
        ring = sorted((me, *near), key=unit_number)
        units.add(ring[ring.index(me) - 1])
    return {unit for unit in peers if unit in units}

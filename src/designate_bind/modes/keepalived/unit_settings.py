"""One unit's part of the failover plan. It is stored on the machine, for the next boot."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from designate_bind.modes.keepalived.mesh import Mesh
from designate_bind.plan.model import Address, Cidr, Plan, Reports, Unit, ip, network


@dataclass(frozen=True)
class Instance:
    router_id: int
    # 0 on the address's home, 1 on its first stand-by, and so on.
    rank: int


@dataclass(frozen=True)
class Link:
    """VRRP on one subnet."""

    interface: str
    source: Address
    peers: tuple[Address, ...]
    # The peers, or else the last ones that there were. With none, keepalived would use multicast.
    recipients: tuple[Address, ...]
    instances: dict[Address, Instance]


@dataclass(frozen=True)
class Settings:
    revision: int = 0
    links: dict[Cidr, Link] = field(default_factory=dict)
    # An advertisement for any other address is from somebody else's VRRP.
    service_ips: tuple[Address, ...] = ()

    @property
    def addresses(self) -> set[Address]:
        return {address for link in self.links.values() for address in link.instances}

    @property
    def peers(self) -> set[Address]:
        return {peer for link in self.links.values() for peer in link.peers}


def of_unit(
    me: Unit, plan: Plan, reports: Reports, interfaces: Mapping[Address, str], last: Settings
) -> Settings:
    """Return the unit's settings. `interfaces` has the interface of each address that is up."""
    mesh, request, links = Mesh(me, plan, reports), plan.failover, {}
    service_ips = tuple(sorted({*plan.wanted, *request.resources}))
    planned = [a for unit, sources in request.sources.items() if unit != me for a in sources]
    for address in service_ips:
        sources = mesh.sources(address)
        if me not in sources or (subnet := mesh.subnet(me, address)) is None:
            continue
        earlier = last.links.get(subnet)
        interface = interfaces.get(sources[me]) or (earlier and earlier.interface)
        if not interface:
            continue
        if subnet not in links:
            # The plan keeps a peer whose report is missing. The reports bring a new peer.
            found = {source for unit, source in sources.items() if reports[unit].vrrp}
            found.update(source for source in planned if ip(source) in network(subnet))
            peers = tuple(sorted(found - {sources[me]}))
            recipients = peers or (earlier.recipients if earlier else ())
            links[subnet] = Link(interface, sources[me], peers, recipients, {})
        resource = request.resources.get(address)
        if resource and resource.router_id and me in resource.ranking:
            rank = resource.ranking.index(me)
            links[subnet].instances[address] = Instance(resource.router_id, rank)
    return Settings(request.revision, links, service_ips)

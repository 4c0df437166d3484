"""Where this unit sits on the network. Juju says which interfaces; the kernel says the rest.

network-get can list a service IP first, list an address that is gone, and lag a new one.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from designate_bind.network import iproute, origins
from designate_bind.plan.model import Address, Cidr, Mac, Report, ip, network, subnet_around


@dataclass(frozen=True)
class Bound:
    """One address of the dns-frontend binding, as Juju lists it."""

    interface: str
    address: Address
    # Empty if Juju does not know it.
    subnet: str


@dataclass(frozen=True, kw_only=True)
class Attachment:
    # The interface for each subnet of the dns-frontend binding.
    subnets: dict[Cidr, iproute.Interface]
    gateways: tuple[Address, ...]
    own_addresses: tuple[Address, ...]
    macs: tuple[Mac, ...]
    # False when network-get failed, and the subnets are the ones last reported.
    from_juju: bool = True
    # The service IPs that something else has added to this machine, each with what added it.
    intruders: dict[Address, str] = field(default_factory=dict)

    # The last own address in each subnet with service IPs that the unit has dropped out of.
    lost: dict[Cidr, Address] = field(default_factory=dict)

    def link_of(self, address: Address) -> str | None:
        subnet = subnet_around(address, self.subnets)
        return self.subnets[subnet].name if subnet else None


def survey(
    bound: Sequence[Bound],
    held: Collection[Address],
    wanted: Collection[Address],
    last: Report,
    programs: Mapping[Path, str],
) -> Attachment:
    """Tell the unit's own addresses from service IPs. `bound` is empty if Juju did not answer."""
    interfaces = iproute.interfaces()
    located = {a: name for a, name in iproute.locate(interfaces).items() if a not in held}
    # A lease is the machine's own, and so is an address that it had before it was a service IP.
    intruders = {
        address: origins.of(address, programs)
        for address, name in located.items()
        if address in wanted and last.own_addresses and address not in last.own_addresses
        if address not in interfaces[name].leases
    }
    located = {address: name for address, name in located.items() if address not in intruders}
    names = {located.get(entry.address, entry.interface) for entry in bound}
    # DHCPv6 gives an address with no prefix, and then only Juju knows the subnet.
    hints = [entry.subnet for entry in bound if entry.subnet] if bound else last.subnets

    subnets = {}
    for address, name in sorted(located.items()):
        subnet = _subnet(address, interfaces[name].addresses[address], hints)
        is_bound = name in names if bound else subnet in last.subnets
        if subnet and is_bound and name != iproute.LO:
            subnets[subnet] = interfaces[name]
    return Attachment(
        subnets=subnets,
        gateways=tuple(iproute.gateways()),
        own_addresses=tuple(sorted(located)),
        # Any interface on the link may answer ARP for an address. Containers' come and go.
        macs=tuple(sorted({i.mac for i in interfaces.values() if i.mac and "veth" not in i.name})),
        from_juju=bool(bound),
        intruders=intruders,
        lost=_lost(subnets, wanted, last),
    )


def _lost(
    subnets: Collection[Cidr], wanted: Collection[Address], last: Report
) -> dict[Cidr, Address]:
    """Return the subnets that are gone with no other of their family in their place."""
    before = {
        s: a for a in last.own_addresses if (s := subnet_around(a, last.subnets))
    } | last.lost
    versions = {network(subnet).version for subnet in subnets}
    return {
        subnet: address
        for subnet, address in before.items()
        if network(subnet).version not in versions
        and any(subnet_around(a, [subnet]) for a in wanted)
    }


def _subnet(address: Address, prefix: int, hints: Collection[str]) -> Cidr | None:
    subnets = (network(f"{address}/{prefix}", strict=False), *map(network, hints))
    found = (subnet for subnet in subnets if subnet.num_addresses > 1 and ip(address) in subnet)
    return next((Cidr(str(subnet)) for subnet in found), None)

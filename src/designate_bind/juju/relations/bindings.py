"""Where this unit sits on the network. Juju says which interfaces; the kernel says the rest.

network-get can list a service IP first, list an address that is gone, and lag a new one.
"""

import logging
import shlex
from collections.abc import Collection
from dataclasses import dataclass, field

import ops

from designate_bind.plan.model import Address
from designate_bind.plan.model import Cidr
from designate_bind.plan.model import Mac
from designate_bind.plan.model import Report
from designate_bind.plan.model import ip
from designate_bind.plan.model import network
from designate_bind.juju.relations import endpoints
from designate_bind.network import iproute
from designate_bind.network import origins

logger = logging.getLogger(__name__)

_IDENTITY = ("private-address", "ingress-address", "egress-subnets")


@dataclass(frozen=True)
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

    def link_of(self, address: Address) -> str | None:
        """Return the interface of the narrowest subnet that contains the address."""
        around = [subnet for subnet in self.subnets if ip(address) in network(subnet)]
        subnet = max(around, key=lambda subnet: network(subnet).prefixlen, default=None)
        return self.subnets[subnet].name if subnet else None


@dataclass(frozen=True)
class Identity:
    # The unit's own address on the peer relation.
    address: Address | None
    # A service IP that Juju takes for the unit's address on dns-backend.
    mistaken_for: Address | None


def survey(
    model: ops.Model, held: Collection[Address], wanted: Collection[Address], last: Report
) -> Attachment:
    interfaces = iproute.interfaces()
    located = {a: name for a, name in iproute.locate(interfaces).items() if a not in held}
    # A lease is the machine's own, and so is an address that it had before it was a service IP.
    intruders = {
        address: origins.of(address)
        for address, name in located.items()
        if address in wanted and last.own_addresses and address not in last.own_addresses
        if address not in interfaces[name].leases
    }
    located = {address: name for address, name in located.items() if address not in intruders}
    bound = _network_get(model, endpoints.FRONTEND)
    names = {located.get(Address(str(entry.address)), entry.name) for entry in bound or ()}
    # DHCPv6 gives an address with no prefix, and then only Juju knows the subnet.
    hints = [str(entry.subnet) for entry in bound if entry.subnet] if bound else last.subnets

    subnets = {}
    for address, name in sorted(located.items()):
        subnet = _subnet(address, interfaces[name].addresses[address], hints)
        is_bound = name in names or (bound is None and subnet in last.subnets)
        if subnet and is_bound and name != iproute.LO:
            subnets[subnet] = interfaces[name]
    return Attachment(
        subnets,
        gateways=tuple(iproute.gateways()),
        own_addresses=tuple(sorted(located)),
        # Any interface on the link may answer ARP for an address. Containers' come and go.
        macs=tuple(sorted({i.mac for i in interfaces.values() if i.mac and "veth" not in i.name})),
        from_juju=bound is not None,
        intruders=intruders,
    )


def identify(
    model: ops.Model,
    peers: ops.Relation | None,
    backends: list[ops.Relation],
    own: Collection[Address],
) -> Identity:
    first = first_listed(model, endpoints.BACKEND) if backends else None
    address = assert_identity(model, peers, own) if peers else None
    return Identity(address, None if first in own else first)


def assert_identity(
    model: ops.Model, relation: ops.Relation, own: Collection[Address]
) -> Address | None:
    """Give the relation an address of this unit's own, where Juju put another or none."""
    data = relation.data[model.unit]
    given = {key: Address(data.get(key, "")) for key in ("private-address", "ingress-address")}
    wrong = {key: value for key, value in given.items() if value not in own}
    if not wrong:
        return given["private-address"]
    bound = [Address(str(entry.address)) for entry in _network_get(model, relation.name) or ()]
    address = next((address for address in (*given.values(), *bound) if address in own), None)
    if address:
        if data.get("egress-subnets", "").partition("/")[0] in wrong.values():
            data["egress-subnets"] = iproute.with_host_prefix(address)
        data.update(dict.fromkeys(wrong, address))
    return address


def first_listed(model: ops.Model, endpoint: str) -> Address | None:
    """Return the address that Juju writes into the endpoint's relations after config-changed."""
    try:
        binding = model.get_binding(endpoint)
        first = binding.network.ingress_address if binding else None
    except (ops.ModelError, ValueError):
        return None
    return None if first is None or isinstance(first, str) else Address(str(first))


def corrections(model: ops.Model, own: Collection[Address]) -> list[str]:
    """Return the commands that undo what Juju writes as config-changed commits."""
    commands = []
    for endpoint in (endpoints.BACKEND, endpoints.PEERS):
        for relation in model.relations[endpoint]:
            data, first = relation.data[model.unit], first_listed(model, endpoint)
            if first and first not in own and data.get("private-address") in own:
                settings = [f"{key}={data[key]}" for key in _IDENTITY if key in data]
                commands.append(shlex.join(["relation-set", "-r", str(relation.id), *settings]))
    return commands


def _network_get(model: ops.Model, endpoint: str) -> list[ops.NetworkInterface] | None:
    try:
        binding = model.get_binding(endpoint)
        entries = binding.network.interfaces if binding else []
    except (ops.ModelError, ValueError) as error:
        logger.warning("network-get %s failed: %s", endpoint, error)
        return None
    return [entry for entry in entries if not entry.name.startswith("fan-")] or None


def _subnet(address: Address, prefix: int, hints: Collection[str]) -> Cidr | None:
    subnets = (network(f"{address}/{prefix}", strict=False), *map(network, hints))
    found = (subnet for subnet in subnets if subnet.num_addresses > 1 and ip(address) in subnet)
    return next((Cidr(str(subnet)) for subnet in found), None)

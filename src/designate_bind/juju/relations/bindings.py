"""Ask Juju for this unit's addresses, and put the right ones in its relations."""

import logging
import shlex
from collections.abc import Collection
from dataclasses import dataclass

import ops

from designate_bind.juju.relations import endpoints
from designate_bind.network import iproute
from designate_bind.network.attachment import Bound
from designate_bind.plan.model import Address

logger = logging.getLogger(__name__)

_IDENTITY = ("private-address", "ingress-address", "egress-subnets")


@dataclass(frozen=True)
class Identity:
    # The unit's own address on the peer relation.
    address: Address | None
    # A service IP that Juju takes for the unit's address on dns-backend.
    mistaken_for: Address | None
    # The unit's own addresses on dns-backend, and the address that it gives to Designate.
    on_backend: tuple[Address, ...]
    target: Address | None


def frontend(model: ops.Model) -> list[Bound]:
    """Return the addresses of the dns-frontend binding. There are none if network-get fails."""
    return [
        Bound(entry.name, Address(str(entry.address)), str(entry.subnet or ""))
        for entry in _network_get(model, endpoints.FRONTEND)
    ]


def identify(
    model: ops.Model,
    peers: ops.Relation | None,
    backends: list[ops.Relation],
    own: Collection[Address],
    target: Address | None,
) -> Identity:
    """Put this unit's addresses in its relations. `target` is the service IP for Designate."""
    first = first_listed(model, endpoints.BACKEND) if backends else None
    address = _assert_identity(model, peers, own) if peers else None
    found = {_assert_identity(model, relation, own, target) for relation in backends}
    on_backend = tuple(sorted(filter(None, found)))
    given = (target or on_backend[0]) if on_backend else None
    return Identity(address, None if first in own else first, on_backend, given)


def _assert_identity(
    model: ops.Model,
    relation: ops.Relation,
    own: Collection[Address],
    target: Address | None = None,
) -> Address | None:
    """Give the relation the right addresses, where Juju put others. Return the unit's own."""
    data = relation.data[model.unit]
    private, ingress = (Address(data.get(key, "")) for key in _IDENTITY[:2])
    address = next((address for address in (private, ingress) if address in own), None)
    if address is None:
        bound = (Address(str(entry.address)) for entry in _network_get(model, relation.name))
        address = next((address for address in bound if address in own), None)
    if address:
        right: dict[str, str] = {"private-address": target or address}
        right["ingress-address"] = ingress if ingress in own else address
        if data.get("egress-subnets", "").partition("/")[0] in {private, ingress}.difference(own):
            right["egress-subnets"] = iproute.with_host_prefix(address)
        data.update({key: value for key, value in right.items() if data.get(key) != value})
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
            given = data.get("private-address")
            if first and given and given != first and not {first, given}.issubset(own):
                settings = [f"{key}={data[key]}" for key in _IDENTITY if key in data]
                commands.append(shlex.join(["relation-set", "-r", str(relation.id), *settings]))
    return commands


def _network_get(model: ops.Model, endpoint: str) -> list[ops.NetworkInterface]:
    try:
        binding = model.get_binding(endpoint)
        entries = binding.network.interfaces if binding else []
    except (ops.ModelError, ValueError) as error:
        logger.warning("network-get %s failed: %s", endpoint, error)
        return []
    return [entry for entry in entries if not entry.name.startswith("fan-")]

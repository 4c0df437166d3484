"""Ask Juju for this unit's addresses, and keep a service IP out of its relations."""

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
    bound = [Address(str(entry.address)) for entry in _network_get(model, relation.name)]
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


def _network_get(model: ops.Model, endpoint: str) -> list[ops.NetworkInterface]:
    try:
        binding = model.get_binding(endpoint)
        entries = binding.network.interfaces if binding else []
    except (ops.ModelError, ValueError) as error:
        logger.warning("network-get %s failed: %s", endpoint, error)
        return []
    return [entry for entry in entries if not entry.name.startswith("fan-")]

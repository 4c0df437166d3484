"""Both sides of the `bind-rndc` interface, between BIND and OpenStack Designate.

    from charms.designate_bind.v0 import bind_rndc

    # BIND provides:
    bind_rndc.publish_key(relation, self.unit, key)
    allowed = bind_rndc.clients(relation)

    # Designate requires:
    targets = bind_rndc.servers(relation)

Each unit of BIND publishes `rndckey` and `algorithm`. Each side reads the other's
`private-address`, and BIND also reads `egress-subnets`. A value that is not what it should
be is left out, so whatever these functions return is safe in a configuration file.
"""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import ops

LIBID = "3d9a71c4e02b4f6a8c15b7d2f4e6a093"
LIBAPI = 0
LIBPATCH = 1

# Designate assumes this one, whatever it is sent.
ALGORITHM = "hmac-md5"

_BASE64 = re.compile(r"(?=.)([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")


@dataclass(frozen=True)
class Client:
    """A unit of Designate."""

    address: str | None
    egress_subnets: tuple[str, ...]


@dataclass(frozen=True)
class Server:
    """A unit of BIND that is ready to be a pool target."""

    address: str
    algorithm: str
    key: str = field(repr=False)


def is_key(text: str) -> bool:
    return _BASE64.fullmatch(text) is not None


def publish_key(relation: ops.Relation, unit: ops.Unit, key: str) -> None:
    bag, data = relation.data[unit], {"rndckey": key, "algorithm": ALGORITHM}
    bag.update({name: value for name, value in data.items() if bag.get(name) != value})


def published_key(relation: ops.Relation, unit: ops.Unit) -> str | None:
    key = relation.data[unit].get("rndckey", "")
    return key if is_key(key) else None


def clients(relation: ops.Relation) -> list[Client]:
    found = []
    for unit in sorted(relation.units, key=lambda unit: unit.name):
        bag = relation.data[unit]
        subnets = map(_subnet, bag.get("egress-subnets", "").split(","))
        found.append(Client(_address(bag), tuple(filter(None, subnets))))
    return found


def servers(relation: ops.Relation) -> list[Server]:
    found = []
    for unit in sorted(relation.units, key=lambda unit: unit.name):
        address, key = _address(relation.data[unit]), published_key(relation, unit)
        algorithm = relation.data[unit].get("algorithm", "")
        if address and key and re.fullmatch(r"hmac-[a-z0-9]+", algorithm):
            found.append(Server(address, algorithm, key))
    return found


def _address(bag: Mapping[str, str]) -> str | None:
    # Juju 4 no longer fills in private-address.
    for name in ("private-address", "ingress-address"):
        text = bag.get(name, "")
        if "/" not in text and (subnet := _subnet(text)):
            return subnet.partition("/")[0]
    return None


def _subnet(text: str) -> str | None:
    try:
        return None if "%" in text else str(ipaddress.ip_network(text.strip(), strict=False))
    except ValueError:
        return None

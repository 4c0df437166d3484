"""The principal's side of the `hacluster` interface.

    from charms.designate_bind.v0 import hacluster

    hacluster.publish(relation, self.unit, hacluster.Payload(
        resources={"vip": "ocf:heartbeat:IPaddr2"},
        resource_params={"vip": "params ip=192.0.2.10"},
    ))

Each hacluster unit reads its own principal's data and only their leader applies it, so
every unit must publish the same payload. hacluster never updates a clone or a constraint:
give a changed one a new name, and put the old name in `delete_resources`. It splits each
command on spaces, and says `clustered=yes` whatever came of it.
"""

import dataclasses
import json
from dataclasses import dataclass, field

import ops

LIBID = "8f1c0d6b5a7e4c39b2d47e90a3c5f618"
LIBAPI = 0
LIBPATCH = 2


@dataclass(frozen=True)
class Payload:
    """Names, with their crm text. hacluster deletes first, and keeps the order given."""

    resources: dict[str, str] = field(default_factory=dict)
    resource_params: dict[str, str] = field(default_factory=dict)
    clones: dict[str, str] = field(default_factory=dict)
    groups: dict[str, str] = field(default_factory=dict)
    orders: dict[str, str] = field(default_factory=dict)
    colocations: dict[str, str] = field(default_factory=dict)
    locations: dict[str, str] = field(default_factory=dict)
    delete_resources: list[str] = field(default_factory=list)


def published(relation: ops.Relation, unit: ops.Unit) -> Payload:
    """Return the payload that the unit last published."""
    bag, keys = relation.data[unit], (each.name for each in dataclasses.fields(Payload))
    return Payload(**{key: json.loads(bag[f"json_{key}"]) for key in keys if f"json_{key}" in bag})


def publish(relation: ops.Relation, unit: ops.Unit, payload: Payload, retry: str = "") -> None:
    """Write what differs. A new `retry` value makes hacluster apply the same payload again."""
    data = {f"json_{key}": json.dumps(value) for key, value in dataclasses.asdict(payload).items()}
    # Needed only with multicast, and then every unit must give the same.
    data["corosync_mcastport"] = "4440"
    if retry:
        data["retry"] = retry
    bag = relation.data[unit]
    bag.update({key: value for key, value in data.items() if bag.get(key) != value})

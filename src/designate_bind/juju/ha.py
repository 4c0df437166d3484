"""The ha endpoint. While hacluster is related, Pacemaker is the failover manager."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress

import ops

from charms.designate_bind.v0 import hacluster
from designate_bind.core.failover import crm
from designate_bind.core.model import Name
from designate_bind.failover.base import Manager
from designate_bind.failover.pacemaker import Pacemaker
from designate_bind.system.commands import HostError

# Set in this unit's data once hacluster has left the relation. The relation itself lasts until
# its broken hook, which may come after hacluster has stopped.
_DEPARTED = "departed"


def manager(relations: Sequence[ops.Relation], unit: ops.Unit) -> Manager | None:
    """Return Pacemaker, or None if hacluster is not related."""
    related = (r for r in relations if r.units or _DEPARTED not in r.data[unit])
    if (relation := next(related, None)) is None:
        return None

    def send(objects: crm.Objects, deleted: Sequence[Name], retry: str) -> None:
        payload = hacluster.Payload(**dataclasses.asdict(objects), delete_resources=list(deleted))
        hacluster.publish(relation, unit, payload, retry)

    return Pacemaker(send)


def detach(relation: ops.Relation, unit: ops.Unit) -> None:
    """Keep the addresses up while hacluster takes Pacemaker away, perhaps before our next hook."""
    relation.data[unit][_DEPARTED] = "true"
    with suppress(HostError):
        Pacemaker().detach()

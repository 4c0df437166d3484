"""The ha endpoint. While hacluster is related, Pacemaker is the failover manager."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import ops

from charms.designate_bind.v0 import hacluster
from designate_bind.modes.base import Manager
from designate_bind.modes.pacemaker import crm
from designate_bind.modes.pacemaker import manager as pacemaker
from designate_bind.plan.model import Name
from designate_bind.system import files
from designate_bind.system.commands import HostError

# Set in this unit's data once hacluster has left the relation. The relation itself lasts until
# its broken hook, which may come after hacluster has stopped.
_DEPARTED = "departed"
# In the charm's directory: the name of the hacluster unit that is on this machine, or was.
_BESIDE = ".hacluster"


def manager(relations: Sequence[ops.Relation], unit: ops.Unit) -> Manager | None:
    """Return Pacemaker, or None if hacluster is not related."""
    related = (r for r in relations if r.units or _DEPARTED not in r.data[unit])
    if (relation := next(related, None)) is None:
        return None

    def send(objects: crm.Objects, deleted: Sequence[Name], retry: str) -> None:
        payload = hacluster.Payload(**dataclasses.asdict(objects), delete_resources=list(deleted))
        # Each write costs a slow pass of hacluster. A shorter list to delete is not worth one.
        last = hacluster.published(relation, unit)
        is_same = last == dataclasses.replace(payload, delete_resources=last.delete_resources)
        if is_same and set(deleted) < set(last.delete_resources):
            payload = last
        hacluster.publish(relation, unit, payload, retry)

    return pacemaker.Pacemaker(send, relation.app.name if relation.app else "hacluster")


def lingering(charm_dir: Path, relations: Sequence[ops.Relation]) -> str | None:
    """Return a hacluster unit that is no longer related, and has yet to leave this machine."""
    related = [unit for relation in relations for unit in relation.units]
    for unit in related:
        files.write(charm_dir / _BESIDE, unit.name)
    return None if related else unit_here(charm_dir)


def unit_here(charm_dir: Path) -> str | None:
    """Return the hacluster unit that is still on this machine, related or not.

    Its stop hook often fails, and Juju tells us nothing of a unit that is no longer related.
    """
    name = files.read(charm_dir / _BESIDE)
    is_here = name and (charm_dir.parents[1] / f"unit-{name.replace('/', '-')}").exists()
    return name if is_here else None


def end_node(charm_dir: Path) -> None:
    """At this unit's removal, take the machine out of the cluster if hacluster has gone."""
    if files.read(charm_dir / _BESIDE) and not unit_here(charm_dir):
        pacemaker.end_node()


def detach(relation: ops.Relation, unit: ops.Unit) -> None:
    """Keep the addresses up while hacluster takes Pacemaker away, perhaps before our next hook."""
    relation.data[unit][_DEPARTED] = "true"
    with suppress(HostError):
        pacemaker.detach()

"""The dns-backend endpoint: which hosts Designate has, and when Designate gets the rndc key."""

import logging
import re
import time
from collections.abc import Collection
from dataclasses import dataclass

import ops
import ops.hookcmds

from charms.designate_bind.v0 import bind_rndc
from designate_bind.juju.relations import endpoints
from designate_bind.named.rendering import Designate
from designate_bind.plan.model import Address, network
from designate_bind.system import files, paths, store

logger = logging.getLogger(__name__)

# A unit of Designate that has died is still listed as active, and never joins.
_JOIN_SECONDS = 120
_UNIT = re.compile(r"[a-z][a-z0-9-]*/\d+")


@dataclass(frozen=True)
class _Wait:
    until: int = 0


def read(relations: list[ops.Relation], controls: Collection[Address]) -> Designate:
    """Return Designate's hosts. named must accept their commands on the addresses `controls`."""
    clients = [client for relation in relations for client in bind_rndc.clients(relation)]
    subnets = {subnet for client in clients for subnet in client.egress_subnets}
    # Behind NAT, Designate's requests come from its egress address.
    hosts = {subnet.partition("/")[0] for subnet in subnets if network(subnet).num_addresses == 1}
    hosts.update(client.address for client in clients if client.address)
    return Designate(sorted(hosts), sorted(subnets), sorted(set(controls)))


def publish_key(
    unit: ops.Unit, relations: list[ops.Relation], key: str, is_loaded: bool
) -> int | None:
    """Give Designate the key. If some of its units must join first, return until when to wait.

    The key makes this unit a target, so the key first goes out once named admits Designate.
    """
    new = [relation for relation in relations if not bind_rndc.published_key(relation, unit)]
    until = 0
    if new and _has_yet_to_join(relations):
        until = (
            store.load_or_default(_Wait, paths.AWAITING_DESIGNATE).until
            or int(time.time()) + _JOIN_SECONDS
        )
        store.save(paths.AWAITING_DESIGNATE, _Wait(until))
    else:
        files.remove(paths.AWAITING_DESIGNATE)
    is_waiting = time.time() < until
    for relation in relations:
        admitted = is_loaded and any(client.address for client in bind_rndc.clients(relation))
        if relation not in new or (admitted and not is_waiting):
            bind_rndc.publish_key(relation, unit, key)
    return until if is_waiting else None


def units_in_trouble() -> list[str]:
    """Return the units of Designate that may be running no hooks, and so taking no new key."""
    return sorted(name for name, state in _statuses().items() if state not in ("active", "dying"))


def _has_yet_to_join(relations: list[ops.Relation]) -> bool:
    """Return whether a working unit of Designate has not yet joined this unit."""
    working = {name for name, state in _statuses().items() if state == "active"}
    return bool(working - {unit.name for relation in relations for unit in relation.units})


def _statuses() -> dict[str, str]:
    try:
        goals = ops.hookcmds.goal_state().relations.get(endpoints.BACKEND, {})
    except ops.hookcmds.Error as error:
        logger.warning("goal-state failed: %s", error)
        return {}
    # For another model, goal-state lists no units, and the offer's URL has a slash too.
    return {name: goal.status for name, goal in goals.items() if _UNIT.fullmatch(name)}

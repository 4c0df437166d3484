"""Configure named from the options, the keys and Designate's relation, and answer Designate."""

import logging
import re
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import ops
import ops.hookcmds

import bind_options
import bindings
import endpoints
import keys
import takeover
from bind_options import BindOptions
from charms.designate_bind.v0 import bind_rndc
from host import named, system
from service_ips.lists import BadValue
from service_ips.model import Address, network
from situation import Local

logger = logging.getLogger(__name__)

_LAST_GOOD = system.STATE / "bind-options.json"
_WAIT = system.RUNTIME / "awaiting-designate.json"
# A unit of Designate that has died is still listed as active, and never joins.
_JOIN_SECONDS = 120
_IN_ANOTHER_FILE = re.compile(r"(?<!\S)(?!/etc/bind/named\.conf\.options)/\S+:\d+:")


@dataclass(frozen=True)
class _Wait:
    until: int = 0


def configure(
    charm: ops.CharmBase,
    cluster: ops.Relation | None,
    backends: list[ops.Relation],
    own_addresses: Collection[Address],
    mistaken: Collection[Address],
    monitored: bool,
    local: Local,
) -> None:
    """`mistaken` has the service IPs here that Juju may give Designate as some unit's address."""
    model, templates = charm.model, charm.charm_dir / "templates"
    secrets = keys.obtain(model, cluster, lambda: takeover.old_key(model, backends))
    addresses = [bindings.assert_identity(model, r, own_addresses) for r in backends]
    clients = [client for relation in backends for client in bind_rndc.clients(relation)]
    subnets = {subnet for client in clients for subnet in client.egress_subnets}
    # Behind NAT, Designate's requests come from its egress address.
    hosts = {subnet.partition("/")[0] for subnet in subnets if network(subnet).num_addresses == 1}
    hosts.update(client.address for client in clients if client.address)
    controls = {*filter(None, addresses), *mistaken}
    designate = named.Designate(sorted(hosts), sorted(subnets), sorted(controls))

    def apply(options: BindOptions) -> bool:
        is_loaded = named.configure(templates, options, secrets, designate, monitored)
        if is_loaded:  # only named can tell that the options are good
            system.save(_LAST_GOOD, options)
        local.open_resolver = options.is_open_resolver
        return is_loaded

    is_loaded = _apply_options(charm.config, apply, local)
    if is_loaded is None:
        return

    local.designate = tuple(designate.hosts)
    local.has_peers_key = secrets.peers is not None
    if secrets.rndc:
        _publish_key(model.unit, backends, secrets.rndc, is_loaded, local)


def _publish_key(
    unit: ops.Unit, backends: list[ops.Relation], key: str, is_loaded: bool, local: Local
) -> None:
    """The key makes this unit a target, so it first goes out once named admits Designate."""
    new = [relation for relation in backends if not bind_rndc.published_key(relation, unit)]
    if not (new and _has_yet_to_join(backends)):
        system.remove(_WAIT)
    else:
        until = system.load_or_default(_Wait, _WAIT).until or int(time.time()) + _JOIN_SECONDS
        system.save(_WAIT, _Wait(until))
        if time.time() < until:
            local.awaits_designate = True
            local.look_again_by(until)
    for relation in backends:
        admitted = is_loaded and any(client.address for client in bind_rndc.clients(relation))
        if relation not in new or (admitted and not local.awaits_designate):
            bind_rndc.publish_key(relation, unit, key)


def _has_yet_to_join(backends: list[ops.Relation]) -> bool:
    """Return whether a working unit of Designate has not yet joined this unit."""
    try:
        goals = ops.hookcmds.goal_state().relations.get(endpoints.BACKEND, {})
    except ops.hookcmds.Error as error:
        logger.warning("goal-state failed: %s", error)
        return False
    working = {name for name, goal in goals.items() if "/" in name and goal.status == "active"}
    return bool(working - {unit.name for relation in backends for unit in relation.units})


def _apply_options(
    config: Mapping[str, object], apply: Callable[[BindOptions], bool], local: Local
) -> bool | None:
    """Apply the options, or else the last good ones. Return None if there are none of those."""

    def apply_last_good() -> bool | None:
        # So that a new unit of Designate still gets in.
        return apply(system.load(BindOptions, _LAST_GOOD)) if _LAST_GOOD.exists() else None

    try:
        options = bind_options.read(config)
    except BadValue as error:
        local.option_error = str(error)
        return apply_last_good()
    try:
        return apply(options)
    except named.Refused as error:
        message = options.blame(str(error), system.load_or_default(BindOptions, _LAST_GOOD))
        if message is None or _IN_ANOTHER_FILE.search(str(error)):
            raise
        logger.error("%s", error)
        is_loaded = apply_last_good()  # if named refuses these too, no option is at fault
        local.option_error = message
        return is_loaded

"""Configure named from the options, the keys and Designate's relation, and answer Designate."""

from collections.abc import Callable, Collection

import ops

import bind_options
import bindings
import keys
import takeover
from bind_options import BindOptions
from charms.designate_bind.v0 import bind_rndc
from host import named, system
from service_ips.model import Address, network
from service_ips.parsing import BadValue
from situation import Local

_LAST_GOOD = system.STATE / "bind-options.json"


def configure(
    charm: ops.CharmBase,
    cluster: ops.Relation | None,
    backends: list[ops.Relation],
    own_addresses: Collection[Address],
    monitored: bool,
    local: Local,
) -> None:
    model, templates = charm.model, charm.charm_dir / "templates"
    secrets = keys.obtain(model, cluster, lambda: takeover.old_key(model, backends))
    addresses = [bindings.assert_identity(model, r, own_addresses) for r in backends]
    clients = [client for relation in backends for client in bind_rndc.clients(relation)]
    subnets = {subnet for client in clients for subnet in client.egress_subnets}
    # Behind NAT, Designate's requests come from its egress address.
    hosts = {subnet.partition("/")[0] for subnet in subnets if network(subnet).num_addresses == 1}
    hosts.update(client.address for client in clients if client.address)
    designate = named.Designate(
        sorted(hosts), sorted(subnets), sorted(set(filter(None, addresses)))
    )

    def apply(options: BindOptions) -> None:
        named.configure(templates, options, secrets, designate, monitored)
        system.save(_LAST_GOOD, options)
        local.open_resolver = options.is_open_resolver

    try:
        _blaming_options(apply, bind_options.read(charm.config))
    except BadValue as error:
        local.option_error = str(error)
        if not _LAST_GOOD.exists():
            return
        # The options stay as they were, and a new unit of Designate still gets in.
        apply(system.load(BindOptions, _LAST_GOOD))

    local.designate = tuple(designate.hosts)
    local.has_peers_key = secrets.peers is not None
    for relation in backends if secrets.rndc else ():
        bind_rndc.publish_key(relation, model.unit, secrets.rndc or "")


def _blaming_options(apply: Callable[[BindOptions], None], options: BindOptions) -> None:
    try:
        apply(options)
    except system.HostError as error:
        if message := options.blame(str(error)):
            raise BadValue(message) from error
        raise

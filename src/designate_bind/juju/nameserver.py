"""Configure named from the options, the keys and Designate's relation, and answer Designate."""

from designate_bind.juju.inputs import Inputs
from designate_bind.juju.relations import designate, secrets
from designate_bind.juju.relations.bindings import Identity
from designate_bind.juju.takeover import adoption
from designate_bind.named import config, fallback, rendering
from designate_bind.named.bind_options import BindOptions
from designate_bind.named.rendering import Surroundings
from designate_bind.named.state import NameServer
from designate_bind.network import addresses
from designate_bind.network.attachment import Attachment
from designate_bind.plan import pool
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Address, Plan, subnet_around
from designate_bind.zones import briefing


def configure(inputs: Inputs, attachment: Attachment, identity: Identity) -> NameServer:
    """Configure named, and give Designate its key."""
    charm, deployment, backends = inputs.charm, inputs.deployment, inputs.backends
    keys = secrets.obtain(charm.model, inputs.cluster, lambda: adoption.old_key(charm, backends))
    plan, mistaken = deployment.plan or Plan(), _mistaken_for_a_unit(deployment, identity)
    subnets = {subnet_around(address, attachment.subnets) for address in identity.on_backend}
    controls = pool.controls(plan, deployment.reports, list(filter(None, subnets)))
    clients = designate.read(backends, (*identity.on_backend, *controls, *mistaken))

    all_subnets = tuple(sorted({s for r in deployment.reports.values() for s in r.subnets}))

    def load(options: BindOptions) -> bool:
        ours = _our_addresses(deployment)
        around = Surroundings(bool(inputs.monitors), ours, all_subnets, plan.is_routed)
        briefing.make_empty_files()
        return config.apply(options, keys, clients, around)

    outcome = fallback.apply(inputs.config.bind, load)
    options, is_loaded = outcome.options, outcome.is_loaded
    if options is None:
        return NameServer(refused_option=outcome.refused_option)
    wait = designate.publish_key(charm.unit, backends, keys.rndc, is_loaded) if keys.rndc else None
    return NameServer(
        designate_hosts=tuple(clients.hosts),
        has_peers_key=keys.peers is not None,
        open_resolver=rendering.is_open_resolver(options),
        refused_option=outcome.refused_option,
        undefined_key=config.undefined_key(options) if is_loaded else None,
        next_check=wait,
        keys=keys if is_loaded or fallback.is_stopped() else None,
        secondaries=tuple(each.address for each in options.secondaries),
        catalog=options.catalog_zone,
        controls=tuple(controls),
    )


def _mistaken_for_a_unit(deployment: Deployment, identity: Identity) -> list[Address]:
    """Return the service IPs here that Juju may give to Designate as some unit's own address."""
    peers = (r for unit, r in deployment.reports.items() if unit != deployment.unit)
    mistaken = {identity.mistaken_for, *(report.mistaken_for for report in peers)} - {None}
    return [address for address in addresses.held() if address in mistaken] if mistaken else []


def _our_addresses(deployment: Deployment) -> tuple[Address, ...]:
    """Return each address from which a unit may check named, besides the anchors.

    The rate limit knows `localhost` only as it was at the last load, so it needs the service IPs.
    """
    reports, plan = deployment.reports.values(), deployment.plan or Plan()
    units = {a for report in reports for a in (*report.own_addresses, report.address) if a}
    return tuple(sorted({*units, *plan.wanted, *plan.grants}))

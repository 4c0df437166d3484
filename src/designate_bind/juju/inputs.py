"""Step 1, read: the options, the relations and the failover manager. This changes nothing."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import ops

from designate_bind.juju import config
from designate_bind.juju.config import Config
from designate_bind.juju.relations import endpoints, ha, secrets
from designate_bind.juju.relations.peers import Peers
from designate_bind.modes import managers
from designate_bind.modes.base import Manager
from designate_bind.plan import evacuation
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Unit
from designate_bind.plan.policy import Policy


@dataclass(frozen=True, kw_only=True)
class Inputs:
    charm: ops.CharmBase
    config: Config
    deployment: Deployment
    peers: Peers
    # The relations of each endpoint.
    cluster: ops.Relation | None
    backends: list[ops.Relation]
    haclusters: list[ops.Relation]
    monitors: list[ops.Relation]
    # Every mode's manager, and the one that is in use.
    managers: list[Manager]
    manager: Manager
    is_leader: bool


def read(
    charm: ops.CharmBase, with_relations: bool = True, also: ops.Unit | None = None
) -> Inputs:
    def relations(endpoint: str) -> list[ops.Relation]:
        return [r for r in charm.model.relations[endpoint] if r.active] if with_relations else []

    me, cluster = Unit(charm.unit.name), next(iter(relations(endpoints.PEERS)), None)
    related = ha.manager(relations(endpoints.HA), charm.unit)
    with ThreadPoolExecutor() as meanwhile:
        observed = meanwhile.submit(related.observe, me) if related else None
        # Read the peers before the options. Then no confirmation is of a newer list than we see.
        peers = Peers(charm.model, cluster, also)
        read_secret = partial(secrets.newest, charm.model)
        options = config.read(charm.config, (related or Manager).policy.mode, read_secret)
    by_mode = managers.BY_MODE | {m.policy.mode: m for m in (options.manager, related) if m}
    chosen = by_mode[options.request.mode or Policy.mode]
    manager = by_mode[managers.in_use(peers.plan, chosen, related, peers.reports).policy.mode]
    deployment = Deployment(
        unit=me,
        request=options.request,
        plan=peers.plan,
        reports=evacuation.as_seen_by(me, peers.plan, peers.reports),
        failover=observed.result() if observed and manager is related else manager.observe(me),
        chosen=chosen.policy(),
        missing_reports=peers.missing_reports(),
        newer_format=peers.newer_format,
    )
    return Inputs(
        charm=charm,
        config=options,
        deployment=deployment,
        peers=peers,
        cluster=cluster,
        backends=relations(endpoints.BACKEND),
        haclusters=relations(endpoints.HA),
        monitors=relations(endpoints.MONITORING),
        managers=list(by_mode.values()),
        manager=manager,
        is_leader=cluster is not None and charm.unit.is_leader(),
    )

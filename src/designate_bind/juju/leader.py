"""Step 4, plan: what only the leader does, from every unit's report."""

import logging
from dataclasses import replace

from designate_bind.juju import log
from designate_bind.juju.inputs import Inputs
from designate_bind.juju.machine import Machine
from designate_bind.juju.relations import key_rotation
from designate_bind.juju.relations.key_rotation import Rotating
from designate_bind.plan import evacuation, planner
from designate_bind.plan.deployment import Deployment
from designate_bind.system import last_list

logger = logging.getLogger(__name__)


def plan(inputs: Inputs, deployment: Deployment) -> Deployment:
    """Make and publish the next plan, unless a unit's addresses are unknown."""
    reports, request, peers = deployment.reports, deployment.possible_request, inputs.peers
    last = deployment.plan or planner.recover(reports, last_list.load())
    needed = peers.needed_reports(last, reports)
    missing = tuple(dict.fromkeys((*needed, *peers.unreadable)))
    deployment = replace(deployment, missing_reports=missing)
    # With no plan to go by, a peer with no readable report could be holding anything.
    if needed or (deployment.plan is None and missing) or deployment.newer_format:
        return deployment
    listed = request.addresses
    if listed and listed.repeated and listed.id != last.listed_id:
        logger.warning("service-ips lists %s more than once", ", ".join(listed.repeated))
    leaving = peers.leaving(last, reports)
    new = planner.next_plan(last, reports, request, deployment.unit, deployment.failover, leaving)
    if new != deployment.plan:
        peers.publish_plan(new)
        log.new_plan(deployment, new)
    reports = evacuation.as_seen_by(deployment.unit, new, reports)
    return replace(deployment, plan=new, reports=reports, leaving=leaving)


def plan_own_departure(inputs: Inputs) -> None:
    """Give this unit's addresses to its peers. Juju elects no new leader until it has gone."""
    deployment = inputs.deployment
    reports = {unit: r for unit, r in deployment.reports.items() if unit != deployment.unit}
    if deployment.plan and reports:
        plan(inputs, replace(deployment, reports=reports))


def rotate_keys(inputs: Inputs, deployment: Deployment, machine: Machine) -> Rotating | None:
    """Take the next step of a rotation, if one is under way."""
    keys = machine.name_server and machine.name_server.keys
    if not (keys and inputs.cluster) or deployment.newer_format:
        return None
    has_designate = any(relation.units for relation in inputs.backends)
    return key_rotation.advance(
        inputs.charm.model, inputs.cluster, keys, deployment, has_designate
    )

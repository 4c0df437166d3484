"""Step 3, publish: tell the failover managers the plan, and the peers how this unit is."""

import os
import socket
import time
from dataclasses import dataclass, replace

from designate_bind.juju import log
from designate_bind.juju.inputs import Inputs
from designate_bind.juju.machine import Machine
from designate_bind.plan import evacuation
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Backend, Confirmation, Node, Plan, Report, Unit, ZoneHealth
from designate_bind.system.commands import Errors


@dataclass(frozen=True)
class Requests:
    """What an action asks of the leader."""

    confirmation: Confirmation | None = None
    evacuate: Unit | None = None
    accept_loss: bool = False


def publish(
    inputs: Inputs, machine: Machine, errors: Errors, requests: Requests
) -> tuple[Deployment, int | None]:
    """Return the deployment with the new report, and when a manager wants another run."""
    before, retries = inputs.deployment, []
    after = _with_report(before, _build(before, machine, requests))
    for manager in inputs.managers:
        if applied := errors.attempt(manager.apply, after):
            after = _with_report(after, applied.report)
            retries.append(applied.retry_at)
    inputs.peers.publish_report(after.report)
    errors.attempt(log.address_changes, before, after.report, machine)
    return after, min(filter(None, retries), default=None)


def _with_report(deployment: Deployment, report: Report) -> Deployment:
    return replace(deployment, reports={**deployment.reports, deployment.unit: report})


def _build(before: Deployment, machine: Machine, requests: Requests) -> Report:
    """Return the new report. Where a step has failed, the last report's values stand."""
    last = before.report
    confirmation, evacuate = requests.confirmation or last.confirmation, requests.evacuate
    asked = {evacuate: before.reports[evacuate].evacuations + 1} if evacuate else {}
    report = replace(
        last,
        availability_zone=os.environ.get("JUJU_AVAILABILITY_ZONE", ""),
        node=Node(socket.gethostname()),
        confirmation=confirmation and confirmation.unless_edited(before.request.list_id),
        applied_revision=0,  # until the manager in use has taken the plan
        evacuate=evacuation.still_open(last.evacuate | asked, before.reports),
    )
    if flags := machine.flags:
        report = replace(
            report,
            drained=flags.drained,
            paused=flags.paused,
            upgrading=flags.upgrading,
            flags_stamp=flags.stamp,
            resting=flags.rests_until > time.time(),
            seeded=flags.seeded or last.seeded,
        )
    # A fault of an earlier holder says nothing of the present one.
    peers, zones = machine.observed.peers, machine.observed.zones
    report = replace(
        report,
        faults={a: f for a, f in peers.faults.items() if before.servers.get(a) == f.holder},
        cut_off=peers.cut_off,
        zones=zones.health if zones.is_current else ZoneHealth(),
        zone_count=zones.count if zones.is_current else last.zone_count,
    )
    if requests.accept_loss and before.plan:
        report = replace(report, accepted_loss=before.plan.zone_count)
    if attachment := machine.attachment:
        report = replace(
            report,
            # A link that is down has no subnet, but the listed addresses are still valid.
            subnets=tuple(attachment.subnets) or last.subnets,
            gateways=attachment.gateways,
            own_addresses=attachment.own_addresses,
            macs=attachment.macs,
            intruders=attachment.intruders,
            lost=attachment.lost,
        )
    named = machine.name_server
    if identity := machine.identity:
        address = identity.address or last.address
        controls = named.controls if named else ()
        backend = identity.target and Backend(identity.target, controls, machine.named_answers)
        report = replace(
            report, address=address, mistaken_for=identity.mistaken_for, backend=backend or None
        )
    if keys := named and named.keys:
        report = replace(report, keys_step=keys.step)
    has_zones = report.zone_count or (named and named.designate_hosts)
    report = replace(report, had_zones=last.had_zones or bool(report.seeded and has_zones))
    if (holdings := machine.holdings) is None:
        # The last report would tell the leader that all is still well.
        return replace(
            report,
            ready=False,
            presumed_dead={},
            serves=last.serves if machine.named_answers else (),
        )
    # The leader's own last report may not say yet that it is ready.
    reports = {**before.reports, before.unit: replace(report, ready=holdings.ready)}
    dead = evacuation.presume_dead(before.unit, before.plan or Plan(), reports, holdings.dead)
    if report.upgrading:
        reports[before.unit] = replace(report, holds=holdings.holds, absent=holdings.absent)
        dead = evacuation.step_aside(before.unit, before.plan or Plan(), reports)
    return replace(
        report,
        presumed_dead=dead,
        revision=holdings.revision,
        ready=holdings.ready,
        holds=holdings.holds,
        failover_held=holdings.failover_held,
        serves=holdings.serves,
        failed=holdings.failed,
        faulty=holdings.faulty,
        absent=holdings.absent,
        unreached=holdings.unreached,
        evacuations=max(last.evacuations, machine.flags.evacuations if machine.flags else 0),
    )

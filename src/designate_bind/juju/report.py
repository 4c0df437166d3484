"""Build this unit's report to its peers."""

import os
import socket
from dataclasses import replace

from designate_bind.core.deployment import Deployment
from designate_bind.core.model import Confirmation, Node, Report
from designate_bind.juju.state import Machine


def build(
    before: Deployment, machine: Machine, confirmation: Confirmation | None, applied_revision: int
) -> Report:
    """Return the new report. Where a step has failed, the last report's values stand."""
    last = before.report
    confirmation = confirmation or last.confirmation
    report = replace(
        last,
        availability_zone=os.environ.get("JUJU_AVAILABILITY_ZONE", ""),
        node=Node(socket.gethostname()),
        nodad=before.failover.can_skip_dad(),
        confirmation=confirmation and confirmation.unless_edited(before.request.list_id),
        applied_revision=applied_revision,
    )
    if flags := machine.flags:
        report = replace(report, drained=flags.drained, seeded=flags.seeded or last.seeded)
    if attachment := machine.attachment:
        report = replace(
            report,
            # A link that is down has no subnet, but the listed addresses are still valid.
            subnets=tuple(attachment.subnets) or last.subnets,
            gateways=attachment.gateways,
            own_addresses=attachment.own_addresses,
            macs=attachment.macs,
        )
    if identity := machine.identity:
        address = identity.address or last.address
        report = replace(report, address=address, mistaken_for=identity.mistaken_for)
    if machine.seeding:
        report = replace(report, request=machine.seeding.request or last.request)
    if offered := machine.offered:
        report = replace(report, offer=offered.offer, had_zones=offered.had_zones)
    if (holdings := machine.holdings) is None:
        # The last report would tell the leader that all is still well.
        return replace(report, ready=False, serves=last.serves if machine.named_answers else ())
    return replace(
        report,
        revision=holdings.revision,
        ready=holdings.ready,
        holds=holdings.holds,
        failover_held=holdings.failover_held,
        serves=holdings.serves,
        failed=holdings.failed,
        faulty=holdings.faulty,
        absent=holdings.absent,
    )

"""This unit's part: hold what the committed plan asks, and find out what it then serves."""

import os
import time
from dataclasses import replace

import ops

import bindings
from host import addresses, background, health, kernel, ledger, pacemaker, standing
from host.addresses import Claim
from host.system import HostError
from service_ips.duty import Duty, after_pacemaker, beside_pacemaker, duty
from service_ips.model import Address, Mac, Plan, Report, Unit, ip
from situation import Situation, noting_host_errors

_SECONDS_BETWEEN_ROLL_CALLS = 60


def attach(model: ops.Model, seen: Situation) -> bindings.Attachment:
    """Find this unit's place on the network, telling its own addresses from service IPs."""
    plan = seen.plan or Plan()
    ledger.recover(set(seen.report.holds) - set(seen.report.inherited))
    pacemakers = {*plan.cluster.resources, *(seen.cib.running if seen.cib else ())}
    addresses.expect_from_pacemaker(pacemakers, listed=(*plan.in_force, *plan.retiring))
    return bindings.survey(model, addresses.held(), seen.report)


def serve(seen: Situation, attachment: bindings.Attachment, again: bool) -> Report:
    """Return this unit's new report."""
    local, last, told, plan = seen.local, seen.report, standing.load(), seen.plan or Plan()
    local.binding_known, local.has_frontend = attachment.from_juju, bool(attachment.subnets)
    if not plan.hacluster:
        local.arp_restriction = _arp_restriction(plan, attachment)
    if seen.related:
        local.ring_address = next(
            (a for a in pacemaker.ring_addresses() if a in plan.in_force), None
        )
    fit = told.seeded and local.has_frontend and not (told.paused or local.catching_up)
    with noting_host_errors(local):
        pacemaker.set_willing(fit and not told.drained)
    ready = fit and local.named_answers and not local.arp_restriction

    asked = duty(seen.unit, seen.plan, seen.reports, ready, told.paused)
    had = addresses.held()
    if asked:
        with noting_host_errors(local):
            _hold(asked, seen, attachment, again)

    holds = addresses.held()
    live = addresses.reachable(holds) if holds and local.named_answers else []
    serves = health.answering(live, patience=2 if set(live) - set(had) or again else 0.5)
    if silent := [address for address in live if address not in serves]:
        local.mute = addresses.reachable(silent)  # Pacemaker may have stopped one meanwhile
    stuck = asked.claim if asked and local.host_error else (*local.rivals, *local.mute)
    faulty = bool(local.host_error and set(stuck) - set(holds))
    is_giving = told.drained or (not ready and (holds or last.holds))
    absent = absent_peers(seen, attachment) if is_giving or last.absent else ()
    if absent:
        local.look_again_by(int(time.time()) + _SECONDS_BETWEEN_ROLL_CALLS)
    return replace(
        last,
        absent=absent,
        # Even after an error, since `holds` says what is still here.
        revision=asked.revision if asked else last.revision,
        # With the link down, the addresses in these subnets have not become misfits.
        subnets=tuple(attachment.subnets) or last.subnets,
        gateways=attachment.gateways,
        own_addresses=attachment.own_addresses,
        macs=attachment.macs,
        zone=os.environ.get("JUJU_AVAILABILITY_ZONE", ""),
        node=pacemaker.node(),
        nodad=seen.related and pacemaker.can_skip_dad(),
        ready=ready,
        drained=told.drained,
        holds=tuple(sorted(holds)),
        inherited=tuple(sorted(_without_grant(seen))),
        serves=tuple(sorted(serves)),
        failed=tuple(sorted(set(stuck) - set(serves))),
        faulty=faulty or (last.faulty and set(holds) <= set(last.holds)),
    )


def absent_peers(seen: Situation, attachment: bindings.Attachment) -> tuple[Unit, ...]:
    """Return the peers on this unit's subnets whose own address answers no ARP or NDP."""
    own = {a: unit for unit, report in seen.reports.items() for a in report.own_addresses}
    asked = {
        address: Claim(attachment.subnets[subnet].name)
        for address, unit in own.items()
        if unit != seen.unit and (subnet := attachment.subnet_of(address))
    }
    try:
        present = addresses.rivals(asked)
    except HostError:
        return ()  # this unit's own link is down
    return tuple(sorted({own[a] for a in asked} - {own[a] for a in present}))


def _hold(asked: Duty, seen: Situation, attachment: bindings.Attachment, again: bool) -> None:
    plan, local = seen.plan or Plan(), seen.local
    held = addresses.held()
    inherited = addresses.inherited() if seen.related else addresses.known_to_pacemaker()
    # Read after the kernel: then an address that was up here and runs elsewhere is a stray.
    cib = pacemaker.read() if seen.related and inherited else seen.cib
    asked = beside_pacemaker(asked, seen.unit, plan, cib, pacemaker.node(), held, inherited)
    if not seen.related:
        asked = after_pacemaker(asked)
    leave = set(asked.leave)
    if plan.hacluster and cib is None:
        # No Pacemaker here can say whether it has started these elsewhere, so ask the link.
        orphans = {a: () for a in leave if a in plan.cluster.resources}
        leave -= addresses.rivals(_claims(orphans, seen, attachment)).keys()

    claims = _claims(asked.claim, seen, attachment)
    frontend = {subnet: interface.name for subnet, interface in attachment.subnets.items()}
    rivals = addresses.hold(asked.keep, claims, leave, frontend, plan.hacluster and seen.related)
    won = {address: claim for address, claim in claims.items() if address not in rivals}
    background.announce({address: won[address] for address in asked.announce if address in won})
    # A rival for an address that is up is found only on request, and then watched until it goes.
    suspects = won.keys() if again else won.keys() & held & background.awaited()
    local.rivals = addresses.rivals({address: won[address] for address in suspects}) | rivals
    background.await_free({address: claims[address] for address in local.rivals})


def _claims(
    givers: dict[Address, tuple[Mac, ...]], seen: Situation, attachment: bindings.Attachment
) -> dict[Address, Claim]:
    plan = seen.plan or Plan()
    on_lo = not (plan.hacluster and plan.cluster.steered and seen.trusted_cib)
    return {
        address: Claim(attachment.subnets[subnet].name, giver, on_lo)
        for address, giver in givers.items()
        if (subnet := attachment.subnet_of(address))
    }


def _without_grant(seen: Situation) -> list[Address]:
    """Return what Pacemaker brought up, and what this unit has since taken over unasked."""
    if seen.related or seen.plan is None:
        return addresses.inherited()
    grants = seen.plan.grants
    granted = {a for a, grant in grants.items() if seen.unit in (grant.owner, grant.giver)}
    taken_over = set(addresses.known_to_pacemaker()) - granted
    return [*taken_over.union(addresses.inherited())]


def _arp_restriction(plan: Plan, attachment: bindings.Attachment) -> str | None:
    ipv4 = (address for address in (*plan.in_force, *plan.retiring) if ip(address).version == 4)
    subnets = filter(None, map(attachment.subnet_of, ipv4))
    links = {attachment.subnets[subnet].name for subnet in subnets}
    return next(filter(None, map(kernel.arp_restriction, sorted(links))), None)

"""This unit's part: hold what the committed plan asks, and find out what it then serves."""

import os
from dataclasses import replace

import ops

import bindings
from host import addresses, background, health, kernel, netplan, pacemaker, standing
from host.addresses import Claim
from service_ips import payload
from service_ips.duty import Duty, beside_pacemaker, duty
from service_ips.model import Address, Mac, Plan, Report, ip, network
from situation import Situation, noting_host_errors


def attach(model: ops.Model, seen: Situation) -> bindings.Attachment:
    """Find this unit's place on the network, telling its own addresses from service IPs."""
    plan = seen.plan or Plan()
    pacemakers = {*plan.cluster.resources, *(seen.cib.running if seen.cib else ())}
    addresses.expect_from_pacemaker(pacemakers, listed=(*plan.in_force, *plan.retiring))
    return bindings.survey(model, addresses.held(), seen.report)


def serve(seen: Situation, attachment: bindings.Attachment, again: bool) -> Report:
    """Return this unit's new report."""
    local, last, told, plan = seen.local, seen.report, standing.load(), seen.plan or Plan()
    local.binding_known, local.has_frontend = attachment.from_juju, bool(attachment.subnets)
    if not plan.hacluster:
        local.unmanaged_interface = _unmanaged_interface(plan, attachment)
    if seen.related:
        local.ring_address = next(
            (a for a in pacemaker.ring_addresses() if a in plan.in_force), None
        )
    fit = told.seeded and local.has_frontend and not (told.paused or local.catching_up)
    pacemaker.set_willing(fit and not told.drained)
    ready = fit and local.named_answers and not local.unmanaged_interface

    asked = duty(seen.unit, seen.plan, seen.reports, ready, told.paused)
    had = addresses.held()
    if asked:
        with noting_host_errors(local):
            _hold(asked, seen, attachment, again)

    holds, up = addresses.held(), kernel.locate(kernel.interfaces())
    live = [address for address in holds if address in up and local.named_answers]
    serves = health.answering(live, patience=2 if set(live) - set(had) or again else 0.5)
    up = kernel.locate(kernel.interfaces()) if len(serves) < len(live) else up
    local.mute = [address for address in live if address not in serves and address in up]
    stuck = asked.claim if asked and local.host_error else (*local.rivals, *local.mute)
    faulty = bool(local.host_error and set(stuck) - set(holds))
    return replace(
        last,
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
        inherited=tuple(sorted(addresses.inherited())),
        serves=tuple(sorted(serves)),
        failed=tuple(sorted(set(stuck) - set(serves))),
        faulty=faulty or (last.faulty and set(holds) <= set(last.holds)),
    )


def _hold(asked: Duty, seen: Situation, attachment: bindings.Attachment, again: bool) -> None:
    plan, local = seen.plan or Plan(), seen.local
    held, inherited = addresses.held(), addresses.inherited()
    # Read after the kernel: then an address that was up here and runs elsewhere is a stray.
    cib = pacemaker.read() if seen.related and inherited else seen.cib
    asked = beside_pacemaker(asked, seen.unit, plan, cib, pacemaker.node(), held, inherited)
    leave = set(asked.leave)
    if plan.hacluster and cib is None:
        # No Pacemaker here can say whether it has started these elsewhere, so ask the link.
        orphans = {a: () for a in leave if a in plan.cluster.resources}
        leave -= addresses.rivals(_claims(orphans, seen, attachment)).keys()

    claims = _claims(asked.claim, seen, attachment)
    rivals = addresses.hold(asked.keep, claims, leave, again)
    won = {address: claim for address, claim in claims.items() if address not in rivals}
    background.announce({address: won[address] for address in asked.announce if address in won})
    background.guard(_pacemaker_may_stop(won, seen, plan))
    # A rival for an address that is up is found only on request, and then watched until it goes.
    suspects = won.keys() if again else won.keys() & held & background.awaited()
    local.rivals = addresses.rivals({address: won[address] for address in suspects}) | rivals
    background.await_free({address: claims[address] for address in local.rivals})


def _claims(
    givers: dict[Address, tuple[Mac, ...]], seen: Situation, attachment: bindings.Attachment
) -> dict[Address, Claim]:
    plan = seen.plan or Plan()
    # Once Pacemaker is about to take it, a change to netplan would only disturb what it runs.
    in_netplan = not (plan.hacluster and plan.cluster.steered and seen.trusted_cib)
    claims = {}
    for address, giver in givers.items():
        if subnet := attachment.subnet_of(address):
            # hacluster gives corosync the first address that Juju lists. That can be a /32,
            # but not a secondary address of the subnet, which is also IPaddr2's form.
            prefix = (
                network(subnet).prefixlen if seen.related and ip(address).version == 4 else None
            )
            claims[address] = Claim(attachment.subnets[subnet].name, giver, in_netplan, prefix)
    return claims


def _pacemaker_may_stop(
    won: dict[Address, Claim], seen: Situation, plan: Plan
) -> dict[Address, Claim]:
    """hacluster cannot give a resource up without stopping it."""
    if not seen.related and (background.is_guarding() or pacemaker.is_running()):
        # Before the grants too: hacluster's last hook can hold the machine lock until it is late.
        return addresses.inherited_claims() | won
    if plan.hacluster or not seen.related:
        return {}
    going = {*plan.cluster.resources, *map(payload.address_of, plan.cluster.deleted)}
    return {address: claim for address, claim in won.items() if address in going}


def _unmanaged_interface(plan: Plan, attachment: bindings.Attachment) -> str | None:
    subnets = filter(None, map(attachment.subnet_of, (*plan.in_force, *plan.retiring)))
    needed = {attachment.subnets[subnet].name: attachment.subnets[subnet] for subnet in subnets}
    return next((name for name in needed if not netplan.definition(needed[name])), None)

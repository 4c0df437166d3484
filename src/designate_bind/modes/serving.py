"""Hold the addresses that the committed plan gives this unit, and find out which answer."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from designate_bind.health import handover
from designate_bind.health.coverage import Observed
from designate_bind.health.handover import Receivers
from designate_bind.modes import managers
from designate_bind.modes.base import Manager
from designate_bind.named import liveness, service
from designate_bind.network import addresses, iproute, ledger, notices
from designate_bind.network.addresses import Claim
from designate_bind.network.attachment import Attachment, Bound, survey
from designate_bind.plan.assignment import Assignment, assign
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Address, Mac, Plan, Unit, ip
from designate_bind.system.commands import Errors, HostError
from designate_bind.system.unit_flags import UnitFlags

_SECONDS_BETWEEN_PEER_CHECKS = 60
# How long named may take to listen on a new address, and to answer on an old address.
_NEW_TIMEOUT, _OLD_TIMEOUT = 2, 0.5


@dataclass(frozen=True, kw_only=True)
class Holdings:
    """The result of the step. `plan.model.Report` explains the first group of fields."""

    revision: int
    ready: bool
    holds: tuple[Address, ...]
    failover_held: tuple[Address, ...]
    serves: tuple[Address, ...]
    failed: tuple[Address, ...]
    faulty: bool
    absent: tuple[Unit, ...]
    unreached: dict[Unit, Address]

    # The absent peers that have been silent for a while, though this unit hears others.
    dead: tuple[Unit, ...]
    is_out_of_connections: bool
    # Whether the unit has yet to learn of the changes that it has missed.
    catching_up: bool
    # The addresses that another host answers for, with that host's MAC.
    conflicts: Mapping[Address, Mac]
    # The addresses that are up on this machine, and give no answer.
    not_answering: tuple[Address, ...]
    # The sysctl setting that would silence an IPv4 service IP.
    arp_restriction: str | None
    # When to run again even if nothing changes (Unix time).
    next_check: int | None


def attach(deployment: Deployment, bound: Sequence[Bound]) -> Attachment:
    """Find this unit's place on the network, and tell its own addresses from service IPs."""
    plan, last = deployment.plan or Plan(), deployment.report
    ledger.recover(set(last.holds) - set(last.failover_held))
    addresses.expect_from_failover(deployment.view.addresses, listed=plan.wanted)
    programs = {m.own_settings: m.policy.manager for m in managers.ALL if m.own_settings}
    return survey(bound, addresses.held(), plan.wanted, last, programs)


def absent_peers(deployment: Deployment, attachment: Attachment) -> tuple[Unit, ...]:
    """Return the peers on this unit's subnets whose own address answers no ARP or NDP."""
    owners = {a: unit for unit, r in deployment.reports.items() for a in r.own_addresses}
    probes = {
        address: Claim(link)
        for address, unit in owners.items()
        if unit != deployment.unit and (link := attachment.link_of(address))
    }
    try:
        present = addresses.find_conflicts(probes)
    except HostError:
        return ()  # this unit's own link is down
    return tuple(sorted({owners[a] for a in probes} - {owners[a] for a in present}))


class Serving:
    def __init__(
        self,
        deployment: Deployment,
        attachment: Attachment,
        manager: Manager,
        observed: Observed,
        errors: Errors,
    ):
        self._deployment, self._attachment = deployment, attachment
        self._manager, self._errors = manager, errors
        self._observed = observed
        self._plan = deployment.plan or Plan()

    def run(
        self, flags: UnitFlags, named_answers: bool, awaits_designate: bool, force: bool
    ) -> Holdings:
        deployment, last, attempt = self._deployment, self._deployment.report, self._errors.attempt
        restriction = None if self._plan.fails_over else self._arp_restriction()
        usable = flags.seeded and bool(self._attachment.subnets) and not flags.paused
        had, zones = addresses.held(), self._observed.zones
        # An address may be Designate's target, so a unit that Designate has not joined takes none.
        is_early = awaits_designate and not had and bool(deployment.seeded_peers)
        # A restart of named moves no address. The failover managers read the gate themselves.
        is_level = zones.is_level if zones.is_current else bool(had)
        # Pacemaker lets no peer take an address first, as `departure` waits for.
        is_yielding = flags.upgrading and deployment.failover.shares_addresses
        attempt(managers.set_eligible, usable and not (is_early or flags.drained or is_yielding))
        ready = usable and named_answers and is_level and not is_early and not restriction

        assignment = assign(
            deployment.unit, deployment.plan, deployment.reports, ready, flags.paused
        )
        conflicts, receivers = {}, Receivers()
        if assignment and named_answers:
            serving = set(had) & set(last.serves)
            receivers = attempt(handover.check, deployment, self._attachment, serving) or receivers
            assignment = replace(assignment, keep=(*assignment.keep, *receivers.keep))
        if assignment:
            conflicts = attempt(self._carry_out, assignment, ready, force)
        has_failed = conflicts is None

        holds, failover_held = addresses.held(), self._failover_held()
        live = addresses.reachable(holds) if holds and named_answers else []
        has_new = bool(set(live) - set(had))
        serves = liveness.answering(live, _NEW_TIMEOUT if has_new or force else _OLD_TIMEOUT)
        silent = [address for address in live if address not in serves]
        # The failover manager may have stopped an address meanwhile.
        silent = addresses.reachable(silent) if silent else []
        stuck = set(
            assignment.claim if assignment and has_failed else (*(conflicts or ()), *silent)
        )
        faulty = has_failed and bool(stuck - set(holds))
        is_giving = flags.drained or (not ready and (holds or last.holds))
        absent = self._absent(bool(is_giving))
        # The watcher says when an absent peer is back, if it is watching that peer.
        is_watched = set(absent) <= set(self._observed.peers.absent)
        checks = (
            receivers.next_check,
            flags.rests_until if flags.rests_until > time.time() else None,
            None if is_watched else int(time.time()) + _SECONDS_BETWEEN_PEER_CHECKS,
        )
        return Holdings(
            # Even after an error, because `holds` says what is still here.
            revision=assignment.revision if assignment else last.revision,
            ready=ready,
            holds=tuple(sorted(holds)),
            failover_held=tuple(sorted(failover_held)),
            serves=tuple(sorted(serves)),
            failed=tuple(sorted(stuck - set(serves))),
            faulty=faulty or (last.faulty and set(holds) <= set(last.holds)),
            absent=absent,
            dead=self._surely_dead(absent),
            is_out_of_connections=bool(silent) and service.is_out_of_connections(),
            unreached=receivers.unreached,
            catching_up=usable and named_answers and (is_early or not zones.is_current),
            conflicts=conflicts or {},
            not_answering=tuple(silent),
            arp_restriction=restriction,
            next_check=min(filter(None, checks), default=None),
        )

    def _absent(self, is_giving: bool) -> tuple[Unit, ...]:
        """Probe for every peer now, if there is a reason to."""
        deployment, seen = self._deployment, self._observed.peers
        if seen.cut_off or not (is_giving or seen.absent or deployment.report.absent):
            return ()
        absent = absent_peers(deployment, self._attachment)
        return tuple(unit for unit in absent if unit not in self._plan.evacuated)

    def _surely_dead(self, absent: tuple[Unit, ...]) -> tuple[Unit, ...]:
        """Return none unless a gateway or a peer answers. This unit may be the one cut off."""
        if not (lasting := tuple(unit for unit in absent if unit in self._observed.peers.absent)):
            return ()
        others = (r for u, r in self._deployment.reports.items() if u not in absent)
        witnesses = {*self._attachment.gateways, *(a for r in others for a in r.own_addresses)}
        asked = witnesses.difference(self._attachment.own_addresses)
        links = {address: link for address in asked if (link := self._attachment.link_of(address))}
        try:
            return lasting if any(addresses.probe(links).values()) else ()
        except HostError:
            return ()

    def _carry_out(self, assignment: Assignment, ready: bool, force: bool) -> dict[Address, Mac]:
        """Change the machine's addresses, and return the conflicts."""
        held, failover_held = addresses.held(), self._failover_held()
        unit, plan = self._deployment.unit, self._plan
        is_managed = failover_held or plan.failover.resources.keys() & held
        # Ask the manager after the kernel. Then an address that was up here and runs elsewhere
        # is known to be a stray.
        policy = self._manager.observe(unit) if is_managed else self._deployment.failover
        assignment = policy.restrict(assignment, unit, plan, held, failover_held)
        unsure = self._claims(dict.fromkeys(assignment.leave_if_alone, ()))
        leave = set(assignment.leave) - addresses.find_conflicts(unsure).keys()

        claims = self._claims(assignment.claim)
        if claims and not ready:  # take over what a manager has left up, and bring nothing up
            claims = {address: claims[address] for address in addresses.reachable(claims)}
        on_lo = claims.keys() if assignment.on_lo else assignment.pinned
        claims = {a: replace(claim, on_lo=a in on_lo) for a, claim in claims.items()}
        frontend = {subnet: link.name for subnet, link in self._attachment.subnets.items()}
        wait = partial(liveness.answering, timeout=_NEW_TIMEOUT)
        refused = addresses.hold(
            assignment.keep, claims, leave, frontend, assignment.on_link, wait
        )
        # What a manager left behind is released once. If it comes back, the status says so.
        if released := set(held) - set(addresses.held()):
            expected = policy.view(plan, self._deployment.reports).addresses
            addresses.expect_from_failover(expected, set(plan.wanted) - released)
        won = {address: claim for address, claim in claims.items() if address not in refused}
        # A peer that has the address by mistake draws clients away, and they would stay there.
        doubled = (a for report in self._deployment.reports.values() for a in report.intruders)
        ours = won | self._claims({a: () for a in assignment.announce if a in failover_held})
        notices.announce({a: ours[a] for a in (*assignment.announce, *doubled) if a in ours})
        # Probe an address that is already up only on request, and then until its conflict ends.
        suspects = won.keys() if force else won.keys() & held & notices.conflicts().keys()
        conflicts = addresses.find_conflicts({a: won[a] for a in suspects}) | refused
        notices.watch_conflicts({address: claims[address] for address in conflicts})
        return conflicts

    def _claims(self, previous_owners: Mapping[Address, tuple[Mac, ...]]) -> dict[Address, Claim]:
        return {
            address: Claim(link, macs)
            for address, macs in previous_owners.items()
            if (link := self._attachment.link_of(address))
        }

    def _failover_held(self) -> list[Address]:
        """Return the addresses that are here by a manager's doing, and have no grant yet."""
        deployment, theirs = self._deployment, addresses.failover_held()
        if deployment.plan is None or deployment.failover.shares_addresses:
            return theirs
        granted = self._plan.granted_to(deployment.unit)
        return [*{a for a in addresses.known_to_failover() if a not in granted}.union(theirs)]

    def _arp_restriction(self) -> str | None:
        ipv4 = (address for address in self._plan.wanted if ip(address).version == 4)
        links = set(filter(None, map(self._attachment.link_of, ipv4)))
        return next(filter(None, map(iproute.arp_restriction, sorted(links))), None)

"""One hook, in the order of juju/reconciler.py and modes/serving.py."""

from dataclasses import dataclass, replace
from functools import lru_cache

from designate_bind.juju import config
from designate_bind.modes import managers
from designate_bind.modes.bgp.policy import BgpPolicy
from designate_bind.modes.keepalived.policy import KeepalivedPolicy
from designate_bind.modes.pacemaker import crm, resources
from designate_bind.modes.pacemaker.policy import PacemakerPolicy
from designate_bind.plan import evacuation, planner
from designate_bind.plan.assignment import assign
from designate_bind.plan.deployment import Deployment
from designate_bind.plan.model import Confirmation, Plan, Report
from designate_bind.plan.policy import Policy
from support.simulation.hacluster import Payload

_NO_PLAN, _NO_REPORT = Plan(), Report()


@dataclass(frozen=True)
class Options:
    """What the operator has set."""

    service_ips: str = ""
    manual: bool = False
    mode: str = "auto"
    has_hacluster: bool = False

    @property
    def config(self):
        return {
            "service-ips": self.service_ips,
            "service-ips-rollout": "manual" if self.manual else "auto",
            "service-ips-mode": self.mode,
            "bgp-asn": 64513,
            "bgp-peers": "gateway as 64512",
        }


@dataclass
class View:
    """What Juju shows to one hook, and the action that the hook runs, if any."""

    options: Options
    plan: Plan | None
    reports: dict
    is_leader: bool
    # "share" or "all".
    confirm: str | None = None
    evacuate: str | None = None


@lru_cache(256)
def request_of(options):
    return config.read(options.config, "hacluster" if options.has_hacluster else "netplan").request


@lru_cache(256)
def _list_id(options):
    return request_of(options).list_id


def deployment(model, unit, view):
    """Return what `inputs.read` does."""
    request, plan, reports = request_of(view.options), view.plan, view.reports
    chosen = managers.BY_MODE[request.mode or Policy.mode]
    related = managers.BY_MODE[PacemakerPolicy.mode] if view.options.has_hacluster else None
    policy = _observe(model, unit, managers.in_use(plan, chosen, related, reports).policy)
    return Deployment(
        unit=unit,
        request=request,
        plan=plan,
        reports=evacuation.as_seen_by(unit, plan, reports),
        failover=policy,
        chosen=chosen.policy(),
    )


def run(model, host, view):
    """Reconcile. Return the report, the plan, and the payload for hacluster."""
    unit, plan = host.unit, view.plan
    seen = deployment(model, unit, view)
    if plan and plan.evacuated.get(unit, 0) > host.evacuations:
        host.drained |= unit not in plan.presumed_dead
        host.evacuations = plan.evacuated[unit]
    model.keepalived.prepare(unit, seen.request.mode, plan, seen.reports)
    model.routers.prepare(unit, seen.request, plan)
    served = _serve(model, host, seen)

    policy, applied, payload = seen.failover, 0, None
    if plan and policy.mode == PacemakerPolicy.mode:
        applied, objects = plan.failover.revision, crm.objects(plan.failover)
        payload = Payload(objects, list(plan.failover.deleted), lambda: policy.unapplied(plan))
    elif plan and policy.mode == KeepalivedPolicy.mode:
        applied = model.keepalived.settings[unit].revision
    if plan and policy.mode != PacemakerPolicy.mode and view.options.has_hacluster:
        payload = Payload(crm.Objects(), [], lambda: False)

    last = seen.reports.get(unit, _NO_REPORT)
    asked = {view.evacuate: seen.reports[view.evacuate].evacuations + 1} if view.evacuate else {}
    dead = served["absent"] if model.watchers_know else ()
    report = Report(
        **served,
        subnets=host.subnets,
        own_addresses=host.own_addresses,
        macs=(host.mac,),
        node=host.node,
        seeded=True,
        ready=host.answers,
        drained=host.drained,
        flags_stamp=host.stamp,
        availability_zone=host.zone,
        confirmation=_confirmation(last, _list_id(view.options), view.confirm),
        applied_revision=applied,
        evacuate=evacuation.still_open(last.evacuate | asked, seen.reports),
        evacuations=host.evacuations,
        presumed_dead=evacuation.presume_dead(unit, plan or _NO_PLAN, seen.reports, dead),
        bgp=model.routers.apply(unit, plan, seen.reports),
        vrrp=model.keepalived.found.get(unit),
    )
    pacemaker = model.hacluster.pacemaker
    may_delete = plan and (not view.options.has_hacluster or plan.leader == unit)
    if may_delete and policy.mode != PacemakerPolicy.mode and unit in pacemaker.members:
        for name in resources.leftovers(pacemaker.names, plan, {**seen.reports, unit: report}):
            pacemaker.notice()
            pacemaker.delete(name)
            pacemaker.publish()
    if view.is_leader:
        plan = _lead(model, seen, {**seen.reports, unit: report})
    return report, plan, payload


def _confirmation(last, list_id, scope):
    """Return the confirmation to report."""
    given = last.confirmation
    if scope and list_id:
        given = Confirmation(given.serial + 1 if given else 1, list_id, scope == "all")
    return given and given.unless_edited(list_id)


def _holdings(host, last, claims, stopped):
    """Return the fields of a report that say what the host has, after its claims."""
    held = host.held
    serves = held & (host.up | host.routed) if host.answers else set()
    stuck = claims if stopped else host.conflicts
    return {
        "holds": tuple(sorted(held)),
        "serves": tuple(sorted(serves)),
        "failed": tuple(sorted(stuck.keys() - serves)) if stuck else (),
        "faulty": bool(stopped) or (last.faulty and held.issubset(last.holds)),
    }


def _observe(model, unit, kind):
    if kind is PacemakerPolicy:
        return PacemakerPolicy(model.hacluster.pacemaker.cib(unit), model.hosts[unit].node)
    if kind is KeepalivedPolicy:
        return KeepalivedPolicy(unit, tuple(model.keepalived.masters(unit)))
    if kind is BgpPolicy:
        silent = tuple(peer for peer in model.routers.silent.get(unit, ()) if peer != unit)
        return BgpPolicy(unit, silent, tuple(model.hosts[unit].routed))
    return Policy()


def _serve(model, host, seen):
    """Do what `Serving.run` does, and return its fields of the report."""
    unit, plan, network = host.unit, seen.plan or _NO_PLAN, model.network
    last = seen.reports.get(unit, _NO_REPORT)
    host.expect_from_failover(seen.view.addresses, plan.wanted)
    model.set_eligible(host)
    asked = assign(unit, seen.plan, seen.reports, host.answers, host.paused)
    kept, unreached, claims, stopped, host.unreached = (), {}, {}, (), ()
    if asked:
        if host.answers:
            kept, unreached = _check_receivers(network, host, seen, last)
        policy = seen.failover
        if policy.mode == KeepalivedPolicy.mode:
            policy = _observe(model, unit, KeepalivedPolicy)
        if kept:
            asked = replace(asked, keep=(*asked.keep, *kept))
        asked = policy.restrict(asked, unit, plan, sorted(host.held), _failover_held(host, seen))
        leave = set(asked.leave) - {a for a in asked.leave_if_alone if network.is_taken(a, host)}
        claims = {address: macs for address, macs in asked.claim.items() if host.fits(address)}
        if not host.answers:
            claims = {address: macs for address, macs in claims.items() if address in host.up}
        held = host.held
        on_lo = claims if asked.on_lo else asked.pinned
        stopped = network.hold(host, asked.keep, claims, leave, on_lo, asked.on_link)
        if released := held - host.held:
            expected = policy.view(plan, seen.reports).addresses
            host.expect_from_failover(expected, set(plan.wanted) - released)

    is_giving = host.drained or (not host.answers and (host.held or last.holds))
    probes = is_giving or model.watchers_know or last.absent
    host.found_off = network.peers_off(host) if probes else ()
    return _holdings(host, last, claims, stopped) | {
        "revision": asked.revision if asked else last.revision,
        "failover_held": tuple(sorted(_failover_held(host, seen))),
        "absent": tuple(
            u for u in host.found_off if u in seen.reports and u not in plan.evacuated
        ),
        "unreached": unreached,
    }


def _failover_held(host, seen):
    """Return what `Serving._failover_held` does."""
    if seen.plan is None or seen.failover.shares_addresses or not host.noted:
        return host.failover_held
    return host.failover_held | (host.holds & host.noted) - seen.plan.granted_to(host.unit).keys()


def _check_receivers(network, host, seen, last):
    """Return the addresses to keep and the units not reached, as `handover.check` does."""
    plan, serving = seen.plan, host.held.intersection(last.serves)
    leaving = {
        address: grant.owner
        for address, grant in plan.grants.items()
        if grant.previous_owner == host.unit and grant.owner in seen.reports and not grant.undone
        if address in serving
    }
    unreached = {
        unit: address
        for unit, address in last.unreached.items()
        if unit in seen.reports and serving
        if unit in leaving.values() or not (unit in plan.evacuated or network.reaches(unit))
    }
    host.unreached = tuple(unit for unit in unreached if unit not in leaving.values())
    for address, unit in leaving.items():
        is_reached = network.reaches(unit) and address in network.hosts[unit].up
        if plan.grants[address].revoked and not is_reached:
            unreached.setdefault(unit, address)
    return [address for address, unit in leaving.items() if unit in unreached], unreached


def _lead(model, seen, reports):
    plan = seen.plan or planner.recover(reports)
    if (planner.named_units(plan) - reports.keys()) & model.hosts.keys():
        return seen.plan  # goal-state has a unit whose report is yet to come
    after = replace(seen, reports=reports)
    return planner.next_plan(
        plan,
        reports,
        after.possible_request,
        seen.unit,
        seen.failover,
        list(model.network.leavers),
    )

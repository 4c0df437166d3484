"""The simulation with keepalived mode, and switches to and from it.

VRRP is reduced to its outcome: a host has an address unless it hears a better one.
"""

from dataclasses import dataclass, field, replace

from designate_bind.core import planner
from designate_bind.core.deployment import Deployment
from designate_bind.core.failover import vrrp_settings
from designate_bind.core.failover.base import Policy
from designate_bind.core.failover.keepalived import KeepalivedPolicy
from designate_bind.core.failover.vrrp_priority import STEP, Condition, of_rank
from designate_bind.core.model import Plan, Report, Vrrp, network, unit_number
from designate_bind.core.staging import Request
from designate_bind.core.subnets import Subnets
from support.simulation import EVENTS, POOL, Model, Violation, random_event

SABOTAGE = {
    "assume-heard": "the leader takes every unit for heard",
    "assume-applied": "the leader takes every unit's keepalived for configured",
}


@dataclass
class Keepalived:
    # None while keepalived is not set up on the host.
    settings: vrrp_settings.Settings | None = None
    masters: dict = field(default_factory=dict)
    is_deaf: bool = False


class VrrpModel(Model):
    def __init__(self, *arguments, calm=True, **options):
        """In a calm history nothing fails, so VRRP must never move or double an address."""
        super().__init__(*arguments, **options)
        self.mode, self.calm, self.keepalived = "keepalived", calm, {}
        self._served = set()

    def add_unit(self, *subnets, zone=""):
        unit = super().add_unit(*subnets, zone=zone)
        self.keepalived[unit] = Keepalived()
        return unit

    def choose_mode(self, mode):
        self.mode = mode
        for host in self.hosts.values():
            host.retry = True

    def own_addresses(self, unit):
        return tuple(str(network(s)[100 + unit_number(unit)]) for s in self.hosts[unit].subnets)

    def has(self, unit):
        return self.hosts[unit].holds | self.keepalived[unit].masters.keys()

    def is_due(self, unit):
        last = self.logs[unit][-1] or Report()
        self._elect_masters()
        has_news = (last.vrrp, last.absent) != (self._found(unit), self._absent())
        return super().is_due(unit) or (self.hosts[unit].powered and has_news)

    def _absent(self):
        return tuple(unit for unit, host in self.hosts.items() if not host.powered)

    def _gets_through(self, first, second):
        ends = (first, second)
        return all(self.hosts[u].powered and not self.keepalived[u].is_deaf for u in ends)

    def _found(self, unit):
        here = self.keepalived[unit]
        if here.settings is None:
            return None
        heard = [
            address
            for peer in self.hosts
            if self.keepalived[peer].settings and self._gets_through(unit, peer)
            for address in here.settings.peers.intersection(self.own_addresses(peer))
        ]
        return Vrrp(tuple(sorted(heard)), (), {}, self._condition(unit) == 0, dict(here.masters))

    def _condition(self, unit):
        host = self.hosts[unit]
        if not host.powered or host.paused or not host.named_works:
            return None
        return Condition.WITHDRAWN * host.drained

    def _elect_masters(self):
        runners = []
        for unit in self.hosts:
            settings, condition = self.keepalived[unit].settings, self._condition(unit)
            for link in settings.links.values() if settings and condition is not None else ():
                for address, instance in link.instances.items():
                    priority = of_rank(instance.rank) - STEP * condition
                    has_it = address in self.keepalived[unit].masters  # a tie changes nothing
                    runners.append((priority, has_it, unit, address, instance.router_id, link))
        before = {unit: self.keepalived[unit].masters for unit in self.hosts}
        masters = []
        for _, _, unit, address, router_id, link in sorted(runners, key=lambda r: r[:4])[::-1]:
            if not any(
                (address, router_id) == (theirs, their_id)
                and self._gets_through(unit, other)
                and link.source in their_link.recipients
                and their_link.source in link.recipients
                for other, theirs, their_id, their_link in masters
            ):
                masters.append((unit, address, router_id, link))
        for unit in self.hosts:
            now = {address: router_id for u, address, router_id, _ in masters if u == unit}
            if self.calm and (taken := now.keys() - before[unit].keys() - self.hosts[unit].holds):
                raise Violation(f"VRRP has moved {taken} to {unit}")
            self.keepalived[unit].masters = now

    def _apply(self, unit, plan, reports):
        here = self.keepalived[unit]
        if "keepalived" not in (self.mode, plan and plan.failover.mode):
            here.settings = None
        elif plan and unit in reports:
            interfaces = dict.fromkeys(self.own_addresses(unit), "eth0")
            last = here.settings or vrrp_settings.Settings()
            here.settings = vrrp_settings.of_unit(unit, plan, reports, interfaces, last)
        self._elect_masters()
        report, holds = super()._apply(unit, plan, reports), tuple(sorted(self.has(unit)))
        return replace(
            report,
            own_addresses=self.own_addresses(unit),
            holds=holds,
            failover_held=tuple(a for a in holds if a not in self.hosts[unit].holds),
            serves=holds if report.ready else (),
            seeded=True,
            absent=self._absent(),
            applied_revision=here.settings.revision if here.settings else 0,
            vrrp=self._found(unit),
        )

    def _lead(self, plan, reports, address_list, manual):
        basis = plan or planner.recover(reports)
        if (planner.named_units(basis) - reports.keys()) & self.hosts.keys():
            return plan
        if self.sabotage == "assume-heard":
            everyone = tuple(a for report in reports.values() for a in report.own_addresses)
            reports = {
                unit: replace(r, vrrp=replace(r.vrrp or Vrrp(), heard=everyone))
                for unit, r in reports.items()
            }
        if self.sabotage == "assume-applied":
            revision = basis.failover.revision
            reports = {u: replace(r, applied_revision=revision) for u, r in reports.items()}
        seen = self.deployment(basis, reports, Request(address_list, manual, self.mode))
        return planner.next_plan(basis, reports, seen.possible_request, self.leader, seen.failover)

    def deployment(self, plan, reports, request):
        chosen = KeepalivedPolicy if self.mode == "keepalived" else Policy
        is_in_use = plan.failover.mode or chosen is KeepalivedPolicy
        policy = KeepalivedPolicy(self.leader) if is_in_use else Policy()
        return Deployment(self.leader, request, plan, reports, policy, chosen=chosen)

    def _check_make_before_break(self, unit, plan, dropped):
        """`check_one_owner` does this, for grants and instances alike."""

    def check_one_owner(self):
        active = set((self.plan or Plan()).active)
        held = {address for unit in self.hosts for address in self.has(unit)}
        if self.calm and (dropped := self._served & active - held):
            raise Violation(f"Make before break: nobody has {dropped}")
        masters = [address for unit in self.hosts for address in self.keepalived[unit].masters]
        if self.calm and len(masters) > len(set(masters)):
            raise Violation(f"One owner: keepalived has doubled one of {masters}")
        # An address that was being removed may go, even if it is listed again meanwhile.
        grants = (self.plan or Plan()).grants
        resources = (self.plan or Plan()).failover.resources
        settled = {a for a in active if a in resources and not resources[a].closing}
        settled |= {a for a in active if a in grants and self._is_confirmed(a, grants[a])}
        self._served = (self._served | settled) & active & held

    def _is_confirmed(self, address, grant):
        report = self.reports.get(grant.owner)
        is_current = report and not grant.previous_owner and report.revision >= grant.since
        return is_current and address in self.hosts[grant.owner].holds

    def check_at_rest(self):
        plan, reports = self.plan, self.reports
        fit = Subnets(reports)
        for address in plan.active:
            holders = [unit for unit in self.hosts if address in self.has(unit)]
            able = {unit for unit in fit.units(address) if reports[unit].available}
            if len(holders) > 1 or (able and not able.intersection(holders)):
                raise Violation(f"{address} is on {holders}, and should be on one of {able}")
            if able and plan.target[address] in able.difference(holders):
                raise Violation(f"{address} is on {holders}, and not at its home")
            resource = plan.failover.resources.get(address)
            ranked = set(resource.ranking) if resource and resource.exists else set()
            must_fail_over = self.mode == "keepalived" and len(fit.units(address)) > 1
            if able and ranked != (fit.units(address) if must_fail_over else set()):
                raise Violation(f"{address} has the instances {resource}")
        extra = {a for unit in self.hosts for a in self.has(unit)} - set(plan.wanted)
        if extra:
            raise Violation(f"{extra} left behind")
        self._check_list(plan, fit)


def play(seed, sabotage=None):
    """One history. Half are calm: no fault, no drain, and no unit goes."""
    calm = seed % 4 < 2
    model = VrrpModel(",".join(POOL[:3]), seed=seed, sabotage=sabotage, calm=calm)
    chance, choose = model.random.random, model.random.choice
    kinds = ("edit", "edit", "revert", "typo", "add", "elect") if calm else EVENTS
    for _ in range(2):
        model.add_unit()
    for _ in range(3):
        for _ in range(model.random.randint(1, 8)):
            if chance() < 0.2:
                model.choose_mode(choose(["keepalived", "keepalived", "netplan"]))
            else:
                random_event(model, kinds)
            for _ in range(choose([0, 1, 3, 8, 20, 60])):
                if due := [unit for unit in model.hosts if model.is_due(unit)]:
                    model.hook(choose(due), chance() < 0.5, chance() < 0.15)
        model.settle()
        for unit in model.hosts:
            model.tell(unit, powered=True, disk_works=True)
        model.free(*POOL)
        model.settle()
        model.check_at_rest()
    return model

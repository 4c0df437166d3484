"""Play the peer protocol with the real decision code and no hosts.

Units do not probe for each other here, so One owner rests on the protocol alone.
"""

import random
from collections import Counter
from dataclasses import dataclass, field, replace

from designate_bind.core import planner
from designate_bind.core.address_list import parse
from designate_bind.core.assignment import assign
from designate_bind.core.failover.base import Policy
from designate_bind.core.lists import BadValue
from designate_bind.core.model import Confirmation, Plan, Report, ip
from designate_bind.core.staging import Request
from designate_bind.core.subnets import Subnets

FIRST, SECOND, SIX = "192.0.2.0/24", "198.51.100.0/24", "2001:db8::/64"
POOL = [
    *(f"192.0.2.{n}" for n in range(10, 17)),
    *(f"198.51.100.{n}" for n in range(10, 13)),
    *("2001:db8::10", "2001:db8::11"),
]
EVENTS = (
    *("edit", "edit", "edit", "revert", "typo", "rollout", "confirm", "confirm"),
    *("add", "add", "remove", "elect", "drain", "pause", "named", "power", "stranger", "disk"),
)
SABOTAGE = {
    "act-before-commit": "the leader applies its plan in the hook that writes it",
    "trust-silence": "a unit that has not reported an address is taken to have let it go",
    "break-before-make": "the previous owner lets go as soon as its handover starts",
    "missing-means-gone": "a unit that the leader has not seen join is taken to have departed",
}


class Violation(AssertionError):
    pass


@dataclass
class Host:
    subnets: tuple
    zone: str = ""
    holds: set = field(default_factory=set)
    named_works: bool = True
    disk_works: bool = True
    drained: bool = False
    paused: bool = False
    powered: bool = True
    # For each log of the model, the entry that this unit's last hook saw.
    cursor: dict = field(default_factory=dict)
    retry: bool = False


class Model:
    """Juju's part: logs of committed values, which each unit reads at its own pace."""

    def __init__(self, service_ips="", manual=False, seed=0, sabotage=None):
        self.random, self.sabotage = random.Random(seed), sabotage
        self.hosts, self.leader, self.strangers = {}, None, set()
        # A unit's log holds None before it has reported and after it has departed.
        self.logs = {"plan": [None], "config": [(service_ips, manual)]}
        self.hooks = self.writes = 0
        # Addresses whose holder was lost by a fault, so that a gap is no fault of the plan's.
        self.disturbed = set()

    @property
    def plan(self):
        return self.logs["plan"][-1]

    @property
    def reports(self):
        return {unit: self.logs[unit][-1] for unit in self.hosts if self.logs[unit][-1]}

    def holdings(self):
        return {int(unit[-1]): sorted(host.holds) for unit, host in self.hosts.items()}

    def add_unit(self, *subnets, zone=""):
        unit = f"bind/{len(self.logs) - 2}"
        self.hosts[unit], self.logs[unit] = Host(subnets or (FIRST, SIX), zone), [None]
        self.leader = self.leader or unit
        return unit

    def remove_unit(self, unit, force=False):
        host = self.hosts.pop(unit)
        self.disturbed |= host.holds
        if force and host.powered:
            self.strangers |= host.holds
        self.logs[unit].append(None)
        if unit == self.leader:
            self.elect(self.random.choice(list(self.hosts)) if self.hosts else None)

    def elect(self, unit):
        self.leader = unit
        if unit:
            self.hosts[unit].retry = True

    def configure(self, service_ips=None, manual=None):
        text, was_manual = self.logs["config"][-1]
        text = text if service_ips is None else service_ips
        self.logs["config"].append((text, was_manual if manual is None else manual))

    def tell(self, unit, **changes):
        """Change the host, as an action or a fault would."""
        self.hosts[unit] = replace(self.hosts[unit], retry=True, **changes)
        if changes.get("paused"):
            self.disturbed |= self.hosts[unit].holds

    def is_due(self, unit):
        host, report = self.hosts[unit], self.logs[unit][-1] or Report()
        if any(name in self.hosts and self.hosts[name].powered for name in report.absent):
            return host.powered  # the watcher wakes a unit that has found a peer absent
        news = (host.cursor.get(n) != len(log) - 1 for n, log in self.logs.items() if n != unit)
        return host.powered and (host.retry or any(news))

    def hook(self, unit, stale=False, dies=False, confirm=None):
        """One reconciliation, as in reconciler.py. `confirm` is "share" or "all"."""
        self.hooks += 1
        host, leading = self.hosts[unit], unit == self.leader
        view = {}
        for name, log in self.logs.items():
            fresh = not stale or name == unit or (leading and name == "plan")
            oldest = len(log) - 1 if fresh else host.cursor.get(name, 0)
            newest = self.random.choice([oldest, len(log) - 1])
            host.cursor[name] = self.random.randint(oldest, newest)
            view[name] = log[host.cursor[name]]
        plan, (text, manual) = view.pop("plan"), view.pop("config")
        reports = {name: report for name, report in view.items() if report}
        try:
            address_list = parse(text)
        except BadValue:
            address_list = None

        report = reports[unit] = self._apply(unit, plan, reports)
        confirmation = report.confirmation
        if confirm and address_list is not None:
            serial = confirmation.serial + 1 if confirmation else 1
            confirmation = Confirmation(serial, address_list.id, confirm == "all")
        if confirmation:
            confirmation = confirmation.unless_edited(address_list.id if address_list else None)
        reports[unit] = replace(report, confirmation=confirmation)

        if leading:
            plan = self._lead(plan, reports, address_list, manual)
            if self.sabotage == "act-before-commit":
                self._apply(unit, plan, reports)
        host.retry = dies
        if not dies:
            self._commit(unit, reports[unit])
            if leading:
                self._commit("plan", plan)
        self.check_one_owner()

    def _apply(self, unit, plan, reports):
        host, last = self.hosts[unit], reports.get(unit, Report())
        ready = host.named_works and not host.paused
        asked = assign(unit, plan, reports, ready, host.paused)
        if asked:
            keep = asked.claim if self.sabotage == "break-before-make" else asked.keep
            before = set(host.holds)
            host.holds.intersection_update(keep)
            host.holds.update(asked.claim.keys() - self.strangers if host.disk_works else ())
            self._check_make_before_break(unit, plan, before - host.holds)
        holds = tuple(sorted(host.holds))
        failed = asked.claim.keys() - host.holds if asked else set()
        faulty = bool(failed - self.strangers) or (last.faulty and host.holds <= set(last.holds))
        absent = tuple(name for name, other in self.hosts.items() if not other.powered)
        return replace(
            last,
            revision=asked.revision if asked else last.revision,
            subnets=host.subnets,
            availability_zone=host.zone,
            ready=ready,
            drained=host.drained,
            holds=holds,
            serves=holds if ready else (),
            failed=tuple(sorted(failed)),
            faulty=faulty,
            absent=absent if host.drained or not ready or last.absent else (),
        )

    def _lead(self, plan, reports, address_list, manual):
        basis = plan or planner.recover(reports)
        unheard = (planner.named_units(basis) - reports.keys()) & self.hosts.keys()
        if unheard and self.sabotage != "missing-means-gone":
            return plan
        if self.sabotage == "trust-silence":
            reports = {u: replace(r, revision=basis.revision) for u, r in reports.items()}
        return planner.next_plan(
            basis, reports, Request(address_list, manual), self.leader, Policy()
        )

    def _commit(self, name, value):
        if value != self.logs[name][-1]:
            self.writes += 1
            self.logs[name].append(value)

    def settle(self, but=()):
        for _ in range(5000):
            due = [unit for unit in self.hosts if self.is_due(unit) and unit not in but]
            if not due:
                return
            self.hook(self.random.choice(due))
        raise Violation("hooks never stop")

    def free(self, *addresses):
        self.strangers -= set(addresses)
        for host in self.hosts.values():
            host.retry = True  # the watcher wakes a unit whose claim is pending

    def check_one_owner(self):
        grants = (self.plan or Plan()).grants
        for unit, host in self.hosts.items():
            for address in host.holds:
                grant = grants.get(address)
                if grant is None or unit not in (grant.owner, grant.previous_owner):
                    raise Violation(f"One owner: {unit} holds {address}, granted as {grant}")

    def _check_make_before_break(self, unit, plan, dropped):
        host = self.hosts[unit]
        if host.paused:
            self.disturbed |= dropped
            return
        for address in dropped - self.disturbed:
            grant = plan.grants.get(address)
            handed_on = grant and grant.owner and address in plan.active
            if handed_on and not any(address in other.holds for other in self.hosts.values()):
                raise Violation(f"Make before break: {unit} dropped {address}, held by no other")
        # Once it is out of the list, an address may go dark with a stale plan still naming it.
        self.disturbed |= {address for address in dropped if address not in plan.active}

    def check_at_rest(self):
        plan, reports = self.plan, self.reports
        fit = Subnets(reports)
        holder = {address: unit for unit, host in self.hosts.items() for address in host.holds}
        if sum(len(host.holds) for host in self.hosts.values()) != len(holder):
            raise Violation("an address has two holders at rest")
        able = {a: {u for u in fit.units(a) if reports[u].available} for a in plan.active}
        for address, units in able.items():
            if units and holder.get(address) not in units:
                raise Violation(f"{address} is on {holder.get(address)}, not on one of {units}")
        held_up = any(fit.units(a) and not units for a, units in able.items())
        held_up |= bool(able) and not any(able.values())
        if not held_up and holder.keys() - able.keys():
            raise Violation(f"{holder.keys() - able.keys()} left behind")
        if plan.staged is None:
            for version in (4, 6):
                _check_even(
                    {a: u for a, u in able.items() if u and ip(a).version == version}, holder
                )
        self._check_list(plan, fit)

    def _check_list(self, plan, fit):
        text, manual = self.logs["config"][-1]
        try:
            listed = parse(text).addresses
        except BadValue:
            return
        wanted = plan.staged if manual and plan.staged is not None else plan.active
        if all(map(fit.units, listed)) and wanted != listed:
            raise Violation(f"{wanted} stands for the list {listed}")


def _check_even(able, holder):
    """No chain of moves leads from a unit to one that has two fewer."""
    load = Counter(holder[address] for address in able)
    for start in load:
        reached, frontier = {start}, [start]
        while frontier:
            unit = frontier.pop()
            onward = {u for a, units in able.items() if holder[a] == unit for u in units} - reached
            reached |= onward
            frontier += onward
        if any(load[unit] < load[start] - 1 for unit in reached):
            raise Violation(f"uneven: {load}")


def random_event(model, kinds=EVENTS):
    choose, units = model.random.choice, list(model.hosts)
    unit = choose(units)
    host = model.hosts[unit]
    kind = choose(kinds)
    if kind == "edit":
        model.configure(",".join(model.random.sample(POOL, model.random.randint(0, 7))))
    elif kind == "revert":
        model.configure(choose(model.logs["config"][-3:])[0])
    elif kind == "typo":
        model.configure(f"{choose(POOL)},{choose(['192.0.2.300', '203.0.113.5'])}")
    elif kind == "rollout":
        model.configure(manual=choose([True, False]))
    elif kind == "confirm" and host.powered:
        model.hook(unit, confirm=choose(["share", "share", "all"]))
    elif kind == "add" and len(units) < 6:
        subnets = choose([(FIRST,), (FIRST, SIX), (FIRST, SIX), (SECOND,), (FIRST, SECOND)])
        new = model.add_unit(*subnets, zone=choose("abc"))
        model.elect(choose([new, model.leader, model.leader]))
    elif kind == "remove" and len(units) > 1:
        model.remove_unit(unit, force=choose([True, False]))
    elif kind == "elect":
        model.elect(unit)
    elif kind == "drain":
        model.tell(unit, drained=not host.drained)
    elif kind == "pause":
        model.tell(unit, paused=not host.paused)
    elif kind == "named":
        model.tell(unit, named_works=not host.named_works)
    elif kind == "disk":
        model.tell(unit, disk_works=not host.disk_works)
    elif kind == "power":
        model.tell(unit, powered=not host.powered)
    elif kind == "stranger":
        taken = set().union(*(other.holds for other in model.hosts.values()))
        model.strangers |= {choose(POOL)} - taken


def play(seed, sabotage=None):
    """One history: three spells of chaos, each followed by rest."""
    model = Model(",".join(POOL[:3]), manual=seed % 3 == 0, seed=seed, sabotage=sabotage)
    chance = model.random.random
    for _ in range(2):
        model.add_unit()
    for _ in range(3):
        for _ in range(model.random.randint(1, 12)):
            random_event(model)
            for _ in range(model.random.choice([0, 1, 3, 8, 20])):
                if due := [unit for unit in model.hosts if model.is_due(unit)]:
                    model.hook(model.random.choice(due), chance() < 0.5, chance() < 0.15)
        for unit in [unit for unit, host in model.hosts.items() if not host.powered]:
            if len(model.hosts) > 1 and chance() < 0.5:
                model.remove_unit(unit, force=True)
            else:
                model.tell(unit, powered=True)
        model.settle()  # hooks must stop while faults last, too
        for unit in model.hosts:
            model.tell(unit, disk_works=True)
        model.free(*POOL)
        model.settle()
        model.check_at_rest()
        model.disturbed.clear()
    return model

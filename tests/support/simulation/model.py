"""Juju's part: logs of committed values, which each unit reads at its own pace."""

import random
from collections import ChainMap
from dataclasses import replace

from support.simulation import hooks, rest
from support.simulation.coverage import Coverage
from support.simulation.hacluster import Hacluster
from support.simulation.hooks import Options, View
from support.simulation.hosts import FIRST, SIX, Host, Network
from support.simulation.routers import Routers
from support.simulation.safety import Safety, Violation
from support.simulation.vrrp import Keepalived

_MOST_STEPS = 5000


class Model:
    def __init__(self, service_ips="", manual=False, seed=0, mode="auto"):
        self.random, self.network, self.leader = random.Random(seed), Network(), None
        self.hosts, self.strangers = self.network.hosts, self.network.strangers
        self.hacluster = Hacluster(self.hosts, self.random)
        self.keepalived = Keepalived(
            ChainMap(self.hosts, self.network.leavers), self.hacluster.pacemaker
        )
        self.routers = Routers(self.hosts)
        self.coverage = Coverage()
        # A unit's log holds None before it has reported and after it has departed.
        self.logs = {"plan": [None], "config": [Options(service_ips, manual, mode)]}
        self.hooks = self.writes = 0
        # Whether the watchers have had the time to find the machines that are off.
        self.watchers_know = False
        # The units that have seen every entry of the logs.
        self._informed = set()
        # Is called after each step, with a few words on what the step was.
        self.trace = None
        self.safety = Safety(self)

    @property
    def plan(self):
        return self.logs["plan"][-1]

    @property
    def options(self):
        return self.logs["config"][-1]

    @property
    def reports(self):
        return {unit: self.logs[unit][-1] for unit in self.hosts if self.logs[unit][-1]}

    def newest(self, *names):
        """Return the number of the newest entry in these logs, or in all."""
        return {name: len(self.logs[name]) - 1 for name in names or self.logs}

    def readable(self, name):
        """Return the entries of a log that some hook may yet read."""
        log = self.logs[name]
        cursors = (host.cursor.get(name, 0) for host in self.hosts.values() if host.powered)
        return filter(None, log[min(cursors, default=len(log) - 1) :])

    def holdings(self):
        return {host.number: sorted(host.holds) for host in self.hosts.values()}

    def deployment(self, unit=None, reports=None):
        """Return what a hook would read now, by default on the leader."""
        view = View(self.options, self.plan, reports or self.reports, is_leader=False)
        return hooks.deployment(self, unit or self.leader, view)

    # What the operator does, and what befalls the machines.

    def add_unit(self, *subnets, zone=""):
        host = Host(len(self.logs) - 2, subnets or (FIRST, SIX), zone)
        host.cursor, host.unmet = self.newest(), set(self.hosts)
        self.hosts[host.unit], self.logs[host.unit] = host, [None]
        self._informed.clear()
        self.leader = self.leader or host.unit
        return host.unit

    def remove_unit(self, unit, force=False):
        host = self.hosts.pop(unit)
        self.safety.lose(host)
        if force and host.powered:
            self.strangers |= host.on_lo
        elif host.powered:
            # Pacemaker moves its addresses at once. keepalived runs on until the unit has gone.
            host.on_link.intersection_update(self.keepalived.masters(unit))
            self.network.leavers[unit] = host
        self.write(unit, None)
        self.routers.converge()
        self.keepalived.elect()
        if unit == self.leader:
            self.elect(self.random.choice(list(self.hosts)) if self.hosts else None)

    def finish_removals(self):
        """End the leaving units' wait. No hook says so: the leader looks again by itself."""
        if self.network.leavers:
            self.network.leavers.clear()
            self.keepalived.elect()
            for host in self.hosts.values():
                host.retry = True

    def elect(self, unit):
        self.leader = unit
        if unit:
            self.hosts[unit].retry = True

    def configure(self, service_ips=None, **changes):
        text = self.options.service_ips if service_ips is None else service_ips
        self.write("config", replace(self.options, service_ips=text, **changes))
        self.hacluster.is_related = self.options.has_hacluster
        if self.trace:
            self.trace("the operator")

    def tell(self, unit, **changes):
        """Change the host, as an action or a fault would."""
        host = self.hosts[unit]
        was_powered = host.powered
        for name, value in changes.items():
            assert hasattr(host, name), name
            setattr(host, name, value)
        host.stamp += bool(changes.keys() & {"drained", "paused"})
        if changes.get("paused") or not (host.powered and changes.get("named_works", True)):
            self.safety.lose(host)
        if was_powered and not host.powered:
            host.on_link.clear()
            self.watchers_know = False
        elif host.powered and not was_powered:
            self.network.boot(host)
            # Juju's agent keeps no data over a boot, so no hook reads anything older than this.
            host.cursor = self.newest()
        host.retry = True
        self.keepalived.elect()
        self.routers.converge()

    def free(self, *addresses):
        self.strangers -= set(addresses)

    def write(self, name, value):
        self.logs[name].append(value)
        self._informed &= {name}  # Juju does not tell a unit of its own report

    # Hooks.

    def due(self, but=()):
        """Return what can happen next: a unit's hook, or a function for a step of hacluster's."""
        units = [u for u, host in self.hosts.items() if u not in but and self._is_due(host)]
        return units + self.hacluster.due()

    def step(self, chosen, stale=False, dies=False):
        if isinstance(chosen, str):
            self.hook(chosen, stale, dies)
        else:
            chosen()
            self.keepalived.put_back()
            if self.trace:
                self.trace("hacluster")
            self.safety.check_machines()

    def settle(self, but=()):
        for _ in range(_MOST_STEPS):
            if not (due := self.due(but)):
                return
            self.step(self.random.choice(due))
        raise Violation("Rest: hooks never stop")

    def check_at_rest(self):
        self.finish_removals()
        self.settle()
        rest.check(self)
        self.routers.rest()

    def hook(self, unit, stale=False, dies=False, confirm=None, evacuate=None, reads=None):
        """Run one hook. It may see old values, and may die between its effects and its commit.

        `reads` gives, for some logs, the number of the entry to read.
        """
        self.hooks += 1
        host, view = self.hosts[unit], self._view(unit, stale, reads or {})
        view.confirm, view.evacuate, before = confirm, evacuate, host.up
        self.hacluster.hook_begins(unit, view.options.has_hacluster)
        report, plan, payload = hooks.run(self, host, view)
        host.retry = dies or report.bgp != self.routers.found.get(unit)
        if view.is_leader and host.up != before:
            self.safety.check_machines()  # under the plan that the leader is about to replace
        has_planned = False
        if not dies:
            self._commit(unit, report)
            has_planned = view.is_leader and self._commit("plan", plan)
            self.hacluster.receive(unit, payload)
        if self.trace:
            self.trace(f"{unit} reads {host.cursor}{', and dies' if dies else ''}")
        self.safety.check_hook(host, view.plan, before)
        self.safety.check_machines()
        if has_planned:
            self.safety.check_plan(view.plan, plan, view.reports | {unit: report})
            self.coverage.note_plan(view, plan)

    def set_eligible(self, host):
        """Offer the machine to the failover managers, or withdraw it."""
        eligible = not (host.paused or host.drained)
        if eligible != host.eligible or host.has_just_booted:
            host.eligible, host.has_just_booted = eligible, False
            self.keepalived.elect()

    def _is_due(self, host):
        if not host.powered:
            return False
        if host.retry or host.unit not in self._informed:
            return True
        # The rest is what the watcher wakes the charm for.
        network = self.network
        if any(not network.is_taken(a, host, macs) for a, macs in host.conflicts.items()):
            return True
        is_watching = host.found_off or self.watchers_know
        if is_watching and host.found_off != network.peers_off(host):
            return True
        return any(map(network.reaches, host.unreached))

    def _view(self, unit, stale, reads):
        host = self.hosts[unit]
        is_leader, cursor, seen = unit == self.leader, host.cursor, {}
        self._informed.add(unit)
        for name, log in self.logs.items():
            at = newest = len(log) - 1
            oldest = cursor.get(name, 0)
            if stale and oldest < newest and name != unit and not (is_leader and name == "plan"):
                at = self.random.randint(oldest, self.random.choice([oldest, newest]))
            at = reads.get(name, at)
            if at < newest:
                self._informed.discard(unit)
            cursor[name], seen[name] = at, log[at]
        if host.unmet:
            host.unmet = {u for u in sorted(host.unmet) if stale and self.random.random() < 0.7}
            if host.unmet:
                self._informed.discard(unit)
                seen |= dict.fromkeys(host.unmet)
        plan, options = seen.pop("plan"), seen.pop("config")
        return View(options, plan, {u: report for u, report in seen.items() if report}, is_leader)

    def _commit(self, name, value):
        last = self.logs[name][-1]
        if value is last or value == last:
            return False
        self.writes += 1
        self.write(name, value)
        return True

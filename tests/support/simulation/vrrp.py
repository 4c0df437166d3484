"""keepalived, reduced to its outcome: a host has an address unless it hears a better one."""

from collections import defaultdict

from designate_bind.modes.keepalived import unit_settings
from designate_bind.modes.keepalived.priority import STEP, Condition, of_rank
from designate_bind.plan.model import Vrrp


class Keepalived:
    def __init__(self, hosts, pacemaker):
        self._hosts, self._pacemaker = hosts, pacemaker
        # For each unit that runs keepalived: its settings, and what it would report.
        self.settings, self.found = {}, {}
        # How often an address has come up on a host that did not have it.
        self.moves = 0
        self._facts = None

    def masters(self, unit):
        return self.found[unit].masters if unit in self.found else {}

    def prepare(self, unit, mode, plan, reports):
        """Install, configure or stop keepalived, as `Keepalived.prepare` does."""
        if "keepalived" not in (mode, plan and plan.failover.mode):
            if plan and self.settings.pop(unit, None):
                self.elect()
            return
        new = last = self.settings.get(unit) or unit_settings.Settings()
        if plan and unit in reports:
            interfaces = dict.fromkeys(self._hosts[unit].own_addresses, "eth0")
            new = unit_settings.of_unit(unit, plan, reports, interfaces, last)
        self.settings[unit] = new
        self.elect()

    def elect(self):
        """Bring the masters up to date, and wake each unit that finds a change."""
        if not (self.settings or self.found):
            return
        running = {u: self._hosts[u] for u in self.settings if u in self._hosts}
        facts = [
            (u, self.settings[u].links, host.powered, host.hears_vrrp, _condition(host))
            for u, host in running.items()
        ]
        if facts == self._facts:
            return
        self._facts, masters, found = facts, self._masters(running), {}
        for unit, host in self._hosts.items():
            for address in masters[unit].keys() - self.masters(unit).keys():
                self.moves += address not in host.on_lo and address not in host.on_link
                host.start(address)
            for address in self.masters(unit).keys() - masters[unit].keys():
                if self._pacemaker.running.get(address) is not host:  # or the keeper puts it back
                    host.stop(address)
            if unit in running:
                is_well = _condition(host) is Condition.WELL
                found[unit] = Vrrp(self._heard(host, running), (), {}, is_well, masters[unit])
                host.retry |= found[unit] != self.found.get(unit)
        self.found = found

    def put_back(self):
        """Bring up again what another program has taken from a master, as keepalived does."""
        for unit, host in self._hosts.items():
            for address in self.masters(unit).keys() - host.on_link:
                host.start(address)

    def _heard(self, host, running):
        peers = self.settings[host.unit].peers
        others = (other for other in running.values() if _gets_through(host, other))
        return tuple(sorted(a for other in others for a in other.own_addresses if a in peers))

    def _is_refused(self, host, link, address):
        """Return whether a host has the address and does not advertise it, as `Hearing` asks."""
        others = (other for other in self._hosts.values() if other is not host)
        return any(
            address in other.up and not self._advertises(other, address, host, link)
            for other in others
        )

    def _advertises(self, sender, address, host, link):
        settings = self.settings.get(sender.unit)
        if not (settings and address in self.masters(sender.unit) and _gets_through(host, sender)):
            return False
        return any(
            link.source in theirs.recipients and theirs.source in link.recipients
            for theirs in settings.links.values()
        )

    def _masters(self, running):
        runners, masters = defaultdict(list), defaultdict(dict)
        for unit, host in running.items():
            condition, had = _condition(host), self.masters(unit)
            for link in self.settings[unit].links.values() if condition is not None else ():
                for address, each in link.instances.items():
                    if host.has_just_booted and self._is_refused(host, link, address):
                        continue
                    # A tie changes nothing.
                    order = (of_rank(each.rank) - STEP * condition, address in had, unit)
                    runners[address, each.router_id].append((order, host, link))
        for (address, router_id), rivals in sorted(runners.items()):
            winners = []
            for _, host, link in sorted(rivals, key=lambda rival: rival[0], reverse=True):
                if not any(
                    _gets_through(host, other)
                    and link.source in theirs.recipients
                    and theirs.source in link.recipients
                    for other, theirs in winners
                ):
                    winners.append((host, link))
                    masters[host.unit][address] = router_id
        return masters


def _gets_through(first, second):
    return first.powered and second.powered and first.hears_vrrp and second.hears_vrrp


def _condition(host):
    """Return what the guard tells keepalived. None means that the host takes no address."""
    if not host.answers:
        return None
    return Condition.WELL if host.eligible and not host.has_just_booted else Condition.WITHDRAWN

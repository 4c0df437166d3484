"""The speakers and their routers, reduced to their outcome: who announces each address."""

from dataclasses import replace

from designate_bind.modes.bgp import settings
from designate_bind.modes.bgp.settings import Condition
from designate_bind.plan.model import Bgp, Session
from support.simulation.safety import Violation


class Routers:
    def __init__(self, hosts):
        self._hosts = hosts
        # For each unit that runs a speaker: its duties, and what it finds.
        self.duties, self.found, self.silent = {}, {}, {}
        # The addresses that have been announced, and those that a fault has taken a unit from.
        self.ever, self._disturbed = set(), set()

    @property
    def announced(self):
        return {address for bgp in self.found.values() for address in bgp.announced}

    def prepare(self, unit, request, plan):
        """Install or stop the speaker, as `Anycast.prepare` does."""
        if request.is_routed or (plan and plan.is_routed):
            self.duties.setdefault(unit, {})
        elif plan and request.addresses is not None and self.duties.pop(unit, None) is not None:
            self.converge()

    def apply(self, unit, plan, reports):
        """Brief the speaker. Return what it had found before."""
        found = self.found.get(unit)
        if plan and unit in self.duties:
            self.duties[unit] = settings.duties(unit, plan, reports)
            self.converge()
        return found

    def converge(self):
        """Let each speaker act, and wake each unit that finds a change."""
        if not (self.duties or self.found):
            return
        before, found = self.found, {}
        silent = tuple(unit for unit, host in self._hosts.items() if not host.answers)
        for unit, host in self._hosts.items():
            condition = Condition.DOUBTFUL if host.has_just_booted else Condition.WELL
            condition = condition if host.answers else Condition.UNFIT
            duties, drain = self.duties.get(unit, {}), host.stamp if host.drained else None
            gone = {
                *silent,
                *({h for duty in duties.values() for h in duty.heirs} - {*self._hosts}),
            }
            offered = settings.offered(duties, condition, drain, gone)
            host.routed = {a for a in offered if a in host.noted and not host.fits(a)}
            if unit in self.duties and host.powered:
                found[unit] = _findings(host)
                host.retry |= (found[unit], silent) != (before.get(unit), self.silent.get(unit))
                self.silent[unit] = silent
        self.found = found
        self._check_withdrawals(before)

    def _check_withdrawals(self, before):
        """Check that no drain leaves an address dark, unless a fault has hidden that from it."""
        announced, drained = self.announced, {}
        for unit, bgp in before.items():
            host, now = self._hosts.get(unit), self.found.get(unit, Bgp()).announced
            for address in set(bgp.announced).difference(now):
                is_well = host and host.answers and host.has_session and address in host.noted
                if is_well and address in self.duties.get(unit, ()):
                    drained[address] = unit
                else:
                    self._disturbed.add(address)
        for address in drained.keys() - announced - self._disturbed:
            raise Violation(f"Make before break: {drained[address]} withdraws {address} last")
        self.ever |= announced

    def rest(self):
        """Note that every unit has heard of every fault."""
        self._disturbed.clear()


def _findings(host):
    session = Session("192.0.2.1", 64512, host.own_addresses[0], is_up=True)
    if not host.has_session:
        return Bgp(64513, (replace(session, is_up=False, fault="no answer"),))
    announced = tuple(sorted(host.routed))
    return Bgp(64513, (session,), announced, reached=announced)

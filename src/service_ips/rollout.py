"""Change the grants towards the target, by safe steps only."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from service_ips.fit import Fit
from service_ips.model import Address, Grant, Plan, Reports, Unit, unit_number


@dataclass(frozen=True)
class Wait:
    """Something that the plan needs from a unit: to take an address, or to release it."""

    unit: Unit
    address: Address
    to_take: bool


def is_served(address: Address, plan: Plan, reports: Reports) -> bool:
    """Whether the address answers on its owner, as reported since it was granted."""
    grant = plan.grants.get(address)
    if grant is None or grant.owner is None or grant.owner not in reports:
        return False
    report = reports[grant.owner]
    return address in report.serves and (grant.revoked or report.revision >= grant.since)


def waits(plan: Plan, reports: Reports) -> list[Wait]:
    """What the plan is waiting for, steps under way first."""
    steps, claims = [], []
    for address, grant in plan.grants.items():
        if grant.giver and grant.revoked:
            steps.append(Wait(grant.giver, address, to_take=False))
        elif grant.giver and grant.owner:
            steps.append(Wait(grant.owner, address, to_take=True))
        elif grant.owner and not is_served(address, plan, reports):
            claims.append(Wait(grant.owner, address, to_take=True))
    return steps + claims


def advance(
    plan: Plan,
    reports: Reports,
    was_in_force: Sequence[Address],
    pacemakers: Mapping[Address, bool],
) -> Plan:
    """Take every step that is safe now. A unit with no report has departed.

    `pacemakers` has the addresses that only Pacemaker may move, and whether each is served.
    """
    return _Rollout(plan, reports, was_in_force, pacemakers).advance()


class _Rollout:
    def __init__(
        self,
        plan: Plan,
        reports: Reports,
        was_in_force: Sequence[Address],
        pacemakers: Mapping[Address, bool],
    ):
        self.pacemakers = pacemakers
        self.plan = replace(plan, grants=dict(plan.grants))
        self.grants = self.plan.grants
        self.reports = reports
        self.fit = Fit(reports)
        # Juju never says that a machine has died, and its last report stands.
        self.absent = {unit for report in reports.values() for unit in report.absent}
        self.revision = plan.revision + 1
        # An address that nobody holds can go without a turn: nothing is taken away.
        held = {address for report in reports.values() for address in report.holds}
        held.update(pacemakers)
        leaving = dict.fromkeys((*plan.retiring, *(a for a in was_in_force if a in held)))
        self.retiring = [address for address in leaving if address not in plan.in_force]

    def advance(self) -> Plan:
        for address in list(self.grants):
            self._forget_departed(address)
        for address in list(self.grants):
            self._follow_reports(address)
        for address in list(self.grants):
            self._call_off_unwanted(address)

        # Dark addresses, and those on a unit that is drained or broken, never wait for a turn.
        stalled = self._stalled_units() | self.absent
        for address in (*self.plan.in_force, *self.retiring):
            if address not in self.pacemakers:
                self._rescue(address, stalled)

        if not any(map(self._is_step, self.grants)):
            self._take_next_step()
        return replace(self.plan, retiring=tuple(self.retiring))

    def _is_step(self, address: Address) -> bool:
        """Calling off a grant that was never taken up takes nothing away, so nothing waits."""
        grant = self.grants[address]
        if grant.giver is None:
            return False
        return grant.owner is not None or address in self.reports[grant.giver].holds

    def _set(self, address: Address, grant: Grant) -> None:
        if address in self.grants and grant.owner != self.grants[address].owner:
            del self.grants[address]  # to the end of the order of taking
        self.grants[address] = replace(grant, since=self.revision)

    def _forget_departed(self, address: Address) -> None:
        grant = self.grants[address]
        if grant.giver and grant.giver not in self.reports:
            self._end_step(address)
        grant = self.grants.get(address)
        if grant and grant.owner and grant.owner not in self.reports:
            if grant.giver is None:
                del self.grants[address]
            elif grant.revoked:
                self._set(address, replace(grant, owner=None))
            else:
                self._set(address, Grant(owner=grant.giver))

    def _end_step(self, address: Address) -> None:
        grant = self.grants[address]
        if grant.owner is None:
            del self.grants[address]
        elif is_served(address, self.plan, self.reports):
            # Nothing is asked of the owner, so its last report stays good.
            self.grants[address] = Grant(grant.owner, since=self.reports[grant.owner].revision)
        else:
            self._set(address, Grant(grant.owner))

    def _follow_reports(self, address: Address) -> None:
        grant = self.grants[address]
        if grant.giver is None:
            return
        giver = self.reports[grant.giver]
        if giver.revision >= grant.since and address not in giver.holds:
            # A giver never claims, so once it has seen this grant the address cannot come back.
            self._end_step(address)
        elif not grant.revoked and is_served(address, self.plan, self.reports):
            self._set(address, replace(grant, revoked=True))

    def _call_off_unwanted(self, address: Address) -> None:
        grant = self.grants[address]
        if grant.owner is None:
            return
        wanted = address in self.plan.in_force or address in self.retiring
        if grant.giver is None:
            if not wanted:
                self._set(address, Grant(None, giver=grant.owner, revoked=True))
        elif not grant.revoked:
            needless = (
                self._can_serve(grant.giver, address)
                and address in self.reports[grant.giver].holds
                and self.plan.target.get(address, grant.giver) != grant.owner
            )
            if needless or not wanted or not self._can_serve(grant.owner, address):
                self._set(address, Grant(owner=grant.giver, giver=grant.owner, revoked=True))

    def _can_serve(self, unit: Unit, address: Address) -> bool:
        return unit in self.fit.units(address) and self.reports[unit].available

    def _cannot_bring_up(self, unit: Unit, address: Address) -> bool:
        report = self.reports[unit]
        return report.faulty and address in report.failed and address not in report.holds

    def _stalled_units(self) -> set[Unit]:
        """Units that an earlier step still waits for. They may be dead."""
        return {
            wait.unit
            for wait in waits(self.plan, self.reports)
            if self.reports[wait.unit].revision < self.grants[wait.address].since < self.revision
            and self.grants[wait.address].giver
        }

    def _rescue(self, address: Address, stalled: set[Unit]) -> None:
        grant = self.grants.get(address, Grant(None))
        able = [unit for unit in self.fit.units(address) if self.reports[unit].available]
        if grant.owner and (grant.giver or grant.owner in able):
            if grant.giver or not self._cannot_bring_up(grant.owner, address):
                return
            # Another unit keeps it answering, until the handover back to its home succeeds.
            able = [unit for unit in able if not self.reports[unit].faulty]
        if not able:
            if grant.owner is None and grant.giver and address in self.reports[grant.giver].holds:
                self._set(address, Grant(grant.giver))
            return
        if address in self.retiring and grant.owner is None and self._replacements_answer():
            return
        load = Counter(grant.owner for grant in self.grants.values())
        home = self.plan.target.get(address)
        taker = min(able, key=lambda u: (u in stalled, u != home, load[u], unit_number(u)))
        if grant.owner:
            self._set(address, Grant(taker, giver=grant.owner))
        else:
            self._set(address, Grant(taker, giver=None if grant.giver == taker else grant.giver))

    def _replacements_answer(self) -> bool:
        # What Pacemaker has may go only for what Pacemaker has, as that alone fails over.
        grants_count = not (self.plan.hacluster and self.pacemakers.keys() & self.retiring)
        served = {
            address: self.pacemakers.get(
                address, grants_count and is_served(address, self.plan, self.reports)
            )
            for address in self.plan.in_force
        }
        # One whose units have left holds up nothing, unless the service would go dark.
        fitting = [served[address] for address in served if self.fit.units(address)]
        return all(fitting) and (bool(fitting) or not served)

    def _take_next_step(self) -> None:
        """Start one move, or else one removal."""
        for address in reversed(self.grants):
            owner, home = self.grants[address].owner, self.plan.target.get(address)
            movable = address not in self.pacemakers and address not in self.plan.cluster.resources
            if not (movable and owner and home and home != owner):
                continue
            # If neither can bring it up, they must not pass it to and fro for ever.
            futile = home in self.reports and self.reports[home].faulty
            futile = futile and not is_served(address, self.plan, self.reports)
            if self._can_serve(home, address) and not futile and home not in self.absent:
                self._set(address, Grant(home, giver=owner))
                return
        if not self._replacements_answer():
            return
        # hacluster is slow, and stops them one by one itself.
        self.retiring = [a for a in self.retiring if a not in self.pacemakers or a in self.grants]
        while self.retiring:
            address = self.retiring.pop(0)
            if owner := self.grants.get(address, Grant(None)).owner:
                self._set(address, Grant(None, giver=owner, revoked=True))
                return

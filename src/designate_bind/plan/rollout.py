"""Change the grants towards the target, by safe steps only."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from designate_bind.plan import diagnosis
from designate_bind.plan.model import Address, Grant, Plan, Reports, Unit, digest, unit_number
from designate_bind.plan.subnets import Subnets
from designate_bind.plan.waits import Release, Step, Take


def is_served(address: Address, plan: Plan, reports: Reports) -> bool:
    """Return whether the address answers on its owner, as reported since it was granted."""
    grant = plan.grants.get(address)
    if grant is None or grant.owner is None or grant.owner not in reports:
        return False
    report = reports[grant.owner]
    return address in report.serves and (grant.revoked or report.revision >= grant.since)


def waits(plan: Plan, reports: Reports) -> list[Step]:
    """Return the steps that the plan waits for. Handovers and removals come first."""
    steps, claims = [], []
    for address, grant in plan.grants.items():
        if grant.previous_owner and grant.revoked:
            steps.append(Release(grant.previous_owner, address))
        elif grant.previous_owner and grant.owner:
            steps.append(Take(grant.owner, address))
        elif grant.owner and not is_served(address, plan, reports):
            claims.append(Take(grant.owner, address))
    return steps + claims


def old_targets(retiring: Collection[Address], reports: Reports) -> dict[Unit, Address]:
    """Return the retiring addresses that units still give to Designate."""
    given = {unit: report.backend.target for unit, report in reports.items() if report.backend}
    return {unit: address for unit, address in given.items() if address in retiring}


def advance(
    plan: Plan,
    reports: Reports,
    was_active: Sequence[Address],
    managed: Mapping[Address, bool],
) -> Plan:
    """Take every step that is safe now. A unit with no report has departed.

    `managed` has the addresses that only the failover manager may move, and if each is served.
    """
    return _Rollout(plan, reports, was_active, managed).advance()


class _Rollout:
    def __init__(
        self,
        plan: Plan,
        reports: Reports,
        was_active: Sequence[Address],
        managed: Mapping[Address, bool],
    ):
        self.managed = managed
        self.plan = replace(plan, grants=dict(plan.grants))
        self.grants = self.plan.grants
        self.reports = reports
        self.subnets = Subnets(reports)  # a routed address fits no unit here, so gets no grant
        # No address that is served moves to one of these.
        self.unreachable = diagnosis.absent_units(plan.leader, reports)
        self.unreachable.update(diagnosis.unreached_units(plan.leader, reports))
        self.revision = plan.revision + 1
        self.tried = plan.tried
        # An address that nobody holds can go without a turn: nothing is taken away.
        held = {address for report in reports.values() for address in report.holds}
        held.update(managed)
        leaving = dict.fromkeys((*plan.retiring, *(a for a in was_active if a in held)))
        self.retiring = [address for address in leaving if address not in plan.active]

    def advance(self) -> Plan:
        for address in list(self.grants):
            self._forget_departed(address)
        for address in list(self.grants):
            self._follow_reports(address)
        for address in list(self.grants):
            self._cancel_unwanted(address)

        # Three changes never wait for a turn: assigning an address that no unit serves,
        # emptying a drained or broken unit, and cancelling a move.
        stalled = self._stalled_units() | self.unreachable
        for address in (*self.plan.active, *self.retiring):
            if address not in self.managed:
                self._rescue(address, stalled)

        if not any(map(self._is_step, self.grants)):
            self._take_next_step()
        return replace(self.plan, retiring=tuple(self.retiring), tried=self.tried)

    def _is_step(self, address: Address) -> bool:
        """Return whether the address is in a handover or a removal that others must wait for."""
        grant = self.grants[address]
        if grant.previous_owner is None:
            return False
        return grant.owner is not None or address in self.reports[grant.previous_owner].holds

    def _set(self, address: Address, grant: Grant) -> None:
        if address in self.grants and grant.owner != self.grants[address].owner:
            del self.grants[address]  # to the end of the order of taking
        self.grants[address] = replace(grant, since=self.revision)

    def _forget_departed(self, address: Address) -> None:
        grant = self.grants[address]
        if grant.previous_owner and grant.previous_owner not in self.reports:
            self._end_step(address)
        grant = self.grants.get(address)
        if grant and grant.owner and grant.owner not in self.reports:
            if grant.previous_owner is None:
                del self.grants[address]
            elif grant.revoked:
                self._set(address, replace(grant, owner=None))
            else:
                self._set(address, Grant(owner=grant.previous_owner))

    def _end_step(self, address: Address) -> None:
        grant = self.grants[address]
        if grant.owner is None:
            del self.grants[address]
        elif not grant.undone and is_served(address, self.plan, self.reports):
            # Nothing is asked of the owner, so its last report stays good. But before a move was
            # undone, the owner may have been told to release the address.
            self.grants[address] = Grant(grant.owner, since=self.reports[grant.owner].revision)
        else:
            self._set(address, Grant(grant.owner))

    def _follow_reports(self, address: Address) -> None:
        grant = self.grants[address]
        if grant.previous_owner is None:
            return
        previous = self.reports[grant.previous_owner]
        if previous.revision >= grant.since and address not in previous.holds:
            # A previous owner never claims, so the address cannot come back to that unit.
            self._end_step(address)
        elif not grant.revoked and is_served(address, self.plan, self.reports):
            self._set(address, replace(grant, revoked=True))

    def _cancel_unwanted(self, address: Address) -> None:
        grant = self.grants[address]
        if grant.owner is None:
            return
        wanted = address in self.plan.active or address in self.retiring
        if grant.previous_owner is None:
            if not wanted:
                self._set(address, Grant(None, previous_owner=grant.owner, revoked=True))
            return
        previous = self.reports[grant.previous_owner]
        if grant.revoked:
            # Only the previous owner's own word is safe here: it then keeps the address.
            undo = grant.owner in previous.unreached and address in previous.holds
            undo = undo and not grant.undone
        elif grant.previous_owner in self.unreachable and self._works_on(grant.owner, address):
            undo = not wanted  # the owner may have the only copy that answers
        else:
            needless = (
                self._can_serve(grant.previous_owner, address)
                # Since an older report, that unit may have died, or released the address.
                and previous.revision >= grant.since
                and address in previous.holds
                and grant.previous_owner not in self.unreachable
                and self.plan.target.get(address, grant.previous_owner) != grant.owner
            )
            hopeless = grant.owner in self.unreachable and self._works_on(
                grant.previous_owner, address
            )
            # If the previous owner has no copy, even an unfit owner's may be the only one.
            is_unfit = address in previous.holds and not self._can_serve(grant.owner, address)
            undo = needless or hopeless or is_unfit or self._is_stuck(address) or not wanted
        if undo:
            self._set(address, Grant(grant.previous_owner, grant.owner, revoked=True, undone=True))
            self.tried = ""

    def _is_stuck(self, address: Address) -> bool:
        """Return whether neither unit of a handover can serve the address, and a third can."""
        owner, previous = self.grants[address].units
        if not self._cannot_bring_up(owner, address) or self._can_serve(previous, address):
            return False
        others = self.subnets.units(address) - self._stalled_units() - self.unreachable
        return any(self.reports[u].available and not self.reports[u].faulty for u in others)

    def _works_on(self, unit: Unit, address: Address) -> bool:
        return address in self.reports[unit].serves and unit not in self.unreachable

    def _can_serve(self, unit: Unit, address: Address) -> bool:
        return unit in self.subnets.units(address) and self.reports[unit].available

    def _cannot_bring_up(self, unit: Unit, address: Address) -> bool:
        report = self.reports[unit]
        return report.faulty and address in report.failed and address not in report.holds

    def _stalled_units(self) -> set[Unit]:
        """Return the units that an earlier step still waits for. They may be dead."""
        return {
            wait.unit
            for wait in waits(self.plan, self.reports)
            if self.reports[wait.unit].revision < self.grants[wait.address].since < self.revision
            and self.grants[wait.address].previous_owner
        }

    def _rescue(self, address: Address, stalled: set[Unit]) -> None:
        """Grant the address to a unit that can serve it, if its owner cannot."""
        grant = self.grants.get(address, Grant(None))
        able = [unit for unit in self.subnets.units(address) if self.reports[unit].available]
        if grant.owner and (grant.previous_owner or grant.owner in able):
            if grant.previous_owner or not self._cannot_bring_up(grant.owner, address):
                return
            # Another unit keeps it answering, until the handover back to its home succeeds.
            able = [unit for unit in able if not self.reports[unit].faulty]
        if grant.owner and self._works_on(grant.owner, address):
            able = [unit for unit in able if unit not in self.unreachable]
        if not able:
            if (
                grant.owner is None
                and grant.previous_owner
                and address in self.reports[grant.previous_owner].holds
            ):
                self._set(address, Grant(grant.previous_owner))
            return
        if address in self.retiring and grant.owner is None and self._replacements_answer():
            return
        load = Counter(grant.owner for grant in self.grants.values())
        home = self.plan.target.get(address)
        faulty = {unit for unit in able if self.reports[unit].faulty}
        taker = min(
            able, key=lambda u: (u in stalled, u in faulty, u != home, load[u], unit_number(u))
        )
        if grant.owner:
            self._set(address, Grant(taker, previous_owner=grant.owner))
        else:
            self._set(
                address,
                Grant(
                    taker,
                    previous_owner=None if grant.previous_owner == taker else grant.previous_owner,
                ),
            )

    def _replacements_answer(self) -> bool:
        # Keep a managed address until the failover manager also has its replacement, which
        # cannot fail over before then.
        must_fail_over = self.plan.fails_over and self.managed.keys() & self.retiring

        def is_safe_as_grant(address: Address) -> bool:
            is_enough = not must_fail_over or len(self.subnets.units(address)) < 2
            return is_enough and is_served(address, self.plan, self.reports)

        served = {a: self.managed.get(a, is_safe_as_grant(a)) for a in self.plan.active}
        # An address whose units have left blocks nothing, unless no address would be served.
        fitting = [served[a] for a in served if self.plan.is_routed or self.subnets.units(a)]
        return all(fitting) and (bool(fitting) or not served)

    def _take_next_step(self) -> None:
        """Start the next moves, or else the next removals."""
        if moves := self._due_moves():
            for address, owner in self._next_batch("move", moves).items():
                self._set(address, Grant(self.plan.target[address], previous_owner=owner))
        elif (
            self._replacements_answer()
            and not old_targets(self.retiring, self.reports).keys() - self.unreachable
        ):
            self._start_removals()
        else:
            self.tried = ""

    def _due_moves(self) -> dict[Address, Unit]:
        """Return the addresses that can move to their homes, each with its owner."""
        due = {}
        for address in reversed(self.grants):
            owner, home = self.grants[address].owner, self.plan.target.get(address)
            movable = address not in self.managed and address not in self.plan.failover.resources
            if not (movable and owner and home and home != owner):
                continue
            # If neither unit can bring the address up, they must not swap it for ever.
            futile = home in self.reports and self.reports[home].faulty
            futile = futile and not is_served(address, self.plan, self.reports)
            if self._can_serve(home, address) and not futile and home not in self.unreachable:
                due[address] = owner
        return due

    def _start_removals(self) -> None:
        # An address with no owner needs no turn. A failover manager stops its addresses itself.
        owners = {a: self.grants.get(a, Grant(None)).owner for a in self.retiring}
        due = {address: owner for address, owner in owners.items() if owner}
        batch = self._next_batch("removal", due)
        for address, owner in batch.items():
            self._set(address, Grant(None, previous_owner=owner, revoked=True))
        self.retiring = [address for address in due if address not in batch]

    def _next_batch(self, kind: str, due: dict[Address, Unit]) -> dict[Address, Unit]:
        """Return the first address of a change alone, and after that all that one unit loses."""
        if not due:
            self.tried = ""
            return {}
        first, change = next(iter(due)), digest(kind, self.plan.basis)
        if self.tried != change:
            self.tried = change
            return {first: due[first]}
        return {address: unit for address, unit in due.items() if unit == due[first]}

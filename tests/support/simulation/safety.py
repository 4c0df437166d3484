"""The rules that must hold after every step. They compare the plan with the machines."""

from designate_bind.modes.pacemaker import crm
from designate_bind.plan.model import Grant, Plan

_NO_GRANT, _NO_PLAN = Grant(None), Plan()


class Violation(AssertionError):
    pass


class Safety:
    def __init__(self, model):
        self._model = model
        # The active addresses that have been up.
        self._answered = set()
        # For each address, the number of the last plan under which a failover manager had it.
        self._managed_until = {}
        # The copies, as (unit, address), that need no grant. See `_is_leftover`.
        self._leftovers = set()
        # The addresses that came up twice in a handover, and are still up twice.
        self._handovers = {}
        self.begin(calm=False)

    def begin(self, calm):
        """Start afresh, at rest. While it is calm nothing fails, is drained or goes."""
        model = self._model
        self._is_calm, self._vrrp_moves = calm, model.keepalived.moves
        # The addresses that must stay up while it is calm, and those that hacluster may delete.
        self._promised, self._doomed = set(), set()
        # The addresses that may have gone dark by no fault of the plan's.
        self._disturbed = set()
        # The units that have lost their addresses to a fault, and those that have been off.
        self._struck = {unit for unit, host in model.hosts.items() if not host.answers}
        self._were_off = set()
        # The lists for which a rollout has taken its first step.
        self._tried = set()
        self.check_machines()

    def lose(self, host):
        """Note that the host goes, is paused or is switched off, with all that it has."""
        self._disturbed |= host.held | host.up
        self._struck.add(host.unit)
        if not host.powered:
            self._were_off.add(host.unit)

    def check_machines(self):
        """Check who has each address now."""
        model = self._model
        plan, up, leftovers = model.plan or _NO_PLAN, {}, set()
        if managed := (*plan.failover.resources, *model.hacluster.pacemaker.running):
            self._managed_until |= dict.fromkeys(managed, len(model.logs["plan"]) - 1)
        for unit, host in model.hosts.items():
            for address in host.holds | host.on_link:
                grant = plan.grants.get(address, _NO_GRANT)
                is_named = unit == grant.owner or unit == grant.previous_owner
                if self._is_leftover(host, address, is_named):
                    leftovers.add((unit, address))
                elif not is_named:
                    raise Violation(f"One owner: {unit} holds {address}, granted as {grant}")
                if host.powered and (address in host.on_lo or address in host.on_link):
                    if address in up and address not in self._managed_until:
                        self._check_pair(address, {up[address], unit}, grant)
                    up[address] = unit
        self._leftovers = leftovers
        self._handovers = {
            address: units
            for address, units in self._handovers.items()
            if all(u in model.hosts and address in model.hosts[u].up for u in units)
        }
        self._answered = self._answered.intersection(plan.active).union(up)
        if self._is_calm:
            self._check_calm(plan, up.keys())

    def _is_leftover(self, host, address, is_named):
        """Return whether the host may have the address with no grant."""
        if host.cursor.get("plan", 0) <= self._managed_until.get(address, -1):
            return True  # the unit has yet to see a plan that takes it from the manager
        if address in self._model.keepalived.masters(host.unit) and host.has_just_booted:
            return True  # keepalived has started with the settings from before
        if self._may_be_taken_for_dead(host, len(self._model.logs["plan"]) - 1):
            return True
        return not is_named and (host.unit, address) in self._leftovers

    def _may_be_taken_for_dead(self, host, number):
        """Return whether the plan with this number may leave the host out, with no handover."""
        log = self._model.logs["plan"]
        plans = [log[max(number - 1, 0)] or _NO_PLAN, log[number] or _NO_PLAN]
        fails_over = any(plan.fails_over or plan.failover.resources for plan in plans)
        return host.unit in plans[-1].evacuated or (fails_over and host.unit in self._were_off)

    def _check_pair(self, address, units, grant):
        """Check an address that is up twice. Even a unit that was taken for dead may not do it.

        But if the leader takes one unit of a handover for dead, both copies last until its hook.
        """
        if units == set(grant.units):
            self._handovers[address] = units
        elif units != self._handovers.get(address) or not units & self._were_off:
            raise Violation(f"One owner: {address} is up on {sorted(units)}, granted as {grant}")

    def _check_calm(self, plan, up):
        self._promised.intersection_update(plan.active)
        if dark := self._promised.difference(up):
            raise Violation(f"Make before break: nobody has {sorted(dark)}")
        if self._model.keepalived.moves != self._vrrp_moves:
            raise Violation("One owner: VRRP has moved or doubled an address")
        for address in (up & plan.active) - self._promised - self._doomed:
            if self._is_settled(address, plan):
                self._promised.add(address)

    def _is_settled(self, address, plan):
        if resource := plan.failover.resources.get(address):
            return resource.exists and not resource.closing
        grant = plan.grants.get(address, _NO_GRANT)
        host = self._model.hosts.get(grant.owner)
        report = host and not grant.previous_owner and self._model.logs[grant.owner][-1]
        return report and report.revision >= grant.since and address in host.holds

    def check_hook(self, host, plan, up_before):
        """Check what a hook has done to its machine, under the plan that it read."""
        up = host.up
        if up == up_before:
            return
        if not host.answers and up - up_before:
            raise Violation(f"Ready before serving: {host.unit} took {sorted(up - up_before)}")
        for address in sorted(up_before - up - self._disturbed):
            # Once it is out of the list, an address may go dark with a stale plan still naming it.
            is_left_out = host.unit not in plan.grants.get(address, _NO_GRANT).units
            is_dead = is_left_out and self._may_be_taken_for_dead(host, host.cursor["plan"])
            if host.paused or host.unit in plan.evacuated or is_dead or address not in plan.active:
                self._disturbed.add(address)
            elif plan.grants.get(address, _NO_GRANT).owner:
                is_held = any(address in other.holds for other in self._model.hosts.values())
                if not (is_held or address in self._managed_until):
                    raise Violation(f"Make before break: {host.unit} dropped {address}")

    def check_plan(self, before, plan, reports):
        """Check a new plan. `reports` are those that the leader made it from."""
        before, started = before or _NO_PLAN, {}
        for address, grant in plan.grants.items():
            old = before.grants.get(address, _NO_GRANT)
            if grant.revoked and not old.revoked and grant.units == old.units:
                self._check_receiver(address, grant)
            if grant.undone and not old.undone and address in plan.active:
                self._check_undoing(address, grant, reports[plan.leader].absent, reports)
            is_undoing = grant.owner and grant.revoked
            if grant.previous_owner not in (None, old.previous_owner) and not is_undoing:
                started[address] = grant
        if steps := {a: g for a, g in started.items() if _is_by_choice(a, g, before, reports)}:
            self._check_pace(before, plan, steps, reports)
        if started:
            self._tried.add(frozenset(plan.active))
        if removed := set(before.wanted).difference(plan.wanted):
            self._check_replacements(plan, removed, reports)
            # hacluster may still delete one of these after it has been listed again.
            deleted = plan.failover.deleted
            self._doomed.update(a for a in removed if crm.resource_name(a) in deleted)
            self._disturbed |= self._doomed

    def _check_receiver(self, address, grant):
        receiver = self._model.hosts.get(grant.owner)
        if address not in self._disturbed and receiver and address not in receiver.up:
            raise Violation(f"Make before break: {address} is revoked too soon, as {grant}")

    def _check_undoing(self, address, grant, absent, reports):
        """Check an undone move. Its receiver lets go without trying to reach the other unit."""
        receiver = grant.previous_owner
        if (
            grant.owner in absent
            and receiver not in absent
            and address in reports[receiver].serves
        ):
            raise Violation(f"Make before break: {address} goes back to a dead unit, as {grant}")

    def _check_replacements(self, plan, removed, reports):
        sound = [h for u, h in self._model.hosts.items() if u in reports and u not in self._struck]
        if not any(removed.intersection(reports[host.unit].holds) for host in sound):
            return  # nothing is taken away
        for address in plan.active:
            is_due = address not in self._answered and address not in self._disturbed
            if is_due and any(host.fits(address) for host in sound):
                raise Violation(f"Make before break: {sorted(removed)} go before {address} is up")

    def _check_pace(self, before, plan, steps, reports):
        if len({grant.previous_owner for grant in steps.values()}) > 1:
            raise Violation(f"One unit at a time: one plan starts {steps}")
        if len(steps) > 1 and frozenset(plan.active) not in self._tried:
            raise Violation(f"One unit at a time: the first step is {steps}")
        for address, grant in plan.grants.items():
            is_open = grant.previous_owner and grant == before.grants.get(address)
            if is_open and (grant.owner or address in reports[grant.previous_owner].holds):
                raise Violation(f"One unit at a time: {steps} start before {address} is done")


def _is_by_choice(address, grant, before, reports):
    """Return whether the grant takes an address from its owner, which could have kept it."""
    report = reports[grant.previous_owner]
    was_owner = before.grants.get(address, _NO_GRANT).owner == grant.previous_owner
    is_served = was_owner and address in before.wanted and address in report.holds
    return is_served and (grant.owner is None or report.available)

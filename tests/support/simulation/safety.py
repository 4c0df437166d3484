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
        # Each of the rest is an exemption. It must end with its cause.
        # For each address, the number of the first plan that is free of its failover manager.
        self._free_from = {}
        # The copies, as (unit, address), that need no grant, each with the plan that must end it.
        self._leftovers = {}
        # The addresses that came up twice for a good reason, each with its units.
        self._doubled = {}
        # The addresses that may have gone dark by no fault of the plan's.
        self._disturbed = set()
        # The unlisted addresses that their manager may stop even after they are listed again.
        self._doomed = set()
        # The units that are off, or that a leader may still believe to be off.
        self._seem_off = set()
        # The lists for which the rollout that is under way has taken its first step.
        self._tried = set()
        self.begin(calm=False)

    def begin(self, calm):
        """Begin a spell, at rest. While it is calm nothing fails, is drained or goes."""
        self._is_calm, self._vrrp_moves = calm, self._model.keepalived.moves
        # The addresses that must stay up while it is calm.
        self._promised = set()
        self.check_machines()

    def lose(self, host):
        """Note that all which the host has is lost: it goes, is paused, or it or named dies."""
        self._disturbed |= host.held | host.up
        if not host.powered:
            self._seem_off.add(host.unit)

    def check_machines(self):
        """Check who has each address now."""
        model = self._model
        plan, number = model.plan or _NO_PLAN, len(model.logs["plan"]) - 1
        self._free_from |= dict.fromkeys(model.hacluster.pacemaker.running, number)
        self._free_from |= dict.fromkeys(plan.failover.resources, number + 1)
        up = self._check_copies(plan, number)
        self._doubled = {
            address: self._check_double(address, units, plan.grants.get(address, _NO_GRANT))
            for address, units in up.items()
            if len(units) > 1
        }
        self._answered = self._answered.intersection(plan.active).union(up)
        self._end_exemptions(plan, up.keys())
        if self._is_calm:
            self._check_calm(plan, up.keys())

    def _check_copies(self, plan, number):
        """Check that each copy has a grant or an excuse. Return the units that have each up."""
        up, leftovers = {}, {}
        for unit, host in self._model.hosts.items():
            for address in host.holds | host.on_link:
                grant, copy = plan.grants.get(address, _NO_GRANT), (unit, address)
                is_named = unit == grant.owner or unit == grant.previous_owner
                if self._is_managed(host, address):
                    leftovers[copy] = number
                elif self._may_be_taken_for_dead(unit):
                    leftovers[copy] = number
                    if not is_named:
                        self._disturbed.add(address)
                elif not is_named and copy in self._leftovers:
                    leftovers[copy] = self._leftovers[copy]
                elif not is_named:
                    raise Violation(f"One owner: {unit} holds {address}, granted as {grant}")
                if host.powered and (address in host.on_lo or address in host.on_link):
                    up.setdefault(address, set()).add(unit)
        self._leftovers = leftovers
        return up

    def _is_managed(self, host, address):
        """Return whether a failover manager has the address, as far as the host can know."""
        model = self._model
        return (
            host.cursor["plan"] < self._free_from.get(address, 0)
            or address in model.hacluster.pacemaker.running
            # keepalived starts with the settings from before the boot.
            or (host.has_just_booted and address in model.keepalived.masters(host.unit))
        )

    def _may_be_taken_for_dead(self, unit):
        """Return whether the newest plan may leave the unit out, with no handover."""
        if unit in (self._model.plan or _NO_PLAN).evacuated:
            return True
        plans = filter(None, self._model.logs["plan"][-2:]) if unit in self._seem_off else ()
        return any(plan.fails_over or plan.failover.resources for plan in plans)

    def _check_double(self, address, units, grant):
        """Check an address that is up on several units, and return the units.

        Only a handover or a failover manager may double an address. A leftover then keeps it so.
        """
        if units == set(grant.units) or self._may_split(address, units):
            return units
        granted = {unit for unit in units if (unit, address) not in self._leftovers}
        if units <= self._doubled.get(address, set()) and granted <= set(grant.units):
            return units
        raise Violation(f"One owner: {address} is up on {sorted(units)}, granted as {grant}")

    def _may_split(self, address, units):
        """Return whether a manager runs the address. After a boot, keepalived must probe first."""
        model = self._model
        resources = (model.plan or _NO_PLAN).failover.resources
        if address in resources or address in model.hacluster.pacemaker.running:
            return True
        settled = (unit for unit in units if not model.hosts[unit].has_just_booted)
        return any(address in model.keepalived.masters(unit) for unit in settled)

    def _end_exemptions(self, plan, up):
        self._seem_off = set(filter(self._may_seem_off, self._seem_off))
        self._doomed = set(filter(self._may_be_deleted, self._doomed))
        answering = (host.up for host in self._model.hosts.values() if host.answers)
        back = self._disturbed.intersection(set().union(*answering)) - self._doomed
        self._disturbed -= {address for address in back if self._is_settled(address, plan)}
        if unlisted := self._disturbed.difference(plan.wanted, up, self._doomed):
            self._disturbed -= unlisted.difference(
                *(p.wanted for p in self._model.readable("plan"))
            )

    def _may_seem_off(self, unit):
        """Return whether the unit is off, or Pacemaker or a report still says so."""
        model = self._model
        if unit not in model.hosts:
            return False
        host = model.hosts[unit]
        if not host.powered or host.node in model.hacluster.pacemaker.offline:
            return True
        return any(unit in r.absent for peer in model.hosts for r in model.readable(peer))

    def _may_be_deleted(self, address):
        """Return whether a failover manager may yet act on a request to stop the address."""
        name, model = crm.resource_name(address), self._model
        return model.hacluster.may_delete(name) or any(
            name in plan.failover.deleted
            or _is_closing(address, plan)
            or _is_withdrawn(address, plan)
            for plan in model.readable("plan")
        )

    def _check_calm(self, plan, up):
        self._promised.intersection_update(plan.active)
        up = dict.fromkeys((*up, *self._model.routers.announced)).keys()
        if dark := self._promised.difference(up):
            raise Violation(f"Make before break: nobody has {sorted(dark)}")
        if self._model.keepalived.moves != self._vrrp_moves:
            raise Violation("One owner: VRRP has moved or doubled an address")
        for address in (up & plan.active) - self._promised - self._doomed:
            if self._is_settled(address, plan):
                self._promised.add(address)

    def _is_settled(self, address, plan):
        """Return whether the address is with its manager or its owner, and no step is open."""
        if resource := plan.failover.resources.get(address):
            return resource.exists and not resource.closing
        grant = plan.grants.get(address, _NO_GRANT)
        host = self._model.hosts.get(grant.owner)
        report = host and not grant.previous_owner and self._model.logs[grant.owner][-1]
        return report and report.revision >= grant.since and address in host.holds

    def check_hook(self, host, plan, up_before):
        """Check what a hook has done to its machine, under the plan that it read."""
        plan, up = plan or _NO_PLAN, host.up
        if not host.answers and up - up_before:
            raise Violation(f"Ready before serving: {host.unit} took {sorted(up - up_before)}")
        for address in sorted(up_before - up - self._disturbed):
            # Once it is out of the list, an address may go dark with a stale plan still naming it.
            if host.paused or host.unit in plan.evacuated or address not in plan.active:
                self._disturbed.add(address)
            elif self._has_a_copy(address):
                continue
            elif self._closes_on_a_sick_unit(address, plan):
                self._disturbed.add(address)
            else:
                raise Violation(f"Make before break: {host.unit} dropped {address}")
        for (unit, address), number in list(self._leftovers.items()):
            # Clients may be using what a manager has left, so that copy waits for a handover.
            awaits_grant = address in host.noted and address in plan.wanted
            if unit == host.unit and host.cursor["plan"] >= number and not awaits_grant:
                del self._leftovers[unit, address]

    def _has_a_copy(self, address):
        hosts = (*self._model.hosts.values(), *self._model.network.leavers.values())
        return any(address in host.holds or address in host.up for host in hosts)

    def _closes_on_a_sick_unit(self, address, plan):
        """Return whether the stand-bys must leave, though the unit that is to stay has failed."""
        if not _is_closing(address, plan):
            return False
        hosts, ranking = self._model.hosts, plan.failover.resources[address].ranking
        return not any(unit in hosts and hosts[unit].answers for unit in ranking)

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
            is_new = grant.previous_owner != old.previous_owner or grant.owner not in (
                None,
                old.owner,
            )
            if grant.previous_owner and is_new and not is_undoing:
                started[address] = grant
        if steps := {a: g for a, g in started.items() if _is_by_choice(a, g, before, reports)}:
            self._check_pace(before, plan, steps, reports)
        if started:
            self._tried.add(frozenset(plan.active))
        elif not any(grant.previous_owner for grant in plan.grants.values()):
            self._tried.clear()
        if removed := set(before.wanted).difference(plan.wanted):
            self._check_replacements(plan, removed, reports)
            self._doomed.update(filter(self._may_be_deleted, removed))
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
        hosts = self._model.hosts
        sound = [hosts[u] for u in hosts if u in reports and not self._may_be_taken_for_dead(u)]
        if not any(removed.intersection(reports[host.unit].holds) for host in sound):
            return  # nothing is taken away
        for address in plan.active:
            is_due = address not in self._answered and address not in self._disturbed
            is_routed = plan.is_routed and address in plan.failover.resources
            if is_routed and address in self._model.routers.ever:
                continue
            if is_due and (is_routed or any(host.fits(address) for host in sound)):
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


def _is_closing(address, plan):
    return address in plan.failover.resources and plan.failover.resources[address].closing


def _is_withdrawn(address, plan):
    return plan.is_routed and address not in plan.wanted


def _is_by_choice(address, grant, before, reports):
    """Return whether the grant takes an address from its owner, which could have kept it."""
    report = reports[grant.previous_owner]
    was_owner = before.grants.get(address, _NO_GRANT).owner == grant.previous_owner
    is_served = was_owner and address in before.wanted and address in report.holds
    return is_served and (grant.owner is None or report.available)

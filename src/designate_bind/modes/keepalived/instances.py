"""Plan keepalived's instances, one for each address.

An address enters and leaves keepalived in steps, so that it answers throughout:

    a grant -> its owner alone runs an instance -> the stand-bys join, and the grant ends
    the stand-bys leave, and the holder gets a grant -> the instance ends -> a grant

A move by VRRP can lose a few queries. So an address that gets a new home, or whose unit is being
removed, leaves keepalived, moves by a handover, and enters again.
"""

from collections.abc import Mapping
from dataclasses import replace

from designate_bind.modes.keepalived.mesh import Mesh
from designate_bind.plan import diagnosis, rollout, staging
from designate_bind.plan.model import Address, Grant, Plan, Reports, Resource, Unit, ip
from designate_bind.plan.ranking import rank

_ROUTER_IDS = range(255, 0, -1)  # people count from 1, or use 51
# The home and the first stand-by are planned. The others follow in the order of the units.
_PLANNED_RANKS = 2


def adopt(plan: Plan, reports: Reports) -> Plan:
    """Rebuild the instances of a plan that was lost, from what keepalived runs."""
    mesh, resources = Mesh(plan.leader, plan, reports), {}
    for unit in sorted(reports, key=lambda unit: unit not in mesh.dead):
        for address, router_id in mesh.vrrp(unit).masters.items():
            others = (u for u in mesh.sources(address) if u != unit and reports[u].vrrp)
            resources[address] = Resource(plan.revision, (unit, *others), True, False, router_id)
    grants = {a: grant for a, grant in plan.grants.items() if a not in resources}
    return replace(plan, grants=grants, failover=replace(plan.failover, resources=resources))


def advance(plan: Plan, reports: Reports, holders: Mapping[Address, Unit]) -> Plan:
    """Take each address's next step. `holders` has where keepalived runs the addresses."""
    return _Instances(plan, reports, holders).advance()


class _Instances:
    def __init__(self, plan: Plan, reports: Reports, holders: Mapping[Address, Unit]):
        self.plan, self.reports, self.holders = plan, reports, dict(holders)
        self.mesh = Mesh(plan.leader, plan, reports)
        self.grants, self.resources = dict(plan.grants), dict(plan.failover.resources)
        self.revision = plan.revision + 1
        live = reports.keys() - self.mesh.dead
        self.is_applied = all(
            reports[unit].applied_revision == plan.failover.revision
            for unit in live & plan.failover.sources.keys()
        )
        self.unreached = diagnosis.unreached_units(plan.leader, reports)
        self.foreign_ids = {
            (ip(address).version, router_id)
            for unit in live
            for address, router_id in self.mesh.vrrp(unit).foreign.items()
            if address not in self.resources
        }

    def advance(self) -> Plan:
        for address, resource in self.plan.failover.resources.items():
            if resource.closing:
                self._finish_closing(address, resource)
            elif not resource.exists:
                self._finish_opening(address, resource)
            elif self._must_close(address, resource):
                self._close(address, resource)
        for address in self.plan.active if self.plan.fails_over else ():
            if address not in self.plan.failover.resources:
                self._open(address)
        self._rank()
        failover = replace(self.plan.failover, resources=self.resources, sources=self._sources())
        return replace(self.plan, grants=self.grants, failover=failover)

    def _open(self, address: Address) -> None:
        grant, home = self.grants.get(address, Grant(None)), self.plan.target.get(address)
        if grant.owner is None or grant.previous_owner:
            return
        if home and home != grant.owner and self._can_receive(home):
            return  # the handover comes first
        taken = {(ip(a).version, resource.router_id) for a, resource in self.resources.items()}
        taken |= self.foreign_ids
        router_id = next((n for n in _ROUTER_IDS if (ip(address).version, n) not in taken), None)
        has_standby = len(self._members(address, (grant.owner,))) > 1
        if router_id and has_standby and rollout.is_served(address, self.plan, self.reports):
            self.resources[address] = Resource(self.revision, (grant.owner,), router_id=router_id)

    def _finish_opening(self, address: Address, resource: Resource) -> None:
        owner, grant = resource.ranking[0], self.grants.get(address, Grant(None))
        is_current = grant.owner == owner and not grant.previous_owner
        if not (self.plan.fails_over and is_current and address in self.plan.wanted):
            del self.resources[address]
            return
        # A stand-by would take the address at once from an owner that is not well.
        vrrp = self.mesh.vrrp(owner)
        is_current = self.reports[owner].applied_revision >= resource.since
        if is_current and address in vrrp.masters and vrrp.is_well:
            self.resources[address] = replace(resource, exists=True)
            self.holders[address] = owner
            del self.grants[address]

    def _must_close(self, address: Address, resource: Resource) -> bool:
        members, home = self._members(address, resource.ranking), self.plan.target.get(address)
        if not self.plan.fails_over or address not in self.plan.wanted or len(members) < 2:
            return True
        if (ip(address).version, resource.router_id) in self.foreign_ids:
            return True
        if address not in self.holders and resource.ranking[0] in self.plan.leaving:
            return True
        if home is None or home not in members[1:] or self.holders.get(address) in (home, None):
            return False
        return self._can_receive(home) and self.mesh.vrrp(home).is_well

    def _close(self, address: Address, resource: Resource) -> None:
        live = (unit for unit in resource.ranking if unit in self.mesh.live(address))
        # If no unit reports the address yet, VRRP has given it to the first that is well.
        likely = min(live, key=lambda unit: not self.reports[unit].available, default=None)
        holder = self.holders.get(address) or likely
        ranking = (holder,) if holder else ()
        self.resources[address] = replace(resource, ranking=ranking, closing=True)
        if holder and address in self.plan.wanted:
            self.grants[address] = Grant(holder, since=self.revision)

    def _finish_closing(self, address: Address, resource: Resource) -> None:
        """End the instance, once no stand-by is left that would take over."""
        owner = self.grants.get(address, Grant(None)).owner
        if owner and self.reports[owner].ready:
            is_served = rollout.is_served(address, self.plan, self.reports)
            if not is_served or address in self.reports[owner].failover_held:
                return
        if self.is_applied:
            del self.resources[address]

    def _can_receive(self, unit: Unit) -> bool:
        is_reached = unit not in self.mesh.dead and unit not in self.unreached
        return is_reached and unit in self.reports and self.reports[unit].available

    def _members(self, address: Address, ranking: tuple[Unit, ...]) -> list[Unit]:
        """Return the ranked units that still fit, and then those that may join."""
        members = [unit for unit in ranking if unit in self.mesh.sources(address)]
        for unit in self.mesh.live(address):
            is_new = unit not in members and self.reports[unit].vrrp
            if is_new and self.mesh.is_heard(unit, members, address):
                members.append(unit)
        return members

    def _rank(self) -> None:
        fixed, candidates = {}, {}
        for address, resource in self.resources.items():
            members = self._members(address, resource.ranking)
            if resource.closing or not resource.exists or not members:
                continue
            # No unit may get ahead of the holder, or the address would move.
            holder = next((u for u in members if u == self.holders.get(address)), members[0])
            is_home = holder == self.plan.target.get(address)
            fixed[address] = [holder] if is_home else members[: members.index(holder) + 1]
            candidates[address] = frozenset(members)
        homes = {address: units[0] for address, units in fixed.items()}
        zones = staging.availability_zones(self.reports)
        for address, ranking in rank(candidates, homes, zones, _PLANNED_RANKS).items():
            ranking = tuple(dict.fromkeys((*fixed[address], *ranking)))
            self.resources[address] = replace(self.resources[address], ranking=ranking)

    def _sources(self) -> dict[Unit, tuple[Address, ...]]:
        """Return what each unit sends from. A stand-by that is leaving still counts."""
        earlier, found = self.plan.failover.sources, {}
        for address, resource in self.resources.items():
            for unit, source in self.mesh.sources(address).items():
                if unit in resource.ranking or (resource.closing and unit in earlier):
                    found.setdefault(unit, set()).add(source)
        # A leaving unit that is no longer a peer lets go, so its addresses must answer here first.
        plan, closing = replace(self.plan, grants=self.grants), self.grants.keys() & self.resources
        if not all(rollout.is_served(address, plan, self.reports) for address in closing):
            found |= {unit: set(earlier[unit]) for unit in plan.leaving if unit in earlier}
        return {unit: tuple(sorted(found[unit])) for unit in sorted(found)}

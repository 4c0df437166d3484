"""Which units hear each other over VRRP.

VRRP has no quorum: a unit that hears nobody takes every address. So a unit becomes a stand-by
only once it and the others have shown that they hear each other.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from designate_bind.plan import diagnosis
from designate_bind.plan.model import (
    Address,
    Cidr,
    Plan,
    Reports,
    Unit,
    Vrrp,
    ip,
    network,
    subnet_around,
)
from designate_bind.plan.problems import Problem
from designate_bind.plan.subnets import Subnets
from designate_bind.plan.waits import OfUnit


class NotRunning(OfUnit):
    text = "{unit} to start keepalived"


class Unheard(OfUnit):
    text = "VRRP to reach {unit}"


@dataclass(frozen=True)
class Deaf(Problem):
    """The peer's machine is there, and no VRRP packet comes back from it."""

    text = "No VRRP from {peer}; let security groups pass IP protocol 112 from {subnet}"
    peer: Unit
    subnet: Cidr


def dead_units(me: Unit | None, plan: Plan, reports: Reports) -> set[Unit]:
    return diagnosis.absent_units(me, reports) | plan.evacuated.keys()


class Mesh:
    def __init__(self, me: Unit | None, plan: Plan, reports: Reports):
        self._plan, self._reports, self._subnets = plan, reports, Subnets(reports)
        self.dead = dead_units(me, plan, reports)
        self._sources: dict[Address, dict[Unit, Address]] = {}

    def vrrp(self, unit: Unit) -> Vrrp:
        return self._reports[unit].vrrp or Vrrp()

    def subnet(self, unit: Unit, address: Address) -> Cidr | None:
        return subnet_around(address, self._reports[unit].subnets)

    def sources(self, address: Address) -> dict[Unit, Address]:
        """Return the units that fit a service IP, each with the address that it sends from."""
        if address not in self._sources:
            found = {unit: self._source(unit, address) for unit in self._subnets.units(address)}
            self._sources[address] = {u: source for u, source in sorted(found.items()) if source}
        return self._sources[address]

    def live(self, address: Address) -> list[Unit]:
        return [unit for unit in self.sources(address) if unit not in self.dead]

    def is_heard(self, unit: Unit, others: Collection[Unit], address: Address) -> bool:
        """Return whether the unit hears each of the others that is alive, and they hear it."""
        sources = self.sources(address)
        return unit in sources and all(
            sources[other] in self.vrrp(unit).heard and sources[unit] in self.vrrp(other).heard
            for other in others
            if other != unit and other in sources and other not in self.dead
        )

    def missing_proofs(self, address: Address, units: Collection[Unit]) -> Iterator[OfUnit]:
        """Yield what keeps these units from standing by for the address."""
        yield from (NotRunning(unit) for unit in units if self._reports[unit].vrrp is None)
        others = self.sources(address)
        yield from (Unheard(unit) for unit in units if not self.is_heard(unit, others, address))

    def deaf_pairs(self) -> Iterator[Deaf]:
        live = {unit: r for unit, r in sorted(self._reports.items()) if unit not in self.dead}
        owners = {a: unit for unit, r in live.items() if r.vrrp for a in r.own_addresses}
        for unit in live:
            for source in self.vrrp(unit).blocked:
                if source in owners and (subnet := self.subnet(unit, source)):
                    yield Deaf(unit, owners[source], subnet)

    def _source(self, unit: Unit, address: Address) -> Address | None:
        # Keep the planned source: another would restart the instances. It also stands in while
        # the link is down.
        own, planned = self._reports[unit].own_addresses, self._plan.failover.sources.get(unit, ())
        subnet = self.subnet(unit, address)
        known = (*(source for source in planned if source in own), *own, *planned)
        return next((a for a in known if subnet and ip(a) in network(subnet)), None)

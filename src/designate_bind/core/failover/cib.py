"""What Pacemaker has of ours, as one node sees it. This is never stored."""

from dataclasses import dataclass

from designate_bind.core.model import Address, Name, Node, Reports, Unit, digest


@dataclass(frozen=True)
class Cib:
    quorate: bool
    online: frozenset[Node]
    health: dict[Node | None, bool]
    # Each address that has a resource, with the nodes that run the resource.
    running: dict[Address, tuple[Node, ...]]
    names: frozenset[Name]
    offline: frozenset[Node] = frozenset()

    def runner(self, address: Address, reports: Reports) -> Unit | None:
        """Return the unit that runs the address."""
        nodes = self.running.get(address, ())
        return next((unit for unit in sorted(reports) if reports[unit].node in nodes), None)

    def without_offline(self, reports: Reports) -> Reports:
        """Leave out the reports of dead machines. Juju never says that a machine has died."""
        return {unit: r for unit, r in reports.items() if r.node not in self.offline}

    def fingerprint(self) -> str:
        facts = (self.online, self.health.items(), self.running.items(), self.names)
        return digest(self.quorate, *map(sorted, facts))

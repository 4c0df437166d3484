"""What Pacemaker has of ours, as one node sees it. This is never stored."""

from dataclasses import dataclass

from designate_bind.plan.model import Address, Name, Node, Reports, Unit


@dataclass(frozen=True)
class Standstill:
    """Pacemaker leaves every resource as it is, while this unit joins. See joining.py."""

    unit_number: int
    # Unix time.
    ends_at: int


@dataclass(frozen=True)
class Cib:
    quorate: bool
    online: frozenset[Node]
    health: dict[Node | None, bool]
    # Each address that has a resource, with the nodes that run the resource.
    running: dict[Address, tuple[Node, ...]]
    names: frozenset[Name]
    offline: frozenset[Node] = frozenset()
    # The nodes that may run nothing, as after hacluster's pause action.
    standby: frozenset[Node] = frozenset()
    in_maintenance: bool = False
    # corosync's ids of the offline nodes.
    offline_ids: frozenset[str] = frozenset()
    standstill: Standstill | None = None

    def runner(self, address: Address, reports: Reports) -> Unit | None:
        """Return the unit that runs the address."""
        nodes = self.running.get(address, ())
        return next((unit for unit in sorted(reports) if reports[unit].node in nodes), None)

    def without_offline(self, reports: Reports) -> Reports:
        """Leave out the reports of dead machines. Juju never says that a machine has died."""
        return {unit: r for unit, r in reports.items() if r.node not in self.offline}

    def has_formed(self, reports: Reports) -> bool:
        """Return whether most units are in this cluster. At first, each is a cluster by itself."""
        members = sum(report.node in self.online | self.standby for report in reports.values())
        return 2 * members > len(reports)

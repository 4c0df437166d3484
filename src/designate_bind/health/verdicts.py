"""What a unit's watcher checks on other machines, and what it concludes from the answers.

The leader watches every unit. Every other unit watches the leader, the unit before it on each of
its subnets, and the units that it has dealings with. So the checks grow in step with the units.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from designate_bind.plan.model import Address, Fault, Mac, Unit


@dataclass(frozen=True)
class Target:
    """A service IP to check."""

    holder: Unit
    # This machine's link to the address. None if the address is on another subnet.
    link: str | None
    # Where to ask whether the holder's machine is there, from another subnet.
    holder_address: Address | None = None
    # Whether this unit holds the address, and no peer may have it too.
    is_ours_alone: bool = False


@dataclass(frozen=True)
class Neighbour:
    link: str
    # None for a gateway.
    unit: Unit | None


@dataclass(frozen=True)
class Watchlist:
    targets: dict[Address, Target] = field(default_factory=dict)
    # The own addresses of the watched units, and the gateways.
    neighbours: dict[Address, Neighbour] = field(default_factory=dict)
    # Every unit's MACs. Any other MAC is a stranger's.
    macs: tuple[Mac, ...] = ()
    # Those of evacuated peers. Such a machine may wake up with addresses that have moved.
    evacuated_macs: tuple[Mac, ...] = ()


@dataclass(frozen=True)
class Findings:
    absent: tuple[Unit, ...] = ()
    cut_off: bool = False
    faults: dict[Address, Fault] = field(default_factory=dict)


def judge(
    watchlist: Watchlist,
    macs: Mapping[Address, Collection[Mac]],
    answering: Collection[Address],
    heard_before: Collection[Address],
) -> Findings:
    """Conclude from one round of probes.

    `macs` has who answered ARP or NDP, and `answering` the addresses that answered a DNS query.
    Silence proves nothing of a gateway or another subnet that was never `heard_before`.
    """
    neighbours = watchlist.neighbours
    heard = [neighbours[address] for address in neighbours if macs.get(address)]
    routed = {n.link for a, n in neighbours.items() if n.unit is None and a in heard_before}
    if routed - {neighbour.link for neighbour in heard}:
        return Findings(cut_off=True)

    absent = {n.unit for n in neighbours.values() if n.unit} - {n.unit for n in heard}
    faults = {}
    for address, target in watchlist.targets.items():
        if strangers := set(macs.get(address, ())).difference(watchlist.macs):
            faults[address] = Fault(target.holder, stranger=min(strangers))
        elif address not in answering and target.link:
            faults[address] = Fault(target.holder, holder_is_silent=target.holder in absent)
        elif address not in answering and address in heard_before:
            is_silent = target.holder_address not in answering
            faults[address] = Fault(target.holder, holder_is_silent=is_silent)
    return Findings(tuple(sorted(absent)), False, faults)


def confirmed(rounds: Collection[Findings], latest: Findings) -> Findings:
    """Return the part of the latest findings that each of the earlier rounds had too."""
    return Findings(
        tuple(unit for unit in latest.absent if all(unit in found.absent for found in rounds)),
        latest.cut_off and all(found.cut_off for found in rounds),
        {
            address: fault
            for address, fault in latest.faults.items()
            if all(
                address in f.faults and f.faults[address].holder == fault.holder for f in rounds
            )
        },
    )

"""Decide which unit should serve each address."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from designate_bind.plan.flow import FlowNetwork
from designate_bind.plan.model import Address, Unit, ip, unit_number

# Weights of the aims, far enough apart that no sum of lesser ones outweighs a greater.
_EVEN, _STAY, _OLDEST, _ZONES, _LEADER_FIRST, _UNIT_ORDER = (10**n for n in range(40, -1, -8))

Candidates = Mapping[Address, frozenset[Unit]]


def place(
    candidates: Candidates,
    current: Mapping[Address, Unit],
    zones: Mapping[Unit, str],
    leader: Unit | None,
) -> dict[Address, Unit]:
    """Give each address one of its candidate units, planning each family alone.

    `candidates` is in list order, and `current` in the order that the addresses were taken.
    An address with no candidate is left out. In order of priority:

    1. Units have counts as even as the candidates allow.
    2. As few addresses as possible move, and those taken last move first.
    3. Availability zones have even counts.
    4. The leader takes the first address; then list order meets unit number.
    """
    placed: dict[Address, Unit] = {}
    for version in (4, 6):
        family = {
            a: units for a, units in candidates.items() if units and ip(a).version == version
        }
        if family:
            placed |= _place_family(family, current, zones, leader)
    return {address: placed[address] for address in candidates if address in placed}


def _place_family(
    candidates: Candidates,
    current: Mapping[Address, Unit],
    zones: Mapping[Unit, str],
    leader: Unit | None,
) -> dict[Address, Unit]:
    units = sorted(set().union(*candidates.values()), key=lambda u: (u != leader, unit_number(u)))
    rank = {unit: index for index, unit in enumerate(units)}
    held: dict[Unit, list[Address]] = defaultdict(list)
    for address, unit in current.items():
        if unit in candidates.get(address, ()):
            held[unit].append(address)

    # Addresses with the same candidates can stand in for each other, which keeps the graph
    # small. The first address is a group of its own, since the leader has a claim to it.
    first, *others = candidates
    alike: dict[frozenset[Unit], list[Address]] = defaultdict(list)
    for address in others:
        alike[candidates[address]].append(address)
    groups = [[first], *alike.values()]

    # Each address flows from its group, through a unit and that unit's zone, to the sink.
    graph, counts = FlowNetwork(), range(len(candidates))
    for zone in sorted({zones[unit] for unit in units}):
        graph.connect(("zone", zone), "sink", [n * _ZONES for n in counts])
    for unit in units:
        costs = [n * _EVEN + rank[unit] * _UNIT_ORDER for n in counts]
        graph.connect(unit, ("zone", zones[unit]), costs)
    shares = {}
    for index, group in enumerate(groups):
        members = set(group)
        for unit in (unit for unit in units if unit in candidates[group[0]]):
            costs = [age * _OLDEST - _STAY for age, a in enumerate(held[unit]) if a in members]
            costs += [0] * (len(group) - len(costs))
            if index == 0 and unit == leader:
                costs[0] -= _LEADER_FIRST
            shares[index, unit] = graph.connect(index, unit, costs)
    for index, group in enumerate(groups):
        for _ in group:
            graph.send(index, "sink")

    # The flow says how many of each group a unit gets. It keeps its oldest; the rest are dealt.
    room = {key: edge.flow for key, edge in shares.items()}
    group_of = {address: index for index, group in enumerate(groups) for address in group}
    placed: dict[Address, Unit] = {}
    for unit, addresses in held.items():
        for address in addresses:
            if room[group_of[address], unit]:
                room[group_of[address], unit] -= 1
                placed[address] = unit
    load = Counter(placed.values())
    for address in (address for address in candidates if address not in placed):
        takers = [unit for unit in candidates[address] if room[group_of[address], unit]]
        placed[address] = unit = min(takers, key=lambda unit: (load[unit], rank[unit]))
        room[group_of[address], unit] -= 1
        load[unit] += 1
    return placed

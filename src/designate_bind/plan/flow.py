"""Minimum-cost flow, on graphs where each further unit through an edge costs as much or more."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass


@dataclass
class Edge:
    tail: Hashable
    head: Hashable
    # The cost of the first unit, of the second, and so on; their count is the capacity.
    costs: Sequence[int]
    flow: int = 0


class FlowNetwork:
    def __init__(self) -> None:
        self._edges_at: dict[Hashable, list[Edge]] = defaultdict(list)

    def connect(self, tail: Hashable, head: Hashable, costs: Sequence[int]) -> Edge:
        edge = Edge(tail, head, costs)
        self._edges_at[tail].append(edge)
        self._edges_at[head].append(edge)
        return edge

    def send(self, source: Hashable, sink: Hashable) -> None:
        """Send one more unit the cheapest way, rerouting earlier ones where that pays."""
        reached_by = self._cheapest_paths(source)
        node = sink
        while node != source:
            edge = reached_by[node]
            edge.flow += 1 if edge.head == node else -1
            node = edge.tail if edge.head == node else edge.head

    def _cheapest_paths(self, source: Hashable) -> dict[Hashable, Edge]:
        # Bellman-Ford, because undoing a unit of flow has a negative cost.
        cost = {source: 0}
        reached_by: dict[Hashable, Edge] = {}
        queue, queued = deque([source]), {source}
        while queue:
            node = queue.popleft()
            queued.remove(node)
            for edge in self._edges_at[node]:
                if edge.tail == node and edge.flow < len(edge.costs):
                    other, total = edge.head, cost[node] + edge.costs[edge.flow]
                elif edge.head == node and edge.flow:
                    other, total = edge.tail, cost[node] - edge.costs[edge.flow - 1]
                else:
                    continue
                if other not in cost or total < cost[other]:
                    cost[other], reached_by[other] = total, edge
                    if other not in queued:
                        queue.append(other)
                        queued.add(other)
        return reached_by

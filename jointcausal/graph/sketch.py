"""A graph whose edges are being directed one by one."""

from collections.abc import Iterable, Sequence
from heapq import heappop, heappush


class Sketch:
    """For each node, its `parents`, `children`, `undirected` neighbours and all `adjacent` nodes."""

    def __init__(self, size: int, edges: Iterable[Sequence[int]]) -> None:
        self.adjacent: list[set[int]] = [set() for _ in range(size)]
        for a, b in edges:
            self.adjacent[a].add(b)
            self.adjacent[b].add(a)
        self.undirected = [set(nodes) for nodes in self.adjacent]
        self.parents: list[set[int]] = [set() for _ in range(size)]
        self.children: list[set[int]] = [set() for _ in range(size)]

    def direct(self, tail: int, head: int) -> None:
        self.undirected[tail].discard(head)
        self.undirected[head].discard(tail)
        self.children[tail].add(head)
        self.parents[head].add(tail)

    def undirect(self, a: int, b: int) -> None:
        self.remove(a, b)
        for one, other in (a, b), (b, a):
            self.adjacent[one].add(other)
            self.undirected[one].add(other)

    def remove(self, a: int, b: int) -> None:
        for sets in self.adjacent, self.undirected, self.parents, self.children:
            sets[a].discard(b)
            sets[b].discard(a)

    def reaches(self, source: int, target: int) -> bool:
        """Whether a directed path leads from `source` to `target`."""
        if not self.parents[target]:
            return False
        seen, stack = {source}, [source]
        while stack:
            children = self.children[stack.pop()]
            if target in children:
                return True
            stack += children - seen
            seen |= children
        return False

    def causal_order(self) -> list[int]:
        """An order that respects the arcs and makes no new collider, or few if none such exists.

        This is Dor and Tarsi's (1992) removal of sinks, so it leaves the sketch empty.
        """
        left = set(range(len(self.adjacent)))
        waiting = [-node for node in sorted(left, reverse=True)]
        queued = set(left)
        order: list[int] = []
        forced: list[int] = []
        while left:
            if waiting:
                node = -heappop(waiting)
                queued.remove(node)
                if self.children[node] or not self._is_simplicial(node):
                    continue
            else:
                forced = [node for node in forced if node in left] or self._least_harmful_sinks(left)
                node = forced.pop(0)
            for other in list(self.adjacent[node]):
                self.remove(node, other)
                if other not in queued:
                    queued.add(other)
                    heappush(waiting, -other)
            left.remove(node)
            order.append(node)
        return order[::-1]

    def _is_simplicial(self, node: int) -> bool:
        around = self.adjacent[node]
        return all(
            len(self.adjacent[other]) >= len(around) and len(around - self.adjacent[other]) == 1
            for other in self.undirected[node]
        )

    def _new_colliders(self, node: int) -> int:
        """Twice the number of colliders made by directing all of a node's undirected edges into it."""
        free, parents = self.undirected[node], self.parents[node]
        return sum(len(free - self.adjacent[other]) - 1 + 2 * len(parents - self.adjacent[other]) for other in free)

    def _least_harmful_sinks(self, left: set[int]) -> list[int]:
        # A node upstream of the obstacle may become a harmless sink later, so look only at the far end.
        region = self._last_component(min(left))
        sinks = [node for node in region if not self.children[node]]
        if not sinks:
            raise ValueError("the arcs contain a directed cycle")
        # One at a time would be quadratic in a large tangle.
        return sorted(sinks, key=lambda node: (self._new_colliders(node), node))[: 1 + len(sinks) // 30]

    def _last_component(self, node: int) -> set[int]:
        """Nodes downstream of `node` that can all reach each other and nothing else."""
        while True:
            below = self.spread([node], self.children)
            beyond = below - self.spread([node], self.parents)
            if not beyond:
                return below
            node = min(beyond)

    def spread(self, nodes: Iterable[int], arcs: list[set[int]], avoiding: Iterable[int] = ()) -> set[int]:
        """`nodes` and all that they reach by undirected edges and `arcs`, the parents or the children."""
        blocked = set(avoiding)
        stack = list(nodes)
        seen = blocked | set(stack)
        while stack:
            node = stack.pop()
            found = (arcs[node] | self.undirected[node]) - seen
            stack += found
            seen |= found
        return seen - blocked

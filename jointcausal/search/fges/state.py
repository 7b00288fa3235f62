"""An equivalence class that changes an edge at a time.

Chickering's operators say: take a member DAG in which y has certain parents, and add or remove one of them.
So one member is kept, and turned as needed, and the class is read off it.
"""

from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Ints
from jointcausal.graph import Reason, equivalence_class
from jointcausal.graph.sketch import Sketch
from jointcausal.knowledge import Constraints

Pair = tuple[int, int]  # smaller position first
Parents = frozenset[int]
_MOST_CHOICES = 1024  # of parents for one node; only a large clique of undirected neighbours has more


class State:
    """`sketch` is the class, within the knowledge; `dag_parents` and `arcs` are the member."""

    def __init__(self, size: int, constraints: Constraints) -> None:
        self.size, self._forbidden = size, constraints.forbidden
        self.sketch = Sketch(size, [])
        self.dag_parents: list[set[int]] = [set() for _ in range(size)]
        self._arcs = np.empty((size, 2), np.int64)
        self._fixed = np.empty(size, np.int8)
        self._directed = np.empty(size, np.bool_)
        self._row: dict[tuple[int, int], int] = {}
        for tail, head in constraints.required.tolist():
            self._append(tail, head, fixed=True)
        self._relabel()

    @property
    def arcs(self) -> Ints:
        return self._arcs[: len(self._row)]

    @property
    def fixed(self) -> NDArray[np.int8]:
        return self._fixed[: len(self._row)]

    def parent_sets(self, y: int) -> set[Parents]:
        """The parents that y has in each member (Fang and He 2020, for classes refined by knowledge)."""
        sketch, free = self.sketch, self.sketch.undirected[y]
        cliques: list[Parents] = [frozenset()]
        frontier = [(cliques[0], free)]
        while frontier and len(cliques) <= _MOST_CHOICES:
            frontier = [
                (clique | {node}, {other for other in options & sketch.adjacent[node] if other > node})
                for clique, options in frontier
                for node in options
            ]
            cliques += [clique for clique, _ in frontier]
        return {
            clique | sketch.parents[y]
            for clique in cliques
            if all(sketch.parents[node] & free <= clique for node in clique)
        }

    def obstacle(self, x: int, y: int, parents: Parents) -> list[Pair]:
        """The edges of a path that x -> y would close into a cycle when y has `parents`; empty if none."""
        sketch = self.sketch
        into_x = (sketch.parents[x] | sketch.undirected[x]) - parents
        came_from = dict.fromkeys([y, *parents], y)
        frontier = [y] if into_x else []
        for node in frontier:
            for onward in chain(sketch.undirected[node], sketch.children[node]):
                if onward not in came_from:
                    came_from[onward] = node
                    frontier.append(onward)
                    if onward in into_x:
                        path = [x, onward]
                        while path[-1] != y:
                            path.append(came_from[path[-1]])
                        return [(a, b) if a < b else (b, a) for a, b in pairwise(path)]
        return []

    def toggle(self, x: int, y: int, parents: Parents) -> list[Pair]:
        """Add or remove x -> y in a member where y has `parents`. Returns the pairs whose edge changed."""
        if self.dag_parents[y] != parents:
            self._turn(y, parents)
        if x in parents:
            self._remove(x, y)
        else:
            self._append(x, y, fixed=self._forbidden[y, x])
        return [(min(x, y), max(x, y)), *self._relabel()]

    def _turn(self, y: int, parents: Parents) -> None:
        """Move to a member in which y has `parents`. Only ancestors linked by undirected edges can turn."""
        sketch = self.sketch
        nodes = [y, *(parents - sketch.parents[y])]
        place = {node: at for at, node in enumerate(nodes)}
        for node in nodes:
            free = sketch.undirected[node]
            for parent in self.dag_parents[node]:
                linked = parent in free or not free.isdisjoint(sketch.undirected[parent])
                if linked and place.setdefault(parent, len(nodes)) == len(nodes):
                    nodes.append(parent)
        arcs = [(parent, node) for node in nodes for parent in self.dag_parents[node] if parent in place]
        local = Sketch(len(nodes), [(place[tail], place[head]) for tail, head in arcs])
        for tail, head in arcs:
            if tail in sketch.parents[head] or (head == y and tail in parents):
                local.direct(place[tail], place[head])
            elif y in (tail, head):
                other = place[tail + head - y]
                local.direct(*((other, 0) if head in parents else (0, other)))
        rank = {nodes[at]: order for order, at in enumerate(local.causal_order())}
        for tail, head in arcs:
            if rank[tail] > rank[head]:
                row = self._row[head, tail] = self._row.pop((tail, head))
                self._arcs[row] = head, tail
                self.dag_parents[head].remove(tail)
                self.dag_parents[tail].add(head)

    def _append(self, tail: int, head: int, fixed: bool) -> None:
        row = self._row[tail, head] = len(self._row)
        if row == len(self._arcs):
            self._arcs = np.resize(self._arcs, (2 * row, 2))
            self._fixed, self._directed = np.resize(self._fixed, 2 * row), np.resize(self._directed, 2 * row)
        self._arcs[row], self._directed[row] = (tail, head), False
        self._fixed[row] = Reason.KNOWLEDGE if fixed else Reason.UNDIRECTED
        self.dag_parents[head].add(tail)
        self.sketch.undirect(tail, head)

    def _remove(self, tail: int, head: int) -> None:
        last = len(self._row) - 1
        row = self._row[tuple(self._arcs[last].tolist())] = self._row[tail, head]
        del self._row[tail, head]
        for array in self._arcs, self._fixed, self._directed:
            array[row] = array[last]
        self.dag_parents[head].remove(tail)
        self.sketch.remove(tail, head)

    def _relabel(self) -> list[Pair]:
        directed = equivalence_class(self.size, self.arcs, self.fixed).directed
        changed = []
        for row in (directed != self._directed[: len(directed)]).nonzero()[0].tolist():
            ends = self._arcs[row].tolist()
            (self.sketch.direct if directed[row] else self.sketch.undirect)(*ends)
            changed.append((min(ends), max(ends)))
        self._directed[: len(directed)] = directed
        return changed

"""The partially directed graph that every method returns."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jointcausal.arrays import Bools, Ints
from jointcausal.graph.sketch import Sketch


class Reason(IntEnum):
    """Why an edge has its direction."""

    UNDIRECTED = 0
    COLLIDER = 1
    MEEK_1 = 2  # the reverse would make a new collider
    MEEK_2 = 3  # the reverse would close a cycle
    MEEK_3 = 4  # the reverse would force a cycle or a new collider, by way of a collider at the head
    MEEK_4 = 5  # the same, by way of a chain into the head
    KNOWLEDGE = 6
    INTERVENTION = 7
    RULE = 8
    EVIDENCE = 9
    EXTENSION = 10  # no DAG fits the evidence without a further collider, and this arc is part of one


def as_pairs(pairs: ArrayLike) -> Ints:
    """Any list of pairs, even an empty one, as an (m, 2) array."""
    return np.ascontiguousarray(pairs, dtype=np.int64).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class Pdag:
    """Edge k runs from `edges[k, 0]` to `edges[k, 1]` if `directed[k]`, for the `Reason` in `reasons[k]`."""

    size: int
    edges: Ints
    directed: Bools
    reasons: NDArray[np.int8]

    def matrix(self) -> NDArray[np.int8]:
        """Row causes column; an undirected edge sets both cells."""
        cells = np.zeros((self.size, self.size), np.int8)
        tails, heads = self.edges.T
        cells[tails, heads] = 1
        cells[heads, tails] = ~self.directed
        return cells

    def sketch(self) -> Sketch:
        """A copy as sets of parents, children and undirected neighbours, to walk or to edit."""
        sketch = Sketch(self.size, self.edges.tolist())
        for tail, head in self.edges[self.directed].tolist():
            sketch.direct(tail, head)
        return sketch

    def to_dag(self) -> Ints:
        """The arcs of one member of the class, in the order of `edges`."""
        return along(self.edges, self.sketch().causal_order())


def along(edges: Ints, order: list[int]) -> Ints:
    """Each edge directed from its earlier end in `order` to its later."""
    rank = np.argsort(order)
    backward = rank[edges[:, 0]] > rank[edges[:, 1]]
    return np.where(backward[:, None], edges[:, ::-1], edges)

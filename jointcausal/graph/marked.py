"""The graph that every method returns, with a mark at each end of an edge."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Bools, Ints
from jointcausal.graph.sketch import Sketch


class Reason(IntEnum):
    """Why an end of an edge has its mark."""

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
    SHAPE = 11  # curves, spread or noise fit clearly better this way round


class Mark(IntEnum):
    """What an edge says of the node at one of its ends."""

    CIRCLE = 0  # nothing
    TAIL = 1  # it is a cause of the other
    ARROW = 2  # it is not


SIGNS: dict[tuple[int, int], str] = {
    (Mark.TAIL, Mark.ARROW): "->",
    (Mark.CIRCLE, Mark.ARROW): "o->",
    (Mark.CIRCLE, Mark.CIRCLE): "o-o",
    (Mark.ARROW, Mark.ARROW): "<->",
}


@dataclass(frozen=True, eq=False)
class MarkedGraph:
    """Edge k has `marks[k, end]` at the node `edges[k, end]`, for the `Reason` in `reasons[k, end]`.

    If only one end of an edge has an arrow, it is the second.
    """

    size: int
    edges: Ints
    marks: NDArray[np.int8]
    reasons: NDArray[np.int8]

    @classmethod
    def of_arcs(cls, size: int, edges: Ints, reasons: NDArray[np.int8]) -> "MarkedGraph":
        """An edge that has a reason runs from its first node to its second, and the rest are open at both ends."""
        marks = (reasons != Reason.UNDIRECTED)[:, None] * np.array([Mark.TAIL, Mark.ARROW], np.int8)
        return cls(size, edges, marks, np.column_stack([reasons, reasons]))

    @property
    def directed(self) -> Bools:
        return self.marks[:, 0] == Mark.TAIL.value

    def matrix(self) -> NDArray[np.int8]:
        """Row causes column; an undirected edge sets both cells."""
        cells = np.zeros((self.size, self.size), np.int8)
        tails, heads = self.edges.T
        cells[tails, heads] = 1
        cells[heads, tails] = ~self.directed
        return cells

    def part(self, kept: slice | Bools, size: int) -> "MarkedGraph":
        """Some of the edges, on the first `size` nodes."""
        return MarkedGraph(size, self.edges[kept], self.marks[kept], self.reasons[kept])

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

"""Which variables to adjust for, to estimate the total effect of one variable on another.

The criterion is the complete one of Perković, Kalisch and Maathuis (2017), for classes refined by knowledge.
Once no undirected edge stands in the way, every member of the class has the same valid sets, so one will do.
"""

from collections.abc import Iterable

import networkx as nx

from jointcausal.graph.ancestral import Marks, beyond_colliders
from jointcausal.graph.marked import MarkedGraph


def undecided_neighbours(graph: MarkedGraph, treatment: int, outcome: int) -> list[int]:
    """The treatment's undirected neighbours through which, in some member, it affects the outcome.

    The effect is identified exactly when there are none.
    """
    sketch = graph.sketch()
    closed = {treatment} | sketch.parents[treatment]

    def may_reach_outcome(first: int) -> bool:
        # A path without shortcuts is directed forwards as soon as its first edge is.
        steps = [(first, first)]
        seen = set(steps)
        for before, node in steps:
            if node == outcome:
                return True
            onward = (sketch.children[node] | sketch.undirected[node]) - closed - {before}
            if before != node:
                onward -= sketch.adjacent[before]
            new = {(node, other) for other in onward} - seen
            steps += new
            seen |= new
        return False

    return sorted(filter(may_reach_outcome, sketch.undirected[treatment]))


def unsure_neighbours(pag: MarkedGraph, treatment: int, outcome: int) -> list[int]:
    """The neighbours through which the treatment may affect the outcome, and which a hidden cause may tie to it.

    With none, all DAGs of the PAG have the same valid sets (Perković and others 2018).
    """
    marks = Marks.of(pag)
    leading, seen = [outcome], {treatment, outcome}
    for node in leading:
        fresh = {other for other in marks.at[node] if marks.may_cause(other, node)} - seen
        leading += fresh
        seen |= fresh

    def is_visible(child: int) -> bool:
        return marks.causes(treatment, child) and next(beyond_colliders(marks, treatment, child), None) is not None

    firsts = (node for node in marks.at[treatment] if node in seen and marks.may_cause(treatment, node))
    return sorted(node for node in firsts if not is_visible(node))


class BackDoors:
    """The valid adjustment sets in a DAG, of the nodes that are not `unmeasured`."""

    def __init__(self, dag: nx.DiGraph, treatment: int, outcome: int, unmeasured: Iterable[int] = ()) -> None:
        self._ends = treatment, outcome
        causal = nx.descendants(dag, treatment) & (nx.ancestors(dag, outcome) | {outcome})
        self.has_effect = bool(causal)
        self._allowed = set(dag).difference([treatment, outcome], unmeasured, *nx.bfs_layers(dag, list(causal)))
        self._causes = {parent for node in causal | {outcome} for parent in dag.pred[node]} & self._allowed
        self._causes -= nx.descendants(dag, treatment)
        self._graph = dag.copy()
        self._graph.remove_edges_from((treatment, node) for node in causal)

    def closed_by(self, nodes: Iterable[int]) -> bool:
        chosen = set(nodes)
        return chosen <= self._allowed and nx.is_d_separator(self._graph, *self._ends, chosen)

    def minimal(self) -> set[int] | None:
        """A valid set with nothing to spare. There is none if the outcome is a parent of the treatment."""
        return nx.find_minimal_d_separator(self._graph, *self._ends, restricted=self._allowed)

    def optimal(self) -> set[int] | None:
        """The valid set that gives the least variance in a linear model (Henckel and others 2022)."""
        if self.closed_by(self._causes):
            return self._causes
        # With unmeasured causes there may be no best set, and the measured ones help if they do no harm.
        least = self.minimal()
        return least | self._causes if least is not None and self.closed_by(least | self._causes) else least

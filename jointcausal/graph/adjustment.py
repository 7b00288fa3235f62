"""Which variables to adjust for, to estimate the total effect of one variable on another.

The criterion is the complete one of Perković, Kalisch and Maathuis (2017), for classes refined by knowledge.
Once no undirected edge stands in the way, every member of the class has the same valid sets, so one will do.
"""

from collections.abc import Iterable

import networkx as nx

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


class BackDoors:
    """The valid adjustment sets in a DAG."""

    def __init__(self, dag: nx.DiGraph, treatment: int, outcome: int) -> None:
        self._ends = treatment, outcome
        causal = nx.descendants(dag, treatment) & (nx.ancestors(dag, outcome) | {outcome})
        self.has_effect = bool(causal)
        self._allowed = set(dag).difference([treatment, outcome], *nx.bfs_layers(dag, list(causal)))
        self._causes = {parent for node in causal for parent in dag.predecessors(node)} & self._allowed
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
        return self._causes if self.has_effect else self.minimal()

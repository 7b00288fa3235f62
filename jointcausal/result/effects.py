"""From a graph to the covariates that an estimate of an effect should adjust for."""

from collections.abc import Hashable, Iterable

import networkx as nx

from jointcausal.errors import InputError
from jointcausal.graph.adjustment import BackDoors, undecided_neighbours
from jointcausal.result.record import Record


class Adjustment:
    """How to estimate the total effect of `treatment` on `outcome`, whichever DAG of the class is true.

    identified  whether all those DAGs agree on it
    undecided   if not, the undirected edges responsible, as (treatment, neighbour)
    has_effect  whether a directed path leads from treatment to outcome; None if not identified
    optimal     the valid set that gives the most precise estimate
    minimal     a valid set from which nothing can be dropped

    The sets are lists of column labels. An empty list means that no adjustment is needed, and None that no
    set is valid.
    """

    def __init__(self, result: Record, treatment: Hashable, outcome: Hashable) -> None:
        self._result = result
        self._labels = [result.columns[place].label for place in result.places]
        x, y = self._result.position(treatment), self._result.position(outcome)
        if x == y:
            raise InputError(f"The treatment and the outcome are both {treatment!r}.")
        self.treatment, self.outcome = self._labels[x], self._labels[y]
        graph = result.findings.graph
        self.undecided = [(self.treatment, self._labels[node]) for node in undecided_neighbours(graph, x, y)]
        self.identified = not self.undecided
        dag = nx.empty_graph(graph.size, nx.DiGraph)
        dag.add_edges_from(result.findings.dag.tolist())
        self._doors = BackDoors(dag, x, y)
        self.has_effect = self._doors.has_effect if self.identified else None
        self.optimal, self.minimal = self._named(self._doors.optimal()), self._named(self._doors.minimal())

    def is_valid(self, covariates: Iterable[Hashable]) -> bool:
        """Whether adjusting for these columns gives the effect in every DAG of the class."""
        positions = list(map(self._result.position, [covariates] if isinstance(covariates, str) else covariates))
        return self.identified and self._doors.closed_by(positions)

    def __repr__(self) -> str:
        effect = f"The effect of {self.treatment} on {self.outcome}"
        if not self.identified:
            edges = ", ".join(f"{a} -- {b}" for a, b in self.undecided)
            return (
                f"{effect} is not identified: it depends on the direction of {edges}, which the data leave "
                "open. Settle that with knowledge, a rule or an intervention."
            )
        if not self.has_effect:
            return f"{effect} is zero in this graph: no directed path leads from one to the other."
        if not self.optimal:
            return f"{effect} is identified, and needs no adjustment."
        optimal, minimal = (", ".join(map(str, chosen or [])) for chosen in (self.optimal, self.minimal))
        if optimal == minimal:
            return f"{effect} is identified. Adjust for {optimal}."
        return f"{effect} is identified. Adjust for {optimal} (most precise), or for {minimal or 'nothing'}."

    def _named(self, nodes: set[int] | None) -> list[Hashable] | None:
        if nodes is None or not self.identified:
            return None
        return [self._labels[node] for node in sorted(nodes, key=self._result.places.__getitem__)]


def adjustment(result: Record, treatment: Hashable, outcome: Hashable) -> Adjustment:
    """What to adjust for to estimate the effect of one column on another, or why nothing will do."""
    return Adjustment(result, treatment, outcome)

"""From a graph to the covariates that an estimate of an effect should adjust for."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import networkx as nx

from jointcausal.errors import InputError
from jointcausal.graph import MarkedGraph
from jointcausal.graph.adjustment import BackDoors, undecided_neighbours, unsure_neighbours
from jointcausal.graph.unmeasured import pag_of
from jointcausal.result.backdrop import acts_later, with_backdrop
from jointcausal.result.given import checked_dag, known_node, unmeasured_nodes
from jointcausal.result.pag import pag_graph
from jointcausal.result.plausible import Graph, plausible_graphs
from jointcausal.result.record import Record


class _Source(NamedTuple):
    """A result or a user's DAG. The nodes of `dag` beyond the `labels` are unmeasured."""

    dag: nx.DiGraph
    labels: list[Hashable]
    places: Sequence[int]  # in the user's order
    position: Callable[[Hashable], int]
    undecided: Callable[[int, int], list[int]]
    pag: Callable[[], MarkedGraph]
    doubt: str  # what the data may leave open about an edge; nothing, if the user drew it
    acts_later: bool = False
    draws: Callable[[], Iterable[Graph]] | None = None
    columns: int = 0  # the nodes that those are among


class Adjustment:
    """How to estimate the total effect of `treatment` on `outcome`, whichever DAG of the class is true.

    identified  whether all those DAGs agree on it, and some measured columns give it
    undecided   if not, the undirected edges responsible, as (treatment, neighbour)
    has_effect  whether a directed path leads from treatment to outcome; None if not identified
    optimal     the valid set that gives the most precise estimate
    minimal     a valid set from which nothing can be dropped
    agreement   the share of the default method's sampled graphs with the same `has_effect`, in which `optimal` is valid
    holds_in_pag  whether all this is also true of every DAG, with any hidden causes, that has the same independences

    The sets are lists of column labels. An empty list means that no adjustment is needed, and None that no
    set is valid.
    """

    def __init__(self, graph: Any, treatment: Hashable, outcome: Hashable, hidden: Iterable[Hashable] = ()) -> None:
        if isinstance(graph, Record) and list(hidden):
            raise InputError("hidden applies only to a DAG of your own, such as result.to_dag().")
        self._source = source = (
            _of_result(graph, treatment, outcome) if isinstance(graph, Record) else _of_dag(checked_dag(graph), hidden)
        )
        x, y = source.position(treatment), source.position(outcome)
        if x == y:
            raise InputError(f"The treatment and the outcome are both {treatment!r}.")
        self.treatment, self.outcome = source.labels[x], source.labels[y]
        self._ends, self._doors = (x, y), BackDoors(source.dag, x, y, range(len(source.labels), len(source.dag)))
        self.undecided = self._edges_to(source.undecided(x, y))
        least = self._doors.minimal()
        self.identified = not self.undecided and (least is not None or not self._doors.has_effect)
        self.has_effect = None if self.undecided else self._doors.has_effect
        self.optimal, self.minimal = self._named(self._doors.optimal()), self._named(least)

    @cached_property
    def holds_in_pag(self) -> bool:
        return self.identified and not unsure_neighbours(self._source.pag(), *self._ends)

    @cached_property
    def agreement(self) -> float:
        if not self.identified or self._source.draws is None:
            return math.nan
        dag, size = self._source.dag, self._source.columns
        others, total = [arc for arc in dag.edges if max(arc) >= size], 0.0
        for graph in self._source.draws():
            drawn = nx.empty_graph(len(dag), nx.DiGraph)
            drawn.add_edges_from([*graph.arcs.tolist(), *others])
            doors = BackDoors(drawn, *self._ends, range(len(self._source.labels), len(dag)))
            best = self._doors.optimal()
            total += graph.weight * (doors.has_effect == self.has_effect and (best is None or doors.closed_by(best)))
        return total

    def _how_agreed(self) -> str:
        return "" if math.isnan(self.agreement) else f"\n{self.agreement:.0%} of the sampled graphs agree."

    def is_valid(self, covariates: Iterable[Hashable]) -> bool:
        """Whether adjusting for these columns gives the effect in every DAG of the class."""
        positions = list(map(self._source.position, [covariates] if isinstance(covariates, str) else covariates))
        return self.identified and self._doors.closed_by(positions)

    def __repr__(self) -> str:
        effect = f"The effect of {self.treatment} on {self.outcome}"
        if self.undecided:
            edges = ", ".join(f"{a} -- {b}" for a, b in self.undecided)
            return (
                f"{effect} is not identified: it depends on {self._source.doubt} {edges}, which the data leave "
                "open. Settle that with knowledge, a rule or an intervention."
            )
        if not self.identified:
            return (
                f"{effect} is not identified by adjustment: no measured columns close the paths through a hidden cause."
            )
        later = "\nThat is within one step of time. It also acts at later steps." * self._source.acts_later
        return f"{effect} {self._advice()}{self._how_agreed()}{later}{self._caveat()}"

    def _advice(self) -> str:
        if not self.has_effect:
            given = ", ".join(map(str, self.optimal or [])) or "nothing"
            advice = "" if self.optimal is None else f" To estimate it all the same, adjust for {given}."
            return f"does not show in this graph: no path was found, which is no proof that there is none.{advice}"
        if not self.optimal:
            return "is identified, and needs no adjustment."
        optimal, minimal = (", ".join(map(str, chosen or [])) for chosen in (self.optimal, self.minimal))
        if optimal == minimal:
            return f"is identified. Adjust for {optimal}."
        return f"is identified. Adjust for {optimal} (most precise), or for {minimal or 'nothing'}."

    def _caveat(self) -> str:
        if not self._source.doubt:
            return ""
        other = "further " * (len(self._source.dag) > len(self._source.labels))
        if self.holds_in_pag:
            return "\nIf the independences that were found are true, that holds whatever hidden causes there are."
        return f"\nThat assumes no {other}hidden cause, which the data cannot rule out here."

    def _edges_to(self, nodes: list[int]) -> list[tuple[Hashable, Hashable]]:
        return [(self.treatment, self._source.labels[node]) for node in nodes]

    def _named(self, nodes: set[int] | None) -> list[Hashable] | None:
        if nodes is None or not self.identified:
            return None
        return [self._source.labels[node] for node in sorted(nodes, key=self._source.places.__getitem__)]


def adjustment(result: Any, treatment: Hashable, outcome: Hashable, hidden: Iterable[Hashable] = ()) -> Adjustment:
    """What to adjust for to estimate the effect of one column on another, or why nothing will do.

    `result` may also be a networkx DAG of your own, of which the nodes in `hidden` are not measured.
    """
    return Adjustment(result, treatment, outcome, hidden)


def _of_result(result: Record, treatment: Hashable, outcome: Hashable) -> _Source:
    result.need_whole("adjustment")
    findings, ends = result.findings, (result.position(treatment), result.position(outcome))
    if findings.pag is None:
        undecided, doubt = partial(undecided_neighbours, findings.graph), "the direction of"
    else:
        undecided, doubt = partial(unsure_neighbours, findings.pag), "the direction, and any hidden cause, of"
    dag, labels = with_backdrop(result, *ends)
    further = {label: at for at, label in enumerate(labels) if at >= findings.graph.size}
    places = [*result.places.tolist(), *range(len(result.columns), len(result.columns) + len(further))]

    def position(label: Hashable) -> int:
        return further[label] if label in further else result.position(label)

    later, draws = acts_later(result, *ends), None if findings.draws is None else partial(plausible_graphs, result)
    return _Source(
        dag, labels, places, position, undecided, partial(pag_graph, result), doubt, later, draws, findings.graph.size
    )


def _of_dag(given: nx.DiGraph, hidden: Iterable[Hashable]) -> _Source:
    unmeasured = unmeasured_nodes(given, hidden)
    labels = [node for node in given if node not in unmeasured]
    numbers = {node: at for at, node in enumerate([*labels, *unmeasured])}
    dag = nx.empty_graph(len(numbers), nx.DiGraph)
    dag.add_edges_from((numbers[a], numbers[b]) for a, b in given.edges())

    def position(node: Hashable) -> int:
        if known_node(given, node) in unmeasured:
            raise InputError(f"{node!r} is not measured.")
        return numbers[node]

    return _Source(dag, labels, range(len(labels)), position, lambda x, y: [], partial(pag_of, dag, len(labels)), "")

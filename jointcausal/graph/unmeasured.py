"""What a DAG with unmeasured nodes implies for the rest, which are the nodes from 0 to `size`."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import networkx as nx

from jointcausal.graph.ancestral import ARROW, Marks, complete
from jointcausal.graph.marked import MarkedGraph


def pag_of(dag: nx.DiGraph, size: int) -> MarkedGraph:
    """The marks that it shares with every DAG that has the same independences."""
    above = {node: nx.ancestors(dag, node) for node in range(size)}
    edges = {(min(arc), max(arc)) for arc in dag.edges if max(arc) < size}
    for group in _tied_by_unmeasured(nx.moral_graph(dag), size):
        for a, b in set(combinations(sorted(group), 2)) - edges:
            given = {node for node in above[a] | above[b] if node < size} - {a, b}
            if not nx.is_d_separator(dag, a, b, given):
                edges.add((a, b))

    def collides(a: int, b: int, c: int) -> bool:
        return b not in above[a] and b not in above[c]

    marks = Marks(size, edges)
    return complete(marks, [path for path in marks.unshielded() if collides(*path)], lambda _, *path: collides(*path))


def covering_dag(dag: nx.DiGraph, size: int) -> nx.DiGraph:
    """A DAG on the measured nodes that implies only independences which `dag` does too."""
    covering, earlier = nx.DiGraph(), set[int]()
    for node in nx.lexicographical_topological_sort(dag):
        if node < size:
            earlier |= nx.ancestors(dag, node) | {node}
            parents = set(dag.pred[node])
            if max(parents, default=0) >= size:
                groups = _tied_by_unmeasured(nx.moral_graph(dag.subgraph(earlier)), size)
                parents = parents.union(*(group for group in groups if node in group))
            covering.add_node(node)
            covering.add_edges_from((parent, node) for parent in parents - {node} if parent < size)
    return covering


def with_confounders(size: int, arcs: Iterable[Iterable[int]], pag: MarkedGraph | None) -> nx.DiGraph:
    """The DAG of these arcs, with an unmeasured parent for each edge of the `pag` that has two arrowheads."""
    dag = nx.empty_graph(size, nx.DiGraph)
    dag.add_edges_from(arcs)
    tied = [] if pag is None else pag.edges[pag.marks[:, 0] == ARROW].tolist()
    dag.add_edges_from((cause, end) for cause, ends in enumerate(tied, size) for end in ends)
    return dag


def _tied_by_unmeasured(moral: nx.Graph, size: int) -> Iterator[set[int]]:
    for hidden in nx.connected_components(moral.subgraph(node for node in moral if node >= size)):
        yield nx.node_boundary(moral, hidden)

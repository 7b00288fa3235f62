"""What a DAG with unmeasured nodes implies for the rest, which are the nodes from 0 to `size`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import combinations, islice

import networkx as nx

from jointcausal.arrays import Ints
from jointcausal.graph.ancestral import Marks, complete
from jointcausal.graph.marked import MarkedGraph
from jointcausal.graph.pairs import as_pairs


def pag_of(dag: nx.DiGraph, size: int, known: Callable[[Ints], Marks] | None = None) -> MarkedGraph:
    """The marks that it shares with every DAG that has the same independences, and those `known` of its edges."""
    above = cache(partial(nx.ancestors, dag))

    edges = as_pairs(sorted(_inseparable(dag, size, above)))
    marks = known(edges) if known else Marks(size, edges.tolist())
    colliders: list[tuple[int, int, int]] = []
    for b, around in enumerate(marks.at):
        heads = [a for a in around if b not in above(a)]
        for a in heads:  # one collider is enough to give an edge its arrowhead
            colliders += islice(((a, b, c) for c in heads if marks.apart(a, c)), 1)
    return complete(marks, colliders, lambda _, a, b, c: b not in above(a) and b not in above(c))


def _inseparable(dag: nx.DiGraph, size: int, above: Callable[[int], set[int]]) -> set[tuple[int, int]]:
    """The pairs that are joined by a path whose measured nodes are colliders, each a cause of one end."""
    below: dict[int, set[int]] = {}  # the measured nodes that each reaches through unmeasured ones only
    for node in reversed(list(nx.topological_sort(dag))):
        below[node] = set().union(*(below[child] if child >= size else {child} for child in dag[node]))
    sharing: dict[int, set[int]] = defaultdict(set)
    for hidden in (node for node in dag if node >= size):
        for node in below[hidden]:
            sharing[node] |= below[hidden]

    def are_joined(a: int, b: int) -> bool:
        waiting = (above(a) | above(b)) & sharing.keys() - {a, b}
        colliders, goals = list(waiting & (below[a] | sharing.get(a, set()))), below[b] | sharing.get(b, set())
        for node in colliders:
            if node in goals or b in sharing[node]:
                return True
            colliders += sharing[node] & waiting - {node}
            waiting -= sharing[node]
        return False

    edges = {(min(a, b), max(a, b)) for a in dag if a < size for b in below[a] | sharing.get(a, set()) if a != b}
    for group in _tied_by_unmeasured(nx.moral_graph(dag), size) if sharing else ():
        edges |= {pair for pair in combinations(sorted(group), 2) if pair not in edges and are_joined(*pair)}
    return edges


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


def _tied_by_unmeasured(moral: nx.Graph, size: int) -> Iterator[set[int]]:
    for hidden in nx.connected_components(moral.subgraph(node for node in moral if node >= size)):
        yield nx.node_boundary(moral, hidden)

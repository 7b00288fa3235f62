"""Random DAGs."""

from collections import Counter

import networkx as nx
import numpy as np
from numpy.random import Generator

from jointcausal.errors import InputError


def random_dag(
    size: int, degree: float = 2, *, max_degree: int | None = None, hubs: bool = False, seed: int = 0
) -> nx.DiGraph:
    """A DAG on X1 .. X`size` with `size * degree / 2` edges. The names say nothing of the causal order.

    `max_degree` caps each node's parents and, separately, its children. All pairs are equally likely unless
    `hubs` is set, when a few early nodes get most of the children, by Zipf's law.
    """
    wanted = round(size * degree / 2)
    cap = size if max_degree is None else max_degree
    if size < 1 or not 0 <= wanted <= sum(min(cap, earlier) for earlier in range(size)):
        capped = "" if max_degree is None else f" with max_degree={max_degree}"
        raise InputError(f"No DAG of {size} nodes has an average degree of {degree}{capped}.")
    rng = np.random.default_rng(seed)
    names = [f"X{number + 1}" for number in rng.permutation(size)]
    dag = nx.DiGraph()
    dag.add_nodes_from(f"X{number + 1}" for number in range(size))
    dag.add_edges_from((names[tail], names[head]) for tail, head in _arcs(size, wanted, cap, hubs, rng))
    return dag


def _arcs(size: int, wanted: int, cap: int, hubs: bool, rng: Generator) -> list[tuple[int, int]]:
    popularity = 1 / np.arange(1, size + 1) if hubs else np.ones(size)
    arcs: set[tuple[int, int]] = set()
    children: Counter[int] = Counter()
    parents: Counter[int] = Counter()
    for _ in range(200):
        draws = 2 * wanted + 100
        ends = [rng.choice(size, draws, p=popularity / popularity.sum()), rng.integers(size, size=draws)]
        for tail, head in np.sort(ends, axis=0).T.tolist():
            if len(arcs) == wanted:
                return sorted(arcs)
            if tail != head and (tail, head) not in arcs and children[tail] < cap and parents[head] < cap:
                arcs.add((tail, head))
                children[tail] += 1
                parents[head] += 1
    raise InputError(f"Found room for only {len(arcs)} of {wanted} edges. Raise max_degree or lower degree.")

"""Random DAGs and d-separation, as an independence test that never errs."""

import networkx as nx
import numpy as np
import pandas as pd

from jointcausal.knowledge import Constraints
from jointcausal.problem import Problem
from jointcausal.table.model import Table, Variable


def random_dag(rng, most=9):
    size = int(rng.integers(3, most + 1))
    order, density = rng.permutation(size), rng.uniform(0.15, 0.6)
    dag = nx.empty_graph(size, nx.DiGraph)
    dag.add_edges_from(order[np.argwhere(np.triu(rng.random((size, size)) < density, 1))].tolist())
    return dag


def oracle(dag):
    """X and Y are separated if the given nodes part them in the moral graph of all their ancestors."""
    parents = {str(node): {str(parent) for parent in dag.pred[node]} for node in dag}
    lineage = {}
    for node in map(str, nx.topological_sort(dag)):
        lineage[node] = {node}.union(*(lineage[parent] for parent in parents[node]))

    def test(x, y, given):
        ancestors = lineage[x].union(lineage[y], *(lineage[node] for node in given))
        families = [(parents[node] | {node}).difference(given) for node in ancestors]
        reached, before = {x}, 0
        while len(reached) > before and y not in reached:
            before = len(reached)
            for family in families:
                if not reached.isdisjoint(family):
                    reached |= family
        return float(y not in reached)

    return test


def names(dag):
    return [str(node) for node in range(len(dag))]


def oracle_problem(dag, moral=False, **options):
    table = Table(tuple(names(dag)), np.zeros((len(dag), 100)), (Variable(),) * len(dag))
    married = np.sort(np.array(nx.moral_graph(dag).edges, np.int64).reshape(-1, 2), axis=1) if moral else None
    return Problem(table, Constraints.none(len(dag)), test=oracle(dag), moral_graph=married, **options)


def noise(columns, rows=100):
    """A table for runs in which only the names matter."""
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, len(columns))), columns=list(columns))


def marks(result):
    return {
        (a, b) if directed else frozenset((a, b))
        for a, b, directed in result.edges[["source", "target", "directed"]].to_numpy()
    }


def table_of(values, levels):
    """Rows of codes where `levels` is not 0, and else of measurements that are to be used as they are."""
    variables = (Variable(("discrete",), np.arange(float(count))) if count else Variable(raw=True) for count in levels)
    return Table(tuple(f"v{at}" for at in range(len(levels))), np.array(values, float), tuple(variables))

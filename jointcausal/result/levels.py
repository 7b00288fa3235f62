"""A DAG among the columns, carried over to the tables whose rows are independent given it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import networkx as nx
import numpy as np

from jointcausal.arrays import Bools, Ints
from jointcausal.knowledge.roles import Role
from jointcausal.stats.grouped import between, steady_columns
from jointcausal.stats.unrolling import in_order, unroll
from jointcausal.table.limits import MIN_ROWS
from jointcausal.table.model import Sample, Table
from jointcausal.table.sampling import Sampling


class Level(NamedTuple):
    sample: Sample[Table]
    dag: nx.DiGraph
    spoken_for: Bools  # the pairs of its variables on which the user's DAG has a say


def levels(sample: Sample[Table], sampling: Sampling, dag: nx.DiGraph, lagged: Ints | None) -> Iterator[Level]:
    """`lagged` has rows of (cause, effect, lag). Without it, each column may follow its own past and its parents'."""
    size, (sample, sampling) = sample.table.size, in_order(sample, sampling)
    steady = np.zeros(size, np.bool_) if sampling.groups is None else steady_columns(sample.table, sampling.groups)
    if steady.any():
        small, weighted = between(sample, sampling, steady)
        if small.table.rows >= MIN_ROWS:
            # The group may tie any two of the others.
            order, whole = [at for at in nx.topological_sort(dag) if not steady[at]], dag.copy()
            whole.add_edges_from((a, b) for at, b in enumerate(order) for a in order[:at][-small.table.rows // 10 :])
            yield Level(unroll(small, weighted, steady & False, 0).sample, whole, steady[:, None] | steady)
    if steady.all():
        return
    if sampling.is_plain:
        yield Level(sample, dag, np.ones((size, size), np.bool_))
        return
    lags = sampling.lags if lagged is None or not len(lagged) else int(lagged[:, 2].max())
    unrolled = unroll(sample, replace(sampling, lags=lags), steady, 0)
    longer, known = nx.DiGraph(dag.subgraph(np.flatnonzero(~steady).tolist())), None
    if lagged is not None:
        known = set(map(tuple, lagged.tolist()))
    for child in list(longer):
        near = {child, *dag.pred[child]}
        for at, (role, column, lag) in enumerate(unrolled.sources[size:], size):
            is_cause = column in near if known is None or not lag else (column, child, lag) in known
            if role == Role.CLOCK or is_cause:
                longer.add_edge(at, child)
    own = np.array([source.role == Role.OWN for source in unrolled.sources])
    yield Level(unrolled.sample, longer, own[:, None] & own)

"""What acts on a result's columns beside other columns: the group, the time, and the columns at earlier steps."""

from collections.abc import Hashable

import networkx as nx
import numpy as np

from jointcausal.result.pag import whole_dag
from jointcausal.result.record import Record
from jointcausal.stats.unrolling import lagged_name
from jointcausal.table.columns import GROUPS, TIME

ROW_ORDER = "(the row's step in time)"


def with_backdrop(result: Record, treatment: int, outcome: int) -> tuple[nx.DiGraph, list[Hashable]]:
    """The DAG by position, and the labels of its measured nodes, which come first.

    What is the same within each group is compared among groups, where none of the backdrop can be held fixed.
    """
    findings, dag = result.findings, whole_dag(result)
    labels, size = [result.columns[place].label for place in result.places], findings.graph.size
    effects: dict[Hashable, list[int]] = {}
    if len(findings.grouped) and not np.isin([treatment, outcome], findings.grouped).all():
        return dag, labels
    for why, columns in (GROUPS, findings.grouped), (TIME, findings.timed):
        for label in [c.label for c in result.columns if c.reason == why] or [ROW_ORDER] if len(columns) else ():
            effects[label] = columns.tolist()
    for a, b, lag, *_ in () if findings.lagged is None else findings.lagged.itertuples(index=False):
        effects.setdefault(lagged_name(result.columns[result.places[a]].name, lag), []).append(b)
    if effects:
        dag = nx.relabel_nodes(dag, lambda node: node + len(effects) * (node >= size))
        dag.add_edges_from((node, b) for node, columns in enumerate(effects.values(), size) for b in columns)
        history = len(dag)
        dag.add_edges_from((history, node) for node in range(size, size + len(effects)))
    return dag, [*labels, *effects]


def acts_later(result: Record, treatment: int, outcome: int) -> bool:
    """Whether a path with a lag leads from one to the other."""
    findings = result.findings
    if findings.lagged is None or findings.lagged.empty:
        return False
    lagged = findings.lagged[["a", "b"]].to_numpy().tolist()
    graph = nx.empty_graph(findings.graph.size, nx.DiGraph)
    graph.add_edges_from([*findings.dag.tolist(), *lagged])
    below, above = nx.descendants(graph, treatment) | {treatment}, nx.ancestors(graph, outcome) | {outcome}
    return any(a in below and b in above for a, b in lagged)

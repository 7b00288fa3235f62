"""A result as networkx and pgmpy objects."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import pandas as pd

from jointcausal.errors import InputError
from jointcausal.result.record import Record

if TYPE_CHECKING:
    import networkx as nx


def to_networkx(result: Record) -> "nx.DiGraph":
    import networkx as nx

    graph = nx.DiGraph()
    graph.add_nodes_from((column.label, {"type": column.kind}) for column in result.columns)
    for edge in result.edges.to_dict("records"):
        ends = edge["source"], edge["target"]
        measures = {key: edge[key] for key in ("directed", "confidence", "gain") if pd.notna(edge[key])}
        graph.add_edges_from([ends] if edge["directed"] else [ends, ends[::-1]], **measures)
    return graph


def to_pgmpy(result: Record, kind: str) -> Any:
    if not find_spec("pgmpy"):
        raise InputError("This needs pgmpy, which is not installed. to_networkx() and to_dag() work without it.")
    from pgmpy.base import DAG, PDAG

    if kind == "dag":
        graph = DAG(list(result.to_dag().edges))
    elif kind == "pdag":
        edges = list(result.edges.itertuples())
        graph = PDAG(
            [(edge.source, edge.target) for edge in edges if edge.directed],
            [(edge.source, edge.target) for edge in edges if not edge.directed],
        )
    else:
        raise InputError(f"kind must be 'pdag' or 'dag', not {kind!r}.")
    graph.add_nodes_from(result.labels)
    return graph

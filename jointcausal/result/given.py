"""A DAG that a user drew, with its unmeasured nodes."""

from collections.abc import Hashable, Iterable
from typing import Any

import networkx as nx

from jointcausal.errors import InputError, suggestion


def checked_dag(graph: Any) -> nx.DiGraph:
    if not isinstance(graph, nx.DiGraph) or not nx.is_directed_acyclic_graph(graph):
        raise InputError("graph must be a result or a networkx DiGraph without a cycle.")
    return graph


def known_node(dag: nx.DiGraph, node: Hashable) -> Hashable:
    if node not in dag:
        raise InputError(f"{node!r} is not a node of the graph.{suggestion(str(node), map(str, dag))}")
    return node


def unmeasured_nodes(dag: nx.DiGraph, named: Iterable[Hashable] = ()) -> set[Hashable]:
    """Those `named`, and those that are marked as pgmpy or DoWhy would have it."""
    marked = {
        node
        for node, marks in dag.nodes(data=True)
        if marks.get("hidden") or marks.get("latent") or marks.get("observed") in ("no", False)
    }
    listed = [named] if isinstance(named, str) else named
    return marked | {known_node(dag, node) for node in (*listed, *getattr(dag, "latents", ()))}

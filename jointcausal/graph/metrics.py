"""Compare graphs whose nodes have names."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from jointcausal.errors import InputError, suggestion
from jointcausal.graph.equivalence import equivalence_class
from jointcausal.graph.marked import SIGNS, Mark

if TYPE_CHECKING:
    import networkx as nx

Cell = tuple[Hashable, Hashable]


@dataclass(frozen=True)
class Comparison:
    """`shd` counts the pairs whose edge differs. An arrowhead is right if the truth has the same one."""

    shd: int
    adjacency_precision: float
    adjacency_recall: float
    adjacency_f1: float
    orientation_precision: float
    orientation_recall: float
    orientation_f1: float


def compare(estimate: Any, truth: Any) -> Comparison:
    """Structural Hamming distance, precision, recall and F1 of one equivalence class against another.

    Each graph is a result, a labelled 0/1 matrix (row causes column; an undirected edge sets both cells), or
    a networkx DiGraph. A DiGraph with no two-way arc is a DAG and stands for its CPDAG; the rest are taken as
    they are. Only a DiGraph may leave out nodes that have no edges. An arrow that a result has by shape, or beside
    hidden causes, is no error where the DAG has it too.

    If either is a PAG, from `pag()` or the method "fci", the marks of PAGs are compared. The nodes of a DAG that the
    result does not have are then hidden causes.
    """
    if _is_pag(estimate) or _is_pag(truth):
        found_marks, true_marks = _pag_marks(estimate, truth), _pag_marks(truth, estimate)
        heads = ({cell for cell, mark in marks.items() if mark == Mark.ARROW} for marks in (found_marks, true_marks))
        return Comparison(
            len(_pairs({cell for cell, _ in found_marks.items() ^ true_marks.items()})),
            *_precision_recall_f1(_pairs(set(found_marks)), _pairs(set(true_marks))),
            *_precision_recall_f1(*heads),
        )
    (found_nodes, found), (true_nodes, true) = _read(estimate, truth), _read(truth, estimate)
    for graph, nodes, others in (estimate, found_nodes, true_nodes), (truth, true_nodes, found_nodes):
        missing = sorted(map(str, set(others) - set(nodes)))
        if missing and not _is_networkx(graph):
            hint = suggestion(missing[0], map(str, nodes))
            raise InputError(f"Only one of the two graphs has the node {missing[0]!r}.{hint}")
    return Comparison(
        len(_pairs(found ^ true)),
        *_precision_recall_f1(_pairs(found), _pairs(true)),
        *_precision_recall_f1(_arrowheads(found), _arrowheads(true)),
    )


def shd(estimate: Any, truth: Any) -> int:
    """The number of pairs whose edge differs between two equivalence classes, given as for `compare`."""
    return compare(estimate, truth).shd


def moralize(dag: "nx.DiGraph") -> "nx.Graph":
    """The undirected graph that joins each node to its parents, and its parents to each other."""
    import networkx as nx

    return nx.moral_graph(dag)


def _is_pag(graph: Any) -> bool:
    if hasattr(graph, "findings"):
        return graph.findings.pag is not None
    return list(getattr(graph, "columns", ())) == ["source", "target", "mark"]


def _pag_marks(graph: Any, other: Any) -> dict[Cell, int]:
    """For each edge in both directions, the mark at its second node."""
    if _is_networkx(graph):
        import networkx as nx

        from jointcausal.graph.unmeasured import pag_of

        if not nx.is_directed_acyclic_graph(graph):
            raise InputError("Only a DAG, a result or another PAG can be compared with a PAG.")
        nodes = list(other.labels if hasattr(other, "findings") else other.attrs.get("nodes", graph))
        numbers = {node: at for at, node in enumerate(dict.fromkeys([*nodes, *graph]))}
        dag = nx.empty_graph(len(numbers), nx.DiGraph)
        dag.add_edges_from((numbers[a], numbers[b]) for a, b in graph.edges())
        pag = pag_of(dag, len(nodes))
        rows = [
            (nodes[a], nodes[b], *ends) for (a, b), ends in zip(pag.edges.tolist(), pag.marks.tolist(), strict=True)
        ]
    else:
        frame, ends_of = graph.pag() if hasattr(graph, "findings") else graph, {v: k for k, v in SIGNS.items()}
        if not _is_pag(frame) or not set(frame.mark) <= set(ends_of):
            raise InputError(f"A PAG is a frame of source, target and mark, which is one of {', '.join(ends_of)}.")
        rows = [(a, b, *ends_of[sign]) for a, b, sign in frame.itertuples(index=False)]
    return {cell: mark for a, b, near, far in rows for cell, mark in (((b, a), near), ((a, b), far))}


def _is_networkx(graph: Any) -> bool:
    return hasattr(graph, "is_directed")


def _read(graph: Any, other: Any) -> tuple[list[Hashable], set[Cell]]:
    """The nodes, and the cells of the matrix that are set."""
    if _is_networkx(graph):
        return list(graph), _networkx_marks(graph, _beyond_the_class(other))
    matrix = graph.matrix() if hasattr(type(graph), "matrix") else graph
    if not hasattr(matrix, "columns") or set(matrix.index) != set(matrix.columns):
        raise InputError(
            "A graph must be a result, a networkx DiGraph, or a DataFrame with the same names on its rows and columns."
        )
    rows, columns = np.nonzero(matrix.to_numpy())
    return list(matrix.columns), set(zip(matrix.index[rows], matrix.columns[columns], strict=True))


def _beyond_the_class(graph: Any) -> set[Cell]:
    if not hasattr(graph, "findings"):
        return set()
    edges = graph.edges[graph.edges.directed if len(graph.hidden) else graph.edges.directed_by == "shape"]
    return set(zip(edges.source, edges.target, strict=True))


def _networkx_marks(graph: "nx.DiGraph", fixed: set[Cell]) -> set[Cell]:
    import networkx as nx

    marks = set((graph if graph.is_directed() else graph.to_directed()).edges())
    if any((b, a) in marks for a, b in marks):
        return marks
    if graph.is_directed() and not nx.is_directed_acyclic_graph(graph):
        cycle = " -> ".join(str(tail) for tail, *_ in nx.find_cycle(graph))
        raise InputError(f"A graph with a cycle has no equivalence class: {cycle}.")
    names = list(graph)
    position = {name: index for index, name in enumerate(names)}
    cpdag = equivalence_class(
        len(names), [(position[a], position[b]) for a, b in marks], [arc in fixed for arc in marks]
    )
    return marks | {(names[b], names[a]) for a, b in cpdag.edges[~cpdag.directed].tolist()}


def _pairs(marks: set[Cell]) -> set[frozenset[Hashable]]:
    return set(map(frozenset, marks))


def _arrowheads(marks: set[Cell]) -> set[Cell]:
    return {(a, b) for a, b in marks if (b, a) not in marks}


def _precision_recall_f1(found: set[Any], true: set[Any]) -> tuple[float, float, float]:
    hits = len(found & true)
    f1 = 2 * hits / (len(found) + len(true)) if found or true else 1.0
    return hits / max(len(found), 1), hits / max(len(true), 1), f1

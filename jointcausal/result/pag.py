"""What remains sure of a result if any hidden cause may exist."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jointcausal.arrays import Ints
from jointcausal.graph import Mark, MarkedGraph, Reason
from jointcausal.graph.ancestral import Marks
from jointcausal.graph.marked import SIGNS
from jointcausal.knowledge.ancestry import known_marks
from jointcausal.result.record import Record

if TYPE_CHECKING:
    import networkx as nx


def pag_graph(result: Record) -> MarkedGraph:
    """The method's own, or else that of the independences which its DAG and hidden causes imply."""
    findings = result.findings
    if findings.pag is not None:
        return findings.pag
    from jointcausal.graph.unmeasured import pag_of  # networkx is slow to import

    graph, names = findings.graph, [result.columns[place].name for place in result.places]
    # Only setting the cause shows that it is one. Setting the effect shows that it is not.
    were_set = result.settings.get("interventions")
    shown = graph.edges[(graph.reasons[:, 1] == Reason.INTERVENTION) & isinstance(were_set, dict)].tolist()
    ends = [(b, a, Mark.TAIL) if names[a] in (were_set or ()) else (a, b, Mark.ARROW) for a, b in shown]

    def known(edges: Ints) -> Marks:
        marks = known_marks(graph.size, edges, result.constraints)
        marks.settle(ends, Reason.INTERVENTION)
        return marks

    return pag_of(whole_dag(result), graph.size, known)


def whole_dag(result: Record) -> "nx.DiGraph":
    """By position. Its hidden causes, among them one for each edge with two arrowheads, come after the variables."""
    import networkx as nx

    findings, pag = result.findings, result.findings.pag
    dag = nx.empty_graph(findings.graph.size, nx.DiGraph)
    dag.add_edges_from(np.vstack([findings.dag, findings.hidden_arcs]).tolist())
    if pag is not None and findings.hidden is None:
        tied = pag.edges[pag.marks[:, 0] == Mark.ARROW].tolist()
        dag.add_edges_from((cause, end) for cause, ends in enumerate(tied, len(dag)) for end in ends)
    return dag


def pag_frame(result: Record) -> pd.DataFrame:
    pag = pag_graph(result)
    frame = result.describe(pag.edges, pag.marks[:, 0] != pag.marks[:, 1])[["source", "target"]]
    signs = np.array([SIGNS[near, far] for near, far in pag.marks.tolist()], object)
    frame = frame.assign(mark=pd.Series(signs[frame.index], frame.index, str)).reset_index(drop=True)
    frame.attrs["nodes"] = result.labels  # so that a comparison can tell a column without edges from a hidden cause
    return frame

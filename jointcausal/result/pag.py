"""What remains sure of a result if any hidden cause may exist."""

import numpy as np
import pandas as pd

from jointcausal.graph import Mark, MarkedGraph, Reason
from jointcausal.graph.ancestral import complete
from jointcausal.graph.marked import SIGNS
from jointcausal.knowledge.ancestry import known_marks
from jointcausal.result.record import Record


def pag_graph(result: Record) -> MarkedGraph:
    """The method's own, or else that of the independences which its DAG implies."""
    findings = result.findings
    if findings.pag is not None:
        return findings.pag
    graph, names = findings.graph, [result.columns[place].name for place in result.places]
    marks = known_marks(graph.size, graph.edges, result.constraints)
    reasons = dict(zip(map(tuple, graph.edges.tolist()), graph.reasons[:, 1].tolist(), strict=True))
    # Only setting the cause shows that it is one. Setting the effect shows that it is not.
    were_set = result.settings.get("interventions")
    shown = [arc for arc, reason in reasons.items() if reason == Reason.INTERVENTION and isinstance(were_set, dict)]
    ends = [(b, a, Mark.TAIL) if names[a] in (were_set or ()) else (a, b, Mark.ARROW) for a, b in shown]
    marks.settle(ends, Reason.INTERVENTION)
    arcs = set(map(tuple, findings.dag.tolist()))
    colliders = [(a, b, c) for a, b, c in marks.unshielded() if {(a, b), (c, b)} <= arcs]
    return complete(marks, colliders, lambda *path: False)  # in a DAG, no discriminating path ends in a collider


def pag_frame(result: Record) -> pd.DataFrame:
    pag = pag_graph(result)
    frame = result.describe(pag.edges, pag.marks[:, 0] != pag.marks[:, 1])[["source", "target"]]
    signs = np.array([SIGNS[near, far] for near, far in pag.marks.tolist()], object)
    frame = frame.assign(mark=pd.Series(signs[frame.index], frame.index, str)).reset_index(drop=True)
    frame.attrs["nodes"] = result.labels  # so that a comparison can tell a column without edges from a hidden cause
    return frame

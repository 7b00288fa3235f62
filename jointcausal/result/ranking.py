"""Every ordered pair of columns, the likeliest to be an edge first."""

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats
from jointcausal.result.record import Record
from jointcausal.stats.moments import blocks, embed
from jointcausal.stats.view import Reading, view_of

_ROWS = 50_000


def correlations(result: Record) -> Floats:
    """Their sizes, with the levels of a category together. A result from a file has those of its listed pairs."""
    table, pairs, size = result.table, result.findings.pairs, result.findings.graph.size
    if table is None:
        found = np.zeros((size, size))
        found[pairs.a, pairs.b] = found[pairs.b, pairs.a] = np.nan_to_num(pairs.get("correlation", 0))
        return found
    ordered = np.array([variable.ordered for variable in table.variables])
    view = view_of(
        table.take(np.arange(0, table.rows, 1 + table.rows // _ROWS)), Reading(ordered, (None,) * size, ordered & False)
    )
    lines, start = np.nan_to_num(embed(view), copy=False), blocks(view)
    squares = np.add.reduceat(np.add.reduceat((lines @ lines.T / view.rows) ** 2, start[:-1]), start[:-1], axis=1)
    return np.sqrt(squares / np.minimum.outer(np.diff(start), np.diff(start))).clip(0, 1)


def ranking(result: Record) -> pd.DataFrame:
    """Sure edges lead. Among faint ones a correlation says more than the search, which must choose between them."""
    findings, size = result.findings, result.findings.graph.size
    confidence, lead, pairs = np.zeros((size, size)), np.zeros((size, size)), findings.pairs
    (a, b), (tail, head) = pairs[["a", "b"]].to_numpy(np.int64).T, findings.graph.edges.T
    confidence[tail, head], lead[tail, head] = 1, findings.graph.directed
    confidence, lead = confidence + confidence.T, lead - lead.T
    confidence[a, b] = confidence[b, a] = pairs.confidence.fillna(pd.Series(confidence[a, b], pairs.index)).clip(0, 1)
    lead[a, b] = (pairs.forward - pairs.backward).fillna(pd.Series(lead[a, b], pairs.index))
    lead[b, a] = -lead[a, b]
    score = (correlations(result) * (1 + confidence) * (1 + lead / 20) + confidence**8 * (1 + lead)) / 4.1
    score[result.constraints.forbidden] = 0
    source, target = np.nonzero(~np.eye(size, dtype=bool))
    order, labels = np.argsort(-score[source, target], kind="stable"), pd.Index(result.labels, tupleize_cols=False)
    ends = {name: labels[result.places[end[order]]] for name, end in (("source", source), ("target", target))}
    return pd.DataFrame({**ends, "score": score[source, target][order]})

"""Every ordered pair of columns, the likeliest to be an edge first."""

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import InputError
from jointcausal.graph.pairs import find
from jointcausal.psl.program import select_rows
from jointcausal.result.record import Record
from jointcausal.stats.moments import blocks, embed
from jointcausal.stats.view import view_as_recorded

_ROWS, _BAND = 50_000, 256
_MOST_COLUMNS = 6000


def correlations(result: Record, pairs: Ints) -> Floats:
    """Their sizes, with the levels of a category together. A result from a file has those of its listed pairs."""
    if result.table is None:
        listed = result.findings.pairs
        known = np.nan_to_num(listed.reindex(columns=["correlation"]).to_numpy(float))
        return np.append(known, 0)[find(pairs, listed[["a", "b"]].to_numpy(np.int64))]
    view, found = view_as_recorded(result.table, _ROWS), np.zeros(len(pairs))
    lines, start = np.nan_to_num(embed(view), copy=False), blocks(view)
    for first in range(0, view.size, _BAND):
        ends, at = start[first : first + _BAND + 1], np.flatnonzero(pairs[:, 0] // _BAND == first // _BAND)
        others, places = np.unique(pairs[at, 1], return_inverse=True)
        widths, columns = np.diff(start)[others], select_rows(start, others)[1]
        if len(at):
            squares = np.add.reduceat(
                (lines[ends[0] : ends[-1]] @ lines[columns].T / view.rows) ** 2, ends[:-1] - ends[0]
            )
            found[at] = np.add.reduceat(squares, widths.cumsum() - widths, axis=1)[pairs[at, 0] - first, places]
    return np.sqrt(found / np.diff(start)[pairs].min(axis=1)).clip(0, 1)


def ranking(result: Record) -> pd.DataFrame:
    """Sure edges lead. Among faint ones a correlation says more than the search, which must choose between them."""
    findings, size = result.findings, result.findings.graph.size
    if size > _MOST_COLUMNS:
        raise InputError(
            f"ranking() would list {size * (size - 1):,} pairs, and takes at most {_MOST_COLUMNS:,} columns. "
            "Use edges and near_misses, or learn the graph around some columns."
        )
    every, sizes = np.triu_indices(size, 1), np.zeros((size, size))
    sizes[every] = sizes[every[::-1]] = correlations(result, np.column_stack(every))
    confidence, lead, pairs = np.zeros((size, size)), np.zeros((size, size)), findings.pairs
    (a, b), (tail, head) = pairs[["a", "b"]].to_numpy(np.int64).T, findings.graph.edges.T
    confidence[tail, head], lead[tail, head] = 1, findings.graph.directed
    confidence, lead = confidence + confidence.T, lead - lead.T
    confidence[a, b] = confidence[b, a] = pairs.confidence.fillna(pd.Series(confidence[a, b], pairs.index)).clip(0, 1)
    lead[a, b] = (pairs.forward - pairs.backward).fillna(pd.Series(lead[a, b], pairs.index))
    lead[b, a] = -lead[a, b]
    score = (sizes * (1 + confidence) * (1 + lead / 20) + confidence**8 * (1 + lead)) / 4.1
    score[result.constraints.forbidden] = 0
    source, target = np.nonzero(~np.eye(size, dtype=bool))
    order, labels = np.argsort(-score[source, target], kind="stable"), pd.Index(result.labels, tupleize_cols=False)
    ends = {name: labels[result.places[end[order]]] for name, end in (("source", source), ("target", target))}
    return pd.DataFrame({**ends, "score": score[source, target][order]})

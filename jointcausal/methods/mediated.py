"""Edges among groups that a column's slopes within them account for.

If s -> x -> y and the group confounds x and y, their means have a wrong slope, and an edge s -> y makes up for it.
The slope within groups is not confounded, so it can tell whether s has any more to say of y.
"""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from jointcausal import tuning
from jointcausal.arrays import Bools, Ints
from jointcausal.graph.pairs import as_pairs, find, is_in, unordered, with_reverses
from jointcausal.problem import Findings
from jointcausal.stats.moments import blocks, embed
from jointcausal.stats.series import centred, group_means
from jointcausal.stats.view import view_of
from jointcausal.table.model import Table

_CLEAR = 3.0  # nats by which a steady column must still explain the other


def without_mediated(found: Findings, table: Table, groups: Ints, steady: Bools, required: Ints) -> Findings:
    """For the findings of both levels together."""
    view, edges = view_of(table), with_reverses(found.dag)
    lines, start = embed(view), blocks(view)
    means, dropped, gains = np.nan_to_num(group_means(lines, groups)), [], []

    def columns(variables: Ints) -> list[int]:
        return [column for at in variables for column in range(start[at], start[at + 1])]

    for child in np.flatnonzero(~steady & (np.diff(start) == 1)):
        near, own = edges[edges[:, 1] == child, 0], start[child]
        inner, outer = columns(near[~steady[near]]), near[steady[near]]
        if not (inner and len(outer)):
            continue
        within = centred(lines[[own, *inner]], groups)
        left = means[own] - np.linalg.lstsq(within[1:].T, within[0])[0] @ means[inner]

        def misfit(variables: Ints, left: np.ndarray = left) -> float:
            terms = np.vstack([np.ones(len(left)), means[columns(variables)]]).T
            return len(left) / 2 * math.log(np.var(left - terms @ np.linalg.lstsq(terms, left)[0]) + 1e-12)

        for other in outer:
            through = is_in(np.column_stack([np.full(len(near), other), near]), edges)[~steady[near]].any()
            if through and (nats := misfit(outer[outer != other]) - misfit(outer)) < _CLEAR:
                dropped.append(sorted((other, child)))
                gains.append(nats - tuning.CHARGE * math.log(len(left)) - float(found.report["edge_cost"]))
    loose = ~is_in(as_pairs(dropped), unordered(required))
    gone, pairs = as_pairs(dropped)[loose], found.pairs.copy()
    if not len(gone):
        return found
    at, gain = find(gone, pairs[["a", "b"]].to_numpy(np.int64)), np.array(gains)[loose]
    pairs.loc[at, ["forward", "backward"]] = 0.0
    pairs.loc[at, "confidence"], pairs.loc[at, "gain"] = 1 / (1 + np.exp(-np.minimum(gain, -0.1))), gain

    def kept(frame: pd.DataFrame | None) -> pd.DataFrame | None:
        return None if frame is None else frame[~is_in(unordered(frame[["a", "b"]].to_numpy(np.int64)), gone)]

    graph = found.graph.part(~is_in(unordered(found.graph.edges), gone), found.graph.size)
    dag = found.dag[~is_in(unordered(found.dag), gone)]
    return replace(found, graph=graph, dag=dag, pairs=pairs, effects=kept(found.effects), draws=kept(found.draws))

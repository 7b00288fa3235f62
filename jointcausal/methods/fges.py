"""The method "fges"."""

import math
from numbers import Real

import numpy as np
import pandas as pd

from jointcausal.errors import InputError
from jointcausal.graph import equivalence_class
from jointcausal.problem import Findings, Problem
from jointcausal.search.completion import without_gaps
from jointcausal.search.fges.gains import bdeu, degenerate_gaussian
from jointcausal.search.fges.greedy import Search
from jointcausal.stats.moments import moments
from jointcausal.table import Table

_NEAR_MISSES = 2  # for each variable


def fges(problem: Problem) -> Findings:
    """Option `penalty` scales the charge for an edge. It is 2, or more for BIC among many columns."""
    table = problem.view
    discrete = bool(table.levels.all())
    usual = 2.0 if discrete else max(2.0, 3 * math.log(table.size) / math.log(table.rows))
    penalty = problem.options.get("penalty", usual)
    if not isinstance(penalty, Real) or not 0 < float(penalty) < math.inf:
        raise InputError(f"penalty must be a positive number, not {penalty!r}.")
    if table.has_gaps:
        problem.progress("filling gaps")
    table = without_gaps(table, problem.seed, problem.threads).view
    gains = bdeu(table, float(penalty)) if discrete else degenerate_gaussian(moments(table), float(penalty))
    problem.progress("searching equivalence classes")
    search = Search(table.size, gains, problem.constraints)
    search.run()
    graph = equivalence_class(table.size, search.state.arcs, search.state.fixed)
    report = {"score": "BDeu" if discrete else "degenerate Gaussian BIC", "penalty": round(float(penalty), 3)}
    return Findings(graph, graph.edges, _pairs(search, problem.table), report=report)  # type: ignore[arg-type]


def _pairs(search: Search, table: Table) -> pd.DataFrame:
    """The gain of each edge, and of the absent edges that came nearest."""
    state = search.state
    gain: dict[tuple[int, int], float] = {}
    for y, members in enumerate(state.dag_parents):
        parents = frozenset(members)
        gain |= {(min(x, y), max(x, y)): search.removal_loss(x, y, parents) for x in parents}
        candidates, gains = search.addition_gains(y, parents)
        # The search is over, so whatever would gain is adjacent already or would close a cycle.
        nearest = np.argsort(np.where(gains < 0, -gains, np.inf))[:_NEAR_MISSES]
        for x, value in zip(candidates[nearest].tolist(), gains[nearest].tolist(), strict=True):
            if value < 0 and x not in state.sketch.adjacent[y]:
                pair = min(x, y), max(x, y)
                gain[pair] = max(value, gain.get(pair, -math.inf))
    a, b = np.array(list(gain), np.int64).reshape(-1, 2).T
    # Lines through indicators can fit so well that a gain would be more than either column has to tell.
    worth = np.array([table.information(at) for at in range(table.size)])
    gains = np.minimum(list(gain.values()), np.minimum(worth[a], worth[b]))
    unknown = dict.fromkeys(["confidence", "forward", "backward"], np.full(len(a), np.nan))
    return pd.DataFrame({"a": a, "b": b, **unknown, "gain": gains})

"""Where the data contradict the knowledge: what a search without it does clearly better."""

from dataclasses import replace

import numpy as np
import pandas as pd

from jointcausal import tuning
from jointcausal.graph import equivalence_class
from jointcausal.graph.pairs import is_in, unordered, with_reverses
from jointcausal.methods.joint_stages import Stages
from jointcausal.search.ordering import OrderingSearch

_MOST_COLUMNS = 250


def objections(stages: Stages, search: OrderingSearch) -> pd.DataFrame | None:
    """As in `Findings`, for a finished search."""
    known, size = stages.problem.constraints, search.seen
    if size > _MOST_COLUMNS or search.crew.late:
        return None
    stated = ~np.isin(np.arange(size), known.inherent) & (known.role_of_each(size) == 0)
    doubted = known.forbidden & stated & stated[:, None]
    doubted[tuple(with_reverses(known.untestable).T)] = False
    loose = stated[known.required].all(axis=1)
    if not (doubted.any() or loose.any()):
        return None
    free = stages.new_search(
        search.model, replace(known, forbidden=known.forbidden & ~doubted, required=known.required[~loose])
    )
    free.prior.cost, free.prior.bends = search.prior.cost, search.prior.bends
    free.adopt(search.dag)
    before = free.best.total()
    free.candidates.admit(with_reverses(search.pairs))
    free.widen()
    free.improve(1)
    free.widen()
    free.improve(1)
    dag = free.seen_dag
    graph = equivalence_class(free.size, free.dag)
    sure = graph.directed[free.dag[:, 0] < size] | doubted[tuple(dag.T[::-1])]
    wanted = dag[doubted[tuple(dag.T)] & sure]
    clear = free.best.total() - before > tuning.CONTRADICTION
    wanted = wanted[(free.gains(np.sort(wanted)) > tuning.CONTRADICTION) & clear]
    unwanted = known.required[loose & ~is_in(unordered(known.required), unordered(dag))]
    a, b = np.vstack([wanted, unwanted]).T
    return pd.DataFrame({"a": a, "b": b, "wanted": np.arange(len(a)) < len(wanted)})

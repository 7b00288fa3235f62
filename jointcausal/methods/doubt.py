"""Confidence that allows for the model's being wrong, which the sampled graphs take for granted."""

import numpy as np

from jointcausal import tuning
from jointcausal.arrays import Floats, Ints
from jointcausal.graph.pairs import find, unordered
from jointcausal.search.hidden.signs import triangles
from jointcausal.search.ordering import OrderingSearch


def tempered(search: OrderingSearch, pairs: Ints, confidence: Floats, gains: Floats) -> Floats:
    """An edge stays likelier than not, and another pair less so."""
    dag, levels = search.seen_dag, search.model.table.levels
    at = find(unordered(dag), pairs)
    # A table's prior charges for every cell, so a faint edge between categories is likelier than it thinks.
    odds = np.where(search.scorer.swaps[pairs].all(axis=1) & levels[pairs].all(axis=1), tuning.TABLE_ODDS, 1)
    found = odds * confidence / (1 + (odds - 1) * confidence)
    absent = np.ones(len(pairs), np.bool_)
    absent[at] = False
    found[absent] = np.minimum(found, np.maximum(confidence, 0.49))[absent]

    # Any error in a strong edge's shape, or in how its ends were measured, leaves a little for a faint one to explain.
    nats, strongest = np.maximum(np.nan_to_num(gains[at]), 0) + search.prior.cost, np.zeros(search.size)
    np.maximum.at(strongest, dag, nats[:, None])
    trust = 1 - 1 / (1 + (nats / strongest[dag].min(axis=1) / tuning.FAINT_BESIDE) ** 2)
    if shown := min(len(np.unique(search.tied[:, 0])) / 4, 1):  # where some hidden causes show, others do not
        trust *= 1 - shown * np.where(triangles(search.size, dag) > 0, *tuning.HIDDEN_DOUBT)
    trust[search.prior.are_twinned(*dag.T)] = 0
    sure = find(dag, search.constraints.required) >= 0
    found[at] -= np.where(sure, 0, (1 - trust) * np.maximum(found[at] - 0.5, 0))
    return found

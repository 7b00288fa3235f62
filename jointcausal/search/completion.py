"""Filling a table's gaps for the methods that compare likelihoods, which must all come from the same rows.

This is stochastic structural EM: learn a network from the filled table, draw the gaps from it, and repeat. The
draws are as noisy as real values, so columns that the network leaves apart show no more than chance dependence.
"""

import math
import random
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Bools
from jointcausal.knowledge import Constraints
from jointcausal.search.ordering import OrderingSearch
from jointcausal.search.ordering.prior import EdgePrior
from jointcausal.stats.canonical import canon
from jointcausal.stats.impute import redraw
from jointcausal.stats.network import fit_network
from jointcausal.stats.scores import ENOUGH_ROWS, new_scorer
from jointcausal.table.model import Table

_FEW_GAPS = 0.002
_NO_ARCS = np.zeros((0, 2), np.int64)


class Part(NamedTuple):
    table: Table
    interventions: Mapping[int, Bools]


def complete(
    table: Table,
    seed: int = 0,
    threads: int = 1,
    interventions: Mapping[int, Bools] | None = None,
    deadline: float = math.inf,
) -> Table:
    """The table with a draw in each gap."""
    interventions, seeds = interventions or {}, random.Random(seed)
    part, masks = thinned(table, interventions)
    order, filled, dag = canon(part, masks.values()), np.nan_to_num(part.values), _NO_ARCS
    share = np.isnan(part.values).mean(axis=1).max()
    network = fit_network(part, filled, dag, masks)
    redraw(part, filled, network, order, masks, seeds.getrandbits(62))
    for _ in range(1 if share < _FEW_GAPS else 4):
        scorer = new_scorer(replace(part, values=filled), masks)
        prior, free = EdgePrior(part, scorer), Constraints.none(part.size)
        search = OrderingSearch(scorer, prior, free, seeds.getrandbits(62), threads, deadline)
        search.settle(dag)
        search.improve(2)
        dag = search.dag
        network = fit_network(part, filled, dag, masks)
        redraw(part, filled, network, order, masks, seeds.getrandbits(62))
        if search.crew.late:
            break
    if part is not table:
        filled = np.nan_to_num(table.values)
        redraw(
            table,
            filled,
            network,
            canon(table, interventions.values()),
            interventions,
            seeds.getrandbits(62),
        )
    return replace(table, values=filled)


def thinned(table: Table, interventions: Mapping[int, Bools]) -> Part:
    """No more than `ENOUGH_ROWS`, which do not depend on the order of the rows."""
    if table.rows <= ENOUGH_ROWS:
        return Part(table, interventions)
    rows = np.sort(canon(table, interventions.values()).rows[:ENOUGH_ROWS])
    masks = {variable: mask[rows] for variable, mask in interventions.items()}
    return Part(replace(table, values=table.values.take(rows, axis=1)), masks)

"""Filling a table's gaps for the methods that compare likelihoods, which must all come from the same rows.

This is stochastic structural EM: learn a network from the filled table, draw the gaps from it, and repeat. The
draws are as noisy as real values, so columns that the network leaves apart show no more than chance dependence.
"""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jointcausal import tuning
from jointcausal.arrays import Bools, Ints
from jointcausal.families.model import Model
from jointcausal.graph.pairs import NO_PAIRS, relatives
from jointcausal.knowledge import Constraints
from jointcausal.search.first_draws import first_draws
from jointcausal.search.gaps import Gaps
from jointcausal.search.ordering import OrderingSearch
from jointcausal.search.ordering.prior import EdgePrior
from jointcausal.stats.canonical import canonical
from jointcausal.stats.moments import embed
from jointcausal.stats.view import View, view_of
from jointcausal.table.limits import MIN_ROWS
from jointcausal.table.model import Sample

_FEW_GAPS = 0.995  # with this share of the rows in nearly every pair, one round will do
_EXTRAPOLATING = 5  # times the rounds, where the gaps lie beyond what is seen
_GAUSSIAN_ROUNDS, _ROUNDS, _SWEEPS = 5, 3, 3


class Filled(NamedTuple):
    view: View
    unit: float  # what a row is worth, since its draws only repeat what the other rows say


def without_gaps(view: View, seed: int = 0, threads: int = 1, dag: Ints | None = None) -> Filled:
    """For the methods that have no model of their own. The view keeps its order and coding."""
    if not view.has_gaps:
        return Filled(view, 1.0)
    canon = canonical(Sample(view.source, {}))
    filled, unit = complete(view_of(canon.sample.table), {}, dag=dag, seed=seed, threads=threads)
    return Filled(view_of(canon.restore(filled.source, view.source), view.reading), unit)


def for_tests(view: View, whole: bool, seed: int = 0, threads: int = 1) -> View:
    """A test leaves out the rows in which it meets a gap, unless that would mislead it or it needs `whole` rows.

    Then the gaps are filled, and it gets as many rows as those are worth.
    """
    if not (view.has_gaps and (whole or are_selective(view))):
        return view
    filled, unit = complete(view_of(canonical(Sample(view.source, {})).sample.table), {}, seed=seed, threads=threads)
    return filled.take(np.arange(max(round(unit * view.rows), MIN_ROWS)))


def complete(
    view: View,
    interventions: Mapping[int, Bools],
    *,
    bends: bool = True,
    dag: Ints | None = None,
    seed: int = 0,
    threads: int = 1,
    deadline: float = math.inf,
) -> Filled:
    """For the view of a canonical table. The draws are from the given `dag`, or else from one that is learned."""
    if not view.has_gaps:
        return Filled(view, view.unit)
    random, whole = np.random.default_rng(seed), Sample(view.source, interventions)
    part = whole.head(tuning.ENOUGH_ROWS)
    usual, least = np.quantile(part.table.seen_together[np.triu_indices(view.size, 1)], [0.75, 0.05])
    # The less that is seen, the more slowly EM moves.
    slowness = 1 / max(least, 0.05) if least < _FEW_GAPS else 1 / _ROUNDS
    turns = _GAUSSIAN_ROUNDS * slowness * (_EXTRAPOLATING if are_selective(view) else 1)
    start, rounds = (
        first_draws(view, math.ceil(turns), random, deadline),
        math.ceil(_ROUNDS * slowness),
    )
    gaps, arcs = Gaps(part, start[:, : part.table.rows].copy(), random), NO_PAIRS if dag is None else dag
    for turn in range(rounds):
        filled = view_of(replace(part.table, values=gaps.values), view.reading)
        # Draws that have not settled would pass for long tails and curves, and those would keep them as they are.
        model = Model(filled, part.interventions, bends and 2 * (turn + 1) > rounds, view.unit)
        # Draws bear out any table that they came from, so a wrong one has to be caught early. Lines are more forgiving.
        tabled = view.levels.all()
        if dag is None and (tabled or turn < 3 or turn % 2 == 0):
            prior = EdgePrior(filled.source, model.scorer)
            search = OrderingSearch(model, prior, Constraints.none(view.size), seed + turn, threads, deadline)
            search.adopt(arcs)
            search.settle(arcs, 3 if turn < 2 else 1)
            search.improve(min(math.ceil(slowness), 4) if tabled else 1)
            arcs = search.dag
        parents, children = relatives(view.size, arcs)
        fits = model.fits(parents)
        for _ in range(_SWEEPS):
            gaps.sweep(parents, children, fits)
            if time.monotonic() > deadline:
                break
        if time.monotonic() > deadline:
            break
    if part is not whole:
        gaps = Gaps(whole, start, random)
        for _ in range(2 * _SWEEPS):
            gaps.sweep(parents, children, fits)
            if time.monotonic() > deadline:
                break
    # The fit wanders from one round to the next, which adds to the error that the gaps leave anyway.
    unit = view.unit * float(usual / (1 + (1 - usual) / (2 - usual)))
    return Filled(view_of(replace(view.source, values=gaps.values), view.reading), unit)


def are_selective(view: View) -> bool:
    """Whether some column's gaps clearly go with another's values, so that its complete rows are no fair sample."""
    gaps = np.isnan(view.values)
    gaps = gaps[gaps.any(axis=1)].astype(np.float32)
    if not len(gaps):
        return False
    columns = np.nan_to_num(embed(view), copy=False).astype(np.float32)
    gaps -= gaps.mean(axis=1, keepdims=True)
    squares = (gaps @ columns.T) ** 2 / (gaps**2 @ (columns**2).T + 1)
    return bool(squares.max() / 2 > math.log(squares.size) + 5)

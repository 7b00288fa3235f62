"""A rough moral graph in milliseconds, from the covariance alone."""

import math
import time
from statistics import NormalDist

import numpy as np

from jointcausal.arrays import Ints
from jointcausal.graph.pairs import NO_PAIRS, distinct_pairs
from jointcausal.search.mgm.gaussian import GaussianLoss
from jointcausal.search.mgm.solver import Effort, Penalty, marginal_edges, minimise
from jointcausal.stats.moments import Moments

# The work is capped, since under a strong common factor nearly every pair wants in.
_FIRST_LOOK = Effort(tolerance=0.2, rounds=1, steps=15)
_SECOND_LOOK = Effort(tolerance=0.2, rounds=2, steps=15)
_WIDEST = 64  # columns of one variable; the work grows with their cube


def screen(moments: Moments, chance_neighbours: float = 2.0, deadline: float = math.inf) -> Ints:
    """The edges of the group-penalised Gaussian pseudolikelihood; sorted, smaller position first.

    The penalty gives a variable that depends on nothing about `chance_neighbours` edges. One with very many
    levels gets those that it depends on most with nothing held fixed, as do all if the deadline passes.
    """
    size = len(moments.start) - 1
    widths, kind = np.unique(np.diff(moments.start), return_inverse=True)
    freedom = np.outer(widths, widths)
    deviate = -NormalDist().inv_cdf(min(chance_neighbours / size, 0.25))
    chi_squared = freedom * (1 - 2 / (9 * freedom) + deviate * np.sqrt(2 / (9 * freedom))) ** 3
    by_kinds = 2 * np.sqrt(chi_squared / moments.rows)

    loss = GaussianLoss(moments.covariance, moments.start, size)
    even, is_wide = Penalty(by_kinds, kind, np.ones(size)), widths[kind] > _WIDEST
    barred = np.where(is_wide, np.inf, 1)
    fit = minimise(loss, even._replace(weight=barred), _FIRST_LOOK._replace(deadline=deadline))
    # Chance pulls less on a well-predicted variable, so its edges can be cheaper.
    cheaper = even._replace(weight=barred * loss.precision**-0.3)
    fit = minimise(loss, cheaper, _SECOND_LOOK._replace(deadline=deadline), fit)
    unsettled = is_wide | (time.monotonic() > deadline)
    marginal = marginal_edges(loss, even, _FIRST_LOOK) if unsettled.any() else NO_PAIRS
    return distinct_pairs(fit.edges, marginal[unsettled[marginal].any(axis=1)])

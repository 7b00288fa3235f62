"""A rough moral graph in milliseconds, from the covariance alone."""

from statistics import NormalDist

import numpy as np

from jointcausal.arrays import Ints
from jointcausal.graph.pairs import distinct_pairs
from jointcausal.search.mgm.gaussian import GaussianLoss
from jointcausal.search.mgm.solver import Effort, Penalty, minimise
from jointcausal.stats.moments import Moments

# The work is capped, since under a strong common factor nearly every pair wants in.
_FIRST_LOOK = Effort(tolerance=0.2, rounds=1, steps=15)
_SECOND_LOOK = Effort(tolerance=0.2, rounds=2, steps=15)


def screen(moments: Moments, chance_neighbours: float = 2.0) -> Ints:
    """The edges of the group-penalised Gaussian pseudolikelihood; sorted, smaller position first.

    The penalty gives a variable that depends on nothing about `chance_neighbours` edges.
    """
    size = len(moments.start) - 1
    widths, kind = np.unique(np.diff(moments.start), return_inverse=True)
    freedom = np.outer(widths, widths)
    deviate = -NormalDist().inv_cdf(min(chance_neighbours / size, 0.25))
    chi_squared = freedom * (1 - 2 / (9 * freedom) + deviate * np.sqrt(2 / (9 * freedom))) ** 3
    by_kinds = 2 * np.sqrt(chi_squared / moments.rows)

    loss = GaussianLoss(moments.covariance, moments.start, size)
    fit = minimise(loss, Penalty(by_kinds, kind, np.ones(size)), _FIRST_LOOK)
    # Chance pulls less on a well-predicted variable, so its edges can be cheaper.
    fit = minimise(loss, Penalty(by_kinds, kind, loss.precision**-0.3), _SECOND_LOOK, fit)
    return distinct_pairs(fit.edges)

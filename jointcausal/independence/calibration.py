"""From a p-value to a probability of independence."""

import math

import numpy as np

from jointcausal.arrays import Floats

_SLOPE = 0.8


def chance_of_independence(log_p: Floats, alpha: float) -> Floats:
    """The posterior if p is uniform under independence and Beta(1 - slope, 1) otherwise, even at p = `alpha`.

    A raw p-value averages 0.5 for independent columns, where this averages over 0.9. No evidence gives 0.5.
    """
    log_odds = _SLOPE * (np.where(np.isnan(log_p), math.log(alpha), log_p) - math.log(alpha))
    return 0.5 + 0.5 * np.tanh(log_odds / 2)

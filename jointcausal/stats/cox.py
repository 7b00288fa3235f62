"""Cox's regression, with each row's influence on its slopes."""

import numpy as np

from jointcausal.arrays import Floats, Ints

_MOST_STEPS = 30


def cox(hazards: Floats, terms: Floats, weights: Floats, strata: Ints) -> tuple[Floats, Floats]:
    """`hazards` are as in `Variable`. Tied events take turns in the order of their rows, which should be random."""
    order = np.lexsort((-abs(hazards), strata))
    seen, terms, weights, strata = hazards[order] > 0, terms[:, order], weights[order], strata[order]
    first, end = strata.searchsorted(strata), strata.searchsorted(strata, "right")

    def sums(values: Floats) -> Floats:
        return np.pad(values.cumsum(axis=-1), [(0, 0)] * (values.ndim - 1) + [(1, 0)])

    def over_those_at_risk(values: Floats) -> Floats:
        total = sums(values)
        return total[..., 1:] - total[..., first]

    def over_earlier_times(values: Floats) -> Floats:
        total = sums(values)
        return total[..., end] - total[..., :-1]

    slopes = np.zeros(len(terms))
    for _ in range(_MOST_STEPS):
        risks = np.exp(np.clip(slopes @ terms, -15, 15))
        total = np.maximum(over_those_at_risk(weights * risks), weights * risks)
        means, jumps = over_those_at_risk(weights * risks * terms) / total, weights * seen / total
        exposure = risks * over_earlier_times(jumps)
        information = (terms * weights * exposure) @ terms.T - (means * weights * seen) @ means.T
        inverse = np.linalg.pinv(information, 1e-10, hermitian=True)
        scores = weights * (seen * (terms - means) - exposure * terms + risks * over_earlier_times(jumps * means))
        step = inverse @ scores.sum(axis=1)
        slopes += step / max((step @ terms).std(), 1)
        if step @ scores.sum(axis=1) < 1e-8:
            break
    return slopes, (inverse @ scores)[:, np.argsort(order)]

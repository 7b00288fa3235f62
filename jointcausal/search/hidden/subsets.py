"""The best few of a child's regressors, from their covariances."""

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.compiled.decorators import as_int, inner, lean
from jointcausal.families.measurement import slopes_cost
from jointcausal.stats.moments import append_block, factorise

_TINY = 1e-4


@lean
def choose(
    gram: Floats, start: Ints, costs: Floats, chosen: Bools, rows: float, charge: float, columns: Ints, factor: Floats
) -> float:
    """Improve `chosen[0]`, and return its score. The other row is for trials, and the last block is the child.

    Regressors 2k and 2k + 1 are a variable and its noise. One can pay in place of the other only once the rest have
    followed, so each such swap is tried with the steps that it leads to.
    """
    best, swapped = _climb(gram, start, costs, chosen[0], as_int(-1), rows, charge, columns, factor), True
    while swapped:
        swapped = False
        for at in range(len(costs)):
            if chosen[0, at ^ 1] and not chosen[0, at] and costs[at] < np.inf:
                for other in range(len(costs)):
                    chosen[1, other] = chosen[0, other]
                chosen[1, at], chosen[1, at ^ 1] = True, costs[at ^ 1] == -np.inf
                score = _climb(gram, start, costs, chosen[1], as_int(at), rows, charge, columns, factor)
                if score > best + _TINY:
                    best, swapped = score, True
                    for other in range(len(costs)):
                        chosen[0, other] = chosen[1, other]
    return best


@inner
def _climb(
    gram: Floats,
    start: Ints,
    costs: Floats,
    chosen: Bools,
    held: int,
    rows: float,
    charge: float,
    columns: Ints,
    factor: Floats,
) -> float:
    """Take the best single step while one gains. An infinite cost bars a regressor, and its negative requires it."""
    best, step = -np.inf, len(costs)
    while step >= 0:
        step = -1
        for at in range(-1, len(costs)):
            if at >= 0 and (at == held or abs(costs[at]) == np.inf):
                continue
            given, cost = as_int(0), 0.0
            for other in range(len(costs)):
                if chosen[other] != (other == at):
                    given = append_block(start, as_int(other), columns, given)
                    cost += costs[other] if costs[other] > -np.inf else 0.0
            end = append_block(start, as_int(len(costs)), columns, given)
            factorise(gram, columns, as_int(0), given, factor)
            score = -rows / 2 * factorise(gram, columns, given, end, factor)[0]
            score -= slopes_cost(charge, rows, given, end - given) + cost
            if score > best + _TINY:
                best, step = score, at
        if step >= 0:
            chosen[step] = not chosen[step]
    return best

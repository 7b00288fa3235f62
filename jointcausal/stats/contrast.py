"""The effect of setting one column, by regression on it and on what is to be adjusted for.

The mean outcome is compared at two values of the treatment, over all rows. For a censored time it is the log hazard.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import InputError
from jointcausal.stats.cox import cox
from jointcausal.stats.series import group_means

_ROWS_A_TERM, _MOST_PAIRED = 8, 8
# In deviations of chi-squared. Leaving a term out wrongly biases the answer, and taking one in only widens it.
_CURVE, _PRODUCT = 0.7, 3.0


class Numbers(NamedTuple):
    values: Floats
    nominal: bool = False


class Rows(NamedTuple):
    weights: Floats
    clusters: Ints  # rows of different clusters are independent
    strata: Ints | None  # each has a level of the outcome, or a baseline, of its own


class Contrast(NamedTuple):
    estimate: float
    error: float  # its standard error, widened so that the normal distribution gives the 95% interval
    curved: bool = False


class _Terms:
    """A column's line or levels, and the curves that may go with them: a natural cubic spline."""

    def __init__(self, column: Numbers) -> None:
        values, self._nominal = column
        self._distinct, self._centre, self._spread = np.unique(values), values.mean(), values.std() or 1.0
        count = 4 if len(values) < 1500 else 6
        knots = self._distinct if len(self._distinct) <= count else np.quantile(values, np.linspace(0.04, 0.96, count))
        self._knots = (np.unique(knots) - self._centre) / self._spread

    def lines(self, values: Floats) -> Floats:
        if self._nominal:
            return (values == self._distinct[1:, None]).astype(float)
        return ((values - self._centre) / self._spread)[None]

    def curves(self, values: Floats) -> Floats:
        if self._nominal or len(self._knots) < 3:
            return np.zeros((0, len(values)))
        cubes = np.maximum(self.lines(values) - self._knots[:, None], 0) ** 3
        steps = (cubes[:-1] - cubes[-1]) / (self._knots[-1] - self._knots[:-1, None])
        # Beyond its knots the spline is straight, and the square lets it bend there too.
        square = self.lines(values)[: len(self._distinct) > len(self._knots) + 1] ** 2
        return np.vstack([steps[:-1] - steps[-1], square])


def contrast(
    outcome: Floats,
    treatment: Numbers,
    at: tuple[float, float],
    covariates: Sequence[Numbers],
    rows: Rows,
    hazards: Floats | None = None,
) -> Contrast:
    """For rows without gaps. With `hazards`, as in `Variable`, the `outcome` is their martingale residual."""
    count, root = len(outcome), np.sqrt(rows.weights / rows.weights.mean())
    strata = np.zeros(count, np.int64) if rows.strata is None else np.unique(rows.strata, return_inverse=True)[1]

    def cleared(terms: Floats) -> Floats:
        means = group_means(terms * root**2, strata) / group_means(root[None] ** 2, strata)
        return (terms - means[:, strata]) * root

    own, others = _Terms(treatment), [(_Terms(column), column.values) for column in covariates]
    lines = [terms.lines(values) for terms, values in others]
    curves, room = [terms.curves(values) for terms, values in others], (count - int(strata.max())) / _ROWS_A_TERM
    fixed = np.vstack([np.zeros((0, count)), *lines, *curves * (sum(map(len, lines + curves)) < room)])
    plain = [line for line in lines if len(line) == 1][:_MOST_PAIRED]
    moving = [(lambda x: own.curves(x), _CURVE)]
    moving += [(lambda x, z=z: own.lines(x) * z, _PRODUCT) for z in plain if hazards is None]  # type: ignore[misc]

    base, response = cleared(np.vstack([own.lines(treatment.values), fixed])), cleared(outcome[None])[0]
    inverse = np.linalg.pinv(base @ base.T, 1e-10, hermitian=True)
    left = response - response @ base.T @ inverse @ base

    def pays(terms: Floats, bar: float) -> bool:
        if not len(terms) or len(base) + len(terms) > room:
            return False
        terms = cleared(terms)
        scores = (terms - terms @ base.T @ inverse @ base) * left
        statistic = scores.sum(axis=1) @ np.linalg.pinv(scores @ scores.T, 1e-10, hermitian=True) @ scores.sum(axis=1)
        return bool(statistic > len(terms) + bar * math.sqrt(2 * len(terms)))

    chosen = [form for form, bar in moving if pays(form(treatment.values), bar)]
    products = [a * b for a, b in combinations(plain, 2) if pays(a * b, _PRODUCT)]

    def of_treatment(values: Floats) -> Floats:
        return np.vstack([own.lines(values), *(form(values) for form in chosen)])

    terms = np.vstack([of_treatment(treatment.values), fixed, *products])
    change = of_treatment(np.full(count, at[1])) - of_treatment(np.full(count, at[0]))
    direction = np.pad(change @ root**2 / count, (0, len(terms) - len(change)))
    design = cleared(terms)
    inverse = np.linalg.pinv(gram := design @ design.T, 1e-10, hermitian=True)
    freedom = min(count - strata.max() - 1 - len(terms), len(np.unique(rows.clusters)) - 1)
    if freedom < 2 or not direction.any() or np.abs(gram @ inverse @ direction - direction).max() > 1e-4:
        raise InputError(
            "The treatment hardly varies once the other columns are held fixed, so no effect can be estimated."
        )
    if hazards is None:
        slopes, pulls = inverse @ design @ response, inverse @ design
        leverage = np.minimum(np.vecdot(pulls.T, design.T), 0.9)
        influence = direction @ pulls * (response - slopes @ design) / (1 - leverage)
        influence += root**2 * (slopes[: len(change)] @ change - direction @ slopes) / count
    else:
        slopes, influences = cox(hazards, terms - terms.mean(axis=1, keepdims=True), root**2, strata)
        influence = direction @ influences
    error = np.linalg.norm(np.bincount(rows.clusters, influence)) * math.sqrt(1 + 1 / freedom)
    return Contrast(float(direction @ slopes), float(error * stdtrit(freedom, 0.975) / 1.96), moving[0][0] in chosen)

"""What one parent would add to a child if both were Gaussian underneath, however they were recorded.

That is the same in both directions. So it is the mark that an edge must beat before its shape can direct it.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Floats
from jointcausal.families.design import PSEUDO_ROWS
from jointcausal.families.model import Model

_MOST_ROWS = 20_000


class _Latent(NamedTuple):
    """For each row, the stretch of a standard Gaussian that its value stands for, with its mean and variance there."""

    low: Floats
    high: Floats
    mean: Floats
    variance: Floats


class Copula:
    def __init__(self, model: Model) -> None:
        self._model, self._rows = model, min(model.table.rows, _MOST_ROWS)
        self._latent = cache(self._uncover)

    def gain(self, child: int, parent: int, others: list[int]) -> float:
        """Of an ordered or yes/no parent for such a child, beside `others`."""
        scorer, regime = self._model.scorer, self._model.scorer.regime[child]
        weights = scorer.design.weights[regime, PSEUDO_ROWS:][: self._rows].astype(float)
        weights /= weights.sum()
        lead = self._likelihood(child, [*others, parent], weights) - self._likelihood(child, others, weights)
        return float(scorer.rows[regime] * lead - scorer.charge[regime])

    def _likelihood(self, child: int, parents: list[int], weights: Floats) -> float:
        """A row, by regression on the parents' means, and EM for what the child's ties hide."""
        design, low, high, mean, variance = self._model.scorer.design, *self._latent(child)
        terms, hidden = [np.ones((1, self._rows))], [np.zeros((1, self._rows))]
        for at in parents:
            if design.least[at] > 1:
                terms.append(
                    design.columns[design.start[at] : design.start[at + 1], PSEUDO_ROWS:][:, : self._rows].astype(float)
                )
                hidden.append(np.zeros_like(terms[-1]))
            else:
                terms.append(self._latent(at).mean[None])
                hidden.append(self._latent(at).variance[None])
        x, unseen = np.vstack(terms), np.vstack(hidden)
        projection = np.linalg.pinv((x * weights) @ x.T, hermitian=True) @ (x * weights)
        for _ in range(1 + min(int(60 * weights @ variance), 20)):
            slopes = projection @ mean
            centre, blur = slopes @ x, slopes**2 @ unseen
            left = float(weights @ ((mean - centre) ** 2 + variance))
            spread = np.sqrt(max(left - float(weights @ blur), left / 10, 1e-9) + blur)
            chance, mean, variance = _within((low - centre) / spread, (high - centre) / spread)
            mean, variance = centre + spread * mean, spread**2 * variance
        return float(weights @ np.log(chance))

    def _uncover(self, at: int) -> _Latent:
        from scipy.special import ndtri

        _, which, counts = np.unique(
            self._model.table.values[at, : self._rows], return_inverse=True, return_counts=True
        )
        cuts = ndtri(np.append(0, counts.cumsum()) / self._rows).clip(-8, 8)
        _, mean, variance = _within(cuts[:-1], cuts[1:])
        return _Latent(cuts[:-1][which], cuts[1:][which], mean[which], variance[which])


def _within(low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
    """The chance that a standard Gaussian lies between these, and its mean and variance if it does."""
    from scipy.special import ndtr

    side = np.where(low > 0, -1, 1)  # the lower tail keeps its digits
    chance = np.maximum(side * (ndtr(side * high) - ndtr(side * low)), 1e-30)
    at_low, at_high = (np.exp(-(end**2) / 2) / np.sqrt(2 * np.pi) / chance for end in (low, high))
    mean = np.clip(at_low - at_high, low, high)
    return chance, mean, np.clip(1 + low * at_low - high * at_high - mean**2, 0, np.minimum((high - low) ** 2 / 12, 1))

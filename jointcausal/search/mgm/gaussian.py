"""The part of the pseudolikelihood that needs only a covariance matrix."""

import math

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.compiled.decorators import summing
from jointcausal.search.mgm.blocks import Blocks, Singles, combine


class GaussianLoss:
    """The first `count` variables, each regressed on its neighbours with a precision of its own.

    Variable j owns the columns `start[j]:start[j + 1]`. The precisions have a closed form given the slopes,
    so the solver never sees them.
    """

    def __init__(self, covariance: Floats, start: Ints, count: int) -> None:
        self.covariance = covariance.astype(np.float32)
        self.start, self.count = start, count
        self.precision = np.ones(count)
        self.variance = np.ones(len(start) - 1)  # of each variable, along its widest direction
        self.intercepts = np.zeros(0)  # centred columns need none
        self.intercept_curvature = np.zeros(0)
        # At the latest survey:
        self.value = math.nan
        self.unexplained = np.ones(len(start) - 1)  # the share of each variable's variance

    @property
    def is_exact(self) -> bool:
        """Whether `gradient` is right everywhere, and not only where a descent starts."""
        return True

    def sharpen(self) -> None:
        """Bring a `gradient` that is not exact closer to the true one."""

    def curvature(self, edges: Ints) -> Floats:
        """Roughly, the second derivative of the loss in the parameters of each edge."""
        a, b = edges.T
        own = np.concatenate([1 / self.precision, self.variance[self.count :]])
        usual = own[a] * self.variance[b] + own[b] * self.variance[a]
        # Two rare levels that go together bend the loss far more than their variances suggest.
        return np.where(edges.min(axis=1) < self.count, usual, np.sqrt(self.variance[a] * self.variance[b]))

    def gradient(self, blocks: Blocks, slopes: Floats, intercepts: Floats) -> tuple[Floats, Floats]:
        """By each use of a parameter, and by each intercept."""
        by_slope = np.zeros(len(slopes))
        _regress(self.covariance, self.start, blocks.first, blocks.other, slopes, self.precision, by_slope)
        return by_slope, intercepts

    def survey(self, blocks: Blocks, slopes: Floats, intercepts: Floats, out: Singles) -> None:
        """Make `out[c, u]` the derivative by the slope of column c on column u, for all of them."""
        self.value = self._full_gradient(blocks, slopes, intercepts, out)
        left, whole = (np.add.reduceat(cells.diagonal(), self.start[:-1]) for cells in (out, self.covariance))
        self.unexplained = np.clip(-left / np.maximum(whole, 1e-30), 1e-3, 1).astype(float)

    def _full_gradient(self, blocks: Blocks, slopes: Floats, intercepts: Floats, out: Singles) -> float:
        unused = np.empty(len(slopes))
        loss = _regress(self.covariance, self.start, blocks.first, blocks.other, slopes, self.precision, unused)
        end = self.start[self.count]
        precision = np.repeat(self.precision, np.diff(self.start[: self.count + 1]))
        scaled = slopes[: blocks.first[end]] / np.repeat(precision, np.diff(blocks.first[: end + 1]))
        combine(blocks.first, blocks.other, scaled, self.covariance, out[:end])
        out[:end] -= self.covariance[:end]
        return loss


@summing
def _regress(
    covariance: Singles, start: Ints, first: Ints, other: Ints, slopes: Floats, precision: Floats, out: Floats
) -> float:
    """Set the best precisions for the slopes, write the gradient to `out`, and return the loss."""
    loss = 0.0
    for variable in range(len(precision)):
        trace, cross, square = 1e-9, 0.0, 0.0
        for column in range(start[variable], start[variable + 1]):
            trace += covariance[column, column]
            low, high = first[column], first[column + 1]
            for i in range(low, high):
                out[i] = 0.0
            for j in range(low, high):
                if slopes[j]:
                    cross += slopes[j] * covariance[column, other[j]]
                    for i in range(np.uint64(low), np.uint64(high)):
                        out[i] += slopes[j] * covariance[other[j], np.uint64(other[i])]
            for i in range(low, high):
                square += slopes[i] * out[i]
        width = start[variable + 1] - start[variable]
        best = (width + math.sqrt(width * width + 4 * square * trace)) / (2 * trace)
        loss += (best * trace - 2 * cross + square / best - width * math.log(best)) / 2
        precision[variable] = best
        for column in range(start[variable], start[variable + 1]):
            for i in range(first[column], first[column + 1]):
                out[i] = out[i] / best - covariance[column, other[i]]
    return loss

"""Straight lines through a DAG with hidden roots, fitted to the columns' covariances by EM.

The hidden variables come after the columns. They are independent, and have variance 1.
"""

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.compiled.decorators import as_int, lean
from jointcausal.stats.moments import factorise, solve_upper

_LEAST_NOISE = 1e-3  # of a column's variance, so that no hidden variable becomes an exact copy of it


class Equations:
    """One for each expanded column. It also has the earlier columns of its own variable, so levels may go together."""

    def __init__(self, start: Ints, arcs: Ints) -> None:
        """`start` is as in `Moments`, for the variables that are seen."""
        self.width, size = int(start[-1]), len(start) - 1
        start = np.append(start, self.width + 1 + np.arange(max(arcs.max(initial=0) + 1 - size, 0)))
        widths, arcs = np.diff(start), np.vstack([arcs, np.arange(size).repeat(2).reshape(-1, 2)])
        cells = widths[arcs].prod(axis=1)
        parent, child = arcs.repeat(cells, axis=0).T
        across, down = np.divmod(np.arange(cells.sum()) - (cells.cumsum() - cells).repeat(cells), widths[child])
        terms = np.column_stack([start[child] + down, start[parent] + across])[(parent != child) | (across < down)]
        self._owner, self._member = terms[np.lexsort(terms.T[::-1])].T.copy()
        self._first = self._owner.searchsorted(np.arange(self.width + 1))
        self._seen = self._member < self.width
        self._slopes, self.variances = np.zeros(len(terms)), np.ones(self.width)

    def fit(self, covariance: Floats) -> None:
        most = int(np.diff(self._first).max()) + 1
        room = np.zeros(most, np.int64), np.zeros((most, most))
        _regress(covariance, self._first, self._member, self._slopes, self.variances, *room)

    def loadings(self, count: int) -> Floats:
        """[hidden, column]"""
        found, hidden = np.zeros((count, self.width)), ~self._seen
        found[self._member[hidden] - self.width, self._owner[hidden]] = self._slopes[hidden]
        return found

    def residuals(self, columns: Floats) -> Floats:
        """What the seen parents leave of each column, given some values of them all."""
        owner, member, slopes = self._owner[self._seen], self._member[self._seen], self._slopes[self._seen]
        return columns - np.bincount(owner, slopes * columns[member], self.width)

    def on_columns(self, weights: Floats) -> Floats:
        """From the weights of a sum of those residuals, the weights of the columns themselves."""
        owner, member, slopes = self._owner[self._seen], self._member[self._seen], self._slopes[self._seen]
        return weights - np.bincount(member, slopes * weights[owner], self.width)


class Estimate:
    """What a row says of the hidden variables: they are `weights @ row`, give or take the covariance `doubt`.

    `covariance` is that which is then expected of the columns and the hidden variables together.
    """

    def __init__(self, seen: Floats, weights: Floats, doubt: Floats) -> None:
        self.covariance = np.pad(seen, (0, len(weights))) if len(weights) else seen
        self.update(weights, doubt)

    def update(self, weights: Floats, doubt: Floats) -> None:
        width, whole = weights.shape[1], self.covariance
        shared = weights.astype(whole.dtype) @ whole[:width, :width]
        own = shared @ weights.T + doubt
        scale = own.diagonal()[:, None] ** -0.5
        self.weights, self.doubt = scale * weights, scale * doubt * scale.T
        whole[width:, :width], whole[:width, width:] = scale * shared, (scale * shared).T
        whole[width:, width:] = scale * own * scale.T

    def improve(self, equations: Equations, turns: int, rotate: bool = False) -> None:
        """By EM. If every hidden variable may act on every column, `rotate` them to act on few."""
        count = len(self.weights)
        for turn in range(turns if count else 0):
            equations.fit(self.covariance)
            loadings = equations.loadings(count)
            if rotate:
                loadings = np.linalg.cholesky(self.covariance[-count:, -count:]).T @ loadings
            if rotate and turn + 1 == turns:
                loadings = _varimax(loadings / np.sqrt(equations.variances + (loadings**2).sum(axis=0))) @ loadings
            pulls = loadings / equations.variances
            doubt = np.linalg.inv(np.eye(count) + pulls @ loadings.T).astype(float)
            self.update(doubt @ np.array([equations.on_columns(pull) for pull in pulls]), doubt)

    @property
    def entropy(self) -> float:
        """Nats a row, less those of variables that are not known at all. The score of knowing them owes this."""
        return float(np.linalg.slogdet(self.doubt)[1]) / 2


def _varimax(loadings: Floats) -> Floats:
    """Kaiser's rotation."""
    rotation = np.eye(len(loadings))
    for _ in range(30):
        turned = rotation @ loadings
        slope = (turned**3 - turned * (turned**2).mean(axis=1, keepdims=True)) @ loadings.T
        # A full step can swing to and fro for ever.
        left, _, right = np.linalg.svd(slope + (turned**4).sum(axis=1, keepdims=True) / 2 * rotation)
        rotation = left @ right
    return rotation


@lean
def _regress(
    covariance: Floats, first: Ints, member: Ints, slopes: Floats, variances: Floats, columns: Ints, factor: Floats
) -> None:
    for column in range(len(variances)):
        count, own = first[column + 1] - first[column], slopes[first[column] :]
        for at in range(count):
            columns[at] = member[first[column] + at]
        columns[count] = column
        factorise(covariance, columns, as_int(0), count + 1, factor)
        for at in range(count):
            own[at] = factor[count, at]
        solve_upper(factor, own, count)
        variances[column] = max(factor[count, count] ** -2 if factor[count, count] else 0.0, _LEAST_NOISE)

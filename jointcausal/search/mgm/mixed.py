"""The pseudolikelihood of a table with discrete columns."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.search.mgm.blocks import Blocks, Singles, combine, correlate
from jointcausal.search.mgm.gaussian import GaussianLoss

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
_CHUNK_CELLS = 1 << 18  # about what stays in a core's cache
_SAMPLE = 12_000  # rows


def contrasts(levels: int) -> Floats:
    """An orthonormal basis, by column, of the vectors over the levels that sum to 0.

    The optimum's blocks sum to 0 along each discrete side, so this basis loses nothing and keeps their norms.
    """
    return np.linalg.qr(np.tril(np.ones((levels, levels))))[0][:, 1:]


class MixedLoss(GaussianLoss):
    """Adds a multinomial regression for each discrete variable.

    Of the rows of `values`, which have no gaps, it keeps the `variables` that vary, in order of their number
    of levels with the continuous first. Levels that do not occur are dropped.

    In a long table the gradient is that of a sample, plus what that was off by at the first call with these blocks.
    """

    def __init__(self, values: Floats, discrete: Ints, mapper: Mapper = map) -> None:
        varying = np.flatnonzero(np.ptp(values, axis=1) > 0)
        counts = {j: np.bincount(values[j].astype(np.intp)) for j in varying[discrete[varying] > 0]}
        levels = np.array([np.count_nonzero(counts.get(j, 0)) for j in varying], np.int64)
        order = np.argsort(levels, kind="stable")
        self.variables, self.levels = varying[order], levels[order]
        self.rows, self._map = values.shape[1], mapper
        start = np.concatenate([[0], np.cumsum(np.maximum(self.levels - 1, 1))])
        count = len(varying) - len(counts)
        bases = {int(size): contrasts(size) for size in np.unique(self.levels[count:])}
        self.shares = [counts[j][counts[j] > 0] / self.rows for j in self.variables[count:]]

        step = max(_CHUNK_CELLS // max(start[-1], 1), 512)
        parts = -(-self.rows // step)
        cuts = np.arange(1, parts) * self.rows // parts
        self._chunks = [np.empty((start[-1], size), np.float32) for size in np.diff([0, *cuts, self.rows])]
        self._anchor: Blocks | None = None
        self._sampled, rows = parts, np.arange(self.rows)
        if self.rows > 3 * _SAMPLE:
            self._sampled, rows = -(-_SAMPLE // step), np.random.default_rng(0).permutation(self.rows)
        for at, j in enumerate(self.variables):
            if at < count:
                columns = ((values[j] - values[j].mean()) / values[j].std())[None, rows]
            else:
                basis = bases[self.levels[at]]
                centred = (basis - self.shares[at - count] @ basis)[np.cumsum(counts[j] > 0) - 1]
                columns = centred.T.astype(np.float32).take(values[j, rows].astype(np.intp), axis=1)
            for chunk, part in zip(self._chunks, np.split(columns, cuts, axis=1), strict=True):
                chunk[start[at] : start[at + 1]] = part
        covariance = np.zeros((start[-1], start[-1]))
        for chunk in self._chunks:
            covariance += chunk @ chunk.T
        super().__init__(covariance / self.rows, start, count)
        self._describe_discrete(bases)

    def _describe_discrete(self, bases: dict[int, Floats]) -> None:
        start, count = self.start, self.count
        self.weights = np.ones(len(self.variables))  # of the penalty, by Lee and Hastie
        self.freedom = np.ones(len(self.variables))  # the effective number of columns
        means, intercepts = [np.zeros(0)], [np.zeros(0)]
        for at, share in enumerate(self.shares, count):
            own = slice(start[at], start[at + 1])
            self.weights[at] = np.sqrt(share @ (1 - share))
            spreads = np.linalg.eigvalsh(self.covariance[own, own].astype(float))
            self.variance[at], self.freedom[at] = spreads[-1], spreads.sum() ** 2 / (spreads @ spreads)
            means.append(share @ bases[len(share)])
            intercepts.append(np.log(share) @ bases[len(share)])
        self._means = np.concatenate(means).astype(np.float32)[:, None]
        self.intercepts = np.concatenate(intercepts)
        self.intercept_curvature = np.repeat(self.variance, np.diff(start))[start[count] :]
        self._groups = [
            (
                slice(*start[self.levels.searchsorted([size, size + 1])] - start[count]),
                basis.astype(np.float32),
            )
            for size, basis in bases.items()
        ]

    def gradient(self, blocks: Blocks, slopes: Floats, intercepts: Floats) -> tuple[Floats, Floats]:
        by_slope, _ = super().gradient(blocks, slopes, intercepts)
        if not self._groups:
            return by_slope, intercepts
        gradient = self._by_rows(blocks, slopes, intercepts, self._chunks[: self._sampled])
        if not self.is_exact:
            if blocks is not self._anchor:
                self._anchor, self._error = blocks, self._by_rows(blocks, slopes, intercepts, self._chunks) - gradient
            gradient += self._error
        return by_slope + gradient[: len(slopes)], gradient[len(slopes) :]

    @property
    def is_exact(self) -> bool:
        return self._sampled >= len(self._chunks) or not self._groups

    def sharpen(self) -> None:
        self._sampled *= 4

    def _by_rows(self, blocks: Blocks, slopes: Floats, intercepts: Floats, chunks: list[Singles]) -> Floats:
        first = blocks.first[self.start[self.count] :]

        def of_chunk(chunk: Singles) -> Floats:
            residuals, _ = self._residuals(blocks, slopes, intercepts, False, chunk)
            products = np.zeros(len(slopes))
            correlate(first, blocks.other, residuals, chunk, products)
            return np.append(products, residuals.sum(axis=1))

        return np.sum(list(self._map(of_chunk, chunks)), axis=0) / sum(chunk.shape[1] for chunk in chunks)

    def _full_gradient(self, blocks: Blocks, slopes: Floats, intercepts: Floats, out: Singles) -> float:
        loss = super()._full_gradient(blocks, slopes, intercepts, out)
        ours = out[self.start[self.count] :]
        ours[:] = 0
        results = self._map(partial(self._residuals, blocks, slopes, intercepts, True), self._chunks)
        for chunk, (residuals, part) in zip(self._chunks, results, strict=True):
            ours += residuals @ chunk.T
            loss += part / self.rows
        ours /= self.rows
        return loss

    def _residuals(
        self, blocks: Blocks, slopes: Floats, intercepts: Floats, with_loss: bool, chunk: Singles
    ) -> tuple[Singles, float]:
        """Expected less observed values of the discrete columns, and their summed loss if it is wanted."""
        first = self.start[self.count]
        observed = chunk[first:]
        out = np.empty_like(observed)
        combine(blocks.first[first:], blocks.other, slopes, chunk, out)
        out += intercepts.astype(np.float32)[:, None]
        loss = -float((out * (observed + self._means)).sum(dtype=float)) if with_loss else 0.0
        for columns, basis in self._groups:
            predictors = out[columns].reshape(-1, len(basis) - 1, chunk.shape[1])
            odds = basis @ predictors if len(basis) > 2 else basis * predictors
            top = odds.max(axis=1, keepdims=True)
            odds -= top
            np.exp(odds, out=odds)
            total = odds.sum(axis=1, keepdims=True)
            if with_loss:
                loss += float((np.log(total) + top).sum(dtype=float))
            np.matmul(basis.T, odds, out=predictors)
            predictors /= total
        out -= observed
        out -= self._means
        return out, loss

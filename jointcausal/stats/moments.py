"""Covariances of a table whose discrete columns are expanded to indicators, and regressions on them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.compiled.decorators import inline, lean, lean_inline
from jointcausal.table.model import Table
from jointcausal.threads import each

COLLINEAR = 1e-9  # the residual variance, of a unit, below which a column adds nothing
_CHUNK_CELLS, _BAND = 1 << 22, 512
_MOST_FINE = 5000  # columns whose covariance is in double precision
_WIDE = 24  # columns a variable, beyond which counting beats multiplying


class Moments(NamedTuple):
    """Variable j owns the columns `start[j]:start[j + 1]` of `covariance`."""

    covariance: Floats
    start: Ints
    rows: float


def blocks(table: Table) -> Ints:
    """Where each variable's columns start: one if it is continuous, else one fewer than its levels."""
    return np.concatenate([[0], np.cumsum(np.maximum(table.levels - 1, 1))]).astype(np.int64)


def embed(table: Table, rows: slice = slice(None)) -> Floats:
    """The expanded columns, one to a row of the array, with NaN for gaps.

    Each variable's block has mean 0 and the identity as its covariance, so the coding of levels can only
    rotate it. Level k is set against the later levels, since such contrasts are orthogonal.
    """
    return _expand(table.values[:, rows], blocks(table), _contrasts(table))


def moments(table: Table) -> Moments:
    """The covariance of a table without gaps."""
    start, contrasts = blocks(table), _contrasts(table)
    width = int(start[-1])
    if width > _WIDE * table.size:
        return Moments(_by_counting(table, contrasts), start, float(table.rows))
    found = covariance_of(lambda rows: _expand(table.values[:, rows], start, contrasts), width, table.rows)
    return Moments(found, start, float(table.rows))


def covariance_of(columns: Callable[[slice], Floats], width: int, rows: int) -> Floats:
    """`columns` gives some of their rows. A very large covariance is in single precision, and never held twice."""
    found, means = np.zeros((width, width), precision_for(width)), np.zeros(width)
    step, bands = max(_CHUNK_CELLS // max(width, 1), width), [slice(at, at + _BAND) for at in range(0, width, _BAND)]
    parts = [slice(first, first + step) for first in range(0, rows, step)]

    def add(part: slice, onto: Floats) -> tuple[Floats, Floats]:
        chunk = columns(part)
        sums, chunk = chunk.sum(axis=1), chunk.astype(found.dtype, copy=False)

        def add_band(band: slice) -> None:
            onto[band, band.start :] += chunk[band] @ chunk[band.start :].T / rows

        list(each(add_band, bands, chunk.size))
        return onto, sums / rows

    if len(bands) > 1 or len(parts) == 1:
        means += sum(add(part, found)[1] for part in parts)
    else:
        for products, share in each(lambda part: add(part, np.zeros((width, width))), parts, _CHUNK_CELLS):
            found, means = found + products, means + share

    def mirror(band: slice) -> None:
        for later in bands[bands.index(band) + 1 :]:
            found[later, band] = found[band, later].T

    list(each(mirror, bands, width * _BAND))
    for band in bands if abs(means).max() > 1e-12 else ():
        found[band] -= np.outer(means[band], means)
    return found


def precision_for(width: int) -> type[np.floating]:
    return np.float64 if width <= _MOST_FINE else np.float32


def _by_counting(table: Table, contrasts: dict[int, Floats]) -> Floats:
    """The same covariance from one cross-table a pair. A number is a variable of one level, times its value."""
    coding = [contrasts[at][:, :-1] if at in contrasts else np.ones((1, 1)) for at in range(table.size)]
    codes = [column.astype(np.intp) * (at in contrasts) for at, column in enumerate(table.values)]
    factors = [1.0 if at in contrasts else column for at, column in enumerate(table.values)]
    shares, start = np.full(table.rows, 1 / table.rows), blocks(table)
    products, means = np.empty((start[-1], start[-1])), []
    for a, left in enumerate(coding):
        own, weighted = slice(start[a], start[a + 1]), shares * factors[a]
        means.append(left @ np.bincount(codes[a], weighted, left.shape[1]))
        for b, right in enumerate(coding[: a + 1]):
            shape, other = (left.shape[1], right.shape[1]), slice(start[b], start[b + 1])
            cells = np.bincount(codes[a] * shape[1] + codes[b], weighted * factors[b], math.prod(shape))
            products[own, other] = left @ cells.reshape(shape) @ right.T - np.outer(means[a], means[b])
            products[other, own] = products[own, other].T
    return products


def contrasts(table: Table, variable: int) -> Floats:
    """The value of each of a discrete variable's columns at each level, and last at a gap."""
    levels = int(table.levels[variable])
    counts = np.bincount(table.codes(variable), minlength=levels)[:levels]
    share = counts / max(counts.sum(), 1)
    later, own = (np.cumsum(share[::-1])[::-1] - share)[:-1, None], share[:-1, None]
    beyond = np.arange(levels + 1) - np.arange(levels - 1)[:, None]
    spread = np.sqrt(np.maximum(own * later * (own + later), 0))
    found = (later * (beyond == 0) - own * (beyond > 0)) / np.where(spread > 1e-15, spread, np.inf)
    found[:, -1] = np.nan
    return found


def _contrasts(table: Table) -> dict[int, Floats]:
    return {variable: contrasts(table, variable) for variable in np.flatnonzero(table.levels > 1).tolist()}


def _expand(values: Floats, start: Ints, contrasts: dict[int, Floats]) -> Floats:
    expanded = np.repeat(values, np.diff(start), axis=0)
    for variable, contrast in contrasts.items():
        codes = np.fmin(values[variable], contrast.shape[1] - 1).astype(np.intp)
        contrast.take(codes, axis=1, out=expanded[start[variable] : start[variable + 1]], mode="clip")
    return expanded


@lean_inline
def append_block(start: Ints, variable: int, columns: Ints, end: int) -> int:
    """Write a variable's columns at `columns[end:]`, and return the new end."""
    for column in range(start[variable], start[variable + 1]):
        columns[end] = column
        end += 1
    return end


@lean
def factorise(covariance: Floats, columns: Ints, first: int, end: int, factor: Floats) -> tuple[float, int]:
    """Extend the Cholesky factor of `columns[:first]` to `columns[:end]`.

    Returns the determinant of the new columns' covariance given the old, as a logarithm, and their rank. The
    diagonal of `factor` holds reciprocals, with 0 for a column that is collinear with earlier ones; such a
    column counts as `COLLINEAR` in the determinant.
    """
    log_determinant, rank = 0.0, 0
    for i in range(first, end):
        variance = _solve_row(covariance, columns, i, 0, i, factor, covariance[columns[i], columns[i]])
        rank += _set_pivot(factor, i, variance)
        log_determinant += math.log(max(variance, COLLINEAR))
    return log_determinant, rank


@lean_inline
def dependence(
    covariance: Floats, columns: Ints, given: int, first: int, end: int, factor: Floats
) -> tuple[float, int]:
    """Twice the log-likelihood a row that Y adds to X given S (minus log Wilks' lambda), and Y's rank given S.

    S is `columns[:given]`, X is `columns[given:first]` and Y is `columns[first:end]`. `factor` must hold the
    factor of S and X, which is kept, so that many Y can be tried. It needs `2 * end` rows.
    """
    ratio, log_ratio, rank = 1.0, 0.0, 0
    for i in range(first, end):
        alone = _solve_row(covariance, columns, i, 0, given, factor, covariance[columns[i], columns[i]])
        with_x = _solve_row(covariance, columns, i, given, i, factor, alone)
        _set_pivot(factor, i, with_x)
        # Row `end + i` continues a second factor, of Y given S alone, which shares the columns of S.
        for j in range(first, i):
            entry = covariance[columns[j], columns[i]]
            for k in range(given):
                entry -= factor[i, k] * factor[j, k]
            for k in range(first, j):
                entry -= factor[end + i, k] * factor[end + j, k]
            entry *= factor[end + j, j]
            factor[end + i, j] = entry
            alone -= entry * entry
        if alone > COLLINEAR:
            rank += 1
            ratio *= alone / max(with_x, COLLINEAR)
            if ratio > 1e200:
                ratio, log_ratio = 1.0, log_ratio + math.log(ratio)
        if i + 1 < end:
            factor[end + i, i] = 1 / math.sqrt(alone) if alone > COLLINEAR else 0.0
    return max(log_ratio + math.log(ratio), 0.0), rank


@inline
def _solve_row(
    covariance: Floats, columns: Ints, i: int, first: int, end: int, factor: Floats, variance: float
) -> float:
    """Fill `factor[i, first:end]`, and return what is left of `variance`."""
    for j in range(first, end):
        entry = covariance[columns[j], columns[i]]
        for k in range(j):
            entry -= factor[i, k] * factor[j, k]
        entry *= factor[j, j]
        factor[i, j] = entry
        variance -= entry * entry
    return variance


@inline
def _set_pivot(factor: Floats, i: int, variance: float) -> bool:
    factor[i, i] = 1 / math.sqrt(variance) if variance > COLLINEAR else 0.0
    return variance > COLLINEAR


@lean
def solve_lower(factor: Floats, vector: Floats, count: int) -> float:
    """Divide by a factor from `factorise`, in place. Returns the squared length of the outcome."""
    total = 0.0
    for i in range(count):
        value = vector[i]
        for j in range(i):
            value -= factor[i, j] * vector[j]
        vector[i] = value * factor[i, i]
        total += vector[i] ** 2
    return total


@lean
def solve_upper(factor: Floats, vector: Floats, count: int) -> None:
    """The same with its transpose."""
    for i in range(count - 1, -1, -1):
        vector[i] *= factor[i, i]
        for j in range(i):
            vector[j] -= factor[i, j] * vector[i]

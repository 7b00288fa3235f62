"""Columns that repeat another, or are an exact linear function of others."""

from itertools import pairwise

import numpy as np

from jointcausal.arrays import Bools, Floats

_EXACT = 1e-10  # share of variance left unexplained; what rounding to six digits leaves is less
_SPARE_ROWS = 10  # with fewer rows than this beyond the columns, any table is collinear


def duplicates(values: Floats, levels: dict[int, int]) -> dict[int, int]:
    """For each row that repeats an earlier one, up to units, sign or the coding of levels, that earlier one.

    `levels` has the rows to compare. Only those with the same random projection are compared in full.
    """
    weights = np.random.default_rng(0).uniform(-0.5, 0.5, size=(values.shape[1],))
    marks = {row: _mark(values[row], count, weights) for row, count in levels.items()}
    order = sorted(levels, key=lambda row: (levels[row], marks[row]))
    groups = [[order[0]]] if order else []
    for last, row in pairwise(order):
        is_near = levels[row] == levels[last] and marks[row] - marks[last] < 1e-5 * len(weights) ** 0.5
        if is_near and _are_same(values[row], values[last], levels[row]):
            groups[-1].append(row)
        else:
            groups.append([row])
    return {row: min(group) for group in groups for row in sorted(group)[1:]}


def collinear(values: Floats, rows: list[int]) -> list[int]:
    """Those of `rows` that take part in an exact linear relation, where none of them has a gap."""
    if not 3 <= len(rows) <= values.shape[1] - _SPARE_ROWS:
        return []
    complete = np.flatnonzero(~np.isnan(values)[rows].any(axis=0))
    if len(complete) < len(rows) + _SPARE_ROWS:
        return []
    if not _dependent(values[rows, : complete[: 2 * len(rows) + 1000][-1] + 1]).any():
        return []  # the usual case, settled on the first rows
    varying = [row for row in rows if np.ptp(values[row, complete]) > 0]
    return np.compress(_dependent(values[varying]), varying).tolist()


def _dependent(block: Floats) -> Bools:
    gaps = np.isnan(block).any(axis=0)
    if gaps.any():
        block = block[:, ~gaps]
    block -= block.mean(axis=1, keepdims=True)
    covariance = block @ block.T / block.shape[1]
    try:
        np.linalg.cholesky(covariance - _EXACT * np.eye(len(block)))
    except np.linalg.LinAlgError:
        variances, directions = np.linalg.eigh(covariance)
        return (directions[:, variances < _EXACT] ** 2).sum(axis=1) > 1e-8
    return np.zeros(len(block), bool)


def _mark(column: Floats, levels: int, weights: Floats) -> float:
    if levels:
        sums = np.bincount(np.fmin(column, levels).astype(np.intp), weights)
        return float(sums @ sums) ** 0.5
    mark = abs(float(column @ weights))
    return abs(float(np.nan_to_num(column) @ weights)) if np.isnan(mark) else mark


def _are_same(one: Floats, other: Floats, levels: int) -> bool:
    present = ~np.isnan(one)
    if (np.isnan(other) == present).any():
        return False
    one, other = one[present], other[present]
    if levels:
        return len(np.unique(one * levels + other)) == levels
    return abs(float(one @ other)) / len(one) > 1 - _EXACT

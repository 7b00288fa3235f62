"""Columns that repeat another, or are an exact linear function of others."""

from itertools import pairwise

import numpy as np

from jointcausal.arrays import Floats

_EXACT = 1e-10  # share of variance left unexplained; what rounding to six digits leaves is less
_SPARE_ROWS = 10  # with fewer rows than this beyond the columns, any table is collinear


def duplicates(values: Floats, levels: dict[int, int]) -> dict[int, int]:
    """For each row that repeats an earlier one, up to units, sign or the coding of levels, that earlier one.

    `levels` has the rows to compare. Only those with the same random projection are compared in full.
    """
    weights = np.random.default_rng(0).random(values.shape[1]) - 0.5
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
    """Those of `rows` that take part in an exact linear relation."""
    enough = len(rows) + _SPARE_ROWS
    if len(rows) < 3 or values.shape[1] < enough:
        return []
    if not _dependent(values[rows, : 2 * enough + 1000], strict=True).any():  # the usual case, settled early
        return []
    return np.compress(_dependent(values[rows], strict=False), rows).tolist()


def _dependent(block: Floats, strict: bool) -> np.ndarray:
    gaps = np.isnan(block)
    tested = np.ones(len(block), bool)
    complete = ~gaps.any(axis=0)
    if np.count_nonzero(complete) < len(block) + _SPARE_ROWS:
        if strict:
            return tested
        tested, complete = ~gaps.any(axis=1), np.ones_like(complete)
    if not (tested.all() and complete.all()):
        block = block[np.ix_(tested, complete)]
    block -= block.mean(axis=1, keepdims=True)
    gram = block @ block.T
    varies = gram.diagonal() > _EXACT
    if strict and not varies.all():
        return tested
    tested[tested] = varies
    scale = np.sqrt(gram.diagonal()[varies])
    gram = gram[np.ix_(varies, varies)] / scale / scale[:, None]
    try:
        np.linalg.cholesky(gram - _EXACT * np.eye(len(gram)))
    except np.linalg.LinAlgError:
        spreads, directions = np.linalg.eigh(gram)
        tested[tested] = (directions[:, spreads < _EXACT] ** 2).sum(axis=1) > 1e-8
        return tested
    return np.zeros_like(tested)


def _mark(column: Floats, levels: int, weights: Floats) -> float:
    if levels:
        sums = np.bincount(np.fmin(column, levels).astype(np.intp), weights)
        return float(sums @ sums) ** 0.5
    mark = abs(float(column @ weights))
    return mark if mark == mark else abs(float(np.nan_to_num(column) @ weights))


def _are_same(one: Floats, other: Floats, levels: int) -> bool:
    present = ~np.isnan(one)
    if (np.isnan(other) == present).any():
        return False
    one, other = one[present], other[present]
    if levels:
        return len(np.unique(one * levels + other)) == levels
    return abs(one @ other) / len(one) > 1 - _EXACT

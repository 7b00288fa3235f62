"""A Bayesian network fitted to a table, as flat arrays."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.table.model import Table

_FILLED_WEIGHT = 0.02  # a filled cell only repeats the last model, so it counts only where little else does
_MOST_CELLS = 1 << 16
_RIDGE, _PSEUDO_COUNT = 0.5, 0.05


class Network(NamedTuple):
    """Variable v has the arcs `first[v]:first[v + 1]`, and from `offset[v]` a matrix with a column a level.

    If it is `tabled`, each parent adds its code times its `stride` to the number of one row of log chances.
    Otherwise row 0 is the intercept, and each parent has its own rows from `stride` on, one a level: they
    sum to a mean, or to log odds.
    """

    levels: Ints
    first: Ints
    parent: Ints
    stride: Ints
    first_child: Ints
    child: Ints
    tabled: Bools
    offset: Ints
    parameters: Floats
    precision: Floats  # of a continuous variable about its mean


def fit_network(table: Table, filled: Floats, dag: Ints, interventions: Mapping[int, Bools]) -> Network:
    """`filled` is `table.values` with a guess in each gap."""
    dag, size = dag[np.lexsort(dag.T)], table.size
    first, seen = np.searchsorted(dag[:, 1], np.arange(size + 1)), ~np.isnan(table.values)
    strides, matrices, tabled, precision = [], [], np.zeros(size, np.bool_), np.ones(size)
    for variable in range(size):
        family = np.append(dag[first[variable] : first[variable + 1], 0], variable)
        levels = table.levels[family]
        weights = np.where(seen[family].all(axis=0), 1.0, _FILLED_WEIGHT * seen[variable] + 1e-6)
        weights[interventions.get(variable, [])] = 1e-6
        tabled[variable] = 0 < np.prod(levels, dtype=float) <= _MOST_CELLS and (len(family) < 3 or table.levels.all())
        if tabled[variable]:
            stride, matrix = _table(filled[family], levels, weights)
        else:
            stride, matrix, precision[variable] = _regression(filled[family], levels, weights)
        strides.append(stride)
        matrices.append(matrix.ravel())
    by_parent = dag[np.argsort(dag[:, 0], kind="stable")]
    return Network(
        table.levels,
        first,
        dag[:, 0].copy(),
        np.concatenate(strides),
        np.searchsorted(by_parent[:, 0], np.arange(size + 1)),
        by_parent[:, 1].copy(),
        tabled,
        np.cumsum([0, *map(len, matrices)]),
        np.concatenate(matrices),
        precision,
    )


def _table(family: Floats, levels: Ints, weights: Floats) -> tuple[Ints, Floats]:
    stride = np.cumprod(np.append(1, levels[:-1]))
    cells = stride[:-1] @ family[:-1] * levels[-1] + family[-1]
    counts = np.bincount(cells.astype(np.int64), weights, stride[-1] * levels[-1]).reshape(-1, levels[-1])
    overall = counts.sum(axis=0) + _PSEUDO_COUNT
    counts += _PSEUDO_COUNT * overall / overall.sum()
    return stride[:-1], np.log(counts / counts.sum(axis=1, keepdims=True))


def _regression(family: Floats, levels: Ints, weights: Floats) -> tuple[Ints, Floats, float]:
    """Least squares for a continuous child, and Fisher's linear discriminant for a discrete one."""
    blocks = [
        column == np.arange(count)[:, None] if count else column[None]
        for column, count in zip(family, levels, strict=True)
    ]
    stride = np.cumsum([1, *map(len, blocks[:-1])])[:-1]
    design, response, total = (
        np.vstack([np.zeros((0, len(weights))), *blocks[:-1]]),
        blocks[-1],
        weights.sum(),
    )
    centre = design @ weights / total
    design = design - centre[:, None]
    cross, scatter = (
        (design * weights) @ response.T,
        (design * weights) @ design.T + _RIDGE * np.eye(len(design)),
    )
    if levels[-1]:
        counts = response @ weights + _PSEUDO_COUNT
        means = cross / counts
        slopes = np.linalg.solve((scatter - cross @ means.T) / total, means)
        level, precision = np.log(counts) - (slopes * means).sum(axis=0) / 2, 1.0
    else:
        slopes, level = np.linalg.solve(scatter, cross), response @ weights / total
        residual = response[0] - level - slopes[:, 0] @ design
        precision = (max(total - len(design), 0) + 1) / (residual**2 @ weights + 1e-2)
    return stride, np.vstack([level - centre @ slopes, slopes]), float(precision)

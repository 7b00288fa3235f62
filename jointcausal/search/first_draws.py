"""Where the chain over the gaps starts: at draws from the joint Gaussian of the view's columns.

Gaps that are tightly tied move only slowly one at a time. Here a whole row is drawn at once, and no graph is needed.
"""

import math
import time

import numpy as np
from numpy.random import Generator

from jointcausal import tuning
from jointcausal.arrays import Bools, Floats, Singles
from jointcausal.stats.moments import blocks, contrasts, embed
from jointcausal.stats.view import View

_STEPS, _CELLS = 20, 1 << 19
_RIDGE = 0.1  # times the columns for each row


def first_draws(view: View, turns: int, random: Generator, deadline: float = math.inf) -> Floats:
    """The values of the view's table, with one of each column's own in each gap. The Gaussian is from `turns` of EM."""
    columns = embed(view).astype(np.float32)
    gaps = np.isnan(columns)
    columns[gaps] = random.standard_normal(np.count_nonzero(gaps))
    head = slice(tuning.ENOUGH_ROWS)
    width, rows = columns[:, head].shape
    for turn in range(turns if 2 * width < rows else 0):  # with fewer rows, it would fit anything
        if time.monotonic() > deadline:
            break
        mean, covariance = columns[:, head].mean(axis=1, keepdims=True), np.cov(columns[:, head])
        precision = np.linalg.inv(covariance + (1e-4 + _RIDGE * width / rows) * np.eye(width))
        part = head if turn + 1 < turns else slice(None)
        _redraw(columns[:, part], gaps[:, part], mean, precision, random, deadline)

    values, start = view.source.values.copy(), blocks(view)
    for at in np.flatnonzero(np.isnan(values).any(axis=1)).tolist():
        missing, drawn = np.isnan(values[at]), columns[start[at] : start[at + 1]]
        if view.levels[at]:
            levels = contrasts(view, at)[:, :-1]
            values[at, missing] = (2 * levels.T @ drawn[:, missing] - (levels**2).sum(axis=0)[:, None]).argmax(axis=0)
        elif missing.all():
            values[at] = 0
        elif view.reading.scaled[at] or view.source.levels[at] or view.source.variables[at].counted:
            lines, first = np.unique(view.values[at, ~missing], return_index=True)
            values[at, missing] = values[at, ~missing][first][
                ((lines[1:] + lines[:-1]) / 2).searchsorted(drawn[0, missing])
            ]
        else:
            seen = values[at, ~missing]
            values[at, missing] = seen.mean() + seen.std() * drawn[0, missing]
    return values


def _redraw(
    columns: Singles, gaps: Bools, mean: Singles, precision: Floats, random: Generator, deadline: float
) -> None:
    """Given the rest of each row, by conjugate gradients towards the mode of a density that noise has shifted."""
    gappy, incomplete = np.flatnonzero(gaps.any(axis=1)), np.flatnonzero(gaps.any(axis=0))
    inner = precision[np.ix_(gappy, gappy)]
    root, pulls = np.linalg.cholesky(inner).astype(np.float32), precision[gappy].astype(np.float32)
    inner = inner.astype(np.float32)
    for rows in np.array_split(incomplete, 1 + len(incomplete) * len(gappy) // _CELLS):
        if time.monotonic() > deadline:
            break
        free, now = gaps[np.ix_(gappy, rows)].astype(np.float32), columns[np.ix_(gappy, rows)]
        left = free * (root @ random.standard_normal(free.shape, np.float32) - pulls @ (columns[:, rows] - mean))
        direction, before = np.zeros_like(left), np.ones(len(rows), np.float32)
        for _ in range(min(_STEPS, int(free.sum(axis=0).max(initial=0)))):
            scaled = left / inner.diagonal()[:, None]
            size = np.einsum("ij,ij->j", left, scaled)
            if size.mean() < 1e-3:
                break
            direction, before = scaled + direction * (size / before), size + 1e-12
            change = free * (inner @ direction)
            step = size / (np.einsum("ij,ij->j", direction, change) + 1e-12)
            now += step * direction
            left -= step * change
        columns[np.ix_(gappy, rows)] = now

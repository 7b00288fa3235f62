"""What a group adds to each of its rows, and the table that has one row for each group."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.stats.series import group_means
from jointcausal.stats.view import view_of
from jointcausal.table.model import Sample, Table, Variable
from jointcausal.table.sampling import Sampling

_SLIP = 0.02  # the share of a steady column's variance that may lie within groups, as by errors of typing
_MOST_RATES = 2500  # groups. A category's rate is no true cause, and among more its error would pay for edges
_TURNS, _MOST_TERMS = 40, 400


def steady_columns(table: Table, groups: Ints) -> Bools:
    """Those that are the same in all rows of a group."""
    found = np.zeros(table.size, np.bool_)
    for at, column in enumerate(table.values):
        left = np.nan_to_num(column - group_means(column[None], groups)[0, groups]) / (np.nanstd(column) or 1)
        found[at] = np.mean(left**2) < _SLIP and np.mean(abs(left) > 1e-9) < 10 * _SLIP
    return found


def between(sample: Sample[Table], sampling: Sampling, steady: Bools) -> tuple[Sample[Table], Sampling]:
    """A row for each group: a steady column's value, another's mean or, if it has no order, its commonest level."""
    table, groups = sample.table, sampling.groups
    assert groups is not None
    variables, values, view = list(table.variables), np.empty((table.size, groups.max() + 1)), view_of(table)
    for at, variable in enumerate(table.variables):
        if steady[at] or (table.levels[at] > 2 and not variable.ordered):
            values[at] = _commonest(table.values[at], groups)
        else:
            values[at], variables[at] = group_means(view.values[at, None], groups)[0], Variable(raw=variable.raw)
        if not np.nanstd(values[at]) > 1e-9 * np.nanmax(abs(values[at]), initial=1):  # as in a balanced design
            values[at], variables[at] = filler(len(values[at]), at), Variable(raw=True)
    masks = {at: np.bincount(groups, ~mask) == 0 for at, mask in sample.interventions.items()}
    weights = None if sampling.weights is None else group_means(sampling.weights[None], groups)[0]
    small = Sample(
        replace(table, values=values, variables=tuple(variables)), {at: m for at, m in masks.items() if m.any()}
    )
    rows = np.arange(values.shape[1])
    if table.levels[~steady].any():
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MOST_RATES])
    return small.take(rows), Sampling(weights=weights).take(rows)


def filler(rows: int, seed: int) -> Floats:
    """Noise in place of a column that has nothing to say, so that rules can still name it."""
    return np.random.default_rng([seed, rows, 977]).standard_normal(rows)


def groups_matter(columns: Floats, groups: Ints) -> bool:
    """Whether the groups' means of any column differ more than by chance."""
    for column in columns:
        seen = ~np.isnan(column)
        counts, sums = np.bincount(groups[seen]), np.bincount(groups[seen], column[seen] - column[seen].mean())
        among, rows = np.count_nonzero(counts) - 1, int(seen.sum())
        share = (sums**2 / np.maximum(counts, 1)).sum() / (rows * column[seen].var() + 1e-30)
        usual = among / max(rows - 1, 1)
        if share - usual > (1.5 + math.sqrt(2 * math.log(len(columns) + 1))) * math.sqrt(
            2 * usual * (1 - usual) / rows
        ):
            return True
    return False


def group_shifts(now: Floats, before: Floats, groups: Ints, steps: Ints | None, random: Generator) -> Floats:
    """[column of `now` and then of `before`, group]: what to take away, so that the rest owes nothing to the group.

    That is the group's mean, unless rows depend on those `before` them. A short series' mean then holds its own
    noise (Nickell, 1981), so the shifts are fitted to its start and to a draw of its effects instead.
    """
    means, counts = (
        np.nan_to_num(np.vstack([group_means(now, groups), group_means(before, groups)])),
        np.bincount(groups),
    )
    size, terms = len(now), len(before)
    if steps is None or not terms or terms > _MOST_TERMS or len(counts) < 3 * (size + terms):
        return means
    order = np.lexsort((steps, groups))
    start = np.vstack([np.nan_to_num(before[:, order[counts.cumsum() - counts]]), np.ones(len(counts))])
    within = np.zeros((size + terms, size + terms))
    for rows in np.array_split(np.arange(len(groups)), 1 + len(groups) // 20_000):
        left = np.nan_to_num(np.vstack([now[:, rows], before[:, rows]]) - means[:, groups[rows]])
        within += left @ left.T
    known = np.vstack([_drawn_effects(within, np.vstack([means, start]), counts, size, random), start])
    return np.linalg.lstsq((known * counts**0.5).T, (means * counts**0.5).T, rcond=1e-8)[0].T @ known


def _drawn_effects(within: Floats, by_group: Floats, counts: Ints, size: int, random: Generator) -> Floats:
    """Of now = A before + B start + effect + noise, fitted by iterated least squares (Wooldridge, 2005).

    `by_group` has the means of both, and then the start. The effects come on axes on which they are independent.
    """
    lengths = np.unique(counts)
    scatters = np.array([(part := by_group[:, counts == length]) @ part.T for length in lengths])
    within, groups = np.pad(within, (0, len(by_group) - len(within))), len(counts)
    axes, spreads, ridge = np.eye(size), np.ones(size), 1e-7 * groups * np.eye(len(by_group) - size)
    for _ in range(_TURNS):
        slopes = np.empty((size, len(ridge)))
        for at, (axis, spread) in enumerate(zip(axes, spreads, strict=True)):
            products = within + np.tensordot(1 / (spread + 1 / lengths), scatters, 1)
            slopes[at] = np.linalg.solve(products[size:, size:] + ridge, axis @ products[:size, size:])
        residual = np.hstack([np.eye(size), -np.linalg.solve(axes, slopes)])
        noise = residual @ within @ residual.T / max(counts.sum() - groups, 1) + 1e-6 * np.eye(size)
        effects = residual @ scatters.sum(axis=0) @ residual.T / (groups - len(ridge) / 2) - noise * np.mean(1 / counts)
        whitening = np.linalg.inv(np.linalg.cholesky(noise))
        spreads, turns = np.linalg.eigh(whitening @ effects @ whitening.T)
        axes, spreads = turns.T @ whitening, spreads.clip(0, 1e6)
    doubt = spreads[:, None] / (1 + np.outer(spreads, counts))
    return doubt * counts * (axes @ residual @ by_group) + np.sqrt(doubt) * random.standard_normal(doubt.shape)


def _commonest(column: Floats, groups: Ints) -> Floats:
    seen, found = ~np.isnan(column), np.full(groups.max() + 1, np.nan)
    distinct, which = np.unique(column[seen], return_inverse=True)
    cells, counts = np.unique(groups[seen] * len(distinct) + which, return_counts=True)
    cells = cells[np.argsort(counts, kind="stable")]
    found[cells // len(distinct)] = distinct[cells % len(distinct)]
    return found

"""What a series needs beside its columns: how far back causes reach, and which rhythms it has."""

import math

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.table.sampling import Sampling

_FARTHEST, _ROWS_A_TERM, _MOST_TERMS, _ROWS = 7, 4, 1200, 20_000
_CLEAR = 5.0  # nats, beyond the log of the number of comparisons
_MOST_RHYTHMS, _FEWEST_CYCLES, _BAND, _FINER = 6, 3, 24, 8


def group_means(columns: Floats, groups: Ints) -> Floats:
    """[column, group], of the values that are there; NaN if none is."""
    means = np.empty((len(columns), groups.max() + 1))
    for column, mean in zip(columns, means, strict=True):
        seen = np.bincount(groups, ~np.isnan(column))
        mean[:] = np.bincount(groups, np.nan_to_num(column)) / np.where(seen, seen, np.nan)
    return means


def centred(columns: Floats, groups: Ints | None) -> Floats:
    """Within each group, with 0 for a gap."""
    groups = np.zeros(columns.shape[1], np.int64) if groups is None else groups
    return np.nan_to_num(columns - group_means(columns, groups)[:, groups], copy=False)


def lags_needed(columns: Floats, clock: Floats, sampling: Sampling) -> int:
    """The last lag at which some column clearly adds to what the nearer ones and the `clock` say of another."""
    rows, needed = columns.shape[1], 0
    earlier, whole = [np.arange(rows)], np.ones(rows, np.bool_)
    for lag in range(1, _FARTHEST + 1):
        earlier.append(sampling.earlier(lag))
        whole &= earlier[-1] >= 0
        kept = np.flatnonzero(whole)[:_ROWS]
        groups = None if sampling.groups is None else np.unique(sampling.groups[kept], return_inverse=True)[1]
        means = 1 if groups is None else groups.max(initial=0) + 1
        if whole.sum() < 0.4 * rows * (lag > 1) or len(kept) < 10 + (1.5 + 2 * (lag > 1)) * means:
            break
        # A wide table is judged a few columns at a time.
        width = max(min(len(kept) // _ROWS_A_TERM, _MOST_TERMS) // (lag + 1), 1)
        for block in np.array_split(columns, -(-len(columns) // width)):
            terms = centred(
                np.vstack([clock[:, kept], *(block[:, at[kept]] for at in (*earlier[1:], earlier[0]))]), groups
            )
            ties, freedom = _last_ties(terms, len(block)), max(len(kept) - means - len(terms), 1)
            chance = math.sqrt((2 * math.log(len(columns) * len(block) * _FARTHEST) + _CLEAR) / freedom)
            # Taking out a group's mean sets each of its rows against the others.
            bias = means / len(kept) * (0.5 + 1.5 * np.diag(ties.diagonal() < 0))
            needed = lag if (abs(ties) > chance + bias).any() else needed
    return needed


def rhythms(columns: Floats, sampling: Sampling) -> list[float]:
    """The frequencies, in cycles a step, of the sharp lines in any column's spectrum."""
    assert sampling.steps is not None
    steps, span = sampling.steps, int(sampling.steps.max()) + 1
    if not _BAND <= span <= 4 * len(steps):
        return []
    present = np.bincount(steps, minlength=span)
    series = np.array([np.bincount(steps, column, span) for column in centred(columns, sampling.groups)], float)
    series /= np.maximum(present, 1)
    # A long memory would leak into every frequency.
    memory = np.vecdot(series[:, 1:], series[:, :-1]) / (np.vecdot(series, series) + 1e-30)
    seen = (present[1:] > 0) & (present[:-1] > 0)
    series, times, found = seen * (series[:, 1:] - memory[:, None] * series[:, :-1]), np.arange(span - 1), list[float]()
    while len(found) < _MOST_RHYTHMS:
        power = abs(np.fft.rfft(series)) ** 2
        bands = np.array_split(power, max(power.shape[1] // _BAND, 1), axis=1)
        floor = np.hstack([np.median(band, axis=1, keepdims=True).repeat(band.shape[1], 1) for band in bands])
        excess = (math.log(2) * power / (floor + 1e-6 * power.mean() + 1e-30))[:, _FEWEST_CYCLES:]
        column, line = np.unravel_index(excess.argmax(), excess.shape)
        if excess[column, line] < 1.6 * (math.log(excess.size) + _CLEAR / 2):
            break
        near = (line + _FEWEST_CYCLES + np.linspace(-1, 1, 8 * _FINER + 1)) / len(times)
        best = near[np.argmax([abs(np.exp(2j * np.pi * one * times) @ series[column]) for one in near])]
        found.append(min(float(best), 0.5))
        terms = seen * waves(found[-1:], times)
        series -= np.linalg.lstsq(terms.T, series.T)[0].T @ terms
    return found


def waves(frequencies: list[float], steps: Ints) -> Floats:
    angles = 2 * np.pi * np.outer(frequencies, steps)
    both = np.vstack([np.cos(angles), np.sin(angles)])
    return both[both.std(axis=1) > 0.05]


def _last_ties(terms: Floats, size: int) -> Floats:
    """The partial correlation of each of the last so many terms with each of those just before, given the rest."""
    products = terms @ terms.T
    products += np.diag(1e-6 * products.diagonal() + 1e-9)
    inverse = np.linalg.inv(products[:-size, :-size])
    slopes = inverse @ products[:-size, -size:]
    left = products.diagonal()[-size:] - (slopes * products[:-size, -size:]).sum(axis=0)
    return slopes[-size:] / np.sqrt(np.outer(inverse.diagonal()[-size:], left) + slopes[-size:] ** 2)

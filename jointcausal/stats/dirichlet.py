"""The marginal likelihood of a discrete family, under a mixture of Dirichlet priors on its table's rows.

Real tables range from all but deterministic to barely affected by their parents, and no single prior suits
both. Half of the priors here are centred on equal chances and half on the child's own frequencies, each at three
strengths.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.compiled.decorators import as_int, inline
from jointcausal.stats.counts import Codes, Strata, tabulate

_EVEN = np.array([0.07, 0.25, 0.8])  # pseudo-counts a level
_OWN = np.array([0.7, 2.5, 10.0])
PRIORS = len(_EVEN) + len(_OWN)
_STEP = 32  # pseudo-counts are whole 32nds, so that one table of log-gammas serves them all
_MOST_TABULATED = 1 << 15


class Priors(NamedTuple):
    cell: Ints  # [level of any variable, prior], in 32nds
    total: Ints  # [variable, prior]
    borrowed: Floats  # [occupied rows of the table, prior]: nats a level for having peeked at the frequencies
    log_gamma: Floats


def priors(codes: Codes) -> Priors:
    levels, rows = np.diff(codes.start), codes.codes.shape[1]
    owner = np.repeat(np.arange(len(levels)), levels)
    counts = np.bitwise_count(codes.bits).sum(axis=1)
    share = counts / np.maximum(np.bincount(owner, counts, len(levels)), 1)[owner]
    pseudo = np.hstack([np.tile(_EVEN, (len(owner), 1)), np.outer(share * levels[owner], _OWN)])
    cell = np.maximum(np.rint(_STEP * pseudo), 1).astype(np.int64)
    total = np.zeros((len(levels), PRIORS), np.int64)
    np.add.at(total, owner, cell)
    borrowed = np.log1p(np.minimum(np.outer(np.arange(1024), np.append(0 * _EVEN, _OWN)), rows)) / 2
    return Priors(cell, total, borrowed, _log_gamma(min(2 << (rows + 512).bit_length(), _MOST_TABULATED)))


@lru_cache(maxsize=4)
def _log_gamma(whole: int) -> Floats:
    """At (i + 1) / 32."""
    fractions = np.arange(1, _STEP + 1) / _STEP
    steps = np.log(np.arange(whole - 1)[:, None] + fractions)
    return np.vstack([list(map(math.lgamma, fractions)), steps]).cumsum(axis=0).ravel()


@inline
def own_likelihood(prior: Priors, codes: Codes, strata: Strata, groups: int, child: int, sums: Floats) -> float:
    """Of the child given the variables that made the strata."""
    for at in range(PRIORS):
        sums[at] = 0.0
    ends = strata.ends[0]
    for stratum in range(groups):
        first, end = strata.first[stratum], strata.first[stratum + 1]
        _add(sums, prior.log_gamma, prior.total, child, as_int(ends[end] - ends[first]), -1.0)
        for cell in range(first, end):
            level = codes.start[child] + strata.level[cell]
            _add(sums, prior.log_gamma, prior.cell, level, as_int(ends[cell + 1] - ends[cell]), 1.0)
    return _mix(prior, codes, child, groups, sums)


@inline
def joined_likelihood(
    prior: Priors, codes: Codes, strata: Strata, groups: int, child: int, other: int, sums: Floats
) -> float:
    """The same with one more parent."""
    for at in range(PRIORS):
        sums[at] = 0.0
    occupied = 0
    for stratum in range(groups):
        cells = tabulate(codes, strata, stratum, other)
        for column in range(codes.start[other + 1] - codes.start[other]):
            total = 0
            for cell in range(cells):
                count = as_int(strata.table[cell, column])
                level = codes.start[child] + strata.level[strata.first[stratum] + cell]
                _add(sums, prior.log_gamma, prior.cell, level, count, 1.0)
                total += count
            _add(sums, prior.log_gamma, prior.total, child, total, -1.0)
            occupied += total > 0
    return _mix(prior, codes, child, occupied, sums)


@inline
def _add(sums: Floats, log_gamma: Floats, pseudo: Ints, row: int, count: int, sign: float) -> None:
    if count == 0:
        return
    if _STEP * count + pseudo[row, PRIORS - 1] + 2 * _STEP * 256 < len(log_gamma):
        for at in range(PRIORS):
            before = np.uint64(pseudo[row, at] - 1)  # unsigned, to spare the test for a negative index
            sums[at] += sign * (log_gamma[before + np.uint64(_STEP * count)] - log_gamma[before])
    else:
        for at in range(PRIORS):
            sums[at] += sign * (math.lgamma(count + pseudo[row, at] / _STEP) - math.lgamma(pseudo[row, at] / _STEP))


@inline
def _mix(prior: Priors, codes: Codes, child: int, occupied: int, sums: Floats) -> float:
    free, top = codes.start[child + 1] - codes.start[child] - 1, -np.inf
    for at in range(PRIORS):
        sums[at] -= free * prior.borrowed[min(occupied, len(prior.borrowed) - 1), at]
        top = max(top, sums[at])
    total = 0.0
    for at in range(PRIORS):
        if sums[at] > top - 16:
            total += math.exp(sums[at] - top)
    return top + math.log(total / PRIORS)

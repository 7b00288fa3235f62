"""The marginal likelihood of a discrete family, under a mixture of Dirichlet priors on its table's rows.

Real tables range from all but deterministic to barely affected by their parents, and no single prior suits
both. Half of the priors here are centred on equal chances and half on the child's own frequencies.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.compiled.decorators import as_int, inline
from jointcausal.compiled.reference import call_at, follow
from jointcausal.families.basis import Basis
from jointcausal.families.family import Child, Entry, Family, Fit, Run
from jointcausal.families.predictor import Parents
from jointcausal.families.state import KERNEL, Priors, Scorer, Scratch
from jointcausal.stats.counts import Codes, Strata, stratify, tabulate
from jointcausal.table.columns import DISCRETE
from jointcausal.tuning import EVEN_PRIORS, OWN_PRIORS, UNIFORM_PRICE

_EVEN, _OWN = np.array(EVEN_PRIORS), np.array(OWN_PRIORS)
PRIORS = len(_EVEN) + len(_OWN)
_STEP = 32  # pseudo-counts are whole 32nds, so that one table of log-gammas serves them all
_MOST_TABULATED = 1 << 15


def priors(codes: Codes, unit: float) -> Priors:
    levels, rows = np.diff(codes.start), codes.codes.shape[1]
    owner = np.repeat(np.arange(len(levels)), levels)
    counts = np.bitwise_count(codes.bits).sum(axis=1)
    share = counts / np.maximum(np.bincount(owner, counts, len(levels)), 1)[owner]
    pseudo = np.hstack([np.tile(_EVEN, (len(owner), 1)), np.outer(share * levels[owner], _OWN)])
    cell = np.maximum(np.rint(_STEP * pseudo), 1).astype(np.int64)
    total = np.zeros((len(levels), PRIORS), np.int64)
    np.add.at(total, owner, cell)
    borrowed = np.log1p(np.minimum(np.outer(np.arange(1024), np.append(0 * _EVEN, _OWN)), rows)) / 2
    return Priors(
        round(_STEP * unit), cell, total, borrowed, _log_gamma(min(2 << (rows + 512).bit_length(), _MOST_TABULATED))
    )


@lru_cache(maxsize=4)
def _log_gamma(whole: int) -> Floats:
    """At (i + 1) / 32."""
    fractions = np.arange(1, _STEP + 1) / _STEP
    steps = np.log(np.arange(whole - 1)[:, None] + fractions)
    return np.vstack([list(map(math.lgamma, fractions)), steps]).cumsum(axis=0).ravel()


def _kernel(scorer: Scorer, scratch: Scratch, child: int, parents: int, others: int) -> float:
    """A parent without levels has no place in a table. Where no other family is on offer, it acts by a line."""
    levels, kept = scorer.design.levels, scratch.work.widths
    count, measured = as_int(0), False
    for at in range(parents):
        kept[count] = scratch.parents[at]
        count += levels[kept[count]] > 0
    for at in range(others):
        measured |= levels[scratch.others[at]] == 0
    lined = (measured or count < parents) and scorer.exact[child]
    if count < parents and not lined:
        return -np.inf
    score = 0.0
    if lined:
        linear = scorer.entries[child, 0, KERNEL]
        score = call_at(linear, (scorer, scratch, child, parents, others))
        for at in range(count):
            kept[at], scratch.parents[at] = scratch.parents[at], kept[at]
        score -= call_at(linear, (scorer, scratch, child, count, as_int(0)))
        for at in range(count):
            kept[at], scratch.parents[at] = scratch.parents[at], kept[at]

    codes, strata, prior, sums = follow(scorer.codes), follow(scratch.strata), scorer.priors, scratch.sums
    kept[count] = child
    groups = stratify(codes, scorer.masks, scorer.regime[child], kept, count + 1, strata)
    own = own_likelihood(prior, codes, strata, groups, child, sums)
    for at in range(others):
        if levels[scratch.others[at]]:
            scratch.gains[at] = joined_likelihood(prior, codes, strata, groups, child, scratch.others[at], sums) - own
        elif not lined:
            scratch.gains[at] = -np.inf
    return score + own


@inline
def own_likelihood(prior: Priors, codes: Codes, strata: Strata, groups: int, child: int, sums: Floats) -> float:
    """Of the child given the variables that made the strata."""
    for at in range(PRIORS):
        sums[at] = 0.0
    ends = strata.ends[0]
    for stratum in range(groups):
        first, end = strata.first[stratum], strata.first[stratum + 1]
        _add(sums, prior, prior.total, child, as_int(ends[end] - ends[first]), -1.0)
        for cell in range(first, end):
            level = codes.start[child] + strata.level[cell]
            _add(sums, prior, prior.cell, level, as_int(ends[cell + 1] - ends[cell]), 1.0)
    score, levels = _mix(prior, codes, child, groups, sums), codes.start[child + 1] - codes.start[child]
    uniform = -ends[strata.first[groups]] * prior.unit / _STEP * math.log(levels) - UNIFORM_PRICE
    return max(score, uniform) if groups == 1 else score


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
                _add(sums, prior, prior.cell, level, count, 1.0)
                total += count
            _add(sums, prior, prior.total, child, total, -1.0)
            occupied += total > 0
    return _mix(prior, codes, child, occupied, sums)


@inline
def _add(sums: Floats, prior: Priors, pseudo: Ints, row: int, count: int, sign: float) -> None:
    if count == 0:
        return
    log_gamma, steps = prior.log_gamma, prior.unit * count
    if steps + pseudo[row, PRIORS - 1] + pseudo[row, len(_EVEN) - 1] + 2 * _STEP < len(log_gamma):
        for at in range(PRIORS):
            before = np.uint64(pseudo[row, at] - 1)  # unsigned, to spare the test for a negative index
            sums[at] += sign * (log_gamma[before + np.uint64(steps)] - log_gamma[before])
    else:
        for at in range(PRIORS):
            sums[at] += sign * (math.lgamma((steps + pseudo[row, at]) / _STEP) - math.lgamma(pseudo[row, at] / _STEP))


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


@dataclass(frozen=True, eq=False)
class Tabled(Fit):
    basis: Basis
    strides: Floats  # by parent, which give each combination of their levels a key
    keys: Floats  # those that occur, sorted
    chances: Floats  # [key, level], and last for any other key

    def log_density(self, values: Floats, parents: Floats) -> Floats:
        keys = self.strides @ parents
        at = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return np.log(self.chances)[np.where(self.keys[at] == keys, at, -1), values.astype(np.intp)]


class FullTable(Family):
    name, kind, unit = "table", DISCRETE, "log odds"
    exact, bends = True, False
    kernel = staticmethod(_kernel)

    def suits(self, child: Child) -> bool:
        return child.levels > 0

    def entry(self, child: Child) -> Entry:
        return Entry()

    def fit(self, child: Child, parents: Parents, run: Run) -> Fit:
        """The chances of one more row, under the likeliest of the priors."""
        scorer, likeliest = child.scorer, run(_kernel).sums.argmax()
        levels, codes = scorer.design.levels[parents.positions], scorer.design.codes
        strides = (np.cumprod(np.maximum(levels, 1), dtype=float) / np.maximum(levels, 1)) * (levels > 0)
        keys, combination = np.unique(strides @ codes[parents.positions], return_inverse=True)
        cells = combination * child.levels + codes[child.position]
        counts = np.bincount(cells, child.weights, (len(keys) + 1) * child.levels).reshape(-1, child.levels)
        odds = counts + scorer.priors.cell[scorer.codes.start[child.position] :][: child.levels, likeliest] / _STEP
        return Tabled(child.basis, strides, keys, odds / odds.sum(axis=1, keepdims=True))

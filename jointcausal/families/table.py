"""The marginal likelihood of a discrete family, under a mixture of Dirichlet priors on its table's rows.

Real tables range from all but deterministic to barely affected by their parents, and no single prior suits
both. Half of the priors here are centred on equal chances and half on the child's own frequencies.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from jointcausal.arrays import Floats
from jointcausal.compiled.decorators import as_int, inline, inner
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
_MOST_TABULATED, _FEW, _RISING_CELLS = 1 << 15, 64, 1 << 15
Sums = tuple[float, float, float, float, float, float]  # by prior
_NOTHING = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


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
    pseudo, steps = np.vstack([cell, np.maximum(total, 1)]), round(_STEP * unit)
    log_gamma = _log_gamma(min(2 << (rows + 512).bit_length(), _MOST_TABULATED))
    few = min(_FEW, _RISING_CELLS // len(pseudo), (len(log_gamma) - pseudo.max()) // steps) if len(cell) else 0
    reached = log_gamma[pseudo[:, None] - 1 + steps * np.arange(few)[:, None]]
    return Priors(steps, pseudo, reached - reached[:, :1], borrowed, log_gamma)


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
    ends, total = strata.ends[0], _NOTHING
    for stratum in range(groups):
        first, end = strata.first[stratum], strata.first[stratum + 1]
        for cell in range(first, end + 1):
            row = codes.start[child] + strata.level[cell] if cell < end else codes.start[-1] + child
            count = ends[cell + 1] - ends[cell] if cell < end else ends[end] - ends[first]
            total = _add(total, prior, as_int(row), as_int(count), 1.0 if cell < end else -1.0)
    score, levels = _mix(prior, codes, child, groups, total, sums), codes.start[child + 1] - codes.start[child]
    uniform = -ends[strata.first[groups]] * prior.unit / _STEP * math.log(levels) - UNIFORM_PRICE
    return max(score, uniform) if groups == 1 else score


@inline
def joined_likelihood(
    prior: Priors, codes: Codes, strata: Strata, groups: int, child: int, other: int, sums: Floats
) -> float:
    """The same with one more parent."""
    occupied, total, lowest, whole = 0, _NOTHING, codes.start[child], codes.start[-1] + child
    for stratum in range(groups):
        cells, first = tabulate(codes, strata, stratum, other), strata.first[stratum]
        for column in range(codes.start[other + 1] - codes.start[other]):
            rows = as_int(0)
            for cell in range(cells):
                count = as_int(strata.table[cell, column])
                total, rows = (
                    _add(total, prior, lowest + strata.level[np.uint64(first + cell)], count, 1.0),
                    rows + count,
                )
            total, occupied = _add(total, prior, whole, rows, -1.0), occupied + (rows > 0)
    return _mix(prior, codes, child, occupied, total, sums)


@inline
def _add(total: Sums, prior: Priors, row: int, count: int, sign: float) -> Sums:
    """The log of each prior's rising factorial. A tuple stays in registers."""
    if count < prior.rising.shape[1]:
        known = prior.rising[np.uint64(row), np.uint64(count)]
        a, b, c, d, e, f = known[0], known[1], known[2], known[3], known[4], known[5]
    else:
        a, b, c, d, e, f = _rising(prior, row, count)
    u, v, w, x, y, z = total
    return u + sign * a, v + sign * b, w + sign * c, x + sign * d, y + sign * e, z + sign * f


@inner
def _rising(prior: Priors, row: int, count: int) -> Sums:
    pseudo, steps = prior.pseudo[np.uint64(row)], prior.unit * count
    a, b, c = _rise(prior, pseudo[0], steps), _rise(prior, pseudo[1], steps), _rise(prior, pseudo[2], steps)
    return a, b, c, _rise(prior, pseudo[3], steps), _rise(prior, pseudo[4], steps), _rise(prior, pseudo[5], steps)


@inline
def _rise(prior: Priors, pseudo: int, steps: int) -> float:
    if pseudo + steps <= len(prior.log_gamma):  # unsigned, to spare the test for a negative index
        return prior.log_gamma[np.uint64(pseudo + steps - 1)] - prior.log_gamma[np.uint64(pseudo - 1)]
    return math.lgamma((pseudo + steps) / _STEP) - math.lgamma(pseudo / _STEP)


@inline
def _mix(prior: Priors, codes: Codes, child: int, occupied: int, unpriced: Sums, sums: Floats) -> float:
    free, top = codes.start[child + 1] - codes.start[child] - 1, -np.inf
    for at in range(PRIORS):
        sums[at] = unpriced[at] - free * prior.borrowed[min(occupied, len(prior.borrowed) - 1), at]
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
        odds = counts + scorer.priors.pseudo[scorer.codes.start[child.position] :][: child.levels, likeliest] / _STEP
        return Tabled(child.basis, strides, keys, odds / odds.sum(axis=1, keepdims=True))

"""How well a set of parents explains a variable, in nats.

A table of discrete columns is scored by its counts. Any other has the degenerate Gaussian score of Andrews,
Ramsey and Cooper (2019): a penalised linear regression, with indicators for the discrete columns.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numba import float64, int64

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.compiled.bits import Bits, pack
from jointcausal.compiled.decorators import as_int, callback, inline
from jointcausal.compiled.reference import call_at, follow, referring
from jointcausal.errors import InputError
from jointcausal.stats.counts import Codes, Strata, encode, new_strata, stratify
from jointcausal.stats.dirichlet import PRIORS, Priors, joined_likelihood, own_likelihood, priors
from jointcausal.stats.moments import append_block, blocks, dependence, factorise, moments
from jointcausal.table.model import Table

MOST_PARENTS = 64
ENOUGH_ROWS = 20_000  # to find all but the faintest edges
_DISCOUNT = 0.7  # of BIC's cost a parameter; the prior on edges makes up the rest
_MOST_BYTES = 8 << 30


class Scorer(NamedTuple):
    """A variable is scored on the rows of its regime: those in which it was not set by intervention."""

    kernel: int  # the address of the function that scores
    counted: bool
    regime: Ints
    rows: Floats  # by regime, as are the next three
    cost: Floats  # of a parameter
    masks: Bits
    covariances: Floats
    start: Ints
    codes: Codes
    priors: Priors


class Scratch(NamedTuple):
    """One thread's workspace. `family_score` reads `parents` and `others`, and writes `gains`."""

    parents: Ints
    others: Ints
    gains: Floats
    columns: Ints
    factor: Floats
    strata: Strata
    sums: Floats


def new_scorer(table: Table, interventions: Mapping[int, Bools]) -> Scorer:
    """For a table without gaps."""
    regime, kept = np.zeros(table.size, np.int64), {b"": np.ones(table.rows, np.bool_)}
    for variable, mask in interventions.items():
        kept.setdefault(mask.tobytes(), ~mask)
        regime[variable] = list(kept).index(mask.tobytes())
    masks, start, counted = np.array(list(kept.values())), blocks(table), bool(table.levels.all())
    width = 0 if counted else int(start[-1])
    if 8 * len(masks) * width**2 > _MOST_BYTES:
        raise InputError(
            f"{width:,} columns, with categories expanded, under {len(masks) - 1} different interventions would "
            f"need over {_MOST_BYTES >> 30} GB. Use fewer columns or interventions."
        )
    covariances = np.empty((len(masks), width, width))
    for at, mask in enumerate(masks if width else ()):
        covariances[at] = moments(table, mask if at else None).covariance
    codes = encode(table if counted else Table((), table.values[:0, :0], table.levels[:0]))
    rows = masks.sum(axis=1).astype(float)
    if table.levels.any() and not counted:
        # A category is never quite linear in its causes, and with more rows that alone would make edges.
        rows *= min(ENOUGH_ROWS / table.rows, 1)
    cost = _DISCOUNT * np.log(np.maximum(rows, 2)) / 2
    scorer = Scorer(0, counted, regime, rows, cost, pack(masks), covariances, start, codes, priors(codes))
    signature = float64(referring(scorer), referring(new_scratch(scorer)), int64, int64, int64)
    return scorer._replace(kernel=callback(_counted if counted else _regressed, signature).address)


def new_scratch(scorer: Scorer) -> Scratch:
    size = len(scorer.regime)
    width = 0 if scorer.counted else int(np.sort(np.diff(scorer.start))[-MOST_PARENTS - 2 :].sum())
    return Scratch(
        parents=np.zeros(MOST_PARENTS + 1, np.int64),
        others=np.zeros(size, np.int64),
        gains=np.zeros(size),
        columns=np.zeros(width, np.int64),
        factor=np.zeros((2 * width, width)),
        strata=new_strata(scorer.codes),
        sums=np.zeros(PRIORS),
    )


@inline
def family_score(scorer: Scorer, scratch: Scratch, child: int, parents: int, others: int) -> float:
    """The score of `scratch.parents[:parents]`, and what each of `scratch.others[:others]` would add to it."""
    return call_at(scorer.kernel, (scorer, scratch, child, parents, others))


def _counted(scorer: Scorer, scratch: Scratch, child: int, parents: int, others: int) -> float:
    codes, strata, prior, sums = follow(scorer.codes), follow(scratch.strata), scorer.priors, scratch.sums
    scratch.parents[parents] = child
    groups = stratify(codes, scorer.masks, scorer.regime[child], scratch.parents, parents + 1, strata)
    score = own_likelihood(prior, codes, strata, groups, child, sums)
    for at in range(others):
        scratch.gains[at] = joined_likelihood(prior, codes, strata, groups, child, scratch.others[at], sums) - score
    return score


def _regressed(scorer: Scorer, scratch: Scratch, child: int, parents: int, others: int) -> float:
    regime = scorer.regime[child]
    covariance, columns, factor, given = (
        scorer.covariances[regime],
        scratch.columns,
        scratch.factor,
        as_int(0),
    )
    for at in range(parents):
        given = append_block(scorer.start, scratch.parents[at], columns, given)
    first = append_block(scorer.start, child, columns, given)
    factorise(covariance, columns, as_int(0), given, factor)
    log_determinant, _ = factorise(covariance, columns, given, first, factor)
    rows, width = scorer.rows[regime], first - given
    cost = _cost(scorer.cost[regime], rows, given, width)
    for at in range(others):
        end = append_block(scorer.start, scratch.others[at], columns, first)
        added, _ = dependence(covariance, columns, given, first, end, factor)
        scratch.gains[at] = rows / 2 * added + cost - _cost(scorer.cost[regime], rows, end - width, width)
    return -rows / 2 * log_determinant - cost


@inline
def _cost(each: float, rows: float, given: int, width: int) -> float:
    """Of regressing `width` columns on `given` ones. As they near the rows in number, any fit is perfect."""
    if given == 0:
        return 0.0
    crowding = (given + width + 1) / max(rows - given - width - 1, 1e-3)
    return given * width * (each + crowding)

"""The arrays that the families' kernels share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Bools, Floats, Ints, Singles
from jointcausal.compiled.bits import Bits
from jointcausal.compiled.decorators import inline
from jointcausal.compiled.reference import call_at
from jointcausal.compiled.vectors import aligned
from jointcausal.families.design import PSEUDO_ROWS, Design
from jointcausal.stats.counts import Codes, Strata, new_strata
from jointcausal.stats.covariances import Covariances
from jointcausal.table.limits import MOST_PARENTS

MOST_TERMS = 400  # and parameters, in one regression
BLOCK = 576  # rows that are handled at once, and stay in the nearest caches
MOST_CELLS = 1 << 13
PANEL = 256  # columns that lines are tried on at once; no variable has more
# What `Scorer.entries` holds for each child and family.
KERNEL, ROWS, EXACT, BENDS, VARIANT, PREDICTORS, EXTRAS, OUTCOMES = range(8)


class Priors(NamedTuple):
    """Of the full table."""

    unit: int  # what a row counts for, in 32nds
    pseudo: Ints  # [level of any variable, and then all levels of each; prior], in 32nds
    rising: Floats  # [the same, a small count, prior]: the log of the rising factorial
    borrowed: Floats  # [occupied rows of the table, prior]: nats a level for having peeked at the frequencies
    log_gamma: Floats


class Scorer(NamedTuple):
    """A variable is scored on the rows of its regime: those in which it was not set by intervention."""

    kernel: Ints  # for each child, the address of the function that scores it
    offered: Ints  # the set of families that this takes the best of
    exact: Bools  # whether its screen is its score
    swaps: Bools  # whether a parent may have to leave before a better one can enter
    entries: Ints
    starts: Floats  # [child, family]: where a regression's intercepts and further parameters start
    bases: Floats  # [child, family]: what is added to the score
    parts: Ints  # the addresses of the regression and of the measurement, for families that are made of them
    unit: float  # what a row counts for, in whole 32nds
    regime: Ints
    rows: Floats  # by regime, as are the next two
    charge: Floats  # for a slope
    masks: Bits
    covariances: Covariances
    start: Ints
    worth: Floats  # for each variable, its entropy in all of its rows: more than any parents can gain
    codes: Codes
    priors: Priors
    design: Design


class Batch(NamedTuple):
    """Some rows of a regression. Its family reads the first four, and writes the rest."""

    response: Singles
    weight: Singles
    predictors: Singles
    extras: Floats  # the parameters that are no slopes or intercepts
    density: Floats  # its log, by row
    slope: Singles  # of that, in each predictor
    curvature: Singles  # minus its second derivative in each predictor, and then in the first with each extra
    coupling: Singles  # the product of two of these is the mixed derivative in their two predictors
    pull: Floats  # weighted sums, to add to: the slope in each extra
    stiffness: Floats  # and the curvature in each two extras, at least above the diagonal
    spare: Floats


class Work(NamedTuple):
    """A regression in the making. Its cases are the rows, or else the cells of alike rows."""

    terms: Ints  # each is the product of two columns: those, their parents or -1, and its group in the prior
    tally: Ints
    widths: Ints  # how many functions of each parent are terms
    block: Singles  # the terms at some cases
    spare: Singles
    cell_of: NDArray[np.int32]  # each row
    first_row: NDArray[np.int32]  # of each cell, and then the cell of each combination of levels
    by_case: Singles
    residuals: Singles  # [predictor, case]
    matrices: Floats
    vectors: Floats
    order: Ints
    noise: Floats


class Scratch(NamedTuple):
    """One thread's workspace. A family reads `parents` and `others`, and writes `gains` and `losses`."""

    family: Ints  # one number
    parents: Ints
    others: Ints
    gains: Floats
    losses: Floats
    unexplained: Floats  # the share of each other's variance that lines through the parents leave
    best: Floats
    columns: Ints  # those of the family, and below them 0, 1, 2 and so on
    local: Floats  # their covariance
    factor: Floats
    lanes: Ints  # some further columns, and below them their places among the others
    panel: Floats  # what goes with each lane
    strata: Strata
    sums: Floats
    batch: Batch
    work: Work


def new_batch(predictors: int, rows: int) -> Batch:
    return Batch(
        aligned(1, rows)[0],
        aligned(1, rows)[0],
        aligned(predictors, rows),
        np.zeros(predictors),
        np.zeros(rows),
        aligned(predictors, rows),
        aligned(predictors + 1, rows),
        aligned(predictors, rows),
        np.zeros(predictors),
        np.zeros((predictors, predictors)),
        np.zeros((max(predictors + 1, 8), rows)),
    )


def new_scratch(scorer: Scorer) -> Scratch:
    size, padded = len(scorer.regime), scorer.design.columns.shape[1]
    width = int(np.sort(np.diff(scorer.start))[-MOST_PARENTS - 2 :].sum())
    work = Work(
        terms=np.zeros((MOST_TERMS, 5), np.int64),
        tally=np.zeros(8, np.int64),
        widths=np.zeros(MOST_PARENTS + 1, np.int64),
        block=aligned(MOST_TERMS, BLOCK),
        spare=aligned(4, BLOCK),
        cell_of=np.zeros(padded, np.int32),
        first_row=np.zeros((2, MOST_CELLS + 128), np.int32),
        by_case=aligned(4, padded),
        residuals=aligned(int(np.clip(scorer.design.levels.max(), 2, PSEUDO_ROWS)), padded),
        matrices=np.zeros((5, MOST_TERMS, MOST_TERMS + 8)),
        vectors=np.zeros((10, MOST_TERMS)),
        order=np.tile(np.arange(MOST_TERMS), (2, 1)),
        noise=np.zeros((4, 512)),
    )
    return Scratch(
        family=np.zeros(1, np.int64),
        parents=np.zeros(MOST_PARENTS + 1, np.int64),
        others=np.zeros(size, np.int64),
        gains=np.zeros(max(size, MOST_PARENTS)),
        losses=np.zeros(MOST_PARENTS + 1),
        unexplained=np.zeros(size),
        best=np.zeros((2, size)),
        columns=np.tile(np.arange(width), (2, 1)),
        local=np.zeros((width, width)),
        lanes=np.zeros((2, PANEL), np.int64),
        panel=np.zeros((width + 2, PANEL)),
        factor=np.zeros((2 * width, width)),
        strata=new_strata(scorer.codes),
        sums=np.zeros(scorer.priors.pseudo.shape[1]),
        batch=new_batch(PSEUDO_ROWS, BLOCK),
        work=work,
    )


@inline
def family_score(scorer: Scorer, scratch: Scratch, child: int, parents: int, others: int) -> float:
    """The score of `scratch.parents[:parents]`, and what each of `scratch.others[:others]` would add to it."""
    return call_at(scorer.kernel[child], (scorer, scratch, child, parents, others))

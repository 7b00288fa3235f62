"""Tests of independence from covariances: Fisher's z, and Wilks' lambda on indicators for mixed columns."""

import math
from typing import Any, NamedTuple

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.compiled.decorators import as_int, lean, lean_inline, summing
from jointcausal.independence.batch import IndependenceTest, Queries, record
from jointcausal.independence.tails import log_chi2_tail
from jointcausal.stats.moments import append_block, blocks, covariance_of, dependence, embed, factorise
from jointcausal.stats.view import View


class Expanded(NamedTuple):
    """The covariance of the expanded columns and, if the table has gaps, the columns themselves."""

    covariance: Floats  # valid between variables without gaps
    start: Ints
    rows: int
    gappy: Bools
    columns: Floats  # 0 at a gap
    present: Bools


class Workspace(NamedTuple):
    chosen: Ints
    held: Ints  # how many leading columns of `chosen` are still factorised
    identity: Ints
    factor: Floats
    local: Floats  # the covariance of the chosen columns over one test's rows
    vectors: Floats


def expand(table: View) -> Expanded:
    if not table.has_gaps:
        covariance, start, _ = table.moments
        nothing = np.zeros((0, 0))
        return Expanded(covariance, start, table.rows, np.zeros(table.size, np.bool_), nothing, nothing > 0)
    columns, present = np.nan_to_num(embed(table), copy=False), ~np.isnan(table.values)
    covariance = covariance_of(lambda rows: columns[:, rows], len(columns), table.rows)
    return Expanded(covariance, blocks(table), table.rows, np.asarray(~present.all(axis=1)), columns, present)


def new_workspace(data: Expanded, variables: int) -> Workspace:
    width = int(np.sort(np.diff(data.start))[-variables:].sum())
    return Workspace(
        chosen=np.zeros(width, np.int64),
        held=np.zeros(1, np.int64),
        identity=np.arange(width),
        factor=np.zeros((2 * width, width)),
        local=np.zeros((width, width), data.covariance.dtype),
        vectors=np.zeros((3, max(data.columns.shape[1], width))),
    )


class CovarianceTest(IndependenceTest):
    """Wilks' lambda between the indicators of X and Y given those of S, against χ² with Bartlett's factor."""

    name = "covariance"

    def __init__(self, table: View) -> None:
        self._data = expand(table)
        self._width = self._data.start[-1] / max(table.size, 1)
        self._rows_walked = self._data.columns.shape[1] * float(self._data.gappy.sum()) / max(table.size, 1)

    def cost(self, given: int) -> float:
        width = self._width * (given + 2)
        return float(1e-7 + 3e-9 * width**2 + 2e-10 * width**3 + 1e-10 * self._rows_walked * (width + 2) ** 2)

    def _answer(self, queries: Queries, log_alpha: float, answers: Floats) -> int:
        work = new_workspace(self._data, queries.shape[1])
        return _covariance_tests(self._data, isinstance(self, FisherZ), queries, log_alpha, answers, work)


class FisherZ(CovarianceTest):
    """Fisher's z transform of the partial correlation, against the normal distribution."""

    name = "fisher-z"


@lean
def _covariance_tests(
    data: Expanded, fisher: bool, queries: Queries, log_alpha: float, answers: Floats, work: Workspace
) -> int:
    at = computed = as_int(0)
    while at < len(queries):
        gain, of_given, of_x, of_y, rows = wilks(data, queries, at, work)
        spare = rows - 1 - of_given - of_x - of_y
        dof = of_x * of_y if spare > 0 else 0
        if fisher:
            z = math.log(1 + math.sqrt(1 - math.exp(-gain))) + gain / 2  # atanh r, where gain = -log(1 - r²)
            statistic = spare * z * z
        else:
            statistic = (spare + (of_x + of_y - 1) / 2) * gain
        log_p = log_chi2_tail(statistic, dof) if dof else math.nan
        at = record(queries, at, log_p, dof, rows, log_alpha, answers)
        computed += 1
    return int(computed)


@lean_inline
def wilks(data: Expanded, queries: Queries, at: int, work: Workspace) -> tuple[float, int, int, int, int]:
    """Minus log Wilks' lambda for one query; the ranks of S, and of X and Y given S; and the rows used."""
    # Consecutive queries mostly differ in their last members, so the top of the factor is kept.
    given: Any = as_int(0)  # not a literal, which would compile its callees twice
    kept = 0
    gappy = data.gappy[queries[at, 0]] | data.gappy[queries[at, 1]]
    for place in range(2, queries.shape[1]):
        variable = as_int(queries[at, place])
        if variable >= 0:
            same = kept == given < work.held[0] and work.chosen[given] == data.start[variable]
            given = append_block(data.start, variable, work.chosen, given)
            kept = given if same else kept
            gappy |= data.gappy[variable]
    first = append_block(data.start, as_int(queries[at, 0]), work.chosen, given)
    end = append_block(data.start, as_int(queries[at, 1]), work.chosen, first)
    covariance, chosen, rows, work.held[0] = data.covariance, work.chosen, data.rows, given
    if gappy:
        covariance, chosen, rows = work.local, work.identity, _local_covariance(data, queries, at, end, work)
        kept = work.held[0] = 0
    rank = factorise(covariance, chosen, as_int(kept), first, work.factor)[1]
    for column in range(kept):
        rank += work.factor[column, column] > 0
    of_x = 0
    for column in range(given, first):
        of_x += work.factor[column, column] > 0
    gain, of_y = dependence(covariance, chosen, given, first, end, work.factor)
    return gain, rank - of_x, of_x, of_y, rows


@summing
def _local_covariance(data: Expanded, queries: Queries, at: int, end: int, work: Workspace) -> int:
    """Fill `work.local` from the rows that are complete for a query, and return how many those are."""
    keep, masked, mean = work.vectors[0], work.vectors[1], work.vectors[2]
    for row in range(data.rows):
        keep[row] = 1.0
    for variable in queries[at]:
        if variable >= 0 and data.gappy[variable]:
            present = data.present[variable]
            for row in range(data.rows):
                keep[row] *= present[row]
    kept = 0.0
    for row in range(data.rows):
        kept += keep[row]
    for i in range(end):
        column, total = data.columns[work.chosen[i]], 0.0
        for row in range(data.rows):
            masked[row] = keep[row] * column[row]
            total += masked[row]
        mean[i] = total / max(kept, 1.0)
        for j in range(i + 1):
            column, total = data.columns[work.chosen[j]], 0.0
            for row in range(data.rows):
                total += masked[row] * column[row]
            work.local[i, j] = work.local[j, i] = total / max(kept, 1.0) - mean[i] * mean[j]
    return int(kept)

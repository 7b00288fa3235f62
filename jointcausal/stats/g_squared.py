"""The likelihood-ratio test of independence for discrete columns."""

import math

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Floats, Ints
from jointcausal.stats.batch import IndependenceTest, Queries, record
from jointcausal.stats.bits import Bits
from jointcausal.stats.counts import GAP, Codes, Strata, all_rows, encode, new_strata, stratify, tabulate
from jointcausal.stats.kernel import inner, lean
from jointcausal.stats.tails import log_chi2_tail
from jointcausal.table.model import Table


class GSquared(IndependenceTest):
    """G² against χ². Each stratum adds (r - 1)(c - 1) degrees of freedom, for its occupied rows and columns."""

    name = "g2"

    def __init__(self, table: Table) -> None:
        self._codes, self._masks, self._rows = encode(table), all_rows(table), table.rows
        counts = np.arange(table.rows + 1.0)
        self._n_log_n = counts * np.log(np.maximum(counts, 1))
        self._levels = float(table.levels.mean()) if table.size else 2.0

    def cost(self, given: int) -> float:
        cells = self._levels ** min(given + 2, 30)
        return 2e-7 + min(cells * (1e-8 + 3e-12 * self._rows), 2e-9 * self._rows * (given + 2))

    def _answer(self, queries: Queries, log_alpha: float, answers: Floats) -> int:
        work = np.zeros((2, max(queries.shape[1], GAP)), np.int64)
        strata = new_strata(self._codes)
        data = self._codes, self._masks, self._n_log_n
        return _g_squared(
            *data, isinstance(self, CorrectedGSquared), queries, log_alpha, answers, strata, work
        )


class CorrectedGSquared(GSquared):
    """G² shrunk in thin strata, many of which otherwise look like dependence.

    The divisor has the form of Williams' correction for even margins, at twice its size.
    """

    name = "g2-corrected"


@lean
def _g_squared(
    codes: Codes,
    masks: Bits,
    n_log_n: Floats,
    corrected: bool,
    queries: Queries,
    log_alpha: float,
    answers: Floats,
    strata: Strata,
    work: Ints,
) -> int:
    variables, of_y = work[0], work[1]
    at = computed = held = groups = 0
    while at < len(queries):
        count, same = 0, True
        for place in range(2, queries.shape[1] + 1):
            variable = queries[at, place % queries.shape[1]]  # the conditioning set, then x
            if variable >= 0:
                same &= variables[count] == variable
                variables[count] = variable
                count += 1
        if not same or count != held:
            groups, held = stratify(codes, masks, np.int64(0), variables, np.int64(count), strata), count
        statistic, dof, rows = 0.0, 0, 0
        for stratum in range(groups):
            y = np.int64(queries[at, 1])
            cells = tabulate(codes, strata, stratum, y)
            levels = codes.start[y + 1] - codes.start[y]
            part, freedom, total, bias = _one_table(strata.table, cells, levels, n_log_n, of_y)
            statistic += part / bias if corrected else part
            dof += freedom
            rows += total
        log_p = log_chi2_tail(statistic, dof) if dof else math.nan
        at = record(queries, at, log_p, dof, rows, log_alpha, answers)
        computed += 1
    return computed


@inner
def _one_table(
    table: NDArray[np.int32], cells: int, levels: int, n_log_n: Floats, of_y: Ints
) -> tuple[float, int, int, float]:
    """G², its degrees of freedom, the rows, and the divisor that corrects it. `of_y` is zeros before and after."""
    half = 0.0
    total = seen_x = seen_y = 0
    for cell in range(cells):
        of_x = 0
        for level in range(levels):
            found = np.uint32(table[cell, level])
            half += n_log_n[found]
            of_y[level] += found
            of_x += found
        if of_x:
            half -= n_log_n[of_x]
            seen_x += 1
            total += of_x
    for level in range(levels):
        if of_y[level]:
            half -= n_log_n[of_y[level]]
            seen_y += 1
            of_y[level] = 0
    if seen_x < 2 or seen_y < 2:
        return 0.0, 0, total, 1.0
    dof = (seen_x - 1) * (seen_y - 1)
    bias = 1 + (seen_x + 1) * (seen_y + 1) / (3 * total)
    return 2 * (half + n_log_n[total]), dof, total, bias

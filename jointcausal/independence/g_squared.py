"""The likelihood-ratio test of independence for discrete columns."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Floats, Ints
from jointcausal.compiled.bits import Bits
from jointcausal.compiled.decorators import as_int, inline, lean
from jointcausal.independence.batch import IndependenceTest, Queries, record
from jointcausal.independence.tails import log_chi2_tail
from jointcausal.stats.counts import GAP, Codes, Strata, all_rows, encode, new_strata, stratify, tabulate
from jointcausal.table.model import Table


class _Counted(NamedTuple):
    codes: Codes
    masks: Bits
    n_log_n: Floats
    fixes: NDArray[np.int8]  # [z, x]: 1 if z determines x, -1 if not, 0 until it is asked


class GSquared(IndependenceTest):
    """G² against χ². A stratum with r occupied rows and c columns adds (r - 1)(c - 1) degrees of freedom."""

    name = "g2"
    correction = 0.0  # a stratum of n rows has its G² divided by 1 + correction * (r + 1)(c + 1) / n

    def __init__(self, table: Table) -> None:
        counts = np.arange(table.rows + 1.0)
        fixes = np.zeros((table.size, table.size), np.int8)
        self._data = _Counted(encode(table), all_rows(table), counts * np.log(np.maximum(counts, 1)), fixes)
        self._rows, self._levels = table.rows, float(table.levels.mean()) if table.size else 2.0

    def cost(self, given: int) -> float:
        cells = self._levels ** min(given + 2, 30)
        return 2e-7 + min(cells * (1e-8 + 3e-12 * self._rows), 2e-9 * self._rows * (given + 2))

    def _answer(self, queries: Queries, log_alpha: float, answers: Floats) -> int:
        work = np.zeros((2, max(queries.shape[1], GAP)), np.int64)
        strata = new_strata(self._data.codes)
        return _g_squared(self._data, self.correction, queries, log_alpha, answers, strata, work)


class CorrectedGSquared(GSquared):
    """G² shrunk in thin strata, many of which otherwise look like dependence.

    The divisor has the form of Williams' correction for even margins, with a larger constant than his 1/6.
    """

    name = "g2-corrected"
    correction = 0.42


@lean
def _g_squared(
    data: _Counted,
    correction: float,
    queries: Queries,
    log_alpha: float,
    answers: Floats,
    strata: Strata,
    work: Ints,
) -> int:
    codes, variables, of_y = data.codes, work[0], work[1]
    at = computed = as_int(0)
    while at < len(queries):
        statistic, dof, rows = 0.0, 0, codes.codes.shape[1]
        if not _has_a_fixed_end(data, queries[at], variables, strata):
            count = as_int(0)
            for place in range(2, queries.shape[1]):
                variables[count] = queries[at, place]
                count += queries[at, place] >= 0
            variables[count], y, rows = queries[at, 0], as_int(queries[at, 1]), 0
            levels = codes.start[y + 1] - codes.start[y]
            for stratum in range(stratify(codes, data.masks, as_int(0), variables, count + 1, strata)):
                first, end = strata.first[stratum], strata.first[stratum + 1]
                if end - first == 1 and not codes.gappy[y]:  # x is constant here
                    rows += strata.ends[0, end] - strata.ends[0, first]
                    continue
                cells = tabulate(codes, strata, stratum, y)
                part, seen_x, seen_y, total = _one_table(strata.table, cells, levels, data.n_log_n, of_y)
                rows += total
                if seen_x > 1 and seen_y > 1:
                    statistic += part * total / (total + correction * (seen_x + 1) * (seen_y + 1))
                    dof += (seen_x - 1) * (seen_y - 1)
        log_p = log_chi2_tail(statistic, dof) if dof else math.nan
        at = record(queries, at, log_p, dof, rows, log_alpha, answers)
        computed += 1
    return int(computed)


@inline
def _has_a_fixed_end(data: _Counted, query: Queries, variables: Ints, strata: Strata) -> bool:
    """Whether a query without gaps has a member of S that determines X or Y, and so needs no counting.

    Such edges are never removed, so without this their many large sets take most of a search's time.
    """
    for variable in query:
        if len(query) < 4 or (variable >= 0 and data.codes.gappy[variable]):
            return False
    for place in range(2, len(query)):
        for end in range(2 if query[place] >= 0 else 0):
            member, other = query[place], query[end]
            if not data.fixes[member, other]:
                variables[0], variables[1] = member, other
                groups = stratify(data.codes, data.masks, as_int(0), variables, as_int(2), strata)
                data.fixes[member, other] = 1 if strata.first[groups] == groups else -1
            if data.fixes[member, other] > 0:
                return True
    return False


@inline
def _one_table(
    table: NDArray[np.int32], cells: int, levels: int, n_log_n: Floats, of_y: Ints
) -> tuple[float, int, int, int]:
    """G², the occupied rows and columns, and the total. `of_y` is zeros before and after."""
    half = 0.0
    total = seen_x = seen_y = 0
    for cell in range(cells):
        of_x, row = 0, 0.0
        for level in range(levels):
            found = table[cell, level]
            row += n_log_n[np.uint32(found)]
            of_y[level] += found
            of_x += found
        half += row - n_log_n[np.uint32(of_x)]
        seen_x += of_x > 0
        total += of_x
    for level in range(levels):
        half -= n_log_n[np.uint32(of_y[level])]
        seen_y += of_y[level] > 0
        of_y[level] = 0
    return 2 * (half + n_log_n[total]), seen_x, seen_y, total

"""What one more parent adds to a family's score, in nats. Equivalent DAGs score the same."""

import math
from collections.abc import Callable

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.compiled.bits import Bits
from jointcausal.compiled.decorators import as_int, lean
from jointcausal.stats.counts import Codes, Strata, all_rows, encode, new_strata, stratify, tabulate
from jointcausal.stats.moments import Moments, append_block, dependence, factorise
from jointcausal.table.model import Table

# From a family (the parents, then the child) and some candidates, to the gain of each candidate.
Gains = Callable[[Ints, Ints], Floats]

PRIOR_ROWS = 4.0  # BDeu's equivalent sample size


def degenerate_gaussian(moments: Moments, penalty: float) -> Gains:
    """BIC of the indicator-expanded table, with `penalty` times the usual charge for a parameter."""
    covariance, start, rows = moments
    widths = np.diff(start)
    widest, charge = int(widths.max()), penalty * math.log(rows) / 2

    def gains(family: Ints, candidates: Ints) -> Floats:
        room = sum(widths[family].tolist()) + widest
        out, columns, factor = np.empty(len(candidates)), np.empty(room, np.int64), np.empty((2 * room, room))
        _gaussian_gains(covariance, start, float(rows), charge, family, candidates, columns, factor, out)
        return out

    return gains


def bdeu(table: Table, penalty: float) -> Gains:
    """BDeu, less `penalty` / 2 times the logarithm of the number of variables for each edge."""
    codes, masks = encode(table), all_rows(table)
    strata, charge = new_strata(codes), penalty * math.log(table.size) / 2

    def gains(family: Ints, candidates: Ints) -> Floats:
        out = np.empty(len(candidates))
        _bdeu_gains(codes, masks, strata, PRIOR_ROWS, charge, family, candidates, out)
        return out

    return gains


@lean
def _gaussian_gains(
    covariance: Floats,
    start: Ints,
    rows: float,
    charge: float,
    family: Ints,
    candidates: Ints,
    columns: Ints,
    factor: Floats,
    out: Floats,
) -> None:
    given = first = as_int(0)
    for variable in family:
        given, first = first, append_block(start, variable, columns, first)
    factorise(covariance, columns, as_int(0), first, factor)
    for i in range(len(candidates)):
        end = append_block(start, candidates[i], columns, first)
        twice_a_row, _ = dependence(covariance, columns, given, first, end, factor)
        out[i] = rows / 2 * twice_a_row - charge * (first - given) * (end - first)


@lean
def _bdeu_gains(
    codes: Codes,
    masks: Bits,
    strata: Strata,
    prior_rows: float,
    charge: float,
    family: Ints,
    candidates: Ints,
    out: Floats,
) -> None:
    groups = stratify(codes, masks, as_int(0), family, len(family), strata)
    per_group = per_cell = prior_rows
    for variable in family:
        per_group, per_cell = per_cell, per_cell / (codes.start[variable + 1] - codes.start[variable])
    ends, first = strata.ends, strata.first
    before = 0.0
    for group in range(groups):
        before -= math.lgamma(per_group + (ends[0, first[group + 1]] - ends[0, first[group]]))
        before += math.lgamma(per_group)
        for cell in range(first[group], first[group + 1]):
            before += math.lgamma(per_cell + (ends[0, cell + 1] - ends[0, cell])) - math.lgamma(per_cell)

    for i in range(len(candidates)):
        levels = codes.start[candidates[i] + 1] - codes.start[candidates[i]]
        group_prior, cell_prior = per_group / levels, per_cell / levels
        empty_group, empty_cell = math.lgamma(group_prior), math.lgamma(cell_prior)
        after = 0.0
        for group in range(groups):
            cells = tabulate(codes, strata, group, candidates[i])
            for level in range(levels):
                total = 0
                for cell in range(cells):
                    count = strata.table[cell, level]
                    if count:
                        total += count
                        after += math.lgamma(cell_prior + count) - empty_cell
                if total:
                    after -= math.lgamma(group_prior + total) - empty_group
        out[i] = after - before - charge

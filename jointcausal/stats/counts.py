"""Cross-tabulation of discrete columns, in memory that follows the rows and not the product of the levels.

`stratify` groups the rows by a set S and a variable X. `tabulate` then gives the table of X against any Y
within one stratum. A test of X and Y given S, and the score of X with parents S and Y, read those tables.
Only occupied strata and cells exist, and a row with a gap in S, X or Y is left out.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Bools, Ints
from jointcausal.compiled.bits import Bits, overlap, pack
from jointcausal.compiled.decorators import as_int, inline, inner, lean, lean_inline
from jointcausal.table.model import Table

GAP = 255
_PACKED_CELLS = 192  # with more cells than this, walking the rows beats intersecting sets
_BUCKETS = 1 << 14  # combinations of levels that one counting sort takes


class Codes(NamedTuple):
    """The discrete columns, as codes and as the set of rows `bits[start[j] + level]`."""

    codes: NDArray[np.uint8]
    bits: Bits
    start: Ints
    gappy: Bools


class Strata(NamedTuple):
    """One thread's workspace. Stratum s has the cells `first[s]:first[s + 1]`, one a level of X in it."""

    first: NDArray[np.int32]
    level: NDArray[np.uint8]  # of X, in each cell
    table: NDArray[np.int32]  # what `tabulate` fills: [cell - first[s], level of Y]
    # Cells are refined from one side of these into the other, and end on side 0.
    ends: NDArray[np.int32]  # the running total of the cells' sizes
    rows: NDArray[np.int32]
    sets: Bits
    packed: Bools  # whether `sets` or `rows` holds the cells


def encode(table: Table) -> Codes:
    start = np.concatenate([[0], np.cumsum(table.levels)]).astype(np.int64)
    codes = np.zeros(table.values.shape, np.uint8)
    sets = [pack(np.zeros((0, table.rows), np.bool_))]
    for variable in np.flatnonzero(table.levels):
        codes[variable] = np.fmin(table.values[variable], GAP)
        sets.append(pack(codes[variable] == np.arange(table.levels[variable], dtype=np.uint8)[:, None]))
    return Codes(codes, np.concatenate(sets), start, codes.max(axis=1, initial=0) == GAP)


def all_rows(table: Table) -> Bits:
    """The `masks` of `stratify` that leave no row out."""
    return pack(np.ones((1, table.rows), np.bool_))


def new_strata(codes: Codes) -> Strata:
    rows = codes.codes.shape[1]
    return Strata(
        first=np.zeros(rows + 2, np.int32),
        level=np.zeros(rows + 1, np.uint8),
        table=np.zeros((GAP + 1, GAP + 1), np.int32),
        ends=np.zeros((2, rows + 2), np.int32),
        rows=np.zeros((2, rows), np.int32),
        sets=np.zeros((2 * _PACKED_CELLS, codes.bits.shape[1]), np.uint64),
        packed=np.zeros(1, np.bool_),
    )


@lean
def stratify(codes: Codes, masks: Bits, mask: int, variables: Ints, count: int, strata: Strata) -> int:
    """Group the rows in `masks[mask]` by `variables[:count]`, of which the last is X. Returns the strata."""
    most = 1.0
    for step in range(count):
        most *= codes.start[variables[step] + 1] - codes.start[variables[step]]
    groups = _refine_sets(codes, masks, mask, variables, count, strata) if most < 4 * _PACKED_CELLS else -1
    strata.packed[0] = groups >= 0
    return groups if groups >= 0 else _refine_rows(codes, masks, mask, variables, count, strata)


@lean_inline
def tabulate(codes: Codes, strata: Strata, stratum: int, y: int) -> int:
    """Fill `strata.table` for one stratum, and return how many cells (rows of that table) it has."""
    first, end = strata.first[stratum], strata.first[stratum + 1]
    offset, levels = codes.start[y], codes.start[y + 1] - codes.start[y]
    table = strata.table
    for cell in range(first, end):
        low, high = strata.ends[0, cell], strata.ends[0, cell + 1]
        if strata.packed[0]:
            rest = high - low
            for level in range(1, levels):
                found = overlap(strata.sets, cell, codes.bits, offset + level)
                table[cell - first, level] = found
                rest -= found
            table[cell - first, 0] = overlap(strata.sets, cell, codes.bits, offset) if codes.gappy[y] else rest
        else:
            for level in range(levels):
                table[cell - first, level] = 0
            for at in range(low, high):
                table[cell - first, codes.codes[y, np.uint32(strata.rows[0, np.uint32(at)])]] += 1
    return end - first


@inner
def _refine_sets(codes: Codes, masks: Bits, mask: int, variables: Ints, count: int, strata: Strata) -> int:
    """As `stratify`, or -1 if the cells are too many."""
    sets, words = strata.sets, strata.sets.shape[1]
    source = count % 2 * _PACKED_CELLS
    for word in range(words):
        sets[source, word] = masks[mask, word]
    cells, groups = 1, 0
    for step in range(count):
        offset, end = codes.start[variables[step]], codes.start[variables[step] + 1]
        target = _PACKED_CELLS - source
        made = groups = 0
        for cell in range(source, source + cells):
            strata.first[groups] = made
            for level in range(offset, end):
                size = overlap(sets, cell, codes.bits, level)
                if size:
                    if made == _PACKED_CELLS:
                        return -1
                    for word in range(words):
                        sets[target + made, word] = sets[cell, word] & codes.bits[level, word]
                    strata.level[made] = level - offset
                    strata.ends[0, made + 1] = strata.ends[0, made] + size
                    made += 1
            groups += made > strata.first[groups]
        cells, source = made, target
    strata.first[groups] = cells
    return groups


@inner
def _refine_rows(codes: Codes, masks: Bits, mask: int, variables: Ints, count: int, strata: Strata) -> int:
    """As `stratify`, by a counting sort on the first few variables, then one of each cell for the rest."""
    rows, ends, place = strata.rows, strata.ends, strata.table[0]
    lead, buckets = as_int(0), 1
    while lead < count:
        buckets *= codes.start[variables[lead] + 1] - codes.start[variables[lead]]
        if lead and buckets > min(_BUCKETS, 4 * rows.shape[1]):
            break
        lead += 1
    source = (count - lead) % 2
    groups = _sort_rows(codes, masks[mask], variables, lead, source, strata)
    cells = strata.first[groups]
    for step in range(lead, count):
        variable, target = variables[step], 1 - source
        column, levels = codes.codes[variable], codes.start[variable + 1] - codes.start[variable]
        made = groups = 0
        for cell in range(cells):
            strata.first[groups] = made
            for level in range(levels):
                place[level] = 0
            for at in range(ends[source, cell], ends[source, cell + 1]):
                place[column[np.uint32(rows[source, np.uint32(at)])]] += 1
            for level in range(levels):
                size, place[level] = place[level], ends[target, made]
                if size:
                    strata.level[made] = level
                    ends[target, made + 1] = ends[target, made] + size
                    made += 1
            for at in range(ends[source, cell], ends[source, cell + 1]):
                row = np.uint32(rows[source, np.uint32(at)])
                code = column[row]
                if code != GAP:
                    rows[target, np.uint32(place[code])] = row
                    place[code] += 1
            groups += made > strata.first[groups]
        cells, source = made, target
    strata.first[groups] = cells
    return groups


@inline
def _sort_rows(codes: Codes, mask: Bits, variables: Ints, count: int, side: int, strata: Strata) -> int:
    """As `stratify`, into one side of the workspace, for variables with few combinations of levels."""
    keys, rows, ends, place = (
        strata.rows[1 - side],
        strata.rows[side],
        strata.ends[side],
        strata.table.reshape(-1),
    )
    for row in range(len(keys)):
        keys[row] = (as_int(mask[row >> 6]) >> (row & 63) & 1) - 1  # a negative key leaves the row out
    buckets = levels = 1
    for step in range(count):
        column = codes.codes[variables[step]]
        levels = codes.start[variables[step] + 1] - codes.start[variables[step]]
        buckets *= levels
        for row in range(len(keys)):
            keys[row] = -1 if column[row] == GAP else keys[row] * levels + column[row]
    for bucket in range(buckets + 1):
        place[bucket] = 0
    for row in range(len(keys)):
        keys[row] = buckets if keys[row] < 0 else keys[row]
    for row in range(len(keys)):
        place[np.uint32(keys[row])] += 1
    made = groups = total = 0
    for first in range(0, buckets, levels):
        strata.first[groups] = made
        for level in range(levels):
            size, place[first + level] = place[first + level], total
            total += size
            if size:
                strata.level[made], ends[made + 1] = level, total
                made += 1
        groups += made > strata.first[groups]
    strata.first[groups], place[buckets] = made, total
    for row in range(len(keys)):
        key = np.uint32(keys[row])
        rows[np.uint32(place[key])] = row
        place[key] += 1
    return groups

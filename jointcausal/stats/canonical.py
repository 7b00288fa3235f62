"""Orders of rows and levels that follow from the data alone, and not from how the file lists or codes them.

Whatever draws random numbers for rows, or takes some of them, goes by these.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pandas.util import hash_array

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.table.model import Table

Hashes = NDArray[np.uint64]
_DIGITS = 5  # of a standardised value, so that a change of units does not show


class Canon(NamedTuple):
    rows: Ints  # as good as shuffled
    levels: Ints  # [variable, rank]: the level of that rank
    signs: Floats  # that make each continuous column skewed to the right


def canon(table: Table, masks: Iterable[Bools] = ()) -> Canon:
    codes = {at: _codes(table, at) for at in np.flatnonzero(table.levels).tolist()}
    signs, fixed = np.ones(table.size), np.zeros(table.rows, np.uint64)
    for at in np.flatnonzero(table.levels == 0).tolist():
        signs[at] = _sign(table.values[at])
        fixed = _fold(fixed, _whole(signs[at] * table.values[at]))
    for mask in masks:
        fixed = _fold(fixed, mask)

    # Levels are told apart by their counts, and where those are equal by the company they keep.
    keys, levels = (
        np.zeros(table.rows, np.uint64),
        np.zeros((table.size, table.levels.max(initial=0)), np.int64),
    )
    for _ in range(2):
        company, keys = (keys >> np.uint64(44)).astype(float) + 1, fixed
        for at, column in codes.items():
            marks = np.bincount(column, company, table.levels[at] + 1).astype(np.uint64)
            levels[at, : table.levels[at]] = np.argsort(marks[:-1], kind="stable")
            keys = _fold(keys, marks[column])
    return Canon(np.argsort(keys, kind="stable"), levels, signs)


def _codes(table: Table, at: int) -> Ints:
    values = np.fmin(table.values[at], table.levels[at]) if table.has_gaps else table.values[at]
    return values.astype(np.int64)


def _sign(values: Floats) -> float:
    return -1.0 if np.nansum(values * np.abs(values)) < 0 else 1.0


def _whole(values: Floats) -> Ints:
    return np.rint(np.fmin(values, 1e9) * 10**_DIGITS).astype(np.int64)


def _fold(keys: Hashes, values: np.ndarray) -> Hashes:
    return hash_array(keys * np.uint64(3) + values.astype(np.uint64), categorize=False)

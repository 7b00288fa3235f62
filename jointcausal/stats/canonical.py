"""A table in an order and coding that follow from the data alone, and not from how the file lists them.

Its rows are as good as shuffled, so the first of them are a fair sample, and whatever draws random numbers for
rows gives the same result for any layout.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Floats, Ints
from jointcausal.stats.scales import standardise
from jointcausal.table.model import Sample, Table
from jointcausal.threads import each

Hashes = NDArray[np.uint64]
_DIGITS = 5  # of a standardised value, so that a change of units does not show
_CELLS = 1 << 16  # handled at once


class Canon(NamedTuple):
    sample: Sample
    rows: Ints  # where each of its rows was
    signs: Floats  # -1 for each variable whose numbers were negated, to make it skewed to the right

    def restore(self, table: Table, original: Table) -> Table:
        """A table like that of the `sample`, in the order and coding of the one that it came from."""
        values = np.empty_like(original.values)
        for at, variable in enumerate(original.variables):
            numbers = self.signs[at] * table.numbers(at)
            values[at, self.rows] = variable.points.searchsorted(numbers) if table.levels[at] else numbers
        return replace(original, values=values)


def canonical(sample: Sample) -> Canon:
    table = sample.table
    fixed, signs = np.zeros(table.rows, np.uint64), np.ones(table.size)
    ordered = [at for at, variable in enumerate(table.variables) if variable.ordered]
    step = max(_CELLS // table.rows, 1)

    def keys_from(first: int) -> Hashes:
        chosen = ordered[first : first + step]
        block = np.nan_to_num(standardise(np.array([table.numbers(at) for at in chosen])), copy=False)
        signs[chosen] = np.where(np.vecdot(block, np.abs(block)) < 0, -1, 1)
        return _rows(np.rint(np.abs(block) * 10**_DIGITS).astype(np.uint64))

    for part in each(keys_from, range(0, len(ordered), step), _CELLS):
        fixed += part
    signs[[variable.counted or variable.ends is not None for variable in table.variables]] = 1
    for mask in sample.interventions.values():
        fixed += _rows(mask[None].astype(np.uint64))

    # Levels are told apart by their counts, and where those are equal by the company they keep.
    keys, ranks = np.zeros(table.rows, np.uint64), {}
    for _ in range(2):
        company, keys = (keys >> np.uint64(44)).astype(float) + (1 << 20), fixed.copy()
        for at in sorted(set(range(table.size)) - set(ordered)):
            codes = table.codes(at)
            marks = np.bincount(codes, company, table.levels[at] + 1).astype(np.uint64)
            ranks[at] = np.argsort(~marks[:-1], kind="stable")
            keys += _mixed(marks + _mixed(marks).sum(keepdims=True))[codes]
    rows = np.argsort(keys, kind="stable")
    shuffled = sample.take(rows)
    return Canon(shuffled._replace(table=_recoded(shuffled.table, ranks, signs)), rows, signs)


def column_order(table: Table) -> Ints:
    """By a number that follows from each column's values, whatever their units, coding and order."""

    def key_of(at: int) -> float:
        if table.levels[at]:
            return np.sqrt(np.bincount(table.codes(at))).sum()
        return float(np.nanmean(abs(standardise(table.values[at, None].copy()))))

    keys = np.array(list(each(key_of, range(table.size), table.rows)))
    if (np.diff(np.sort(keys)) > 1e-9).all():
        return np.argsort(keys)
    part = canonical(Sample(table, {})).sample.head(1000).table
    places = np.nan_to_num(standardise(part.values.copy())) @ np.random.default_rng(0).random(part.rows)
    return np.argsort(places.round(6), kind="stable")


def _recoded(table: Table, ranks: dict[int, Ints], signs: Floats) -> Table:
    variables = list(table.variables)
    for at, levels in enumerate(table.levels.tolist()):
        if levels and (at in ranks or signs[at] < 0):
            order = ranks.get(at, np.arange(levels)[::-1])
            table.values[at] = np.append(np.argsort(order), np.nan)[table.codes(at)]
            variables[at] = replace(variables[at], points=signs[at] * variables[at].points[order])
        elif signs[at] < 0:
            table.values[at] *= -1
    return replace(table, variables=tuple(variables))


def _rows(cells: Hashes) -> Hashes:
    """A key for each row, which does not depend on the order of the columns."""
    cells = _mixed(cells)
    return _mixed(cells + cells.sum(axis=1, keepdims=True)).sum(axis=0)


def _mixed(keys: Hashes) -> Hashes:
    keys = (keys + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    keys ^= keys >> np.uint64(29)
    keys *= np.uint64(0xBF58476D1CE4E5B9)
    return keys ^ keys >> np.uint64(32)

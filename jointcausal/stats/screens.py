"""Tables of many experiments, such as a knock-out of each gene, in which little else varies.

What a column then shows of itself, in the rows where it was not set, is largely an error of measurement that its
effects do not follow. One line cannot fit both kinds of row, unless the set values are moved out to make up for that.
"""

from dataclasses import replace

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.stats.scales import standardise
from jointcausal.table.model import Sample, Table, Variable

_CLEAR_Z = 4.0
_FEWEST_TARGETS = 5  # with a clear effect, before the table counts as a screen
_RARE = 5  # rows; a scale fitted to the column would draw in so few far values
_RELIABLE, _LEAST_RELIABILITY = 0.6, 0.05
_MOST_REPEATS = 2  # with more, the line finds the effects, and a shift would only add the indirect ones


def calibrated(sample: Sample[Table]) -> Sample[Table]:
    """The sample itself, unless it is such a screen."""
    table, masks = sample
    rare = {at: mask for at, mask in masks.items() if not table.levels[at] and mask.sum() <= _RARE}
    if len(rare) < _FEWEST_TARGETS:
        return sample
    scores = np.where((table.levels == 0)[:, None], table.values, np.nan)
    for at, mask in masks.items():
        scores[at, mask] = np.nan
    scores = np.nan_to_num(standardise(scores))
    shifts = {at: _shift(table.values[at], mask) for at, mask in rare.items()}
    slopes = [_slopes(scores, at, np.flatnonzero(mask), shifts[at][0]) for at, mask in rare.items()]
    shares = [np.median(found) for found in slopes if len(found)]
    if len(shares) < _FEWEST_TARGETS:
        return sample
    reliability = float(np.median(shares))
    values, variables = table.values.copy(), list(table.variables)
    for at, mask in rare.items():
        variables[at] = Variable(raw=True)
        if reliability < _RELIABLE and mask.sum() <= _MOST_REPEATS:
            values[at, mask] += (1 / max(reliability, _LEAST_RELIABILITY) - 1) * np.prod(shifts[at])
    return sample._replace(table=replace(table, values=values, variables=tuple(variables)))


def _shift(values: Floats, mask: Bools) -> tuple[float, float]:
    """How far a column was moved, in its standard deviations, and that deviation."""
    moved, left = (side[~np.isnan(side)] for side in (values[mask], values[~mask]))
    if not len(moved) or len(left) < 2 or not left.std():
        return 0.0, 0.0
    return (moved.mean() - left.mean()) / left.std(), left.std()


def _slopes(scores: Floats, at: int, rows: Ints, shift: float) -> Floats:
    """For each column that the experiment clearly moved: its slope in the other rows, as a share of that in these."""
    moved, others = scores[:, rows].mean(axis=1), scores.shape[1] - len(rows)
    slopes = scores @ scores[at] / others
    # Long tails pass for effects that have no slope, so a clear slope lowers the bar.
    bar = np.where((slopes**2 * others > _CLEAR_Z**2) & (slopes * shift * moved > 0), _CLEAR_Z / 2, _CLEAR_Z)
    clear = abs(moved) * len(rows) ** 0.5 > bar
    return slopes[clear] * shift / moved[clear]

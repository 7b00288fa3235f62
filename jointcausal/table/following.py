"""Whether rows plainly follow one another in time, as opposed to being sorted or stacked.

In a series a row is more like the one before it than like those a little earlier. In a sorted file it is as like all.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints, Singles
from jointcausal.table.decoding import FEW_VALUES
from jointcausal.table.drafts import Draft

_ROWS, _COLUMNS, _REACH, _FEWEST = 4000, 40, 4, 30
_CLEAR, _RISE = 3.5, 0.15  # z, and the share by which squared differences must grow
_ONE_WAY = 0.9  # a column whose steps go one way this often is a key of a sorted file


def rows_follow(drafts: Sequence[Draft], order: Ints, groups: Ints | None) -> bool:
    """`order` has each group's rows together. The drafts are the usable ones."""
    rows = order[:_ROWS]
    groups = np.zeros(len(rows), np.int64) if groups is None else groups[rows]
    for reach in range(_REACH, 1, -1):
        if len(ends := reach + np.flatnonzero(groups[reach:] == groups[:-reach])) >= _FEWEST:
            break
    else:
        return False
    chosen = drafts[:: 1 + len(drafts) // _COLUMNS]
    measured = np.array([draft.categories is None and draft.distinct > FEW_VALUES for draft in chosen])
    ranks = np.array(
        [_ranks(draft.values[rows]) if draft.distinct > 4 else draft.values[rows] for draft in chosen], np.float32
    )
    earlier = [ranks.take(ends - back, axis=1) for back in range(reach + 1)]
    steps = earlier[0] - earlier[1]
    far = np.mean([(earlier[0] - other) ** 2 for other in earlier[2:]], axis=0)
    near = np.mean([(one - other) ** 2 for one, other in pairwise(earlier)], axis=0)
    rise, gaps = far - near, np.isnan(far - near)
    rise[gaps] = near[gaps] = 0
    clear = (_z(rise) > _CLEAR) & (rise.mean(axis=1) > _RISE * near.mean(axis=1))
    # Once a file is sorted by one column, the next keys come in runs too.
    one_way = np.minimum((steps > 0).mean(axis=1), (steps < 0).mean(axis=1)) < 1 - _ONE_WAY
    judged = (steps != 0).any(axis=1) & ~(measured & one_way)
    if (clear & judged).sum() >= 2 and any(_is_sorted(draft, rows) for draft in drafts):
        return bool((clear & judged & measured).sum() >= max(3, 0.7 * (judged & measured).sum()))
    return bool((clear & judged).sum() >= max(2, judged.sum() / 4))


def has_trend(drafts: Sequence[Draft], steps: Ints) -> bool:
    columns = (pd.Series(draft.values) for draft in drafts[:: 1 + len(drafts) // _COLUMNS])
    return any(abs(column.corr(pd.Series(steps))) * column.count() ** 0.5 > _CLEAR + 1 for column in columns)


def _ranks(values: Floats) -> Singles:
    return pd.Series(values, copy=False).rank().to_numpy(np.float32)


def _z(terms: Floats) -> Floats:
    """Of each row's mean, by the means of blocks, since neighbours share rows."""
    blocks = np.add.reduceat(terms, np.arange(0, terms.shape[1], _REACH), axis=1)
    return blocks.mean(axis=1) / (blocks.std(axis=1) + 1e-12) * np.sqrt(blocks.shape[1])


def _is_sorted(draft: Draft, rows: Ints) -> bool:
    """Whether no value comes back once another has come."""
    values = draft.values[rows]
    steps = np.diff(values := values[~np.isnan(values)])
    if draft.distinct <= FEW_VALUES or draft.categories is not None:
        return bool(np.count_nonzero(steps) < len(pd.unique(values)))
    return bool((steps >= 0).all() or (steps <= 0).all())

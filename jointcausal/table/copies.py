"""Rows that are in a table more than once, and not by chance."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.table.decoding import FEW_VALUES
from jointcausal.table.drafts import Draft

_SURPRISE = 6.0  # the log odds against a row's having a twin by chance


def row_keys(columns: Sequence[Floats]) -> Ints:
    """The same number for rows with the same values, and as good as a random one."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        keys = pd.util.hash_array(keys ^ pd.util.hash_array(np.nan_to_num(column + 0.0, nan=-math.pi)))
    return keys.view(np.int64)


def originals(drafts: Sequence[Draft]) -> Ints | None:
    """The rows that remain without the copies, if there are any."""
    measured = [d for d in drafts if not d.reason and d.categories is None and d.distinct > FEW_VALUES]
    rows = len(drafts[0].values)
    if not measured or any(draft.distinct == rows for draft in measured):
        return None
    # A copy may have been given a number of its own.
    telling = [d.values for d in drafts if not (d.is_label and len(pd.unique(d.values)) == rows)]
    repeated = pd.Index(keys := row_keys(telling)).duplicated()
    if not repeated.any():
        return None
    firsts = np.flatnonzero(~repeated)
    # Measurements of a site repeat in its rows, and then so do whole rows, with all their rare values.
    if len(pd.unique(row_keys([draft.values[firsts] for draft in measured]))) < 0.95 * len(firsts):
        return None
    surprise = sum(_surprise(draft.values[firsts]) for draft in measured)
    unlikely = keys[firsts[surprise > math.log(len(firsts)) + _SURPRISE]]
    copies = repeated & np.isin(keys, unlikely)
    return np.flatnonzero(~copies) if copies.any() else None


def _surprise(values: Floats) -> Floats:
    """Minus the log of the chance that another row has each value."""
    distinct, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    seen = distinct[~np.isnan(distinct)]
    finest = np.diff(seen).min() / (np.subtract(*np.nanquantile(values, [0.9, 0.1])) or np.ptp(seen))
    return np.where(np.isnan(values), 0, -np.log(np.clip((counts[which] - 1) / len(values), min(finest, 1), 1)))

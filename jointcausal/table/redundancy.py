"""Columns that repeat another."""

from collections import defaultdict
from itertools import product

import numpy as np

from jointcausal.arrays import Floats
from jointcausal.table.drafts import Draft

EXACT = 1e-10  # share of variance left unexplained; what rounding to six digits leaves is less
_MOST_RIVALS = 8


def duplicates(drafts: list[Draft]) -> list[tuple[Draft, Draft]]:
    """Each column that repeats an earlier one, up to units, sign, a logarithm or the coding of levels, with that one.

    Only columns with the same mark are compared in full.
    """
    weights = np.random.default_rng(0).integers(1 << 20, size=len(drafts[0].values) if drafts else 0).astype(float)
    originals: dict[tuple[bool, float], list[Draft]] = defaultdict(list)
    found = []
    for draft in drafts:
        rivals = originals[draft.measured, _mark(draft, weights)]
        if original := next((rival for rival in rivals[-_MOST_RIVALS:] if _are_same(draft, rival)), None):
            found.append((draft, original))
        else:
            rivals.append(draft)
    return found


def unit_rows(block: Floats) -> Floats:
    """Rows of mean 0 and length 1, in place. A constant one becomes 0."""
    block /= np.maximum(np.abs(block).max(axis=1, keepdims=True), 1e-300)  # so that squares stay finite
    block -= block.mean(axis=1, keepdims=True)
    length = np.linalg.norm(block, axis=1, keepdims=True)
    block /= np.where(length > 1e-13, length, np.inf)
    return block


def _mark(draft: Draft, weights: Floats) -> float:
    """From the rows that share a level, or from where a measurement rises and falls."""
    if not draft.measured:
        sums = np.sort(np.bincount(np.fmin(draft.values, draft.distinct).astype(np.intp), weights))
        return float(sums @ sums)
    later, earlier = draft.values[1:], draft.values[:-1]
    return abs(float((later > earlier) @ weights[1:] - (later < earlier) @ weights[1:]))


def _are_same(one: Draft, other: Draft) -> bool:
    present = ~np.isnan(one.values)
    if (np.isnan(other.values) == present).any():
        return False
    if not one.measured:
        cells = one.values[present] * other.distinct + other.values[present]
        return len(np.unique(cells)) == one.distinct == other.distinct
    numbers = (draft.numbers()[present] for draft in (one, other))
    scales = ([values, np.log(values)] if values.min() > 0 else [values] for values in numbers)
    return any(abs(np.vecdot(*unit_rows(np.array(pair)))) > 1 - EXACT for pair in product(*scales))

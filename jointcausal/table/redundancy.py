"""Columns that repeat another, or are an exact linear function of others."""

from collections import defaultdict
from itertools import product

import numpy as np

from jointcausal.arrays import Bools, Floats
from jointcausal.table.drafts import Draft

_EXACT = 1e-10  # share of variance left unexplained; what rounding to six digits leaves is less
_SPARE_ROWS = 10  # with fewer rows than this beyond the columns, any table is collinear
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


def collinear(drafts: list[Draft]) -> list[str]:
    """The names of those that take part in an exact linear relation, where none of them has a gap."""
    if len(drafts) < 3 or len(drafts) > len(drafts[0].values) - _SPARE_ROWS:
        return []
    gaps = np.zeros(len(drafts[0].values), np.bool_)
    for draft in drafts:
        if draft.present < len(gaps):
            gaps |= np.isnan(draft.values)
    complete = np.flatnonzero(~gaps)
    if len(complete) < len(drafts) + _SPARE_ROWS:
        return []
    for rows in complete[: 2 * len(drafts) + 1000], complete:  # the first rows usually settle it
        block = np.array([draft.numbers(rows) for draft in drafts])
        dependent = _dependent(block)
        if not dependent.any():
            return []
    return [draft.name for draft, row, tied in zip(drafts, block, dependent, strict=True) if tied and row.any()]


def _unit(block: Floats) -> Floats:
    """Rows of mean 0 and length 1, in place. A constant one becomes 0."""
    block /= np.maximum(np.abs(block).max(axis=1, keepdims=True), 1e-300)  # so that squares stay finite
    block -= block.mean(axis=1, keepdims=True)
    length = np.linalg.norm(block, axis=1, keepdims=True)
    block /= np.where(length > 1e-13, length, np.inf)
    return block


def _dependent(block: Floats) -> Bools:
    correlation = _unit(block) @ block.T
    try:
        np.linalg.cholesky(correlation - _EXACT * np.eye(len(block)))
    except np.linalg.LinAlgError:
        variances, directions = np.linalg.eigh(correlation)
        return (directions[:, variances < _EXACT] ** 2).sum(axis=1) > 1e-8
    return np.zeros(len(block), bool)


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
    return any(abs(np.vecdot(*_unit(np.array(pair)))) > 1 - _EXACT for pair in product(*scales))

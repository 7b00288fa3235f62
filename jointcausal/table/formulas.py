"""Columns that were computed from others: sums, products, powers and bands, exact up to rounding."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.table.drafts import MOST_CODES, Draft
from jointcausal.table.outliers import FEW_DISTINCT
from jointcausal.table.redundancy import EXACT, unit_rows

_SPARE_ROWS = 10  # with fewer rows than this beyond the columns, any table has a relation
_NEIGHBOURS, _MOST_SEARCHED = 16, 200
_BAND_ROWS = 12
_COARSEST = 0.01  # share of a variance that rounding is ever taken to explain
_COMPUTED_NAME = re.compile(
    r"(?<![a-z])(total|sum|score|index|ratio|mean|avg|average|diff|difference|change|delta|per|rate|percent|pct|net"
    r"|product|bmi|bsa|egfr)(?![a-z])"
)


class Relation(NamedTuple):
    members: list[Draft]
    computed: Draft | None  # the member that follows from the others, unless none does more than the rest


def relations(drafts: list[Draft]) -> list[Relation]:
    """For drafts in the user's order, since a computed column tends to come after its inputs."""
    numeric = [draft for draft in drafts if draft.categories is None or draft.ordered or draft.distinct == 2]
    if not any(draft.categories is None and draft.distinct > 2 for draft in numeric):
        return []
    numeric.sort(key=_is_named_as_computed)
    rows = len(numeric[0].values)
    found: list[Relation] = []
    named = np.array(list(map(_is_named_as_computed, numeric)))
    if len(numeric) <= max(rows - _SPARE_ROWS, _MOST_SEARCHED) or named.any():
        block = np.array(
            [draft.numbers(slice(None, None, rows // (2 * len(numeric) + 1000) or 1)) for draft in numeric]
        )
        fine = np.array([draft.distinct > FEW_DISTINCT for draft in numeric])
        for chosen in _subsets(block, named):
            for logs in False, True:
                for members in _tied(block[chosen], fine[chosen], logs):
                    if relation := _new_relation([numeric[at] for at in chosen[members]], logs, found):
                        found.append(relation)
    taken = {member.name for relation in found for member in [relation.computed] if member}
    return found + list(_bands([draft for draft in drafts if draft.name not in taken], drafts))


def _is_named_as_computed(draft: Draft) -> bool:
    return bool(_COMPUTED_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", draft.name).casefold()))


def _subsets(block: Floats, named: Bools) -> Iterator[Ints]:
    """All of the columns or, if too few rows have them all, each with those that are closest to it."""
    gaps, size = np.isnan(block), len(block)
    complete = np.count_nonzero(~gaps.any(axis=0))
    if complete >= size + _SPARE_ROWS:
        yield np.arange(size)
    searched = np.flatnonzero(named | (size <= _MOST_SEARCHED))[:_MOST_SEARCHED]
    if complete < 3 * size + _SPARE_ROWS and len(searched):
        means = np.nansum(block, axis=1, keepdims=True) / np.maximum((~gaps).sum(axis=1, keepdims=True), 1)
        units = unit_rows(np.where(gaps, means, block))
        for closeness in abs(units[searched] @ units.T):
            near = np.argsort(-closeness, kind="stable")[:_NEIGHBOURS]
            left = (~np.logical_or.accumulate(gaps[near])).sum(axis=1)
            yield np.sort(near[left >= 3 * np.arange(1, len(near) + 1) + _SPARE_ROWS])


class _Columns(NamedTuple):
    places: Ints
    units: Floats  # on the rows that have them all
    steps: Floats  # [column, row]: of rounding, in the same units, or 0 if none shows
    noise: Floats  # the share of each one's variance that rounding may explain, with room for chance


def _columns(block: Floats, fine: Bools, logs: bool) -> _Columns:
    """A product is a sum of logarithms."""
    block = block[:, ~np.isnan(block).any(axis=0)] if np.isnan(block).any() else block
    places = np.flatnonzero((block.all(axis=1) | (not logs)) & (block != block[:, :1]).any(axis=1))
    block, steps = block[places], np.zeros((len(places), 1))
    if not len(places):
        return _Columns(places, block, steps, np.zeros(0))
    for decimals in range(5, -1, -1):
        shifted = abs(block[:, :100].clip(-1e15, 1e15)) * 10.0**decimals
        steps[(abs(shifted - shifted.round()) <= np.minimum(1e-6 * shifted, 1e-3)).all(axis=1)] = 10.0**-decimals
    if logs:
        steps, block = steps / abs(block), np.log(abs(block))
    spans, units = np.ptp(block, axis=1, keepdims=True), unit_rows(block)
    steps = steps * np.ptp(units, axis=1, keepdims=True) / np.maximum(spans, 1e-300)
    rows = units.shape[1]
    noise = np.minimum((steps**2).mean(axis=1) * rows / 12, _COARSEST)
    room = 2 * max(1 - (len(places) / rows) ** 0.5, 0) ** 2  # the more columns, the closer some come by chance
    return _Columns(places, units, steps, EXACT + room * fine[places] * noise)


def _tied(block: Floats, fine: Bools, logs: bool) -> Iterator[Ints]:
    """Each column that earlier ones account for, after those."""
    places, units, _, noise = _columns(block, fine, logs)
    size, rows = units.shape
    if size < 2 or rows < size + _SPARE_ROWS:
        return
    correlation = units @ units.T
    try:
        np.linalg.cholesky(correlation - np.diag(noise))
    except np.linalg.LinAlgError:
        basis: list[int] = []
        inverse = np.zeros((size, size))
        for at in np.flatnonzero(correlation.diagonal() > 0.5).tolist():
            known = inverse[: len(basis), : len(basis)]
            slopes = known @ correlation[basis, at]
            left = 1 - slopes @ correlation[basis, at]
            if left <= noise[at] + slopes**2 @ noise[basis]:
                needed = slopes**2 / known.diagonal() > max(left * (1 + 30 / (rows - len(basis))), EXACT)
                yield places[np.append(np.array(basis)[needed], at)]
                continue
            basis.append(at)
            border = np.append(slopes, -1)
            inverse[: len(basis), : len(basis)] += np.outer(border, border / left)


def _new_relation(members: list[Draft], logs: bool, found: list[Relation]) -> Relation | None:
    """If it holds in every row, and is not one that was found or that follows from those."""
    names = {member.name for member in members}
    for earlier in found:
        others = {member.name for member in earlier.members}
        if others <= names or (earlier.computed and earlier.computed.name in names and len(others & names) > 1):
            return None
    block = np.array([member.numbers() for member in members])
    places, units, steps, noise = _columns(block, np.array([m.distinct > FEW_DISTINCT for m in members]), logs)
    if len(members) < 2 or len(places) < len(members):
        return None
    variances, directions = np.linalg.eigh(units @ units.T)
    slopes = directions[:, 0]
    if variances[0] > slopes**2 @ noise or not slopes.all():
        return None
    # One that was rounded last is off by anything up to half of its step, and never more.
    errors = abs(slopes @ units) / abs(slopes)[:, None] / np.where(steps > 0, steps, np.nan)
    typical, worst = np.quantile(errors, [0.5, 0.98], axis=1)
    rounded_last = ((typical > 0.15) & (worst < 0.53)) | (np.isnan(worst) & (variances[0] < EXACT))
    if len(members) == 2:
        return Relation(members, members[rounded_last.argmax()]) if rounded_last.sum() == 1 else None
    if abs(np.sign(slopes).sum()) == len(members) and not logs:
        return Relation(members, None)  # shares of a whole
    is_total = (np.sign(slopes) == -np.sign(np.sign(slopes).sum())) & (len(members) > 3)
    signs = [
        (member.distinct > 2, _is_named_as_computed(member), rounded_last[at], is_total[at] and is_total.sum() == 1, at)
        for at, member in enumerate(members)
    ]
    return Relation(members, members[max(signs)[-1]] if max(signs)[0] else None)


def _bands(candidates: list[Draft], drafts: list[Draft]) -> Iterator[Relation]:
    """Categories that cut a measurement where its values are dense. A gap at the cut would be an effect."""
    measured = [draft for draft in drafts if draft.distinct > MOST_CODES and draft.categories is None]
    banded = [draft for draft in candidates if 2 <= len(draft.levels) <= MOST_CODES and draft.uncommon >= _BAND_ROWS]
    if not (measured and banded):
        return
    step = 1 + len(measured[0].values) // 2000
    block = np.array([draft.values[::step] for draft in measured]).T.copy()
    for draft in banded:
        codes = draft.values[::step]
        commonest = np.argsort(-np.bincount(codes[codes >= 0].astype(np.intp), minlength=2))[:2]
        one, other = (block[np.flatnonzero(codes == level)[: 2 * _BAND_ROWS]] for level in commonest)
        low, high = np.fmin.reduce, np.fmax.reduce
        if len(other):
            for at in np.flatnonzero((high(one) <= low(other)) | (high(other) <= low(one))).tolist():
                if _cuts(draft.values, measured[at].values):
                    yield Relation([measured[at], draft], draft)
                    break


def _cuts(levels: Floats, values: Floats) -> bool:
    both = ~np.isnan(levels + values)
    codes, values = levels[both].astype(np.intp), values[both]
    counts = np.bincount(codes)
    if len(codes) - counts.max() < _BAND_ROWS:
        return False
    order = np.lexsort(((np.bincount(codes, values) / np.maximum(counts, 1))[codes], values))
    cuts, values = np.flatnonzero(np.diff(codes[order])), values[order]
    if len(cuts) >= np.count_nonzero(counts):
        return False
    distinct = np.unique(values)
    steps, places = np.diff(distinct), distinct.searchsorted(values[cuts])
    around = [np.median(steps[max(place - 10, 0) : place + 11]) for place in places.tolist()]
    return bool((values[cuts + 1] - values[cuts] <= 12 * np.array(around)).all())

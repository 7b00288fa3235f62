"""A table as straight lines would have it: each measurement on its best scale, and ratings as numbers.

Covariances, and so the tests, MGM and the first stage of the search, read this view and never the table itself.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jointcausal import tuning
from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.stats.moments import Moments, blocks, embed, moments
from jointcausal.stats.scales import Scale, fit_scale, standardise
from jointcausal.table.columns import CONTINUOUS, COUNT, DISCRETE, ORDINAL
from jointcausal.table.model import Table, Variable
from jointcausal.threads import Outcome, each

_CELLS = 1 << 20  # handled at once
_TELLING_ROWS = 50_000  # are enough to choose by
_MANY_LEVELS = 10  # with more, a line that shows half of what the levels do will serve
_FAR = 6.0  # standard deviations
_SURVEY = 2 / 3  # a table of categories is read as ratings if this share of those that could be, are


class Reading(NamedTuple):
    """For each variable: whether it is one number, its scale if it is not Gaussian, and whether that is used."""

    lined: Bools
    scales: tuple[Scale | None, ...]
    scaled: Bools


@dataclass(frozen=True, eq=False)
class View(Table):
    """A variable that is read as a line has no levels here, and has mean 0 and standard deviation 1."""

    source: Table
    reading: Reading

    @cached_property
    def moments(self) -> Moments:
        return moments(self)

    def take(self, rows: Ints) -> "View":
        return replace(self, values=self.values.take(rows, axis=1), source=self.source.take(rows))

    def kind(self, at: int) -> str:
        """What a variable is taken for, where no family is chosen for it."""
        kinds = self.source.variables[at].kinds
        if len(kinds) == 1 or not self.reading.lined[at]:
            return kinds[-1]
        numbers = self.source.numbers(at)
        if COUNT in kinds and np.nanmin(numbers) == 0 and np.nanvar(numbers) > 0.8 * np.nanmean(numbers):
            return COUNT
        return CONTINUOUS if CONTINUOUS in kinds else ORDINAL


def view_of(table: Table, reading: Reading | None = None) -> View:
    """With the `reading` of another view, the table is read as that one was."""
    reading = reading or _choose(table)
    values, variables = table.values.copy(), list(table.variables)
    lines, step = np.flatnonzero(reading.lined), max(_CELLS // table.rows, 1)
    for at in lines.tolist():
        scale = reading.scales[at]
        if table.levels[at] or reading.scaled[at]:
            values[at] = scale(table.numbers(at)) if scale and reading.scaled[at] else table.numbers(at)
        variables[at] = _LINE
    parts = [lines[first : first + step] for first in range(0, len(lines), step)]
    list(each(lambda some: values.__setitem__(some, standardise(values[some])), parts, _CELLS))
    return View(table.names, values, tuple(variables), table, reading, unit=table.unit)


def view_as_recorded(table: Table, most_rows: int) -> View:
    """Of evenly spaced rows, with each variable that has an order as a line, and none on another scale."""
    ordered, rows = np.array([variable.ordered for variable in table.variables]), table.rows
    reading = Reading(ordered, (None,) * table.size, ordered & False)
    return view_of(table.take(np.arange(0, rows, 1 + rows // most_rows)) if rows >= most_rows else table, reading)


_LINE = Variable()


def _choose(whole: Table) -> Reading:
    """Of its two forms, each variable takes the one in which it shows more of its ties to the others."""
    stride = whole.rows // _TELLING_ROWS
    table = whole.take(np.arange(0, whole.rows, stride)) if stride > 1 else whole
    nothing = np.zeros(table.size, np.bool_)
    ordered = np.array([variable.ordered for variable in table.variables])
    plain = view_of(table, Reading(ordered, (None,) * table.size, nothing))
    measured = (table.levels == 0) | (table.levels > _MANY_LEVELS)
    scales: list[Scale | None] = [None] * table.size
    for at in _misshapen(plain, np.flatnonzero(ordered & measured)):
        if not table.variables[at].raw:
            numbers = np.sort(whole.numbers(at))
            scales[at] = fit_scale(numbers[: numbers.searchsorted(np.nan)])
    bent, graded = np.array([scale is not None for scale in scales]), ordered & (table.levels > 2)
    graded &= [DISCRETE in variable.kinds or ORDINAL in variable.kinds for variable in table.variables]
    if not (bent.any() or graded.any()):
        return Reading(ordered, tuple(scales), nothing)

    smooth = view_of(table, Reading(ordered, tuple(scales), bent)) if bent.any() else plain
    scaled, lined = bent.copy(), ordered.copy()
    if bent.any():
        scaled[bent] = _suit_their_scales(plain, smooth, np.flatnonzero(bent))
    if graded.any():
        free = view_of(table, Reading(ordered & ~graded, tuple(scales), bent))
        line, levels = np.hstack(list(_ties((smooth, free), np.flatnonzero(graded), lambda ties: ties.sum(axis=2))))
        lined[graded] = line >= np.where(measured[graded], 0.5, 1) * levels
        telling = line + levels > 0
        if table.levels.all() and telling.any() and lined[graded][telling].mean() < _SURVEY:
            lined[graded] = False
    return Reading(lined, tuple(scales), scaled)


def _misshapen(view: View, lines: Ints) -> list[int]:
    """Those that Jarque and Bera's test finds unlike a Gaussian."""
    found, step = [], max(_CELLS // view.rows, 1)
    for first in range(0, len(lines), step):
        block = view.values[lines[first : first + step]]
        rows = np.maximum(view.rows - np.count_nonzero(np.isnan(block), axis=1), 1)
        squares = np.nan_to_num(block, copy=False) ** 2
        skew, kurtosis = np.vecdot(squares, block) / rows, np.vecdot(squares, squares) / rows - 3
        found += lines[first : first + step][rows * (skew**2 / 6 + kurtosis**2 / 24) > 16].tolist()
    return found


def _suit_their_scales(plain: View, smooth: View, bent: Ints) -> Bools:
    """Each is fitted to its closest partners twice: by a line with any noise, and as a Gaussian on its scale."""
    leads, closest = np.full(len(bent), np.nan), np.vstack(list(_ties((smooth,), bent, _closest)))
    for at, variable in enumerate(bent.tolist()):
        partners = [other for other in closest[at] if other >= 0 and not plain.levels[other]]
        if partners:
            pairs = ([view.values[[variable, other]] for other in partners] for view in (plain, smooth))
            raw, scaled = ([pair[:, ~np.isnan(pair).any(axis=0)] for pair in some] for some in pairs)
            gaussian = -sum(np.log1p(-min(np.corrcoef(pair).flat[1] ** 2, 1 - 1e-6)) for pair in scaled) / 2
            leads[at] = np.clip(1 - sum(map(_linear_information, raw)) / gaussian, -1, 1)
    # One column's comparison is noisy, and the columns of one table tend to be alike, so the table votes too.
    compared = ~np.isnan(leads)
    return ~compared | (leads + 2 * np.median(leads[compared] if compared.any() else 0) > 0)


def _closest(ties: Floats) -> Ints:
    """Each one's two best partners, or -1."""
    found, own = np.empty((ties.shape[1], 2), np.int64), np.arange(ties.shape[1])
    for place in 0, 1:
        best = ties[0].argmax(axis=1)
        found[:, place], ties[0, own, best] = np.where(ties[0, own, best] > 0, best, -1), 0
    return found


def _linear_information(pair: Floats) -> float:
    """The entropy, in nats a row, that a regression of one on the other removes, whichever is better."""
    pair = (pair - pair.mean(axis=1, keepdims=True)).astype(np.float32)
    slopes = pair[0] @ pair[1] / np.maximum(np.vecdot(pair, pair), 1e-20)[::-1]
    ordered = np.sort(np.concatenate([pair, pair - slopes[:, None] * pair[::-1]]))
    widths = np.diff(ordered[:, (np.linspace(0.01, 0.99, 21) * pair.shape[1]).astype(int)])
    entropies = np.log(np.maximum(widths, 1e-12)).mean(axis=1)  # heavy ties count against the raw values
    return float((entropies[:2] - entropies[2:]).max())


def _ties(forms: tuple[View, ...], chosen: Ints, summary: Callable[[Floats], Outcome]) -> Iterator[Outcome]:
    """Summaries of [form, some of the chosen, other]: the nats of an edge, with the other in its better form."""
    size, rows = forms[0].size, forms[0].rows
    widths = np.concatenate([np.diff(blocks(form)) for form in forms])
    owner, first = np.repeat(np.arange(len(forms) * size), widths), np.cumsum(widths) - widths
    columns, step = np.empty((len(owner), rows), np.float32), max(4 * _CELLS // len(owner), 2048)
    for at in range(0, rows, step):
        columns[:, at : at + step] = np.vstack([embed(form, slice(at, at + step)) for form in forms], dtype=np.float32)
    # One odd row can have a rare level in many columns, and must not pass for a tie between them.
    np.nan_to_num(columns, copy=False).clip(-_FAR, _FAR, out=columns)
    charges = (widths * max(tuning.CHARGE * math.log(rows), 1)).astype(np.float32)

    def of_some(some: Ints) -> Outcome:
        own = (some + size * np.arange(len(forms))[:, None]).ravel()
        nats = (columns[np.isin(owner, own)] @ columns.T) ** 2 / (2 * rows)
        if widths.max() > 1:
            nats = np.add.reduceat(np.add.reduceat(nats, first, axis=1), np.cumsum(widths[own]) - widths[own])
        nats -= widths[own, None].astype(np.float32) * charges
        nats = nats.reshape(len(forms), len(some), len(forms), size).max(axis=2) - (math.log(size) + 1)
        nats[:, np.arange(len(some)), some] = 0
        return summary(np.maximum(nats, 0, out=nats))

    parts = np.array_split(chosen, 1 + len(chosen) * len(owner) // (4 * _CELLS))
    return each(of_some, parts, _CELLS)

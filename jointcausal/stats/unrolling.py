"""From rows that depend on each other to rows that do not, given some further variables that can only be parents.

Those are the columns at earlier steps, the trend and the rhythms, and each category's rate in the row's group.
"""

import math
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.errors import InputError
from jointcausal.knowledge.roles import Role
from jointcausal.stats.canonical import canonical
from jointcausal.stats.grouped import filler, group_shifts, groups_matter
from jointcausal.stats.moments import blocks, embed
from jointcausal.stats.series import lags_needed, rhythms, waves
from jointcausal.stats.view import view_of
from jointcausal.table.columns import CONTINUOUS
from jointcausal.table.limits import MIN_ROWS, check_size
from jointcausal.table.model import Sample, Table, Variable
from jointcausal.table.sampling import Sampling

_MOST_RATES = 7  # of one category
# A group's share and its means are modelled only about right, and among more groups that error would pay for edges.
_MOST_GROUPS = 10_000
_FEW_BROKEN = 0.2  # of the rows may be left out for a missing step; if more lack one, it is filled as a gap
_COPIES, _MOST_CELLS = 4, 20_000_000  # of a survey's average row; and of all copies


class Source(NamedTuple):
    """What a variable of the longer table stands for."""

    role: Role
    column: int = -1
    lag: int = 0


class Unrolled(NamedTuple):
    sample: Sample[Table]
    sources: list[Source]
    lags: int
    grouped: bool  # whether the groups differ in anything that varies within them
    rows: Ints  # where each of its rows was


class _Part(NamedTuple):
    values: Floats
    variable: Variable
    source: Source


def in_order(sample: Sample[Table], sampling: Sampling) -> tuple[Sample[Table], Sampling]:
    """By group and step, so that nothing depends on the order in the file. Of very many groups, a fair sample."""
    if sampling.groups is not None and (count := sampling.groups.max() + 1) > _MOST_GROUPS:
        chosen = np.flatnonzero(np.random.default_rng(0).permutation(count)[sampling.groups] < _MOST_GROUPS)
        sample, sampling = sample.take(chosen), sampling.take(chosen)
    if sampling.groups is None and sampling.steps is None:
        return sample, sampling
    within = np.argsort(canonical(sample).rows) if sampling.steps is None else sampling.steps
    rows = np.lexsort([key for key in (within, sampling.groups) if key is not None])
    return sample.take(rows), sampling.take(rows)


def unroll(sample: Sample[Table], sampling: Sampling, steady: Bools, seed: int) -> Unrolled:
    """For rows that are `in_order`. The columns come first, with nothing in those that are `steady` in groups."""
    table, groups, steps = sample.table, sampling.groups, sampling.steps
    parts = [
        _Part(filler(table.rows, at), Variable(raw=True), Source(Role.STEADY, at))
        if steady[at]
        else _Part(table.values[at], variable, Source(Role.OWN, at))
        for at, variable in enumerate(table.variables)
    ]
    rows, lags, unit, grouped = np.arange(table.rows), 0, 1.0, False
    if groups is not None or steps is not None:
        view, varying = view_of(table), np.flatnonzero(~steady).tolist()
        lines, start, kept = embed(view), blocks(view), np.arange(table.rows)
        spans = [slice(first, min(end, first + _MOST_RATES)) for first, end in pairwise(start)]
        moving = np.concatenate([np.arange(spans[at].start, spans[at].stop) for at in varying])
        del view
        grouped = sampling.groups is not None and groups_matter(lines[moving], sampling.groups)
        earlier, clock = [kept], np.zeros((0, table.rows))
        if sampling.steps is not None:
            clock, earlier, kept = _in_time(lines[moving], sampling, _is_dated(table, sampling.steps))
        lags, pasts = len(earlier) - 1, [(at, lag) for lag in range(1, len(earlier)) for at in varying]
        check_size(len(kept), table.size + len(pasts))
        parts = [p._replace(values=p.values[kept]) for p in parts] if len(kept) < table.rows else parts
        for at, lag in pasts:
            values = _shifted(table.values[at], earlier[lag][kept])
            parts.append(_Part(values, table.variables[at], Source(Role.PAST, at, lag)))
        parts += [_Part(values[kept], Variable(raw=True), Source(Role.CLOCK)) for values in clock]
        sampling, rows = sampling.take(kept), kept
        if grouped and sampling.groups is not None:
            members = [place for place, part in enumerate(parts) if part.source.role != Role.STEADY]
            columns = [
                _shifted(lines[spans[at]], earlier[lag][kept]) if at >= 0 else parts[place].values[None]
                for place in members
                for _, at, lag in [parts[place].source]
            ]
            del lines
            parts = _within(parts, members, columns, sampling, lags, seed)
            unit = (1 - (sampling.groups.max() + 1) / len(rows)) ** (1 + bool(lags))
    longer = Table(
        _names(table.names, [part.source for part in parts]),
        np.array([part.values for part in parts]),
        tuple(part.variable for part in parts),
        unit=unit,
    )
    found = Sample(longer, {at: mask[rows] for at, mask in sample.interventions.items() if not steady[at]})
    if sampling.weights is not None:
        copies, share = _copies(found, sampling.weights)
        found, rows = Sample(replace(longer, unit=unit * share), found.interventions).take(copies), rows[copies]
    if found.table.unit * found.table.rows < MIN_ROWS / 2:
        raise InputError("With these groups, lags and weights, next to no rows count.")
    return Unrolled(found, [part.source for part in parts], lags, grouped, rows)


def _is_dated(table: Table, steps: Ints) -> bool:
    """Whether the time is among the variables, as it is when the knowledge names it."""
    rises = np.diff(steps)
    return any((np.sign(np.diff(column)) == np.sign(rises)).all() for column in table.values)


def _in_time(lines: Floats, sampling: Sampling, dated: bool) -> tuple[Floats, list[Ints], Ints]:
    """The trend and rhythms, each row's forerunner at each lag from 0, and the rows that have enough of those."""
    steps, rows = sampling.steps, lines.shape[1]
    assert steps is not None
    clock = np.vstack([(steps - steps.mean()) / (steps.std() or 1), waves(rhythms(lines, sampling), steps)])
    # A column's size shows most of the effects that its line does not.
    lags = lags_needed(np.vstack([lines, abs(lines)]), clock, sampling) if sampling.lags is None else sampling.lags
    earlier = [np.arange(rows), *map(sampling.earlier, range(1, lags + 1))]
    groups = np.zeros(rows, np.int64) if sampling.groups is None else sampling.groups
    begun = steps - steps[groups.searchsorted(groups)] >= lags
    there = np.sum([found >= 0 for found in earlier], axis=0) - 1
    kept = there == lags
    if kept.sum() < (1 - _FEW_BROKEN) * begun.sum():
        kept = begun & (there > 0)
    if kept.sum() < MIN_ROWS or min((found[kept] >= 0).sum() for found in earlier) < MIN_ROWS:
        raise InputError(f"lags={lags} leaves fewer than {MIN_ROWS} rows that have so many steps before them.")
    return clock[int(dated or not steps[kept].std()) :], earlier, np.flatnonzero(kept)


def _shifted(values: Floats, rows: Ints) -> Floats:
    return np.where(rows >= 0, values[..., rows], np.nan)


def _within(
    parts: list[_Part], members: list[int], columns: list[Floats], sampling: Sampling, lags: int, seed: int
) -> list[_Part]:
    """A measurement loses its group's share. Any other column stays as it is, and gets that share as a parent."""
    groups, first = sampling.groups, np.cumsum([0, *map(len, columns)])
    assert groups is not None
    now = first[sum(parts[place].source.role == Role.OWN for place in members)]
    lines = np.vstack(columns)
    columns.clear()
    random = np.random.default_rng([seed, len(groups)])  # a simulated table may have come from the bare seed
    shifts = group_shifts(lines[:now], lines[now:], groups, sampling.steps if lags else None, random)
    for place, low, high in zip(members, first, first[1:], strict=False):
        values, variable, source = parts[place]
        if source.role == Role.CLOCK or _is_spread(values, variable):
            lines[low] -= shifts[low, groups]
            parts[place] = _Part(lines[low], Variable(raw=True), source)
        else:
            rates = (shift[groups] for shift in shifts[low:high] if shift.std() > 1e-6)
            parts += [_Part(rate, Variable(raw=True), source._replace(role=Role.GROUP)) for rate in rates]
    return parts


def _is_spread(values: Floats, variable: Variable) -> bool:
    if len(variable.points) or variable.kinds[0] != CONTINUOUS:
        return False
    some = values[~np.isnan(values)]
    return bool(np.unique(some, return_counts=True)[1].max(initial=0) <= 0.1 * len(some) + 1)


def _copies(sample: Sample[Table], weights: Floats) -> tuple[Ints, float]:
    """Each row so often as its weight says, and what a copy counts for, so that all make Kish's effective number."""
    effective, table = weights.sum() ** 2 / (weights @ weights), sample.table
    wanted = table.rows * np.clip(_MOST_CELLS / table.values.size, 1, _COPIES)
    share = math.ceil(32 * effective / wanted) / 32  # the scores count in 32nds
    order = canonical(sample).rows
    ends = np.rint(weights[order].cumsum() * effective / share / weights.sum()).astype(np.int64)
    return order.repeat(np.diff(ends, prepend=0)), share


def lagged_name(name: str, lag: int) -> str:
    return f"{name} (lag {lag})"


def _names(own: tuple[str, ...], sources: list[Source]) -> tuple[str, ...]:
    """No column's name starts with a space."""
    further = (
        lagged_name(own[at], lag) if role == Role.PAST else f"{role.name.lower()} {number}"
        for number, (role, at, lag) in enumerate(sources[len(own) :])
    )
    return (*own, *(f" {name}" for name in further))

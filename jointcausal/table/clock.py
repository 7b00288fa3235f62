"""From a column of dates or numbers to steps of time."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.table.cells import as_text
from jointcausal.table.decoding import DATES
from jointcausal.table.drafts import Draft

_SLACK = 0.15  # of a step, by which months and the like differ


class Steps(NamedTuple):
    steps: Ints
    even: bool  # if not, each row of a group is one step after the one before


def moments_of(column: pd.Series, draft: Draft) -> Floats:
    """When each row is, in days if these are dates. NaN for a gap, or for text that is no date."""
    if draft.ordered or (draft.categories is None and draft.reason != DATES):
        return draft.values
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        days = _in_days(pd.DatetimeIndex(column))
    else:
        codes, distinct = pd.factorize(column)
        days = np.append(_read([as_text(cell) for cell in distinct]), np.nan)[codes]
    whole = np.floor(days[~np.isnan(days)]).astype("datetime64[D]")
    if (
        len(whole) > 10
        and np.is_busday(whole).all()
        and np.median(np.diff(np.unique(whole)).astype(int).tolist() or [0]) == 1
    ):
        days[~np.isnan(days)] = np.busday_count(whole.min(), whole) + days[~np.isnan(days)] % 1
    return days


def clash(moments: Floats, groups: Ints | None) -> int:
    """The first row at the same time as an earlier one of its group, or -1."""
    repeated = pd.DataFrame({"when": moments, "group": 0 if groups is None else groups}).duplicated().to_numpy()
    return int(repeated.argmax()) if repeated.any() else -1


def steps_of(moments: Floats, groups: Ints | None) -> Steps:
    """For moments without a gap or a clash."""
    groups = np.zeros(len(moments), np.int64) if groups is None else groups
    order = np.lexsort((moments, groups))
    starts = np.diff(groups[order], prepend=-1) > 0
    pauses = np.diff(moments[order], prepend=0)[~starts]
    usual = np.quantile(pauses, 0.3, method="lower") if len(pauses) else 1.0
    unit = pauses[abs(pauses / usual - 1) < _SLACK].mean() if len(pauses) else 1.0
    whole = np.rint(pauses / unit)
    fits = abs(pauses / unit - whole) < _SLACK * np.sqrt(whole)
    even = bool(len(pauses) and whole.min() >= 1 and fits.mean() > 0.9 and (whole == 1).mean() >= 0.5)
    rises, steps = np.ones(len(order), np.int64), np.empty(len(order), np.int64)
    if even:
        rises[~starts] = whole.clip(None, 1 << 30)
    total = rises.cumsum()
    steps[order] = total - total[starts][starts.cumsum() - 1]
    if even:
        steps += np.rint((moments[order][starts] - moments.min()) / unit).clip(None, 1 << 30).astype(np.int64)[groups]
    return Steps(steps, even)


def _in_days(dates: pd.DatetimeIndex) -> Floats:
    return np.array((dates - pd.Timestamp(0, tz=dates.tz)) / pd.Timedelta(days=1), float)


def _read(texts: list[str]) -> Floats:
    """With the day first or the month, whichever reads more of them, and else spaces them more evenly."""

    def reading(day_first: bool, form: str | None) -> Floats:
        with warnings.catch_warnings(action="ignore"):
            return _in_days(pd.to_datetime(texts, errors="coerce", dayfirst=day_first, utc=True, format=form))

    def merit(days: Floats) -> tuple[int, float]:
        pauses = np.diff(np.sort(days[~np.isnan(days)]))
        return len(pauses), round(float(np.median(pauses) / pauses.mean()), 2) if pauses.any() else 0.0

    best = max((reading(day_first, None) for day_first in (False, True)), key=merit)
    if np.isnan(best).any():
        best = max(best, *(reading(day_first, "mixed") for day_first in (False, True)), key=merit)
    return best

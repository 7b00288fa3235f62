"""Which rows count and how often, which belong together, and in what order they came."""

import re
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import InputError
from jointcausal.table.clock import clash, moments_of, steps_of
from jointcausal.table.columns import GROUPS, TIME, WEIGHTS, known_name, listing, name_of
from jointcausal.table.copies import originals, row_keys
from jointcausal.table.decoding import DATES, FEW_VALUES, place
from jointcausal.table.drafts import ID_NAME, MOST_CODES, Draft
from jointcausal.table.following import has_trend, rows_follow
from jointcausal.table.limits import MIN_ROWS, MOST_LAGS, most_rows
from jointcausal.table.sampling import RowOptions, Sampling

_TIME_NAME = re.compile(r"(?i)(.*[ _.-])?(year|yr|date|day|week|month|quarter|time|timestamp|t|step|visit|wave|period)")
_SMALLEST_GROUPS = 1.5  # rows on average; with fewer, next to nothing varies within them


class Arrangement:
    """Settles `sampling` for surveyed drafts, which it leaves with the frame's `rows`, and says what it did."""

    def __init__(self, frame: pd.DataFrame, drafts: list[Draft], options: RowOptions) -> None:
        self._frame, self._drafts, self._options = frame, drafts, options
        self._by_name = {draft.name: draft for draft in drafts}
        self.rows, self.sampling, self.notes = np.arange(len(frame)), Sampling(), list[str]()
        time, lags = options.time, options.lags
        if lags is not None and not (isinstance(lags, Integral) and 0 <= int(lags) <= MOST_LAGS):
            raise InputError(f"lags must be a whole number from 0 to {MOST_LAGS}, not {lags!r}.")
        if lags and time is False:
            raise InputError("lags needs rows in time, which time=False denies.")
        weights = self._weights()
        members = self._members()
        clock = None if time is None or isinstance(time, bool | np.bool_) else self._named(time, "time")
        if weights is None and (kept := originals(drafts)) is not None:
            copies = len(frame) - len(kept)
            self.notes.append(
                f"{copies:,} of the {len(frame):,} rows are exact copies of others, and count once. "
                "If each is a case of its own, say so with weights."
            )
            self._keep(kept)
        self._belong(members, clock, guess_time=time is None and weights is None)
        if weights is not None:
            self._weigh(weights[self.rows])
        if len(self.rows) < MIN_ROWS:
            raise InputError(f"Only {len(self.rows)} rows count, where at least {MIN_ROWS} are needed.")

    def _named(self, label: Any, option: str) -> Draft:
        return self._by_name[known_name(label, self._by_name, option)]

    def _usable(self) -> list[Draft]:
        return [draft for draft in self._drafts if not draft.reason]

    def _keep(self, rows: Ints) -> None:
        self.rows, self.sampling = self.rows[rows], self.sampling.take(rows)
        for draft in self._drafts:
            draft.take(rows, self._frame.index)

    def _place(self, row: int) -> str:
        return place(self._frame.index, int(self.rows[row]))

    def _weights(self) -> Floats | None:
        given, name = self._options.weights, "weights"
        if given is None:
            return None
        if np.ndim(given) == 0:
            draft = self._named(given, name)
            words = draft.categories is not None
            weights, draft.reason, name = np.where(words, np.nan, draft.values), WEIGHTS, f"weights: {draft.name!r}"
        else:
            is_aligned = isinstance(given, pd.Series) and not given.index.equals(self._frame.index)
            given = given.reindex(self._frame.index) if is_aligned and given.index.is_unique else given
            if np.shape(given) != (len(self.rows),):
                raise InputError(f"weights must name a column, or hold a number for each of the {len(self.rows)} rows.")
            weights = pd.to_numeric(pd.Series(given), errors="coerce").to_numpy(float, na_value=np.nan)
        if (unfit := ~(np.isfinite(weights) & (weights >= 0))).any():
            raise InputError(f"{name} must be numbers, 0 or more, and {self._place(int(unfit.argmax()))} has none.")
        return weights

    def _weigh(self, weights: Floats) -> None:
        if (weights % 1).any() or self.sampling.steps is not None:
            if not self._options.honoured:
                raise InputError(
                    "Fractional weights are survey weights, which need the method 'joint' and its own tests."
                )
            self.sampling = replace(self.sampling, weights=weights)
            self._keep(np.flatnonzero(weights))
        elif weights.sum() > (most := most_rows(len(self._drafts))):
            raise InputError(
                f"weights: whole numbers repeat their rows, and {weights.sum():,.0f} are past the limit of {most:,}. "
                "If they are survey weights, divide them by their mean."
            )
        else:
            self._keep(np.repeat(np.arange(len(weights)), weights.astype(np.int64)))

    def _members(self) -> list[Draft] | None:
        """The columns that say which group a row is in, unless that is to be found out."""
        given = self._options.groups
        if given is None or given is False:
            return None if given is None else []
        return [self._named(label, "groups") for label in (given if isinstance(given, list) else [given])]

    def _belong(self, members: list[Draft] | None, clock: Draft | None, guess_time: bool) -> None:
        options, guessed = self._options, members is None
        clocks = [clock] if clock else self._clocks() if guess_time else []
        moments = {draft.name: self._moments(draft, draft is clock) for draft in clocks}
        clocks = [draft for draft in clocks if not np.isnan(moments[draft.name]).any()]
        if members is None:
            members = self._repeating_id(clocks) or self._recordings(clocks, moments)
        groups, names = _codes(members), listing(repr(draft.name) for draft in members)
        if groups is not None and groups.max() == 0:
            groups = None
        if groups is not None and guessed and options.honoured:
            self.notes.append(f"{names} repeats, and was taken as the rows' groups. groups=False turns that off.")
        elif groups is not None and guessed:
            self.notes.append(f"{names} repeats, but the rows are taken as independent. 'joint' allows for groups.")
        for draft in members if options.honoured else ():
            draft.reason = GROUPS
        if groups is not None and options.honoured and len(groups) < _SMALLEST_GROUPS * (groups.max() + 1):
            keys = row_keys([draft.values for draft in self._drafts])
            self.notes.append(f"Most groups of {names} have one row, so each of the others counts by one of its rows.")
            self._keep(np.sort(pd.Series(keys).groupby(groups).idxmin().to_numpy()))
            return
        clock, steps = self._time(clocks, moments, groups, clock, guess_time)
        if options.honoured:
            self.sampling = Sampling(groups, steps, None, options.lags)
        if steps is not None and options.honoured and clock and (clock.reason or not options.is_named(clock.name)):
            clock.reason = TIME
        if steps is not None and guess_time and not options.lags:
            sign = f"{clock.name!r} says when each row was" if clock else "The rows follow one another"
            self.notes.append(
                f"{sign}, so they were taken as steps in time. time=False turns that off."
                if options.honoured
                else f"{sign}, but they are taken as independent. The method 'joint' allows for time."
            )

    def _clocks(self) -> list[Draft]:
        dated = [draft for draft in self._drafts if draft.reason == DATES and "birth" not in draft.name.casefold()]
        others = [d for d in self._drafts if d.wanted is None and d.categories is None and (d.is_label or not d.reason)]
        return dated + [draft for draft in others if _TIME_NAME.fullmatch(draft.name)]

    def _moments(self, draft: Draft, needed: bool) -> Floats:
        column = self._frame.iloc[self.rows, list(map(name_of, self._frame.columns)).index(draft.name)]
        moments = moments_of(column, draft)
        if needed and (unknown := np.isnan(moments)).any():
            raise InputError(f"time: {draft.name!r} has no date or number in {self._place(int(unknown.argmax()))}.")
        return moments

    def _repeating_id(self, clocks: list[Draft]) -> list[Draft]:
        """The one with the most values."""
        found = {}
        for draft in self._drafts:
            if draft.wanted is None and draft not in clocks and (draft.is_label or not draft.reason):
                named = ID_NAME.fullmatch(draft.name) and not (draft.values % 1 > 0).any()
                if named and (draft.is_label or not self._options.is_named(draft.name)):
                    distinct = len(pd.unique(draft.values[~np.isnan(draft.values)]))
                    found[distinct * (FEW_VALUES < distinct < draft.present)] = draft
        return [found[most]] if (most := max(found, default=0)) else []

    def _recordings(self, clocks: list[Draft], moments: dict[str, Floats]) -> list[Draft]:
        """Where times repeat, a column that tells their rows apart, as the country does in a table of years."""
        for clock in clocks:
            when = moments[clock.name]
            if clash(when, None) < 0:
                break
            for draft in self._drafts:
                is_name = draft.categories is not None or ID_NAME.fullmatch(draft.name)
                if is_name and draft not in clocks and draft.wanted != "ignore" and not np.isnan(draft.values).any():
                    groups = _codes([draft])
                    if groups is not None and len(when) >= 3 * (groups.max() + 1) and clash(when, groups) < 0:
                        return [draft]
        return []

    def _time(
        self, clocks: list[Draft], moments: dict[str, Floats], groups: Ints | None, given: Draft | None, guess: bool
    ) -> tuple[Draft | None, Ints | None]:
        """The column that gives the time, if one does, and each row's step."""

        def follow(steps: Ints, clock: Draft | None) -> bool:
            order = np.lexsort((steps, *[groups] * (groups is not None)))  # type: ignore[arg-type]
            others = [draft for draft in self._usable() if draft is not clock]
            return bool(self._options.lags) or (len(others) > 1 and rows_follow(others, order, groups))

        for clock in clocks:
            if (row := clash(moments[clock.name], groups)) < 0:
                steps, even = steps_of(moments[clock.name], groups)
                visits = groups is not None and (clock.reason == DATES or clock.distinct <= MOST_CODES)
                # A method that cannot allow for time needs a warning only if that shows in the data.
                others = [draft for draft in self._usable() if draft is not clock]
                telling = (even or visits) and (self._options.honoured or has_trend(others, steps))
                if given or telling or follow(steps, clock):
                    return clock, steps
            elif given:
                raise InputError(
                    f"time: {self._place(row)} has the same {clock.name!r} as an earlier row"
                    + (" of its group." if groups is not None else ". If there are several recordings, name groups.")
                )
        steps = steps_of(np.arange(float(len(self.rows))), None).steps if groups is None else _places_in(groups)
        asked = self._options.time or self._options.lags
        return None, steps if asked or (guess and follow(steps, None)) else None


def _codes(members: Sequence[Draft]) -> Ints | None:
    """A row with a gap is a group of its own."""
    if not members:
        return None
    frame = pd.DataFrame({at: draft.values for at, draft in enumerate(members)})
    codes = frame.groupby(list(frame)).ngroup().to_numpy(float, copy=True)
    lone = ~(codes >= 0)
    codes[lone] = np.max(codes[~lone], initial=-1) + 1 + np.arange(lone.sum())
    return codes.astype(np.int64)


def _places_in(groups: Ints) -> Ints:
    return pd.Series(groups).groupby(groups).cumcount().to_numpy(np.int64)

"""A column on its way into the table: its values counted, its outliers blanked, its use decided."""

import re
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats
from jointcausal.errors import InputError
from jointcausal.table.columns import CONTINUOUS, DISCRETE, SET_ASIDE, Column
from jointcausal.table.decoding import FEW_VALUES, place
from jointcausal.table.limits import MAX_LEVELS, MIN_ROWS
from jointcausal.table.outliers import plausible_codes, plausible_measurements
from jointcausal.table.reading import as_text

MOST_CODES = 30  # distinct values of a column, in a table that holds nothing but codes
_ID_NAME = re.compile(
    r"(?i:unnamed: 0|index|mrn|seqn|(.*[ _.-])?id|id[ _.-].*"
    r"|(patient|subject|participant|sample|record|case|row)[ _.-]?(id|no|nr|number)?)|.*[a-z](ID|Id)"
)


@dataclass(slots=True)
class Draft:
    label: Hashable
    name: str
    wanted: str | None  # the type that the user gave
    values: Floats  # changed in place
    categories: list[str] | None = None  # what `values` index, unless they are the user's own numbers
    reason: str = ""
    present: int = 0
    distinct: int = 0
    few: Floats | None = None  # the distinct values, if they could be levels
    levels: tuple[str, ...] = ()
    transform: str = ""
    outliers: tuple[float, ...] = ()

    def column(self) -> Column:
        kind = SET_ASIDE if self.reason else DISCRETE if self.levels else CONTINUOUS
        gaps = len(self.values) - self.present
        return Column(self.label, self.name, kind, self.levels, gaps, self.reason, self.transform, self.outliers)

    def survey(self, index: pd.Index) -> None:
        """Count the values, blank gross outliers, and see whether the column can be used."""
        ordered = np.sort(self.values)
        self.present = int(ordered.searchsorted(np.nan))
        ordered = ordered[: self.present]
        if self.reason or not self.present:
            self.reason = self.reason or "empty"
            return
        if ordered[0] == -np.inf or ordered[-1] == np.inf:
            where = place(index, int(np.isinf(self.values).argmax()))
            raise InputError(f"Column {self.name!r} has an infinite value in {where}. Make it a number or a gap.")
        steps = self._count(ordered)
        if self.wanted is None and self.categories is None and self.distinct > FEW_VALUES:
            self.reason = self._as_label(ordered)
        if self.distinct > 1 and self.wanted in (None, CONTINUOUS) and not (self.categories or self.reason):
            is_coded = self.distinct <= FEW_VALUES + 2
            kept = plausible_codes(ordered) if is_coded else plausible_measurements(ordered, steps.max())
            if kept.stop - kept.start < len(ordered):
                self._keep_only(ordered, kept)
        if self.distinct == 1:
            self.reason = "constant"
        elif self.present < MIN_ROWS:
            self.reason = f"fewer than {MIN_ROWS} values"

    def encode(self) -> None:
        """Replace the values by codes, commonest first."""
        if self.few is None:
            raise InputError(
                f"Column {self.name!r} has {self.distinct:,} levels, and the limit for a discrete column is "
                f"{MAX_LEVELS}. Group its values, or make it continuous."
            )
        positions = self.few.searchsorted(self.values)  # a gap comes after them all
        order = (-np.bincount(positions)[: self.distinct]).argsort(kind="stable")
        codes = np.empty(self.distinct + 1)
        codes[order], codes[-1] = np.arange(self.distinct), np.nan
        codes.take(positions, out=self.values, mode="clip")
        found = self.few[order].tolist()
        self.levels = tuple(self.categories[int(code)] if self.categories else as_text(code) for code in found)

    def _count(self, ordered: Floats) -> Floats:
        steps = ordered[1:] - ordered[:-1]
        rises = steps > 0
        self.present, self.distinct = len(ordered), int(np.count_nonzero(rises)) + 1
        if self.distinct <= MAX_LEVELS:
            self.few = np.concatenate((ordered[:1], ordered[1:][rises]))
        return steps

    def _keep_only(self, ordered: Floats, kept: slice) -> None:
        rest = ordered[kept]
        self.outliers = tuple(np.unique(np.delete(ordered, kept)).tolist())
        self.values[(self.values < rest[0]) | (self.values > rest[-1])] = np.nan
        self._count(rest)

    def _as_label(self, ordered: Floats) -> str:
        """What these numbers are, if they label rows and measure nothing."""
        if ordered[0] % 1 or ordered[-1] % 1:
            return ""
        is_unique = self.distinct == len(self.values)
        is_run = is_unique and ordered[-1] - ordered[0] < len(ordered) * (1.5 if len(ordered) >= 50 else 1)
        is_named = (is_unique or self.distinct > MOST_CODES) and _ID_NAME.fullmatch(self.name)
        if (is_run or is_named) and not (ordered % 1).any():
            return "a row number or ID"
        if ordered[0] > 1900_00_00 and ordered[-1] < 2100_00_00:
            return "dates" if (ordered % 100 <= 31).all() and (ordered % 10_000 <= 1231).all() else ""
        return ""

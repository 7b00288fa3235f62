"""A column on its way into the table: its values counted, its suspects found, its use decided."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import InputError
from jointcausal.table.columns import CENSORED, CONTINUOUS, COUNT, DISCRETE, ORDINAL, SET_ASIDE, Column
from jointcausal.table.decoding import DATES, FEW_VALUES, place
from jointcausal.table.limits import MAX_LEVELS, MIN_ROWS
from jointcausal.table.model import Variable
from jointcausal.table.outliers import ordinary
from jointcausal.table.reading import as_text

_ID, _FEW = "a row number or ID", f"fewer than {MIN_ROWS} values"
MOST_CODES = 30  # whole numbers with no more distinct values than this may be levels
_MOST_POINTS = 12  # of a rating scale
ID_NAME = re.compile(
    r"(?i:unnamed: 0|index|mrn|seqn|(.*[ _.-])?id|id[ _.-].*"
    r"|(patient|subject|participant|sample|record|case|row)[ _.-]?(id|no|nr|number)?)|.*[a-z](ID|Id)"
)


@dataclass(slots=True, eq=False)
class Draft:
    label: Hashable
    name: str
    wanted: str | None  # the type that the user gave
    values: Floats  # changed in place
    categories: list[str] | None = None  # what `values` index, unless they are the user's own numbers
    ordered: bool = False  # whether those categories have an order
    reason: str = ""
    present: int = 0
    distinct: int = 0
    uncommon: int = 0  # the rows without the commonest value, if the values are few
    few: Floats | None = None  # the distinct values, if they could be levels
    levels: tuple[str, ...] = ()
    transform: str = ""
    ordinary: tuple[float, float] | None = None  # the range of its values that raise no suspicion, if some do
    suspects: int = 0  # the cells outside it
    outliers: tuple[float, ...] = ()
    doubtful: tuple[float, ...] = ()
    inputs: tuple[str, ...] = ()
    category: str = ""
    beyond: Floats | None = None  # -1 where the value is below the one in `values`, and 1 where it is above
    ends: Floats | None = None  # as in `Variable`
    named: bool = False  # by the knowledge or the rules, and so no mere ID
    variable: Variable = field(default_factory=Variable)

    @property
    def is_label(self) -> bool:
        return self.reason == _ID or "like an ID" in self.reason

    @property
    def measured(self) -> bool:
        return CONTINUOUS in self.variable.kinds or not self.levels

    def numbers(self, rows: slice | Ints = slice(None)) -> Floats:
        """The values as they were recorded, also once they are codes."""
        if not self.levels:
            return self.values[rows]
        return np.append(self.variable.points, np.nan)[np.fmin(self.values[rows], self.distinct).astype(np.intp)]

    def column(self) -> Column:
        kind = SET_ASIDE if self.reason else self.variable.kinds[0]
        gaps = len(self.values) - self.present
        found = Column(self.label, self.name, kind, self.levels, gaps, self.reason, self.transform, self.outliers)
        return replace(found, doubtful=self.doubtful, inputs=self.inputs, category=self.category)

    def survey(self, index: pd.Index) -> None:
        """Count the values, note the suspect ones, and see whether the column can be used."""
        ordered = np.sort(self.values)
        self.present = int(ordered.searchsorted(np.nan))
        ordered = ordered[: self.present]
        if self.reason or not self.present:
            self.reason = self.reason or "empty"
            return
        if ordered[0] == -np.inf or ordered[-1] == np.inf:
            where = place(index, int(np.isinf(self.values).argmax()))
            raise InputError(f"Column {self.name!r} has an infinite value in {where}. Make it a number or a gap.")
        if self.wanted == COUNT and (unfit := (self.values < 0) | (self.values % 1 > 0)).any():
            where, value = place(index, int(unfit.argmax())), self.values[unfit.argmax()]
            raise InputError(f"Column {self.name!r} is a count, but {where} has {value:g}.")
        steps = self._count(ordered)
        if self.wanted is None and self.categories is None and self.distinct > FEW_VALUES:
            self.reason = self._as_label(ordered)
            if self.named and self.is_label:
                is_site = self.distinct <= min(MAX_LEVELS, self.present / 2)
                self.reason, self.wanted = "", DISCRETE if is_site else CONTINUOUS
        if self.distinct > 1 and self.wanted not in (DISCRETE, "raw") and not (self.categories or self.reason):
            rest = ordered[ordinary(ordered, steps.max(), self.distinct)]
            if len(rest) < len(ordered):
                self.ordinary, self.suspects = (rest[0], rest[-1]), len(ordered) - len(rest)
        self._give_up_if_bare()

    def take(self, rows: Ints, index: pd.Index) -> None:
        """Go on with these rows, which may repeat."""
        self.values, self.beyond = self.values[rows], None if self.beyond is None else self.beyond[rows]
        self.reason, self.ordinary, self.suspects = self.reason * (self.reason != _FEW), None, 0
        self.survey(index)

    def blank(self, rows: Ints) -> None:
        """Make gaps of these cells."""
        if len(rows):
            self.outliers = tuple(np.unique(self.values[rows]).tolist())
            self.values[rows] = np.nan
            self._count(np.sort(self.values)[: self.present - len(rows)])
            self._give_up_if_bare()

    def encode(self) -> None:
        """Settle what the column may be and, if it may have levels, replace its values by their codes."""
        self.variable = Variable(self._kinds(), raw=self.wanted == "raw", ends=self.ends)
        if not self.variable.categorical or (self.variable.ordered and self.distinct > MOST_CODES):
            return
        if self.few is None:
            raise InputError(
                f"Column {self.name!r} has {self.distinct:,} levels, and the limit for a discrete column is "
                f"{MAX_LEVELS}. Group its values, or make it continuous."
            )
        self.values[:] = np.append(np.arange(self.distinct), np.nan)[self.few.searchsorted(self.values)]
        self.variable = Variable(self.variable.kinds, self.few)
        self.levels = tuple(self.categories[int(at)] if self.categories else as_text(at) for at in self.few.tolist())

    def _kinds(self) -> tuple[str, ...]:
        """The likeliest first."""
        if self.ends is not None or self.beyond is not None:
            return (CONTINUOUS if self.ends is None else CENSORED,)
        if self.wanted:
            return (CONTINUOUS if self.wanted == "raw" else self.wanted,)
        if self.categories is not None:
            return (ORDINAL,) if self.ordered else (DISCRETE,)
        whole = not (self.values[:64] % 1 > 0).any() and not (self.values % 1 > 0).any()
        lowest = np.nanmin(self.values) if whole else -1
        if self.distinct == 2:
            return (DISCRETE,)
        # Levels repeat, and not just the commonest of them.
        if self.distinct > min(MOST_CODES if whole else FEW_VALUES, self.present / 3, 1 + self.uncommon / 2):
            return (CONTINUOUS, COUNT) if lowest >= 0 else (CONTINUOUS,)
        if self.distinct <= FEW_VALUES:
            return (ORDINAL, COUNT, DISCRETE) if lowest == 0 else (ORDINAL, DISCRETE)
        return (CONTINUOUS, *[COUNT] * bool(lowest >= 0), *[ORDINAL] * (self.distinct <= _MOST_POINTS), DISCRETE)

    def _count(self, ordered: Floats) -> Floats:
        steps = ordered[1:] - ordered[:-1]
        rises = steps > 0
        self.present, self.distinct = len(ordered), int(np.count_nonzero(rises)) + 1
        if self.distinct <= MAX_LEVELS:
            self.few = np.concatenate((ordered[:1], ordered[1:][rises]))
            self.uncommon = len(ordered) - int(np.diff(ordered.searchsorted(self.few), append=len(ordered)).max())
        return steps

    def _give_up_if_bare(self) -> None:
        if self.distinct == 1:
            self.reason = "constant"
        elif self.present < MIN_ROWS:
            self.reason = _FEW

    def _as_label(self, ordered: Floats) -> str:
        """What these numbers are, if they label rows and measure nothing."""
        if ordered[0] % 1 or ordered[-1] % 1:
            return ""
        is_unique = self.distinct == len(self.values)
        is_run = is_unique and ordered[-1] - ordered[0] < len(ordered) * (1.5 if len(ordered) >= 50 else 1)
        is_named = (is_unique or self.distinct > MOST_CODES) and ID_NAME.fullmatch(self.name)
        if (is_run or is_named) and not (ordered % 1).any():
            return _ID
        if ordered[0] > 1900_00_00 and ordered[-1] < 2100_00_00:
            return DATES if (ordered % 100 <= 31).all() and (ordered % 10_000 <= 1231).all() else ""
        return ""

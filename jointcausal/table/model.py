"""The typed table that every method reads. It keeps the values as they were recorded."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints, Singles
from jointcausal.table.columns import CONTINUOUS, COUNT, DISCRETE, ORDINAL

_FEWEST_ROWS = 20


@dataclass(frozen=True, eq=False)
class Variable:
    """What a column may be. It has one kind if the user said so, and otherwise the score chooses among them."""

    kinds: tuple[str, ...] = (CONTINUOUS,)
    points: Floats = field(default_factory=lambda: np.zeros(0))  # the number behind each level, if it has levels
    raw: bool = False  # whether the user wants it on no other scale
    # Of a censored time: its sorted values, and the cumulative hazard at each, negated where the end was not seen.
    ends: Floats | None = None

    @property
    def ordered(self) -> bool:
        return self.kinds != (DISCRETE,)

    @property
    def categorical(self) -> bool:
        return DISCRETE in self.kinds or ORDINAL in self.kinds

    @property
    def counted(self) -> bool:
        return COUNT in self.kinds

    def hazards(self, values: Floats) -> Floats:
        """Those of the nearest `ends`."""
        assert self.ends is not None
        scores, hazards = self.ends
        return hazards[((scores[1:] + scores[:-1]) / 2).searchsorted(values)]


@dataclass(frozen=True, eq=False)
class Table:
    """The usable columns, in an order that does not depend on the file's.

    `values[j]` is column j, contiguous, with NaN for a gap. If it has levels, it holds their codes from 0.
    """

    names: tuple[str, ...]
    values: Floats
    variables: tuple[Variable, ...]
    unit: float = field(default=1.0, kw_only=True)  # what a row counts for

    @property
    def size(self) -> int:
        return len(self.names)

    @property
    def rows(self) -> int:
        return self.values.shape[1]

    @cached_property
    def levels(self) -> Ints:
        """How many each variable has, or 0."""
        return np.array([len(variable.points) for variable in self.variables], np.int64)

    @cached_property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.values).any())

    @cached_property
    def seen_together(self) -> Singles:
        """For each two variables, the share of the rows that have both."""
        seen = (~np.isnan(self.values)).astype(np.float32)
        return seen @ seen.T / self.rows

    def information(self, at: int) -> float:
        """The entropy of a column's values in all of its rows, which is more than any edge of it can gain."""
        counts = np.unique(self.values[at], return_counts=True)[1]
        return float(counts @ np.log(self.rows / counts))

    def codes(self, at: int) -> Ints:
        """Those of a variable with levels. A gap has the code after the last."""
        return np.fmin(self.values[at], self.levels[at]).astype(np.int64)

    def numbers(self, at: int) -> Floats:
        """One column as it was recorded. A word is the place of its category."""
        return np.append(self.variables[at].points, np.nan)[self.codes(at)] if self.levels[at] else self.values[at]

    def select(self, chosen: list[int]) -> "Table":
        names, variables = (tuple(each[at] for at in chosen) for each in (self.names, self.variables))
        return Table(names, self.values[chosen], variables, unit=self.unit)  # type: ignore[arg-type]

    def take(self, rows: Ints) -> Self:
        return replace(self, values=self.values.take(rows, axis=1))


Kind = TypeVar("Kind", bound=Table)


class Sample(NamedTuple, Generic[Kind]):
    """A table, and for each variable that was set by intervention the rows in which it was."""

    table: Kind
    interventions: Mapping[int, Bools]

    def take(self, rows: Ints) -> "Sample[Kind]":
        return Sample(self.table.take(rows), {at: mask[rows] for at, mask in self.interventions.items()})

    def head(self, rows: int) -> "Sample[Kind]":
        return self if self.table.rows <= rows else self.take(np.arange(rows))

    def observational(self) -> Kind:
        """The rows in which nothing was set, if there are enough."""
        untouched = ~np.any([np.zeros(self.table.rows, np.bool_), *self.interventions.values()], axis=0)
        return (
            self.table.take(np.flatnonzero(untouched))
            if _FEWEST_ROWS <= untouched.sum() < self.table.rows
            else self.table
        )

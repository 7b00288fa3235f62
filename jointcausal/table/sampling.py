"""How the rows of a table belong together: what the user says of it, and what it comes to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jointcausal.arrays import Floats, Ints

_ENOUGH_GROUPS = 10  # to be drawn whole


@dataclass(frozen=True)
class RowOptions:
    """As `discover` takes them."""

    weights: Any = None
    groups: Any = None
    time: Any = None
    lags: Any = None
    censored: Any = None
    honoured: bool = False  # whether the method can allow for groups, time, survey weights and censoring
    is_named: Callable[[str], bool] = lambda name: False  # by the knowledge or the rules


@dataclass(frozen=True, eq=False)
class Sampling:
    """Each array has a number for each row. With none, the rows are independent and count alike."""

    groups: Ints | None = None  # from 0, with none left out
    steps: Ints | None = None  # of time; distinct within a group
    weights: Floats | None = None  # of a survey
    lags: int | None = None  # None while the data are still to say

    @property
    def is_plain(self) -> bool:
        return self.groups is None and self.steps is None and self.weights is None

    def take(self, rows: Ints) -> "Sampling":
        return replace(
            self,
            groups=None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1],
            steps=None if self.steps is None else self.steps[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    def units(self, rows: int, lags: int) -> Ints:
        """A number from 0 for each row, such that rows with different numbers are about independent."""
        groups = np.zeros(rows, np.int64) if self.groups is None else self.groups
        if self.steps is None or groups.max() + 1 >= _ENOUGH_GROUPS:
            return groups if groups.max() + 1 >= _ENOUGH_GROUPS else np.arange(rows)
        blocks = self.steps // max(min(max(round(rows**0.5), 10 * lags), rows // _ENOUGH_GROUPS), 2 * lags, 1)
        return np.unique(groups * (blocks.max() + 1) + blocks, return_inverse=True)[1]

    def earlier(self, lag: int) -> Ints:
        """For each row, that of its group so many steps before it, or -1."""
        assert self.steps is not None
        keys = self.steps if self.groups is None else self.groups * (self.steps.max() + lag + 1) + self.steps
        order = np.argsort(keys, kind="stable")
        found = order[np.searchsorted(keys[order], keys - lag)]
        return np.where(keys[found] == keys - lag, found, -1)

"""The typed table that every method reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jointcausal.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Table:
    """The usable columns, sorted by name so that no result depends on the order in the file.

    `values[j]` is column j, contiguous, with NaN for a gap. A continuous column has `levels[j] == 0`, mean 0
    and standard deviation 1. A discrete one holds the codes 0 .. `levels[j] - 1`, commonest first.
    """

    names: tuple[str, ...]
    values: Floats
    levels: Ints

    @property
    def size(self) -> int:
        return len(self.names)

    @property
    def rows(self) -> int:
        return self.values.shape[1]

    @cached_property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.values).any())

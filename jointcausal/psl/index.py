"""Find rows by the codes in some of their columns."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd


class Index:
    """Groups the rows that agree on `columns`, whose codes lie below `constants`.

    Keys are read as digits of one number, which addresses a table directly. Where that table would be
    mostly empty, a hash of the numbers in use stands in for it.
    """

    def __init__(self, columns: Sequence[np.ndarray], rows: int, constants: int) -> None:
        self._constants = constants
        self._hashes: dict[int, pd.Index] = {}
        keys, span = np.zeros(rows, np.int64), 1
        for position, column in enumerate(columns):
            keys, span = keys * constants + column, span * constants
            last = position == len(columns) - 1
            if span > (32 * rows + 65536 if last else 2**62 // max(constants, 1)):
                keys, distinct = pd.factorize(keys)
                self._hashes[position], span = pd.Index(distinct), len(distinct)
        self._keys, self._span = keys, span

    def groups(self, columns: Sequence[np.ndarray], count: int) -> np.ndarray:
        """The group of each of `count` keys. Group -1 is empty."""
        keys = columns[0].astype(np.int64) if columns else np.zeros(count, np.int64)
        for position, column in enumerate(columns):
            if position:
                keys *= self._constants
                keys += column
            if position in self._hashes:
                keys = self._hashes[position].get_indexer(keys)
        return np.maximum(keys, -1) if self._hashes else keys

    def find(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """One row with each key, or -1."""
        return self._member[self.groups(columns, 0)]

    def members(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every row of the given groups, as (position in `groups`, row)."""
        sizes = self.sizes[groups]
        owners = np.repeat(np.arange(len(groups)), sizes)
        shift = self.starts[groups] - (np.cumsum(sizes) - sizes)
        return owners, self.order[np.arange(len(owners)) + shift[owners]]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self._keys, minlength=self._span + 1)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def order(self) -> np.ndarray:
        return np.argsort(self._keys, kind="stable")

    @cached_property
    def _member(self) -> np.ndarray:
        member = np.full(self._span + 1, -1, np.int32)
        member[self._keys] = np.arange(len(self._keys))
        return member

"""What an edge costs before the data have spoken."""

import math

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.stats.scores import Scorer
from jointcausal.table.model import Table

# The search is free to pick the order that flatters an edge most, so the odds against one are not enough.
_SURCHARGE = {"counted": 1.0, "regressed": 1.5}
_TWIN = 3.0


class EdgePrior:
    """The log odds against an edge, at the density of the present graph. `table` is as given, with its gaps."""

    def __init__(self, table: Table, scorer: Scorer) -> None:
        self.names, self._scorer = table.names, scorer
        self._table, self._twins = table, np.arange(table.size)  # the same number for identical columns
        self._compared: set[tuple[int, int]] = set()
        self._seen_together: np.ndarray | None = None
        self._corrections: np.ndarray | None = None
        if table.has_gaps:
            seen = (~np.isnan(table.values)).astype(np.float32)
            self._seen_together = seen @ seen.T / table.rows
        self.expect(np.zeros((0, 2), np.int64), np.zeros(table.size))

    def expect(self, dag: Ints, favour: Floats) -> None:
        """Go by a DAG's density, and note the identical columns that it joins.

        Of those, the one that the rules `favour` most, or else the first, stands for all.
        """
        size, levels = len(self.names), self._table.levels[dag]
        self.cost = math.log(1 + size * (size - 1) / 2 / (len(dag) + 1))
        self.cost += _SURCHARGE["counted" if self._scorer.counted else "regressed"]
        alike = dag[(levels[:, 0] == levels[:, 1]) & (levels[:, 0] > 0)]
        for a, b in sorted(set(map(tuple, np.sort(alike, axis=1).tolist())) - self._compared):
            self._compared.add((a, b))
            if _are_copies(self._table, a, b):
                self._twins[self._twins == self._twins[b]] = self._twins[a]
        order = np.lexsort((-favour.round(3), self._twins))
        self._first_twin = order[np.searchsorted(self._twins[order], self._twins)]

    def correct(self, parents: Ints, child: int, gains: Floats, mirrored: Bools) -> None:
        """Take `gains` off the costs of arcs into a child, and where `mirrored` off those of their reverses."""
        if self._corrections is None:
            self._corrections = np.zeros((len(self.names),) * 2, np.float32)
        self._corrections[parents, child] = gains
        self._corrections[child, parents[mirrored]] = gains[mirrored]

    def costs(self, a: Ints, b: Ints) -> Floats:
        """Of the arcs a -> b."""
        return self.plain_costs(a, b) - (0 if self._corrections is None else self._corrections[a, b])

    def plain_costs(self, a: Ints, b: Ints) -> Floats:
        costs = np.full(len(a), self.cost)
        if self._seen_together is not None:
            # Filled gaps repeat what the complete rows say, which inflates the evidence for an edge by this much.
            inflation = 1 / np.maximum(self._seen_together[a, b], 1e-6) - 1
            widths = np.diff(self._scorer.start)
            costs += inflation * (self.cost + self._scorer.cost[0] * widths[a] * widths[b])
        # No data can tell which of two identical columns an edge belongs to. Keep them together.
        first = self._first_twin
        costs += _TWIN * (((first[a] != a) | (first[b] != b)) & (first[a] != b) & (first[b] != a))
        return costs


def _are_copies(table: Table, a: int, b: int) -> bool:
    """Whether the levels of two discrete columns pair off, wherever both are seen."""
    levels = table.levels[a]
    for rows in slice(256), slice(None):  # most pairs fail early
        cells = table.values[a, rows] * levels + table.values[b, rows]
        counts = np.bincount(cells[~np.isnan(cells)].astype(np.int64))
        if np.count_nonzero(counts) > levels:
            return False
    left, right = np.divmod(np.flatnonzero(counts), levels)
    return len(set(left)) == len(set(right)) == levels

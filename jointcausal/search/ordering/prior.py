"""What an edge costs before the data have spoken."""

import math

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.stats.canonical import twins
from jointcausal.stats.scores import Scorer
from jointcausal.table.model import Table

# The search is free to pick the order that flatters an edge most, so the odds against one are not enough.
_SURCHARGE = {"counted": 1.0, "regressed": 2.0}
_TWIN = 20.0


class EdgePrior:
    """The log odds against an edge, at the density of the present graph. `table` is as given, with its gaps."""

    def __init__(self, table: Table, scorer: Scorer) -> None:
        self.names, self._scorer = table.names, scorer
        self._first_twin = twins(table)
        self._seen_together: np.ndarray | None = None
        self._corrections: np.ndarray | None = None
        if table.has_gaps:
            seen = (~np.isnan(table.values)).astype(np.float32)
            self._seen_together = seen @ seen.T / table.rows
        self.expect(0)

    def expect(self, edges: int) -> None:
        size = len(self.names)
        self.cost = math.log(1 + size * (size - 1) / 2 / (edges + 1))
        self.cost += _SURCHARGE["counted" if self._scorer.counted else "regressed"]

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
        # No data can tell which of two identical columns an edge belongs to. They all go to the first.
        first = self._first_twin
        costs += _TWIN * (((first[a] != a) | (first[b] != b)) & (first[a] != b) & (first[b] != a))
        return costs

"""What an edge costs before the data have spoken."""

import math

import numpy as np
from numpy.typing import NDArray

from jointcausal import tuning
from jointcausal.arrays import Bools, Floats, Ints, Singles
from jointcausal.compiled.decorators import lean
from jointcausal.families.state import Scorer
from jointcausal.knowledge.roles import Role
from jointcausal.table.model import Table

_NO_ROLES = np.zeros(0, np.int64)
_LOWEST, _BIN = -8.0, 0.25
_GAINS = _LOWEST + _BIN * np.arange(128)
_FAINT_SHARES = np.append(0, np.geomspace(0.002, 0.1, 12))[:, None]


def tally(gains: Singles, barred: Bools, lined: Bools, first: int) -> Ints:
    """How many of the gains [child - first, parent] are nearest to each point of a grid: of all, and among lines."""
    counts = np.zeros((2, len(_GAINS) + 1), np.int64)
    _tally(gains, barred, lined, first, counts, np.empty(len(lined), np.uint32))
    return counts[::-1, :-1].cumsum(axis=0)[::-1]


@lean
def _tally(gains: Singles, barred: Bools, lined: Bools, first: int, counts: Ints, bins: NDArray[np.uint32]) -> None:
    flat, unused = counts.reshape(-1), counts.shape[1] - 1
    for row in range(len(gains)):
        own, closed, offset = (
            gains[row],
            barred[row],
            counts.shape[1] * (first + row < len(lined) and lined[first + row]),
        )
        for other in range(len(lined)):
            nearest = np.int32(min(max((own[other] - _LOWEST) / _BIN + 0.5, 0.0), unused - 1.0))
            bins[other] = (nearest if (own[other] > -np.inf) > closed[other] else unused) + offset * lined[other]
        for other in range(len(lined)):
            flat[bins[other]] += 1


def _density(counts: Ints, factors: Floats) -> float:
    """The share of pairs that are joined, by EM, given each gain's Bayes factor."""
    pairs, share = counts.sum(), counts[_GAINS > 5].sum() / max(counts.sum(), 1)
    for _ in range(5):
        share = min((counts @ (1 - (1 - share) / (1 - share + share * factors)) + 1) / (pairs + 2), tuning.DENSEST)
    return share


class EdgePrior:
    """The log odds against an edge, at the density that the data suggest. `table` is as given, with its gaps.

    The scorer's variables beyond the table's are hidden causes, each with a density of its own.
    """

    def __init__(self, table: Table, scorer: Scorer, roles: Ints = _NO_ROLES) -> None:
        self._expected = np.flatnonzero(roles >= Role.CLOCK)
        size, self.seen, self._scorer = len(scorer.regime), table.size, scorer
        self.names = (*table.names, *["a hidden cause"] * (size - table.size))
        self._table, self._twins = table, np.arange(size)  # the same number for identical columns
        self._compared: set[tuple[int, int]] = set()
        self._faint_cost, self._brake = math.inf, 0.0
        self.selection = 0.0  # on every edge, where the columns were picked from more for seeming to be tied
        self.surcharge = 0.0  # on every edge, where rules that were weighed account for some of them
        self.bends = np.zeros(size)  # for each variable, the nats that its family owes to more than lines
        self.cost = math.log(2 + table.size * (table.size - 1) / 2)
        self.follow(np.zeros((0, 2), np.int64), np.zeros(size))

    def expect(self, counts: Ints, edges: int, blanket: float) -> None:
        """Take the density at which as many edges are expected after the data as before.

        `counts` is a `tally` of all pairs' gains. Those are by the data alone, so no rule can feed on its own edges.
        Rules may still bring far more `edges` than the data do, and with few rows each spare parent makes the next look
        better. The cost then rises, by at most the `blanket` bonus that the rules give to pairs at large.
        """
        surcharge = tuning.SURCHARGE
        cost = min(surcharge - math.log(_density(counts, np.exp(_GAINS - surcharge))), self._faint_cost)
        room = tuning.RULES_ROOM * counts[cost < _GAINS].sum() + len(self.names) / 4 + 10
        self._brake = min(max(self._brake + tuning.BRAKE * math.log(max(edges, 1) / room), 0), blanket)
        self.cost = cost + self._brake + self.selection

    def allow_for_faint(self, counts: Ints) -> None:
        """Lower the cost if many pairs gain a little more than chance would. This needs the gains of straight lines."""
        shrunk = tuning.FAINT_SIGNAL / (1 + tuning.FAINT_SIGNAL)
        for_clear = np.exp(_GAINS)  # Bayes factors against no edge
        for_faint = np.exp(shrunk * (_GAINS + self._scorer.charge[0])) * math.sqrt(1 - shrunk)
        clear = _density(counts, for_clear / math.exp(tuning.SURCHARGE))
        # A variable has no more edges for being in a wider table. Dependent rows would suggest that it has.
        width = max(len(self.names) / tuning.FAINT_WIDTH, 1)
        shares = _FAINT_SHARES / width
        fits = np.log(1 - clear - shares + clear * for_clear + shares * for_faint) @ counts
        faint = shares[(fits - tuning.FAINT_PRICE * (shares[:, 0] > 0)).argmax(), 0]
        even = float(np.interp(0, np.log(clear * for_clear + faint * for_faint), _GAINS))
        self._faint_cost = (
            max(even, tuning.FAINT_COST + 2 * math.log(width)) if faint and not self.selection else math.inf
        )

    def follow(self, dag: Ints, favour: Floats) -> None:
        """Note how many edges and effects each variable has in a DAG, and the identical columns that it joins.

        Of those, the one that the rules `favour` most stands for all.
        """
        self._effects, dag = np.bincount(dag[:, 0], minlength=len(self.names)), dag[dag[:, 0] < self.seen]
        degrees = np.bincount(dag.ravel(), minlength=len(self.names))
        beyond = np.maximum(degrees - np.dot(tuning.HUB, [2 * len(dag) / self.seen, 1]), 1e-9)
        self._hub_costs = np.log(self.seen / beyond) + tuning.SURCHARGE
        levels = self._table.levels[dag]
        alike = dag[(levels[:, 0] == levels[:, 1]) & (levels[:, 0] > 0)]
        for a, b in sorted(set(map(tuple, np.sort(alike, axis=1).tolist())) - self._compared):
            self._compared.add((a, b))
            if _are_copies(self._table, a, b):
                self._twins[self._twins == self._twins[b]] = self._twins[a]
        order = np.lexsort((-favour.round(3), self._twins))
        self._first_twin = order[np.searchsorted(self._twins[order], self._twins)]

    def are_twinned(self, a: Ints, b: Ints) -> Bools:
        """Whether an end of each edge has an identical column, other than the far end."""
        counts = np.bincount(self._twins)[self._twins]
        return (np.maximum(counts[a], counts[b]) > 1) & (self._twins[a] != self._twins[b])

    def inflation(self, a: Ints, b: Ints) -> Floats:
        """Filled gaps repeat what the complete rows say, which adds this share to the evidence for an edge."""
        if not self._table.has_gaps:
            return np.zeros(len(a))
        a, b = (np.where(end < self.seen, end, np.minimum(a, b) % self.seen) for end in (a, b))
        return np.maximum(
            self._scorer.unit / self._table.unit / np.maximum(self._table.seen_together[a, b], 1e-6) - 1, 0
        )

    def costs(self, a: Ints, b: Ints) -> Floats:
        """Of the arcs a -> b."""
        # No fitted shape is quite right, and any column that goes with its error would pass for a parent.
        costs = self.surcharge + tuning.MISFIT * np.maximum(self.bends[a], self.bends[b])
        # A hub has a density of its own, as a hidden cause has. Otherwise a hidden copy of it would be cheaper.
        costs += np.minimum(
            self.cost, np.minimum(self._hub_costs[a], self._hub_costs[b]) + self.selection + self._brake
        )
        if self.seen < len(self.names):
            effects = np.where(self._effects[a] > 0, self._effects[a], self.seen / 2)
            odds = np.clip(np.log((self.seen - effects + 1) / effects), tuning.LOADING_COST, self.cost)
            costs = np.where(a < self.seen, costs, odds)
        if len(self._expected):
            costs = np.where(np.isin(a, self._expected), tuning.BACKDROP_COST, costs)
        if self._table.has_gaps:
            inflation = self.inflation(a, b)
            widths = np.diff(self._scorer.start)
            costs += inflation * (self.cost + self._scorer.charge[0] * widths[a] * widths[b])
        # No data can tell which of two identical columns an edge belongs to. Keep them together.
        first = self._first_twin
        costs += tuning.TWIN_PRICE * (((first[a] != a) | (first[b] != b)) & (first[a] != b) & (first[b] != a))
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

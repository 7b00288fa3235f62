"""One level of a search: the tests of many pairs given sets of one size."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.compiled.decorators import lean
from jointcausal.errors import InputError
from jointcausal.independence.batch import IndependenceTest, Log
from jointcausal.search.skeleton.proposals import CUT, MADE, SIDE, Lists, Proposer, neighbours, new_cursors, propose

_BATCH_SECONDS = 0.1  # between returns to Python
_MOST_SECONDS, _MOST_TESTS = 600.0, 100_000_000  # for one level
_NO_LINKS = np.zeros((0, 0), np.bool_)


def new_proposer(
    size: int, edges: Ints, log_p: Floats, always: Lists | None = None, linked: Bools | None = None
) -> Proposer:
    """Pools of each variable's neighbours in `edges`, ordered by the evidence and so not by position."""
    pools = neighbours(size, edges, log_p)
    strength = np.bincount(edges.ravel(), np.log1p(-np.maximum(log_p, -1e12)).repeat(2), size)
    turn = np.argsort(np.lexsort((strength.round(6), np.diff(pools.start))))
    return Proposer(pools, always or Lists.empty(), _NO_LINKS if linked is None else linked, turn)


@dataclass
class Level:
    """Tests `pairs[chosen]` given each proposed set of `depth` members of a pool, `cap` sets an end."""

    test: IndependenceTest
    proposer: Proposer
    pairs: Ints
    chosen: Ints
    depth: int
    cap: int
    max_depth: int | None = None  # the most variables in a set, those that are always there included
    cut: Bools = field(init=False)  # by pair: whether sets were left untried

    def run(self, alpha: float = math.inf) -> Iterator[tuple[Ints, Log, Ints]]:
        """Yield some pairs, their tests, and each one's weakest. A pair stops at its first p > `alpha`."""
        width = self.depth + int(np.diff(self.proposer.always.start).max(initial=0))
        width = width if self.max_depth is None else min(width, self.max_depth)
        batch = int(np.clip(_BATCH_SECONDS / self.test.cost(width), 64, 1 << 17))
        self.cut = np.zeros(len(self.pairs), np.bool_)
        for first in range(0, len(self.chosen), batch):
            live = self.chosen[first : first + batch]
            cursors, quota = new_cursors(len(live), self.depth), 32
            while len(live):
                if self.depth and time.monotonic() > self.test.deadline:
                    self.cut[live] = True
                    break
                quota = min(4 * quota, batch // len(live))
                queries = np.empty((quota * len(live), 2 + width), np.int32)
                marks = np.zeros(len(self.proposer.turn), np.int64)
                count = propose(self.proposer, self.pairs, live, cursors, self.cap, quota, marks, queries)
                going, asked = cursors[:, SIDE] < 2, np.flatnonzero(cursors[:, MADE])
                if count:
                    log = self.test.run(queries[:count], alpha)
                    weakest = weakest_of_runs(log.log_p, cursors[asked, MADE])
                    going[asked[log.log_p[weakest] > math.log(alpha)]] = False
                    yield live[asked], log, weakest
                self.cut[live[cursors[:, CUT] > 0]] = True
                live, cursors = live[going], cursors[going]

    def refuse_if_endless(self) -> None:
        ends = self.pairs[self.chosen]
        sizes = np.bincount(np.diff(self.proposer.pools.start)[ends].ravel()).tolist()
        tests = sum(count * min(math.comb(size, self.depth), self.cap) for size, count in enumerate(sizes))
        # Half of them, since most pairs that come apart do so early.
        if tests / 2 * self.test.cost(self.depth) > _MOST_SECONDS or (self.depth and tests > _MOST_TESTS):
            advice = f"Set max_depth={self.depth - 1}, or use" if self.depth else "Use"
            raise InputError(
                f"The search would need up to {tests:,} tests of {len(ends):,} pairs of columns given "
                f"{self.depth} others, which would take too long. {advice} method='joint'."
            )


def weakest_of_runs(log_p: Floats, lengths: Ints) -> Ints:
    """The position of the first highest value in each run. NaN is lower than any number."""
    weakest = np.empty(len(lengths), np.int64)
    _weakest_of_runs(np.ascontiguousarray(log_p), lengths, weakest)
    return weakest


@lean
def _weakest_of_runs(log_p: Floats, lengths: Ints, weakest: Ints) -> None:
    first = 0
    for run in range(len(lengths)):
        weakest[run], highest = first, -math.inf
        for at in range(first, first + lengths[run]):
            if log_p[at] > highest:
                weakest[run], highest = at, log_p[at]
        first += lengths[run]

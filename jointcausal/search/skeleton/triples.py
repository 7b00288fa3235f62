"""Unshielded triples, and the tests of their ends that tell a collider from a chain or a fork."""

import math
from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.compiled.decorators import lean
from jointcausal.errors import InputError
from jointcausal.graph.pairs import is_in, keys_of, unordered
from jointcausal.independence.batch import IndependenceTest, Log, Queries, join_logs
from jointcausal.search.skeleton.levels import Level, new_proposer
from jointcausal.search.skeleton.proposals import neighbours

SURVEY_DEPTH = 2
_MOST_TRIPLES = 20_000_000
_MOST_SURVEYED = 2_000_000  # tests


def triples(size: int, edges: Ints, shields: Ints | None = None) -> Ints:
    """Each path a - b - c with a < c and no a - c in `shields` (by default `edges`), sorted by a and c."""
    adjacent = neighbours(size, edges)
    degrees = np.diff(adjacent.start)
    count = int(degrees @ (degrees - 1)) // 2
    if count > _MOST_TRIPLES:
        raise InputError(
            f"The graph has {count:,} pairs of edges that meet, too many to direct by tests. "
            "Raise max_depth if it is set, lower alpha, or use method='joint'."
        )
    middles = np.repeat(np.arange(size), degrees)
    arm, c = adjacent.gather(middles)
    a = adjacent.members[arm]
    chosen = np.flatnonzero((a < c) & ~is_in(np.column_stack([a, c]), unordered(edges if shields is None else shields)))
    paths = np.column_stack([a[chosen], middles[arm[chosen]], c[chosen]])
    return paths[np.argsort(keys_of(paths[:, ::2]), kind="stable")]


def survey(test: IndependenceTest, size: int, pairs: Ints, edges: Ints, log_p: Floats, depth: int, cap: int) -> Log:
    """Test each pair given all subsets of up to `depth` neighbours of either end, with no early stop.

    An end tries at most `cap` subsets of each size, from its neighbours in `edges` with the lowest `log_p`.
    """
    proposer, chosen = new_proposer(size, edges, log_p), np.arange(len(pairs))
    cap = max(1, min(cap, _MOST_SURVEYED // max(2 * depth * len(pairs), 1)))
    levels = (Level(test, proposer, pairs, chosen, members, cap) for members in range(depth + 1))
    return join_logs([log for level in levels for _, log, _ in level.run()])


class Separations(NamedTuple):
    """How the ends of each triple came apart: row 0 given the middle, row 1 without it."""

    mean: Floats  # of their p-values; 0 if there were no tests, NaN if none had degrees of freedom
    best: Ints  # the position in the log of the highest p-value, or -1

    def in_separating_set(self) -> Floats:
        """Near 0 for a collider, near 1 for a chain or fork, 0.5 for a tie.

        Means beat the best test alone, which is noisier, and sums, which lean to the side with more sets.
        """
        inside, outside = self.mean + 1e-300
        return np.nan_to_num(inside / (inside + outside), nan=0.5)


def separations(paths: Ints, log: Log) -> Separations:
    """Read a log for what it says of `triples`."""
    totals, best = np.zeros((3, 2, len(paths))), np.full((2, len(paths)), -1, np.int64)
    _add_up(keys_of(paths[:, ::2]), paths[:, 1].copy(), keys_of(log.queries), *log, totals, best)
    tried, counted, summed = totals
    return Separations(np.where(counted > 0, summed / counted.clip(1), np.where(tried > 0, np.nan, 0)), best)


@lean
def _add_up(
    keys: Ints, middles: Ints, asked: Ints, queries: Queries, answers: Floats, totals: Floats, best: Ints
) -> None:
    previous = first = -1
    for at in range(len(queries)):
        key, log_p = asked[at], answers[at, 0]
        if key != previous:
            previous, first, end = key, 0, len(keys)
            while first < end:
                half = (first + end) // 2
                first, end = (half + 1, end) if keys[half] < key else (first, half)
        for path in range(first, len(keys)):
            if keys[path] != key:
                break
            without = 1
            for place in range(2, queries.shape[1]):
                without &= queries[at, place] != middles[path]
            totals[0, without, path] += 1
            if not math.isnan(log_p):
                totals[1, without, path] += 1
                totals[2, without, path] += math.exp(log_p)
                if best[without, path] < 0 or log_p > answers[best[without, path], 0]:
                    best[without, path] = at

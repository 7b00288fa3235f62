"""Unshielded triples, and the tests of their ends that tell a collider from a chain or a fork."""

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import InputError
from jointcausal.search.levels import Level, new_proposer
from jointcausal.search.proposals import neighbours
from jointcausal.search.skeleton import adjacency
from jointcausal.stats.batch import IndependenceTest, Log, Queries, join_logs
from jointcausal.stats.kernel import lean

SURVEY_DEPTH, SURVEY_CAP = 2, 10
_MOST_TRIPLES = 20_000_000
_MOST_SURVEYED = 2_000_000  # tests


def triples(size: int, edges: Ints, shields: Ints | None = None) -> Ints:
    """Each path a - b - c with a < c whose ends are not joined in `shields` (by default, `edges`); by a, then c."""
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
    chosen = np.flatnonzero((a < c) & ~adjacency(size, edges if shields is None else shields)[a, c])
    chosen = chosen[np.argsort(a[chosen] * size + c[chosen], kind="stable")]
    return np.column_stack([a[chosen], middles[arm[chosen]], c[chosen]])


def survey(
    test: IndependenceTest, size: int, pairs: Ints, edges: Ints, log_p: Floats, depth: int, cap: int
) -> Log:
    """Test each pair given all subsets of up to `depth` neighbours of either end, with no early stop.

    An end tries at most `cap` subsets of each size, from its neighbours in `edges` with the lowest `log_p`.
    """
    proposer, chosen = new_proposer(size, edges, log_p), np.arange(len(pairs))
    cap = max(1, min(cap, _MOST_SURVEYED // max(2 * depth * len(pairs), 1)))
    levels = (Level(test, proposer, pairs, chosen, members, cap) for members in range(depth + 1))
    return join_logs([log for level in levels for _, log, _ in level.run()])


def best_separations(size: int, paths: Ints, log: Log) -> tuple[Ints, Ints]:
    """For each of `triples`, the test of its ends with the highest p-value given the middle, and without it.

    These are positions in the log, or -1 for none.
    """
    best = np.full((2, len(paths)), -1, np.int64)
    _best_separations(size, paths[:, 0] * size + paths[:, 2], paths[:, 1].copy(), *log, best)
    return best[0], best[1]


@lean
def _best_separations(
    size: int, keys: Ints, middles: Ints, queries: Queries, answers: Floats, best: Ints
) -> None:
    previous = first = -1
    for at in range(len(queries)):
        key = queries[at, 0] * size + queries[at, 1]
        if key != previous:
            previous, first, end = key, 0, len(keys)
            while first < end:
                half = (first + end) // 2
                first, end = (half + 1, end) if keys[half] < key else (first, half)
        for path in range(first, len(keys)):
            if keys[path] != key or np.isnan(answers[at, 0]):
                break
            without = 1
            for place in range(2, queries.shape[1]):
                without &= queries[at, place] != middles[path]
            if best[without, path] < 0 or answers[at, 0] > answers[best[without, path], 0]:
                best[without, path] = at

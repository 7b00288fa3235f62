"""Which pairs are adjacent: PC-Stable, Triangle and Connected Neighbors as one level-wise loop.

They differ in which edges are tested, and given what:

pc-stable  every edge, given subsets of either end's neighbours;
triangle   the same, but only edges that lie in a triangle, as every marriage of a moral graph does;
cn         those edges, given an end's connected neighbours and a subset of its neighbours in triangles.

`prune` is our extension. Some end's parents separate a married pair, and a variable's parents are all married
to each other, so only subsets that are (nearly) cliques of the moral graph need trying.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.graph.pairs import distinct_pairs, find
from jointcausal.independence.batch import IndependenceTest, Log, join_logs
from jointcausal.search.skeleton.levels import Level, new_proposer
from jointcausal.search.skeleton.proposals import Lists, neighbours, share_a_neighbour

DOUBT = 2  # MGM admits false edges outside triangles too, so those are tested up to this depth
# A hub has more subsets than can be tried. A level gets this long by the test's own estimate, but each end
# of a pair at least this many subsets, and a pair that has run out so many times is left standing.
_LEVEL_SECONDS, LEAST_CAP, _MOST_CUTS = 1.0, 500, 3
_MOST_LOGGED = 200_000  # with more pairs than this, those that are marginally independent go unrecorded


@dataclass(frozen=True, eq=False)
class Skeleton:
    """The `pairs` that a search began with, smaller position first, and what became of each."""

    size: int
    pairs: Ints
    kept: Bools
    log_p: Floats  # of the pair's weakest test, or -inf if it had none
    cut: Bools  # kept, although not all of its conditioning sets were tried
    log: Log  # each pair's weakest tests, at least one for each depth

    @property
    def edges(self) -> Ints:
        return self.pairs[self.kept]


def search_skeleton(
    test: IndependenceTest,
    size: int,
    moral: Ints | None = None,
    method: str = "pc-stable",
    *,
    alpha: float = 0.01,
    max_depth: int | None = None,
    prune: bool = False,
    doubt: int = -1,
    required: Ints | None = None,
    forbidden: Bools | None = None,
    max_tests: float = math.inf,
) -> Skeleton:
    """Remove from `moral`, or from the complete graph, each pair that some test finds independent.

    Up to the depth `doubt`, edges in no triangle are tested too, as an estimated moral graph needs.
    `required` pairs are added and never tested. Nor are those that are `forbidden` both ways,
    which go. No conditioning set is larger than `max_depth`. The search
    shares out `max_tests` among levels and pairs, and exceeds it by at most one level of two tests a pair.
    """
    pairs, fixed = _starting_pairs(size, moral, required)
    kept, log_p = np.ones(len(pairs), np.bool_), np.full(len(pairs), -np.inf)
    cuts, logs, limit = np.zeros(len(pairs), np.int8), [], test.count + max_tests
    barred = ~kept if forbidden is None else forbidden[tuple(pairs.T)] & forbidden[tuple(pairs.T[::-1])]
    kept &= ~barred
    pooled, open_pairs, always = kept.copy(), ~fixed & ~barred, None
    if method == "cn":
        # Membership is settled here. Refreshing it would move a collider among the connected neighbours.
        pooled = in_triangles(size, pairs, pairs)
        if max_depth != 0:
            always = _connected_neighbours(
                test, size, pairs, pooled, open_pairs & (pooled | (doubt >= 0)), alpha, max_tests / 2
            )
    linked = adjacency(size, pairs) if prune and len(pairs) else None

    for depth in itertools.count() if max_depth is None else range(max_depth + 1):
        if method != "pc-stable" and depth > doubt:
            open_pairs[open_pairs] = in_triangles(size, pairs[kept], pairs[open_pairs])
        chosen = np.flatnonzero(open_pairs & (cuts < _MOST_CUTS))
        if not len(chosen) or test.count >= limit:
            break
        in_pools = np.flatnonzero(kept & pooled) if depth else chosen[:0]
        proposer = new_proposer(size, pairs[in_pools], log_p[in_pools], always, linked)
        cap = max(LEAST_CAP, _LEVEL_SECONDS / test.cost(depth) / (2 * len(chosen)))
        cap = max(1, min(cap, (limit - test.count) / (4 * len(chosen))))
        level = Level(test, proposer, pairs, chosen, depth, int(cap), max_depth)
        level.refuse_if_endless()
        open_pairs[chosen] = False  # until it turns out to have a set of this size
        for asked, log, weakest in level.run(alpha):
            log = log.take(weakest)
            log_p[asked] = np.fmax(log_p[asked], log.log_p)
            # Columns that are never seen to vary together give no reason for an edge.
            blank = np.isnan(log.log_p) & (log.queries[:, 2:] < 0).all(axis=1)
            kept[asked] = open_pairs[asked] = (log_p[asked] <= math.log(alpha)) & ~blank
            logs.append(log.take(kept[asked]) if depth == 0 and len(pairs) > _MOST_LOGGED else log)
        cuts += level.cut
    return Skeleton(size, pairs, kept, log_p, kept & (cuts > 0), join_logs(logs))


def adjacency(size: int, edges: Ints) -> Bools:
    matrix = np.zeros((size, size), np.bool_)
    matrix[edges[:, 0], edges[:, 1]] = matrix[edges[:, 1], edges[:, 0]] = True
    return matrix


def in_triangles(size: int, edges: Ints, pairs: Ints) -> Bools:
    """Whether the ends of each pair have a common neighbour in `edges`."""
    found = np.zeros(len(pairs), np.bool_)
    share_a_neighbour(neighbours(size, edges), pairs, np.zeros(size, np.int64), found)
    return found


def _starting_pairs(size: int, moral: Ints | None, required: Ints | None) -> tuple[Ints, Bools]:
    required = np.zeros((0, 2), np.int64) if required is None else required
    pairs = np.column_stack(np.triu_indices(size, 1)) if moral is None else distinct_pairs(moral, required)
    fixed = np.zeros(len(pairs), np.bool_)
    if len(required):
        fixed[find(distinct_pairs(required), pairs)] = True
    return pairs, fixed


def _connected_neighbours(
    test: IndependenceTest,
    size: int,
    pairs: Ints,
    in_triangle: Bools,
    wanted: Bools,
    alpha: float,
    most: float,
) -> Lists:
    """CN(X, Y) for both ends of the wanted pairs: X's neighbours in no triangle that depend on Y given X."""
    ends = np.flatnonzero(wanted.repeat(2))
    x, y = pairs.ravel()[ends], pairs.ravel()[ends ^ 1]
    owners, z = neighbours(size, pairs[~in_triangle]).gather(x)
    owners, z = owners[z != y[owners]], z[z != y[owners]]
    if len(z) > most:
        return Lists.empty()
    log_p = test.run(np.column_stack([z, y[owners], x[owners]])).log_p
    dependent = np.argsort(log_p, kind="stable")[: np.count_nonzero(log_p <= math.log(alpha))]
    return Lists.of(2 * len(pairs), ends[owners[dependent]], z[dependent])

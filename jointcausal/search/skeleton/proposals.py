"""Enumerating the conditioning sets of one size, a few a pair at a time, strongest neighbours first."""

from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.compiled.decorators import as_int, inline, lean
from jointcausal.independence.batch import Queries

# The columns of a cursor, which remembers how far one pair has got. The places of its subset follow.
SIDE, CUT, MADE, _SPENT, _LEVEL, _PLACES = range(6)
_MISSING_LINKS = 2  # an estimated moral graph lacks its weakest marriages
_STEPS_PER_SET = 32  # looking for cliques is charged too, so that a fruitless hunt also ends


class Lists(NamedTuple):
    """List k is `members[start[k]:start[k + 1]]`."""

    start: Ints
    members: Ints

    @classmethod
    def of(cls, count: int, owners: Ints, members: Ints) -> "Lists":
        """Each list keeps the order of its members."""
        order = np.argsort(owners.astype(np.min_scalar_type(count)), kind="stable")  # a radix sort, if narrow
        return cls(np.searchsorted(owners[order], np.arange(count + 1)), members[order])

    @classmethod
    def empty(cls, count: int = 0) -> "Lists":
        return cls(np.zeros(count + 1, np.int64), np.zeros(0, np.int64))

    def gather(self, chosen: Ints) -> tuple[Ints, Ints]:
        """Each member of the chosen lists: the position in `chosen` of its list, and the member."""
        sizes = self.start[chosen + 1] - self.start[chosen]
        owners = np.repeat(np.arange(len(chosen)), sizes)
        shift = self.start[chosen] - (np.cumsum(sizes) - sizes)
        return owners, self.members[np.arange(len(owners)) + shift[owners]]


def neighbours(size: int, edges: Ints, rank: Floats | None = None) -> Lists:
    """The neighbours of each variable, by increasing `rank` of the edge."""
    edges = edges if rank is None else edges.take(np.argsort(rank, kind="stable"), axis=0)
    return Lists.of(size, edges.ravel(), edges[:, ::-1].ravel())


class Proposer(NamedTuple):
    """For each end of a pair in turn, its `always` list joined with each subset of its pool."""

    pools: Lists  # by variable
    always: Lists  # by 2 * pair + end; with no members at all, it need not have every list
    linked: Bools  # unless this is empty, only subsets that are cliques of it, or very nearly
    turn: Ints  # of two ends, the one that is lower here goes first


def new_cursors(pairs: int, depth: int) -> Ints:
    return np.zeros((pairs, _PLACES + depth + 1), np.int64)


@lean
def propose(
    proposer: Proposer,
    pairs: Ints,
    live: Ints,
    cursors: Ints,
    cap: int,
    quota: int,
    marks: Ints,
    queries: Queries,
) -> int:
    """Write up to `quota` more queries for each pair in `live`, and return how many there are in all.

    An end gives up after `cap` subsets and sets `CUT`. `SIDE` reaches 2 when both ends are done.
    """
    pools, always = proposer.pools, proposer.always
    depth, written = cursors.shape[1] - _PLACES - 1, 0
    for k in range(len(live)):
        cursor, pair = cursors[k], live[k]
        cursor[MADE] = 0
        flip = as_int(proposer.turn[pairs[pair, 1]] < proposer.turn[pairs[pair, 0]])
        plain = len(always.members) == 0 or always.start[2 * pair] == always.start[2 * pair + 2]
        while cursor[SIDE] < 2 and cursor[MADE] < quota:
            end = cursor[SIDE] ^ flip
            own, other = pairs[pair, end], pairs[pair, 1 - end]
            second = plain and cursor[SIDE] == 1
            if second:
                for at in range(pools.start[other], pools.start[other + 1]):
                    marks[pools.members[at]] = k + 1
            while cursor[MADE] < quota:
                if not _advance(proposer, own, other, cap, cursor):
                    cursor[SIDE] += 1
                    cursor[_SPENT] = cursor[_LEVEL] = cursor[_PLACES] = 0
                    break
                repeated = second
                for i in range(depth):
                    member = pools.members[pools.start[own] + cursor[_PLACES + i] - 1]
                    queries[written, 2 + i] = member
                    repeated &= marks[member] == k + 1
                if repeated:
                    continue
                queries[written, 0], queries[written, 1] = pairs[pair, 0], pairs[pair, 1]
                for i in range(2 + depth, queries.shape[1]):
                    queries[written, i] = -1
                    if not plain:
                        at = always.start[2 * pair + end] + i - 2 - depth
                        if at < always.start[2 * pair + end + 1]:
                            queries[written, i] = always.members[at]
                written += 1
                cursor[MADE] += 1
    return written


@inline
def _advance(proposer: Proposer, own: int, other: int, cap: int, cursor: Ints) -> bool:
    """Move to the next subset of `own`'s pool that leaves out `other`. Says whether there was one.

    Places count from 1 and decrease along a subset, so the subsets of the first k members come first.
    """
    depth, level = len(cursor) - _PLACES - 1, cursor[_LEVEL]
    if depth == 0:
        cursor[_PLACES] += 1
        return cursor[_PLACES] == 1
    members, before = proposer.pools.members, proposer.pools.start[own] - 1
    while level >= 0:
        place = cursor[_PLACES + level] = max(cursor[_PLACES + level] + 1, depth - level)
        if place >= (cursor[_PLACES + level - 1] if level else proposer.pools.start[own + 1] - before):
            level -= 1
            continue
        member = members[before + place]
        fits = member != other
        if len(proposer.linked):
            cursor[_SPENT] += 1
            missing = 0
            for i in range(level + 1):
                one = members[before + cursor[_PLACES + i]]
                for j in range(i):
                    missing += not proposer.linked[one, members[before + cursor[_PLACES + j]]]
            fits &= missing <= _MISSING_LINKS
        if fits and cursor[_SPENT] >= cap * _STEPS_PER_SET:
            cursor[CUT] = 1
            return False
        if fits and level == depth - 1:
            cursor[_LEVEL] = level
            cursor[_SPENT] += _STEPS_PER_SET
            return True
        if fits:
            level += 1
            cursor[_PLACES + level] = 0
    return False


@lean
def share_a_neighbour(adjacent: Lists, pairs: Ints, marks: Ints, found: Bools) -> None:
    for k in range(len(pairs)):
        for at in range(adjacent.start[pairs[k, 0]], adjacent.start[pairs[k, 0] + 1]):
            marks[adjacent.members[at]] = k + 1
        for at in range(adjacent.start[pairs[k, 1]], adjacent.start[pairs[k, 1] + 1]):
            found[k] |= marks[adjacent.members[at]] == k + 1

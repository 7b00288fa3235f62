"""Lists of pairs of positions, as (m, 2) arrays: sorting them, and finding one in another."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from jointcausal.arrays import Bools, Ints

NO_PAIRS = np.zeros((0, 2), np.int64)


def as_pairs(pairs: ArrayLike) -> Ints:
    """Any list of pairs, even an empty one."""
    return np.ascontiguousarray(pairs, dtype=np.int64).reshape(-1, 2)


def keys_of(pairs: np.ndarray) -> Ints:
    """One number for each ordered pair, which sorts as the pairs do."""
    return pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1]


def pairs_of(keys: Ints) -> Ints:
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


def unordered(pairs: Ints) -> Ints:
    """Each with its smaller position first."""
    return np.column_stack([np.minimum(pairs[:, 0], pairs[:, 1]), np.maximum(pairs[:, 0], pairs[:, 1])])


def with_reverses(pairs: Ints) -> Ints:
    """All of the pairs, and then all of them turned round."""
    return np.vstack([pairs, pairs[:, ::-1]])


def distinct(pairs: Ints) -> Ints:
    """Each ordered pair once, sorted."""
    keys = np.sort(keys_of(pairs))
    return pairs_of(np.concatenate([keys[:1], keys[1:][keys[1:] > keys[:-1]]]))


def distinct_pairs(*lists: Ints) -> Ints:
    """The pairs in any of the lists, once each, smaller position first, sorted."""
    return distinct(unordered(np.concatenate(lists)))


def find(pairs: Ints, among: Ints) -> Ints:
    """Where each ordered pair stands in `among`, or -1."""
    wanted, keys = keys_of(pairs), keys_of(among)
    order = np.append(np.argsort(keys, kind="stable"), -1)
    at = order[np.searchsorted(keys[order[:-1]], wanted)]
    return np.where(np.append(keys, -1)[at] == wanted, at, -1)


def is_in(pairs: Ints, among: Ints) -> Bools:
    return find(pairs, among) >= 0


def relatives(size: int, arcs: Ints) -> tuple[list[Ints], list[Ints]]:
    """Each variable's parents, and each one's children, sorted."""

    def lists(arcs: Ints) -> list[Ints]:
        owners, members = distinct(arcs).T
        return np.split(members, np.searchsorted(owners, np.arange(1, size)))

    return lists(arcs[:, ::-1]), lists(arcs)


def descendants(children: Sequence[Iterable[int]], root: int) -> set[int]:
    """With the root itself."""
    found, waiting = {root}, [root]
    while waiting:
        fresh = set(children[waiting.pop()]) - found
        found |= fresh
        waiting += fresh
    return found


def siblings(arcs: Ints) -> Ints:
    """The pairs that have a parent in common, smaller position first, sorted."""
    parent, child = distinct(arcs).T
    families = (own for own in np.split(child, np.flatnonzero(np.diff(parent)) + 1) if len(own) > 1)
    return distinct_pairs(NO_PAIRS, *(own[np.column_stack(np.triu_indices(len(own), 1))] for own in families))

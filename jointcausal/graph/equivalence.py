"""From a DAG to the class of DAGs that the data cannot tell from it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jointcausal.arrays import Bools, Ints
from jointcausal.compiled.decorators import inner, lean
from jointcausal.graph.marked import MarkedGraph, Reason
from jointcausal.graph.pairs import as_pairs, distinct_pairs, siblings

_COLLIDER = int(Reason.COLLIDER)
_MEEK_1, _MEEK_2, _MEEK_3, _MEEK_4 = range(Reason.MEEK_1, Reason.MEEK_4 + 1)


def equivalence_class(size: int, arcs: ArrayLike, fixed: ArrayLike | None = None) -> MarkedGraph:
    """The DAGs with the skeleton and colliders of `arcs` that also share the arcs with a `Reason` in `fixed`.

    The edges keep the order and the way round of `arcs`.
    """
    edges = as_pairs(arcs)
    reasons = np.zeros(len(edges), np.int8)
    if fixed is not None:
        reasons[:] = fixed
    label(edges, np.argsort(edges[:, 1], kind="stable"), reasons, np.zeros((3, size + 1), np.int64))
    return MarkedGraph.of_arcs(size, edges, reasons)


def moral_edges(size: int, arcs: ArrayLike) -> Ints:
    """The skeleton of a DAG with every two parents of a node joined; sorted, smaller position first."""
    edges = as_pairs(arcs)
    return distinct_pairs(edges, siblings(edges[:, ::-1]))


@lean
def label(arcs: Ints, into: Ints, reasons: NDArray[np.int8], work: Ints) -> None:
    """Mark colliders, then close under Meek's (1995) rules.

    A rule can only direct an edge the way the DAG has it, so every pattern is found by walking parents.
    `into[start[y]:start[y + 1]]` are the arcs into y. `to_y[v]` is non-zero for the parents of y.
    """
    start, to_y, changed = work[0], work[1], work[2]
    size = len(start) - 1
    for y in range(size + 1):
        start[y] = changed[y] = 0
    for arc in range(len(arcs)):
        start[arcs[arc, 1] + 1] += 1
    for y in range(size):
        start[y + 1] += start[y]

    # Each parent of y counts the other parents that it is adjacent to.
    for y in range(size):
        for i in range(start[y], start[y + 1]):
            to_y[arcs[into[i], 0]] = 1
        for i in range(start[y], start[y + 1]):
            x = arcs[into[i], 0]
            for j in range(start[x], start[x + 1]):
                if to_y[arcs[into[j], 0]]:
                    to_y[arcs[into[j], 0]] += 1
                    to_y[x] += 1
        for i in range(start[y], start[y + 1]):
            x = arcs[into[i], 0]
            if to_y[x] < start[y + 1] - start[y] and reasons[into[i]] == 0:
                reasons[into[i]] = _COLLIDER
            to_y[x] = 0

    # The rules for arcs into y read only arcs into y and into its parents.
    sweep, busy = 0, True
    while busy:
        sweep, busy = sweep + 1, False
        for y in range(size):
            stale = changed[y] >= sweep - 1
            for i in range(start[y], start[y + 1]):
                to_y[arcs[into[i], 0]] = 1
                stale |= changed[arcs[into[i], 0]] >= sweep - 1
            for i in range(start[y], start[y + 1]):
                if stale and reasons[into[i]] == 0:
                    reasons[into[i]] = _meek(arcs, into, reasons, start, to_y, arcs[into[i], 0], y)
                    if reasons[into[i]]:
                        changed[y], busy = sweep, True
            for i in range(start[y], start[y + 1]):
                to_y[arcs[into[i], 0]] = 0


@inner
def _meek(arcs: Ints, into: Ints, reasons: NDArray[np.int8], start: Ints, to_y: Ints, x: int, y: int) -> int:
    """The rule that directs the arc x -> y, or 0."""
    for i in range(start[x], start[x + 1]):
        if reasons[into[i]] and not to_y[arcs[into[i], 0]]:
            return _MEEK_1
    found = 0
    for i in range(start[y], start[y + 1]):
        if not reasons[into[i]]:
            continue
        # Otherwise x -> y would be part of a collider, so x is adjacent to every other parent k of y.
        k = arcs[into[i], 0]
        for j in range(start[k], start[k + 1]):
            above = arcs[into[j], 0]
            if above == x and reasons[into[j]]:
                return _MEEK_2
            if above == x and _collides(arcs, into, start, k, y):
                found = _MEEK_3
            if reasons[into[j]] and not to_y[above] and not found and _adjacent(arcs, into, start, above, x):
                found = _MEEK_4
    return found


@inner
def _collides(arcs: Ints, into: Ints, start: Ints, k: int, y: int) -> bool:
    for i in range(start[y], start[y + 1]):
        other = arcs[into[i], 0]
        if other != k and not _adjacent(arcs, into, start, other, k):
            return True
    return False


@inner
def _adjacent(arcs: Ints, into: Ints, start: Ints, a: int, b: int) -> bool:
    for i in range(start[a], start[a + 1]):
        if arcs[into[i], 0] == b:
            return True
    for i in range(start[b], start[b + 1]):  # noqa: SIM110 (numba has no `any` over generators)
        if arcs[into[i], 0] == a:
            return True
    return False


def turned_with(dag: Ints, free: Bools, arc: int) -> Bools:
    """The arcs to reverse for an equivalent DAG with `arc` reversed.

    The reversible edges form chordal pieces, which any maximum cardinality search directs without a collider.
    """
    neighbours: dict[int, set[int]] = {}
    for a, b in dag[free].tolist():
        neighbours.setdefault(a, set()).add(b)
        neighbours.setdefault(b, set()).add(a)
    depth = np.bincount(dag[free, 1], minlength=dag.max() + 1)  # breaks ties towards the present directions
    tail, head = dag[arc].tolist()
    waiting, rank = {head: 0}, np.full(len(depth), -1)
    for turn in range(len(neighbours)):
        if not waiting:
            break
        node = max(waiting, key=lambda node: (waiting[node], node == tail, -depth[node], node))
        rank[node] = turn
        del waiting[node]
        for other in neighbours[node]:
            if rank[other] < 0:
                waiting[other] = waiting.get(other, 0) + 1
    return free & (rank[dag[:, 0]] > rank[dag[:, 1]])

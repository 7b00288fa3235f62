"""Direct a skeleton from proposals that may be wrong and may contradict each other."""

from collections import deque
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike

from jointcausal.arrays import Bools, Ints
from jointcausal.graph.equivalence import equivalence_class
from jointcausal.graph.marked import MarkedGraph, Reason, along
from jointcausal.graph.pairs import as_pairs, distinct_pairs, with_reverses
from jointcausal.graph.sketch import Sketch

Arc = tuple[int, int]


def orient(
    size: int,
    skeleton: ArrayLike,
    proposals: ArrayLike,
    strengths: ArrayLike,
    forbidden: Bools | None = None,
    required: ArrayLike = (),
) -> tuple[MarkedGraph, Ints]:
    """An equivalence class that obeys the knowledge and follows the strongest proposals, and a DAG in it.

    A row (a, b, c) of `proposals` is the collider a -> b <- c, or the single arc a -> b when c is -1.
    `forbidden[a, b]` bans a -> b, and `required` lists arcs, which must be acyclic. Required arcs join the
    skeleton; an edge leaves it only if knowledge allows it no direction.
    """
    required = as_pairs(required)
    edges = distinct_pairs(as_pairs(skeleton), required)
    sketch = Sketch(size, edges.tolist())
    reasons = _apply_knowledge(sketch, edges, forbidden, required)
    edges = as_pairs([(a, b) for a, b in edges.tolist() if b in sketch.adjacent[a]])

    ranked = np.argsort(-np.asarray(strengths, float), kind="stable")
    rows = np.asarray(proposals, np.int64).reshape(-1, 3)[ranked].tolist()
    contested: set[Arc] = set()
    for _, tied in groupby(zip(np.asarray(strengths)[ranked].tolist(), rows, strict=True), lambda row: row[0]):
        group = [[(a, b)] if c < 0 else [(a, b), (c, b)] for _, (a, b, c) in tied]
        _apply_proposals(sketch, group, reasons, contested)
    _avoid_new_colliders(sketch, list(reasons))

    dag = along(edges, sketch.causal_order())
    fixed = np.array([reasons.get((a, b), 0) for a, b in dag.tolist()], np.int8)
    graph = equivalence_class(size, dag, fixed)
    graph.reasons[(graph.reasons == Reason.COLLIDER) & (fixed == 0)[:, None]] = Reason.EXTENSION
    return graph, dag


def _apply_knowledge(sketch: Sketch, edges: Ints, forbidden: Bools | None, required: Ints) -> dict[Arc, Reason]:
    reasons = dict.fromkeys(map(tuple, required.tolist()), Reason.KNOWLEDGE)
    for arc in reasons:
        sketch.direct(*arc)
    if forbidden is None:
        return reasons
    both_ways = with_reverses(edges)
    for head, tail in both_ways[forbidden[both_ways[:, 0], both_ways[:, 1]]].tolist():
        if head not in sketch.undirected[tail]:
            continue
        if forbidden[tail, head] or sketch.reaches(head, tail):
            sketch.remove(tail, head)
        else:
            sketch.direct(tail, head)
            reasons[tail, head] = Reason.KNOWLEDGE
    return reasons


def _apply_proposals(sketch: Sketch, group: list[list[Arc]], reasons: dict[Arc, Reason], contested: set[Arc]) -> None:
    """Accept those of some equally strong proposals that contradict neither stronger ones nor each other."""

    def is_possible(arc: Arc) -> bool:
        tail, head = arc
        return arc in reasons or (
            head in sketch.undirected[tail] and arc not in contested and not sketch.reaches(head, tail)
        )

    possible = {arc for arc in {arc for arcs in group for arc in arcs} if is_possible(arc)}
    group = [arcs for arcs in group if possible.issuperset(arcs)]
    if len(group) > 1:
        trial = {arc for arcs in group for arc in arcs if arc not in reasons}
        for arc in trial:
            sketch.direct(*arc)
        for tail, head in trial:
            if sketch.reaches(head, tail):
                contested.update([(tail, head), (head, tail)])
        for arc in trial:
            sketch.undirect(*arc)
    for arcs in group:
        if contested.isdisjoint(arcs):
            for arc in arcs:
                sketch.direct(*arc)
                reasons.setdefault(arc, Reason.COLLIDER if len(arcs) == 2 else Reason.EVIDENCE)


def _avoid_new_colliders(sketch: Sketch, strongest_first: list[Arc]) -> None:
    """Follow Meek's first rule from each arc in turn, so that where two chains meet the stronger prevails."""
    for arc in strongest_first:
        chain = deque([arc])
        while chain:
            tail, head = chain.popleft()
            for onward in sorted(sketch.undirected[head] - sketch.adjacent[tail]):
                if not sketch.reaches(onward, head):
                    sketch.direct(head, onward)
                    chain.append((head, onward))

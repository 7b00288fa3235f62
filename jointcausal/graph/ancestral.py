"""Partial ancestral graphs: Zhang's (2008) complete rules, without those for selection bias.

An arrowhead says that its node is no cause of the other end, direct or not, and a tail that it is one.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import combinations

import numpy as np

from jointcausal.graph.marked import Mark, MarkedGraph, Reason
from jointcausal.graph.pairs import as_pairs

CIRCLE, TAIL, ARROW = Mark.CIRCLE, Mark.TAIL, Mark.ARROW
End = tuple[int, int, Mark]  # (a, b, the mark at b)
Apart = Callable[[int, int], bool]
Collides = Callable[[int, int, int, int], bool]  # the first node of a discriminating path, and its last three


class Marks:
    """`at[a][b]` is the mark at b on the edge between them. Pairs that are `unsure` may have an edge unseen."""

    def __init__(self, size: int, edges: Iterable[Iterable[int]], unsure: Apart = lambda a, b: False) -> None:
        self.at: list[dict[int, Mark]] = [{} for _ in range(size)]
        for a, b in edges:
            self.at[a][b] = self.at[b][a] = CIRCLE
        self._unsure, self._reasons = unsure, dict[tuple[int, int], Reason]()

    @classmethod
    def of(cls, graph: MarkedGraph) -> "Marks":
        marks = cls(graph.size, ())
        for (a, b), (near, far) in zip(graph.edges.tolist(), graph.marks.tolist(), strict=True):
            marks.at[b][a], marks.at[a][b] = Mark(near), Mark(far)
        return marks

    def apart(self, a: int, b: int) -> bool:
        return a != b and b not in self.at[a] and not self._unsure(a, b)

    def causes(self, a: int, b: int) -> bool:
        return self.at[b].get(a) == TAIL

    def may_cause(self, a: int, b: int) -> bool:
        return self.at[b][a] != ARROW

    def into(self, b: int) -> list[int]:
        """The neighbours whose edge has an arrowhead at b."""
        return [a for a in self.at[b] if self.at[a][b] == ARROW]

    def circles(self) -> list[tuple[int, int]]:
        """Each (a, b) with a circle at b."""
        return [(a, b) for a, marks in enumerate(self.at) for b, mark in marks.items() if mark == CIRCLE]

    def settle(self, ends: Iterable[End], reason: Reason) -> bool:
        """Replace these circles all at once, so that their order cannot matter. Says whether there were any.

        Where tests contradict each other an arrowhead wins, since it claims no cause.
        """
        fresh = [end for end in ends if self.at[end[0]][end[1]] == CIRCLE]
        fresh += [(b, a, ARROW) for a, b, mark in fresh if mark == TAIL and self.at[b][a] == CIRCLE]
        for a, b, mark in sorted(fresh, key=lambda end: end[2]):
            self.at[a][b], self._reasons[a, b] = mark, reason
        return bool(fresh)

    def graph(self) -> MarkedGraph:
        ends = [
            (a, b)
            for a, marks in enumerate(self.at)
            for b in sorted(marks)
            if (self.at[b][a] == ARROW, a) < (marks[b] == ARROW, b)
        ]
        marks = [(self.at[b][a], self.at[a][b]) for a, b in ends]
        reasons = [[self._reasons.get(end, Reason.UNDIRECTED) for end in ((b, a), (a, b))] for a, b in ends]
        return MarkedGraph(len(self.at), as_pairs(ends), *(as_pairs(both).astype(np.int8) for both in (marks, reasons)))


def complete(marks: Marks, colliders: Iterable[Iterable[int]], collides: Collides) -> MarkedGraph:
    """Mark the unshielded colliders, and then all that follows."""
    marks.settle([(end, b, ARROW) for a, b, c in colliders for end in (a, c)], Reason.COLLIDER)
    rules: list[tuple[Callable[[Marks], Iterable[End]], Reason]] = [
        (_no_new_collider, Reason.MEEK_1),
        (_no_cycle, Reason.MEEK_2),
        (_into_a_collider, Reason.MEEK_3),
        (lambda marks: _discriminated(marks, collides), Reason.EVIDENCE),
        (_cause_of_a_cause, Reason.MEEK_2),
        (_cause_either_way, Reason.MEEK_4),
    ]
    while any(marks.settle(rule(marks), reason) for rule, reason in rules):
        pass
    return marks.graph()


def _no_new_collider(marks: Marks) -> Iterator[End]:
    """R1: a *-> b o-* c, with a and c apart, makes b -> c."""
    for c, b in marks.circles():
        if any(marks.apart(a, c) for a in marks.into(b)):
            yield c, b, TAIL


def _no_cycle(marks: Marks) -> Iterator[End]:
    """R2: a -> b *-> c or a *-> b -> c puts an arrowhead at c on the edge from a."""
    for a, c in marks.circles():
        between = (b for b in marks.into(c) if marks.at[a].get(b) == ARROW)
        if any(marks.causes(a, b) or marks.causes(b, c) for b in between):
            yield a, c, ARROW


def _into_a_collider(marks: Marks) -> Iterator[End]:
    """R3: a *-> b <-* c and a *-o d o-* c, with a and c apart, put an arrowhead at b on the edge from d."""
    for d, b in marks.circles():
        sides = [a for a in marks.into(b) if marks.at[a].get(d) == CIRCLE]
        if any(marks.apart(a, c) for a, c in combinations(sides, 2)):
            yield d, b, ARROW


def _discriminated(marks: Marks, collides: Collides) -> Iterator[End]:
    """R4: on a path first *-> ... <-> a <-* b o-* c whose colliders all cause c, one test tells what b is."""
    for c, b in marks.circles():
        for a in marks.at[b]:
            if marks.at[b][a] == ARROW and marks.causes(a, c):
                for first in beyond_colliders(marks, a, c, b):
                    if collides(first, a, b, c):
                        yield from ((a, b, ARROW), (c, b, ARROW), (b, c, ARROW))
                    else:
                        yield c, b, TAIL


def beyond_colliders(marks: Marks, last: int, child: int, avoided: int = -1) -> Iterator[int]:
    """The nodes, apart from `child`, with a path into `last` through colliders that are its parents."""
    inner, seen = [last], {last, child, avoided}
    for node in inner:
        for earlier in marks.into(node):
            if earlier not in seen and marks.apart(earlier, child):
                yield earlier
            elif earlier not in seen and marks.at[node][earlier] == ARROW and marks.causes(earlier, child):
                seen.add(earlier)
                inner.append(earlier)


def _half_open(marks: Marks) -> list[tuple[int, int]]:
    """Each a o-> c."""
    return [(a, c) for c, a in marks.circles() if marks.at[a][c] == ARROW]


def _cause_of_a_cause(marks: Marks) -> Iterator[End]:
    """R8: a -> b -> c turns a o-> c into a -> c."""
    for a, c in _half_open(marks):
        if any(marks.causes(a, b) and marks.causes(b, c) for b in marks.at[a]):
            yield c, a, TAIL


def _cause_either_way(marks: Marks) -> Iterator[End]:
    """R9 and R10: of two neighbours that are apart, a causes at least one. If each would lead on to c, then a -> c."""
    reach = cache(lambda a, b: _uncovered_reach(marks, a, b))
    for a, c in _half_open(marks):
        goals = {c, *(parent for parent in marks.at[c] if marks.causes(parent, c))}
        leading = [b for b in marks.at[a] if marks.may_cause(a, b) and not goals.isdisjoint(reach(a, b))]
        if any(marks.apart(one, other) for one, other in combinations(leading, 2)):
            yield c, a, TAIL


def _uncovered_reach(marks: Marks, a: int, b: int) -> set[int]:
    """The nodes on paths from a through b that may be directed, and have no shortcut past any node."""
    steps, seen = [(a, b)], {(a, b)}
    for before, node in steps:
        for after in marks.at[node]:
            if after != a and (node, after) not in seen and marks.may_cause(node, after) and marks.apart(before, after):
                seen.add((node, after))
                steps.append((node, after))
    return {node for _, node in steps}

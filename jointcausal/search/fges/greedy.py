"""Add the best edge while any helps, then remove the worst while any hurts, and repeat."""

from collections import defaultdict
from heapq import heappop, heappush

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.knowledge import Constraints
from jointcausal.search.fges.gains import Gains
from jointcausal.search.fges.state import Pair, Parents, State

_NOISE = 1e-7  # nats

Moves = list[tuple[float, int]]  # the loss of toggling each of some parents, the best first
Entry = tuple[float, int, int, tuple[int, ...], int]  # loss, x, y, y's parents, place among their moves


class Search:
    """A move's gain depends only on one family, so each family's moves are scored once, and queued."""

    def __init__(self, size: int, gains: Gains, constraints: Constraints) -> None:
        self.state = State(size, constraints)
        self._gains = gains
        self._allowed = ~constraints.forbidden.T
        self._required = set(map(tuple, constraints.required.tolist()))
        self._moves: dict[tuple[bool, int, Parents], Moves] = {}

    def run(self) -> None:
        while True:
            self._phase(adding=True)
            if not self._phase(adding=False):
                return

    def removal_loss(self, x: int, y: int, parents: Parents) -> float:
        return float(self._gains(np.array([*sorted(parents - {x}), y]), np.array([x]))[0])

    def addition_gains(self, y: int, parents: Parents) -> tuple[Ints, Floats]:
        """The variables that may become a parent of y, and what each would gain."""
        family = np.array([*sorted(parents), y])
        allowed = self._allowed[y].copy()
        allowed[family] = False
        candidates = allowed.nonzero()[0]
        return candidates, self._gains(family, candidates)

    def _useful_moves(self, adding: bool, y: int, parents: Parents) -> Moves:
        if (key := (adding, y, parents)) not in self._moves:
            if adding:
                candidates, gains = self.addition_gains(y, parents)
                useful = (gains > _NOISE).nonzero()[0]
                moves = list(zip((-gains[useful]).round(7).tolist(), candidates[useful].tolist(), strict=True))
            else:
                losses = [(self.removal_loss(x, y, parents), x) for x in parents if (x, y) not in self._required]
                moves = [(round(loss, 7), x) for loss, x in losses if loss < -_NOISE]
            self._moves[key] = sorted(moves)
        return self._moves[key]

    def _phase(self, adding: bool) -> bool:
        """Make the best valid move until none gains. Returns whether any was made."""
        state, moved = self.state, False
        queue: list[Entry] = []
        current: list[set[Parents]] = [set() for _ in range(state.size)]
        # Additions that would close a cycle wait under each edge of its path, until one of them changes.
        waiting: defaultdict[Pair, list[list[Entry]]] = defaultdict(list)

        def enqueue(y: int, parents: Parents, place: int) -> None:
            moves = self._useful_moves(adding, y, parents)
            while adding and place < len(moves) and moves[place][1] in state.sketch.adjacent[y]:
                place += 1
            if place < len(moves):
                heappush(queue, (*moves[place], y, tuple(sorted(parents)), place))

        def refresh(y: int) -> None:
            before, current[y] = current[y], state.parent_sets(y)
            for parents in current[y] - before:
                enqueue(y, parents, 0)

        for y in range(state.size):
            refresh(y)
        while queue:
            entry = _, x, y, listed, place = heappop(queue)
            if (parents := frozenset(listed)) not in current[y]:
                continue
            if place >= 0:
                enqueue(y, parents, place + 1)
            if adding and x in state.sketch.adjacent[y]:
                continue
            if adding and (path := state.obstacle(x, y, parents)):
                box = [entry]
                for edge in path:
                    waiting[edge].append(box)
                continue
            changed, moved = state.toggle(x, y, parents), True
            # An edge between two undirected neighbours of a node changes which sets of them are cliques.
            for node in (state.sketch.undirected[x] & state.sketch.undirected[y]).union(*changed):
                refresh(node)
            for edge in changed:
                for box in waiting.pop(edge, ()):
                    if box:
                        heappush(queue, (*box.pop()[:4], -1))
        return moved

"""Families in which a child may follow an earlier variable's noise: what that variable's own family leaves of it."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from itertools import compress

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.families.model import Model
from jointcausal.search.hidden.subsets import choose
from jointcausal.search.hidden.sums import NO_ROWS, Rows, Sums

_MOST_COLUMNS = 160  # of the regressors among which a family is chosen


class Tied:
    """A family by straight lines. Its noise is a sum of columns for each of the child's own: the `rows` of `Sums`."""

    __slots__ = ("parents", "rows", "score", "ties")

    def __init__(self, parents: tuple[int, ...], ties: tuple[int, ...], score: float, rows: tuple[int, int]) -> None:
        self.parents, self.ties, self.score, self.rows = parents, ties, score, rows


State = Mapping[int, Tied]
Offer = tuple[int, float, float]  # a variable, and what it costs as a parent and as a tie


class Families:
    def __init__(self, model: Model) -> None:
        self.model, self.chosen = model, 0
        self._sums, self._start = Sums(model.scorer.covariances), model.scorer.start.tolist()
        self._room = np.zeros(_MOST_COLUMNS, np.int64), np.zeros((_MOST_COLUMNS, _MOST_COLUMNS))
        self._choices: dict[tuple[object, ...], Tied | None] = {}
        self._families: dict[tuple[object, ...], Tied] = {}
        self._own: Callable[[int, frozenset[int]], float] = cache(self._by_own_family)

    def best(
        self, child: int, offers: tuple[Offer, ...], state: State, parents: tuple[int, ...], ties: tuple[int, ...]
    ) -> Tied | None:
        """From these `parents` and `ties` on; None if the offers are too many. Costs are as for `choose`."""
        noises = tuple(state[other] if cost < math.inf else None for other, _, cost in offers)
        key = child, offers, noises, parents, ties
        if key not in self._choices:
            self._choices[key] = self._choose(child, offers, noises, parents, ties)
        return self._choices[key]

    def exact_score(self, child: int, state: State) -> float:
        """By the child's own families, and with no prior.

        Lines can follow noise, and other families cannot. For those a tie is worth what its far end tells of the
        child once that end's causes are known, which is the same for Gaussians.
        """
        family = state[child]
        parents, ties = frozenset(family.parents), frozenset(family.ties)
        if not ties:
            return self._own(child, parents)
        if all(map(self.model.is_straight, (child, *ties))):
            return family.score
        behind = parents | self.behind(child, state)
        return self._own(child, parents) + self._own(child, behind | ties) - self._own(child, behind)

    def untied_score(self, child: int, parents: frozenset[int]) -> float:
        return self._own(child, parents)

    def behind(self, child: int, state: State) -> frozenset[int]:
        """What the noise that a child follows is made of, besides the tied variables themselves."""
        tied = list(state[child].ties)
        for other in tied:
            tied += [further for further in state[other].ties if further not in tied]
        return frozenset(tied).union(*(state[other].parents for other in tied)).difference(state[child].ties)

    def shared(self, members: list[int], state: State) -> tuple[Floats, Ints]:
        """The covariance of what their parents alone leave of these variables, and where each one's columns start."""
        noises, regimes = [], self.model.scorer.regime
        for child in members:
            family = state[child]
            parts = [*map(self._bare, family.parents), *(state[other].rows for other in family.ties), self._bare(child)]
            gram, start = self._sums.gram(parts, regimes[child])
            given = np.ones(len(parts) - 1, np.bool_)
            noises.append(self._sums.add_left(parts, gram, start, given, len(family.parents)))
        return self._sums.gram(noises, regimes[members[0]])

    def _choose(
        self,
        child: int,
        offers: tuple[Offer, ...],
        noises: tuple[Tied | None, ...],
        parents: tuple[int, ...],
        ties: tuple[int, ...],
    ) -> Tied | None:
        parts: list[Rows] = []
        costs: list[float] = []
        flags: list[bool] = []
        scorer = self.model.scorer
        for (other, arc, tie), noise in zip(offers, noises, strict=True):
            parts += self._bare(other), noise.rows if noise else NO_ROWS
            costs += arc, tie
            flags += arc == -math.inf or (arc < math.inf and other in parents), tie < math.inf and other in ties
        parts.append(self._bare(child))
        if sum([end - first for first, end in parts]) > _MOST_COLUMNS:
            return None
        self.chosen += 1
        regime, chosen = scorer.regime[child], np.array([flags, flags], np.bool_)
        gram, start = self._sums.gram(parts, regime)
        score = choose(gram, start, np.array(costs), chosen, scorer.rows[regime], scorer.charge[regime], *self._room)
        picked = list(compress(range(len(costs)), chosen[0].tolist()))
        key = child, *[parts[at] for at in picked]
        if key not in self._families:
            score += sum([costs[at] for at in picked if costs[at] > -math.inf])
            parents, ties = (tuple([offers[at // 2][0] for at in picked if at % 2 == side]) for side in (0, 1))
            rows = self._sums.add_left(parts, gram, start, chosen[0], len(costs))
            self._families[key] = Tied(parents, ties, score, rows)
        return self._families[key]

    def _bare(self, variable: int) -> Rows:
        return self._start[variable], self._start[variable + 1]

    def _by_own_family(self, child: int, parents: frozenset[int]) -> float:
        model = self.model
        if len(parents) >= len(model.scratch.parents):
            return -math.inf
        return max(model.score(child, family, sorted(parents)) for family in model.offered(child))

"""Families in which a child may follow an earlier variable's noise: what that variable's own family leaves of it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.compiled.decorators import lean
from jointcausal.families.model import Model
from jointcausal.search.hidden.subsets import choose

_MOST_COLUMNS = 160  # of the regressors among which a family is chosen


@dataclass(frozen=True, eq=False)
class Tied:
    """A family by straight lines. Its noise is `weights` times the expanded `columns`."""

    parents: tuple[int, ...]
    ties: tuple[int, ...]
    score: float
    columns: Ints
    weights: Floats


State = Mapping[int, Tied]
Offer = tuple[int, float, float]  # a variable, and what it costs as a parent and as a tie


class Families:
    def __init__(self, model: Model) -> None:
        self.model, self.chosen = model, 0
        self._room = np.zeros(_MOST_COLUMNS, np.int64), np.zeros((_MOST_COLUMNS, _MOST_COLUMNS))
        self._choices: dict[tuple[object, ...], Tied | None] = {}
        self._families: dict[tuple[object, ...], Tied] = {}
        self._bare: Callable[[int], Tied] = cache(self._itself)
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
        noises = []
        for child in members:
            family = state[child]
            parts = [*map(self._bare, family.parents), *(state[other] for other in family.ties), self._bare(child)]
            gram, columns, weights, start = self._gram(child, parts)
            slopes, given = _slopes(gram, np.arange(start[-2]), start[-2]), start[len(family.parents)]
            noises.append(Tied((), (), 0.0, columns, weights[start[-2] :] - slopes[:, :given] @ weights[:given]))
        return self._gram(members[0], noises)[::3]

    def _choose(
        self,
        child: int,
        offers: tuple[Offer, ...],
        noises: tuple[Tied | None, ...],
        parents: tuple[int, ...],
        ties: tuple[int, ...],
    ) -> Tied | None:
        scorer, others = self.model.scorer, [other for other, _, _ in offers]
        parts = [part for other, noise in zip(others, noises, strict=True) for part in (self._bare(other), noise)]
        if sum(len(part.weights) for part in (*parts, self._bare(child)) if part) > _MOST_COLUMNS:
            return None
        self.chosen += 1
        gram, columns, weights, start = self._gram(child, [*parts, self._bare(child)])
        costs, chosen = np.array([offer[1:] for offer in offers], float).ravel(), np.zeros((2, len(parts)), np.bool_)
        chosen[0] = [flag for other in others for flag in (other in parents, other in ties)]
        chosen[0] = chosen[0] & (costs < math.inf) | (costs == -math.inf)
        regime = scorer.regime[child]
        score = choose(gram, start, costs, chosen, scorer.rows[regime], scorer.charge[regime], *self._room)
        picked = np.flatnonzero(chosen[0]).tolist()
        key = child, *(parts[at] for at in picked)
        if key not in self._families:
            rows = np.flatnonzero(chosen[0].repeat(np.diff(start[:-1])))
            noise = weights[start[-2] :] - _slopes(gram, rows, start[-2]) @ weights[rows]
            used, score = noise.any(axis=0), score + costs[chosen[0] & (costs > -math.inf)].sum()
            parents, ties = (tuple(others[at // 2] for at in picked if at % 2 == side) for side in (0, 1))
            self._families[key] = Tied(parents, ties, float(score), columns[used], noise[:, used])
        return self._families[key]

    def _gram(self, child: int, parts: list[Tied | None] | list[Tied]) -> tuple[Floats, Ints, Floats, Ints]:
        present = [part for part in parts if part]
        every = np.concatenate([part.columns for part in present])
        start = np.array([0, *accumulate(len(part.weights) if part else 0 for part in parts)])
        columns = np.array(sorted(set(every.tolist())))
        weights, places = np.zeros((start[-1], len(columns))), columns.searchsorted(every)
        shapes = np.array([part.weights.shape for part in present])
        _scatter(np.concatenate([part.weights.ravel() for part in present]), shapes, places, weights)
        covariance = self.model.scorer.covariances.among(columns, self.model.scorer.regime[child])
        return weights @ covariance @ weights.T, columns, weights, start

    def _itself(self, variable: int) -> Tied:
        columns = np.arange(*self.model.scorer.start[variable : variable + 2])
        return Tied((), (), 0.0, columns, np.eye(len(columns)))

    def _by_own_family(self, child: int, parents: frozenset[int]) -> float:
        model = self.model
        if len(parents) >= len(model.scratch.parents):
            return -math.inf
        return max(model.score(child, family, sorted(parents)) for family in model.offered(child))


def _slopes(gram: Floats, rows: Ints, child: int) -> Floats:
    return np.linalg.solve(gram[rows[:, None], rows] + 1e-9 * np.eye(len(rows)), gram[rows, child:]).T.astype(float)


@lean
def _scatter(cells: Floats, shapes: Ints, places: Ints, out: Floats) -> None:
    """Blocks of these shapes, one below the other, with their columns at these places."""
    cell = row = first = 0
    for block in range(len(shapes)):
        for _ in range(shapes[block, 0]):
            for at in range(first, first + shapes[block, 1]):
                out[row, places[at]] = cells[cell]
                cell += 1
            row += 1
        first += shapes[block, 1]

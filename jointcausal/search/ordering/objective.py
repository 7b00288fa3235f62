"""What rules add to the search's objective."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Floats, Ints
from jointcausal.graph.pairs import find
from jointcausal.search.ordering.candidates import Candidates
from jointcausal.search.ordering.prior import EdgePrior
from jointcausal.search.ordering.state import SLOTS, Objective, Potentials, as_sets

_ARCS, _WHOLE, _REAL, _FLAGS = (
    np.zeros((0, 2), np.int64),
    np.zeros(0, np.int64),
    np.zeros(0),
    np.zeros(0, np.bool_),
)
_STRONG = 2.0  # nats
NO_POTENTIALS = Potentials(_ARCS, _WHOLE, _REAL, _REAL, _REAL, _FLAGS, _FLAGS)


@dataclass(frozen=True, eq=False)
class Rules:
    """Rules on `arcs`, which need not be candidates. Those on a single pair come to a bonus for each arc."""

    arcs: Ints
    bonus: Floats
    appeal: Floats  # what all the rules would give for the arc just now, by which pairs become candidates
    potentials: Potentials

    def favour(self, size: int) -> Floats:
        """For each variable, the bonuses on offer for its arcs."""
        return np.bincount(self.arcs.ravel(), np.repeat(np.maximum(self.bonus, 0), 2), size).astype(float)

    def blanket(self, pairs: Ints) -> float:
        """The appeal that at least half of these pairs have."""
        liked, appeal = self._by_child
        return float(np.median(np.append(appeal, 0)[find(pairs, liked)])) if len(pairs) and len(liked) else 0.0

    def add_appeal(self, gains: NDArray[np.float32], first: int) -> None:
        """To `gains[child - first, other]`, that of the pair's better direction."""
        pairs, appeal = self._by_child
        part = slice(*np.searchsorted(pairs[:, 0], [first, first + len(gains)]))
        gains[pairs[part, 0] - first, pairs[part, 1]] += appeal[part]

    @cached_property
    def _by_child(self) -> tuple[Ints, Floats]:
        liked = self.appeal > 0
        pairs, appeal = np.vstack([self.arcs[liked], self.arcs[liked, ::-1]]), np.tile(self.appeal[liked], 2)
        order = np.lexsort((-appeal, pairs[:, 1], pairs[:, 0]))
        order = order[np.diff(pairs[order], axis=0, prepend=-1).any(axis=1)]
        return pairs[order], appeal[order]


NO_RULES = Rules(_ARCS, _REAL, _REAL, NO_POTENTIALS)


def arrange(candidates: Candidates, prior: EdgePrior, rules: Rules) -> Objective:
    """The prior and the rules, by slot."""
    numbers, bonus = candidates.all_numbers(), np.zeros(candidates.size * SLOTS)
    bonus[numbers] = -prior.costs(*candidates.arcs(numbers).T)
    numbers = candidates.numbers(rules.arcs)
    bonus[numbers[numbers >= 0]] += rules.bonus[numbers >= 0]

    potentials = rules.potentials
    numbers = candidates.numbers(potentials.arcs)
    terms = np.argsort(numbers, kind="stable")[np.count_nonzero(numbers < 0) :]
    owner, coefficient = potentials.potential[terms], potentials.coefficient[terms]
    slope = np.where(potentials.squared | potentials.hard, np.inf, potentials.weight)[owner]
    relief = np.bincount(2 * numbers[terms] + (coefficient > 0), slope * np.abs(coefficient), 2 * len(bonus))
    lure = np.zeros(candidates.size)
    for arcs, amounts in (rules.arcs, rules.bonus), (potentials.arcs[terms], -slope * coefficient):
        np.maximum.at(lure, arcs[amounts > 0], amounts[amounts > 0, None])
    return Objective(
        bonus,
        lure,
        as_sets(candidates.size, numbers[terms]),
        as_sets(candidates.size, numbers[terms][slope * coefficient >= _STRONG]),
        relief.astype(float).reshape(-1, 2),
        np.append(0, np.bincount(numbers[terms], minlength=len(bonus)).cumsum()),
        owner,
        coefficient,
        potentials.constant,
        potentials.weight,
        potentials.squared,
        potentials.hard,
    )

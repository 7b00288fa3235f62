"""Hidden causes of a few columns, as ties between their noise.

A DAG must fake such a tie with an edge, and with edges from one end's parents to the other end, which make triangles.
So the search starts there. It slides variables along the order as the search for DAGs does. Straight lines propose
each move, and the children's own families and the rules decide.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from jointcausal import tuning
from jointcausal.arrays import Floats, Ints
from jointcausal.families.model import LINEAR
from jointcausal.graph.pairs import as_pairs, relatives, with_reverses
from jointcausal.search.hidden.noise import Families, Offer, Tied
from jointcausal.search.hidden.signs import neighbours, triangles
from jointcausal.search.hidden.sums import NO_ROWS
from jointcausal.search.ordering import OrderingSearch

_TINY = 0.01  # nats
_MOST_NEAR = 24  # a variable with more neighbours stays where it is
_CHOICES = (6_000, 30)  # the most families that are chosen, and so many more for each variable
State = dict[int, Tied]


class Wishes(NamedTuple):
    """What the user's rules ask: nats for a tie between each of the `pairs`, and a loss for a DAG and its ties."""

    pairs: Ints
    nats: Floats
    loss: Callable[[Ints, Ints], float] | None = None


class Move(NamedTuple):
    gain: float  # by straight lines
    place: float
    changed: State


class _Lazy(dict[int, Tied]):
    """Each variable has the family of the first DAG until it is given another."""

    def __init__(self, first: Callable[[int], Tied]) -> None:
        self._first = first

    def __missing__(self, variable: int) -> Tied:
        return self.setdefault(variable, self._first(variable))


class TieSearch:
    """From the best DAG of a search. `state` holds the families, and `place` the order."""

    def __init__(self, search: OrderingSearch, wishes: Wishes, seed: int) -> None:
        self.search, self.families, self._loss = search, Families(search.model), wishes.loss
        size, edges, seen = search.size, search.seen_dag, search.seen
        self._first = [tuple(members.tolist()) for members in relatives(size, search.dag)[0]]
        self._wished = dict(zip(map(tuple, with_reverses(wishes.pairs).tolist()), np.tile(wishes.nats, 2), strict=True))
        wanted, counts = wishes.pairs[wishes.nats > 0], triangles(size, edges)
        self._triangles = int(counts.sum()) // 3
        self._open = set(np.vstack([edges[counts > 0], wanted]).ravel().tolist()) - set(np.flatnonzero(search.roles))
        self._apart = {*search.constraints.unconfounded.tolist(), *np.flatnonzero(search.scorer.regime).tolist()}
        self._untestable = set(map(tuple, with_reverses(search.constraints.untestable).tolist()))
        self.near = neighbours(size, np.vstack([search.dag, wanted]))
        self._start = np.where(np.arange(size) < seen, search.best.place.clip(0), 0)
        self._costs: dict[tuple[int, int], tuple[Offer, float, float]] = {}
        self._menus: dict[int, list[Offer]] = {}  # all that a child's neighbours would offer
        self._price = tuning.TIE_PRICE[0]
        self._unwished = True  # whether ties that no rule asks for are allowed
        self._random = np.random.default_rng(seed)
        self._restart()

    def run(self) -> bool:
        """Says whether there are ties."""
        self._anneal(tuning.TIE_SWEEPS[0])
        rows, size = self.search.scorer.rows[0], self.search.size
        doubts = math.log(1 + self._triangles), self._triangles / math.sqrt(rows), max(size - 200, 0)
        if self._evidence() < np.dot(tuning.TIE_DOUBT, doubts):
            # Among many triangles, some look like ties by chance.
            self._unwished = False
            self._restart()
            self._anneal(tuning.TIE_SWEEPS[0] * any(nats > 0 for nats in self._wished.values()))
        else:
            self._price, self._costs, self._menus = tuning.TIE_PRICE[1], {}, {}
            self._widen()
            self._anneal(tuning.TIE_SWEEPS[1])
        return bool(len(self.ties()))

    def dag(self, changed: State | None = None) -> Ints:
        families = self.state | (changed or {})
        parents = (families[child].parents if child in families else first for child, first in enumerate(self._first))
        return as_pairs([(parent, child) for child, members in enumerate(parents) for parent in members])

    def ties(self, changed: State | None = None) -> Ints:
        families = self.state | (changed or {})
        return as_pairs([(other, child) for child, family in sorted(families.items()) for other in family.ties])

    def gain(self, changed: State) -> float:
        """By the children's own families, the prior and the rules."""
        after = self._with(changed)
        nats = sum(self._value(child, after) - self._value(child, self.state) for child in changed)
        if self._loss:
            nats += self._loss(self.dag(), self.ties()) - self._loss(self.dag(changed), self.ties(changed))
        return nats if nats == nats else -math.inf

    def slides(self, variable: int) -> Iterator[Move]:
        """To where it is, and past each of its neighbours."""
        place, home = self.place, self.place[variable]
        if (start := self._settle({}, [variable])) is None or len(self.near[variable]) > _MOST_NEAR:
            return
        yield Move(self._rough_gain(start), home, start)
        for step in -1, 1:
            ahead = [other for other in self.near[variable] if (place[other] - home) * step > 0]
            ahead.sort(key=lambda other: place[other] * step)
            changed: State | None = start
            for at, other in enumerate(ahead):
                if (
                    changed is None
                    or other >= self.search.seen
                    or self.search.given[other]
                    or self._is_fixed(variable, other)
                ):
                    break
                beyond = place[ahead[at + 1]] if at + 1 < len(ahead) else (step + 1) / 2
                there = place[variable] = place[other] + (beyond - place[other]) * self._random.uniform(0.1, 0.9)
                earlier, later = (other, variable)[::step]
                family = changed.get(earlier) or self.state[earlier]
                moved = [later, earlier] if later in (*family.parents, *family.ties) else [later]
                changed, place[variable] = self._settle(changed, moved), home
                if changed is not None:
                    yield (move := Move(self._rough_gain(changed), there, changed))
                    changed = changed if move.gain > -tuning.TIE_REACH else None

    def toggled(self, parent: int, child: int) -> State | None:
        """The child's best family with the arc if it has it not, and otherwise without."""
        old, offers = self.state[child], self._offers(child)
        forced = math.inf if parent in old.parents else -math.inf
        if not any(other == parent and math.isfinite(cost) for other, cost, _ in offers):
            return None
        offers = tuple((other, forced if other == parent else arc, tie) for other, arc, tie in offers)
        family = self.families.best(child, offers, self.state, old.parents, old.ties)
        return {child: family} if family else None

    def _restart(self) -> None:
        self.state: State = _Lazy(self._first_family)
        self.place: list[float] = self._start.tolist()
        self._menus.clear()

    def _first_family(self, child: int) -> Tied:
        parents = self._first[child]
        family = self.families.best(child, tuple((other, -math.inf, math.inf) for other in parents), {}, (), ())
        return family or Tied(parents, (), 0.0, NO_ROWS)

    def _with(self, changed: State) -> State:
        state = _Lazy(self.state.__getitem__)
        state.update(changed)
        return state

    def _widen(self) -> None:
        """Ties are likely now, so also try pairs with a common neighbour, which the DAG may have left apart."""
        near = [{other for other in around if other < self.search.seen} for around in self.near]
        for a, b in self.search.pairs.tolist():
            roomy = max(len(self.near[a]), len(self.near[b])) < _MOST_NEAR
            if roomy and {a, b} <= self._open and not near[a].isdisjoint(near[b]):
                self.near[a].add(b)
                self.near[b].add(a)

    def _anneal(self, temperatures: tuple[float, ...]) -> None:
        random, waiting = self._random, set(self._open)
        for temperature in temperatures:
            turn, waiting = random.permutation(sorted(waiting)).tolist(), set()
            for variable in turn:
                if self.search.crew.late or self.families.chosen > _CHOICES[0] + _CHOICES[1] * self.search.size:
                    return
                moves = list(self.slides(variable))
                draws = [move.gain for move in moves] + max(temperature, _TINY) * random.gumbel(size=len(moves))
                for at in np.argsort(-draws).tolist():
                    (rough, there, changed), floor = moves[at], -3 * temperature - _TINY
                    if not changed or (rough > floor and (gain := self.gain(changed)) > floor):
                        if changed and (abs(gain) > 10 * _TINY or any(family.ties for family in changed.values())):
                            waiting |= self._open.intersection(set(changed).union(*(self.near[at] for at in changed)))
                        self.state.update(changed)
                        self.place[variable] = there
                        break

    def _settle(self, changed: State, moved: list[int]) -> State | None:
        """Choose these variables' families anew, and then those of the children that may follow their new noise."""
        state, place = self._with(changed), self.place
        waiting, met = sorted((place[child], child) for child in moved), set(moved)
        while waiting:
            old = state[child := heapq.heappop(waiting)[1]]
            new = self.families.best(child, self._offers(child), state, old.parents, old.ties)
            if new is None:
                return None
            state[child], members = new, {*new.parents, *new.ties}
            for later in self.near[child] & self._open - met if new is not old else ():
                family = state[later]
                if child in family.ties or (child in family.parents and not members.isdisjoint(self.near[later])):
                    heapq.heappush(waiting, (place[later], later))
                    met.add(later)
        return {child: family for child, family in state.items() if family is not self.state[child]}

    def _offers(self, child: int) -> tuple[Offer, ...]:
        if child not in self._menus:
            self._menus[child] = [
                (other, arc, tie if self._unwished or self._is_wished(other, child) else math.inf)
                for other, arc, tie in (self._cost(other, child)[0] for other in sorted(self.near[child]))
            ]
        place, here = self.place, self.place[child]
        return tuple([offer for offer in self._menus[child] if place[offer[0]] < here])

    def _is_wished(self, a: int, b: int) -> bool:
        return self._wished.get((a, b), 0) > 0

    def _is_fixed(self, a: int, b: int) -> bool:
        return -math.inf in (self._cost(a, b)[0][1], self._cost(b, a)[0][1])

    def _cost(self, other: int, child: int) -> tuple[Offer, float, float]:
        """The offer to straight lines, and the prior's own costs of the arc and of the tie."""
        if (other, child) not in self._costs:
            search, arc = self.search, np.array([[other, child]])
            prior, number = float(search.prior.costs(*arc.T)[0]), search.candidates.numbers(arc)[0]
            relief = self._relief(other, child, prior) + self._relief(child, other, prior)
            cost = math.inf if number < 0 else -search.objective.bonus[number] - relief
            if (search.constraints.required == arc).all(axis=1).any():
                cost = -math.inf
            tie = prior + self._price - relief - self._wished.get((other, child), 0.0)
            if {other, child} - self._open or {other, child} & self._apart or (other, child) in self._untestable:
                tie = math.inf
            self._costs[other, child] = (other, float(cost), float(tie)), prior, prior + self._price
        return self._costs[other, child]

    def _relief(self, parent: int, child: int, cost: float) -> float:
        """What lets straight lines keep an arc of the first DAG that only its child's own family can see."""
        parents, model = self._first[child], self.search.model
        if parent not in parents or model.is_straight(child):
            return 0.0
        fewer = [other for other in parents if other != parent]
        return max(cost + 1 - model.score(child, LINEAR, parents) + model.score(child, LINEAR, fewer), 0.0)

    def _rough_gain(self, changed: State) -> float:
        def value(child: int, family: Tied) -> float:
            costs = [self._cost(other, child)[0][1] for other in family.parents]
            costs += [self._cost(other, child)[0][2] for other in family.ties]
            return family.score - sum(filter(math.isfinite, costs))

        return sum(value(child, family) - value(child, self.state[child]) for child, family in changed.items())

    def _value(self, child: int, state: State) -> float:
        family = state[child]
        for other in () if self.search.model.is_straight(child) else family.ties:
            # Without a cause of its own, the child could as well be the other's cause, whose table is just dearer.
            if {*family.parents, *family.ties} <= {other, *state[other].parents} and not self._is_wished(other, child):
                return -math.inf
        costs = sum(self._cost(other, child)[1] for other in family.parents)
        return self.families.exact_score(child, state) - costs - sum(self._cost(at, child)[2] for at in family.ties)

    def _evidence(self) -> float:
        """The nats by which the ties beat the first DAG, and also edges in their place."""
        state, first, lead = self.state, _Lazy(self._first_family), 0.0
        for child, family in list(state.items()):
            if family.ties:
                offers = tuple((other, arc, math.inf) for other, arc, _ in self._offers(child))
                least = frozenset((*family.parents, *family.ties))
                whole = least | self.families.behind(child, state)
                lined = self.families.best(child, offers, state, tuple(sorted(whole)), ())
                lead += self._value(child, state) - max(
                    self.families.untied_score(child, parents) - sum(self._cost(at, child)[1] for at in parents)
                    for parents in (least, whole, frozenset(lined.parents) if lined else least)
                )
        gained = sum(self._value(child, state) - self._value(child, first) for child in list(state))
        return min(lead, gained) if len(self.ties()) else -math.inf

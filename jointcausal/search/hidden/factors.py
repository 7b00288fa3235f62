"""Hidden causes of many columns, by structural EM on the covariances: as many as the score pays for."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jointcausal import tuning
from jointcausal.arrays import Floats, Ints
from jointcausal.families.model import LINEAR, Model
from jointcausal.graph.pairs import descendants, distinct, is_in, relatives, siblings
from jointcausal.search.hidden.equations import Equations, Estimate
from jointcausal.search.hidden.signs import knots, left_over
from jointcausal.search.ordering import OrderingSearch
from jointcausal.table.limits import MOST_FACTORS

FEWEST_EFFECTS = 5  # a cause of fewer columns is left to the ties
_AT_ONCE, _LEAST_SHARE = 8, 0.25  # new factors in one trial, and the weakest one's variance beside the strongest's
_TURNS = 12  # of EM between two searches
_EASY_ROWS, _DENSE = 1500, 4  # the second is in edges a column
_HOPE = 40.0  # nats by which a trial may lag halfway
_COPY, _COPIES = 0.9, 2  # a column of which the factors explain this share may be one of them; so many are tried


class Factors(NamedTuple):
    estimate: Estimate
    dag: Ints  # with their arcs; they are numbered on from the columns
    score: float  # with the next
    by_rules: float = 0.0

    @property
    def size(self) -> int:
        return len(self.estimate.weights)


def charged(size: int, dag: Ints, edge_cost: float) -> float:
    """What the prior asks for a DAG: for its edges or, for each factor and hub, for saying which columns it acts on."""
    effects = np.bincount(dag[:, 0], minlength=size)
    choices = np.array([math.log(math.comb(size, count)) for count in effects.tolist()])
    hubs = np.minimum(effects[:size] * edge_cost, choices[:size] + tuning.FACTOR_PRICE)
    return float(hubs.sum() + (choices[size:] + tuning.FACTOR_PRICE).sum())


class FactorSearch:
    """`covariance` is that of the `plain` search's columns in `rows` rows. `searching` makes a search for a model.

    `wishing(pairs, dag)` says what the rules give for each of some pairs' having a hidden cause.
    """

    def __init__(
        self,
        plain: OrderingSearch,
        covariance: Floats,
        rows: float,
        searching: Callable[[Model], OrderingSearch],
        wishing: Callable[[Ints, Ints], Floats] | None,
    ) -> None:
        self._plain, self._covariance, self._rows, self._searching = plain, covariance, rows, searching
        self._wishing = wishing
        self._model, self._size, self._start = plain.model, plain.size, plain.scorer.start
        self._owner = np.repeat(np.arange(plain.size), np.diff(self._start))
        self._open = np.ones(plain.size, np.bool_)
        self._open[plain.constraints.unconfounded] = False

    def run(self) -> Factors | None:
        best = Factors(self._nothing, self._plain.dag, math.nan)
        if self._rows > 2 * _EASY_ROWS and len(best.dag) > _DENSE * self._size:
            # With many rows, every error of a half-fitted factor pays for an edge, and those then hold it in place.
            easy = FactorSearch(self._plain, self._covariance, _EASY_ROWS, self._searching, self._wishing).run()
            if easy:
                easy.estimate.improve(Equations(self._start, easy.dag), 8 * _TURNS)
                best = self._pruned(self._fitted(easy.estimate, easy.dag, 0))
        while best.size < MOST_FACTORS and len(fresh := self._proposals(best)[: MOST_FACTORS - best.size]):
            if not best.size:
                best = self._scored(best.estimate, best.dag)
            trials = (self._with(best, fresh[:count]) for count in sorted({1, len(fresh)}, reverse=True))
            better = next((self._pruned(trial) for trial in trials if trial.score > best.score), None)
            if better is None or better.size <= best.size:
                best = better or best
                break
            best = better
        return best if best.size else None

    @cached_property
    def _nothing(self) -> Estimate:
        return Estimate(self._covariance, np.zeros((0, len(self._owner))), np.zeros((0, 0)))

    @cached_property
    def _bare(self) -> Factors:
        """With no factor, and as much search as a trial gets."""
        return self._fitted(self._nothing, self._plain.dag, 0)

    def _proposals(self, now: Factors) -> Floats:
        """The weights of the principal components of what the factors leave, among the columns that show signs."""
        size, whole, width = self._size, now.estimate.covariance, len(self._owner)
        suspects = np.isin(self._owner, knots(size, now.dag[now.dag[:, 0] < size]))
        lines = ((self._model.view.levels == 0) & ~self._plain.given)[self._owner]
        suspects |= left_over(Equations(self._start, now.dag), whole, self._rows, lines)
        suspects &= self._open[self._owner]
        if len(set(self._owner[suspects].tolist())) < FEWEST_EFFECTS or self._plain.crew.late:
            return np.zeros((0, width))
        columns = np.flatnonzero(suspects)[:: 1 + int(suspects.sum()) // 1000]
        slopes = np.linalg.solve(whole[width:, width:], whole[width:, columns])
        left = whole[np.ix_(columns, columns)] - whole[columns, width:] @ slopes
        scale = np.maximum(left.diagonal(), 0.05) ** -0.5
        values, vectors = (part[..., : -_AT_ONCE - 1 : -1] for part in np.linalg.eigh(scale[:, None] * left * scale))
        chance = (1 + math.sqrt(len(columns) / self._rows)) ** 2
        clear = int(np.count_nonzero(values > max(_LEAST_SHARE * values[0], chance)))
        count = min(clear, len(set(self._owner[suspects].tolist())) // FEWEST_EFFECTS)
        weights = np.zeros((count, width))
        weights[:, columns] = (scale[:, None] * vectors[:, :count] / np.sqrt(values[:count])).T
        return weights - weights[:, columns] @ slopes.T @ now.estimate.weights

    def _with(self, now: Factors, fresh: Floats) -> Factors:
        """The edges among the new factors' columns must earn their places again."""
        count, dag = now.size + len(fresh), now.dag[now.dag[:, 0] < self._size]
        doubt = 0.2 * np.eye(count)
        doubt[: now.size, : now.size] = now.estimate.doubt
        estimate = Estimate(self._covariance, np.vstack([now.estimate.weights, fresh]), doubt)
        shares = np.add.reduceat(estimate.covariance[-len(fresh) :, :-count] ** 2, self._start[:-1], axis=1)
        return self._fitted(estimate, dag[~(shares.max(axis=0) > 0.05)[dag].all(axis=1)], 2, now.score)

    def _pruned(self, now: Factors) -> Factors:
        """Without the factors that do not pay."""
        while now.size and (fewer := next(self._prunings(now), None)):
            now = fewer
        return now

    def _prunings(self, now: Factors) -> Iterator[Factors]:
        """The weakest factor may go, and so may any mix of them that is much like a column, which takes its place."""
        size, width, dag = self._size, len(self._owner), now.dag[now.dag[:, 0] < self._size]
        effects, shared = np.bincount(now.dag[:, 0], minlength=size + now.size)[size:], now.estimate.covariance[width:]
        trial = self._within(now, np.eye(now.size)[np.arange(now.size) != effects.argmin()], dag)
        if trial.score > now.score or effects.min() < FEWEST_EFFECTS:
            yield trial
        mixes = np.linalg.solve(shared[:, width:], shared[:, :width])
        shares = (mixes * shared[:, :width]).sum(axis=0)
        for column in np.argsort(-shares)[: min(np.count_nonzero(shares > _COPY), _COPIES)]:
            hub, others = self._owner[column], np.linalg.svd(shared[None, :, column])[2][1:]
            known = self._plain.constraints
            arcs = np.vstack([dag[(dag != hub).all(axis=1)], known.required])
            above = np.isin(np.arange(size), [hub, *descendants(relatives(size, arcs)[0], hub)])
            reached = np.flatnonzero(~known.forbidden[hub] & ~above)
            arcs = distinct(np.vstack([arcs, np.column_stack([np.full(len(reached), hub), reached])]))
            if now.size > 1 and (trial := self._within(now, others, arcs, hub)).score > now.score:
                yield trial

    def _within(self, now: Factors, mixes: Floats, dag: Ints, hub: int = -1) -> Factors:
        if not len(mixes):
            return self._bare
        estimate = Estimate(self._covariance, mixes @ now.estimate.weights, mixes @ now.estimate.doubt @ mixes.T)
        return self._fitted(estimate, dag, 1, now.score if hub >= 0 else -math.inf, hub)

    def _fitted(
        self, estimate: Estimate, dag: Ints, free_turns: int, rival: float = -math.inf, hub: int = -1
    ) -> Factors:
        """Fit the factors and the DAG in turns. At first each factor may act on every column but the `hub`."""
        hidden = self._size + np.arange(len(estimate.weights))
        reached = np.setdiff1d(np.flatnonzero(self._open), hub)
        every = np.column_stack([hidden.repeat(len(reached)), np.tile(reached, len(hidden))])
        search = self._searching(self._model.by_lines(estimate.covariance, self._rows))
        search.adopt(dag)
        for turn in range(free_turns + 2):
            arcs = np.vstack([dag[dag[:, 0] < self._size], every]) if turn < free_turns else dag
            estimate.improve(Equations(self._start, arcs), _TURNS, rotate=turn < free_turns)
            search.reoffer({child: [LINEAR] for child in range(search.size)})
            search.settle(dag, 1)
            search.improve(int(turn > free_turns))
            dag = search.dag
            if (
                turn + 1 == free_turns
                and not self._wishing
                and (early := self._scored(estimate, dag)).score < rival - _HOPE
            ):
                return early
        dag, by_rules = self._obeying(estimate, dag)
        estimate.improve(Equations(self._start, dag), _TURNS)
        return self._scored(estimate, dag, by_rules)

    def _obeying(self, estimate: Estimate, dag: Ints) -> tuple[Ints, float]:
        """Without the effects that cost more by the rules than they bring; and what the rules give for the rest."""
        size, arcs = self._size, dag[dag[:, 0] >= self._size]
        if not (self._wishing and len(arcs)):
            return dag, 0.0
        pairs, equations = siblings(arcs), Equations(self._start, dag)
        nats = self._wishing(pairs, dag[dag[:, 0] < size])
        equations.fit(estimate.covariance)
        ratios = np.add.reduceat(
            equations.loadings(len(estimate.weights)) ** 2 / equations.variances, self._start[:-1], axis=1
        )
        worth = self._rows / 2 * np.log1p(ratios)
        effects = np.zeros(worth.shape, np.bool_)
        effects[arcs[:, 0] - size, arcs[:, 1]] = True
        for own, pays in zip(effects, worth, strict=True):
            while (
                net := own * (pays + np.bincount(pairs.ravel(), (nats * own[pairs].all(axis=1)).repeat(2), size))
            ).min() < 0:
                own[net.argmin()] = False
        arcs = np.argwhere(effects) + np.array([size, 0])
        return np.vstack([dag[dag[:, 0] < size], arcs]), float(nats[is_in(pairs, siblings(arcs))].sum())

    def _scored(self, estimate: Estimate, dag: Ints, by_rules: float = 0.0) -> Factors:
        """By a lower bound on the likelihood of the columns alone, which EM makes tight."""
        model, size = self._model.by_lines(estimate.covariance, self._rows), self._size
        parents = relatives(size + len(estimate.weights), dag)[0]
        score = sum(model.score(child, LINEAR, parents[child]) for child in range(size))
        score += self._rows * estimate.entropy - charged(size, dag, self._plain.prior.cost)
        return Factors(estimate, dag, score + by_rules, by_rules)

"""True logistic likelihoods for the discrete variables of a mixed table.

The search's score treats a category as a straight line in its parents. Where a strong cause bends that line, any
other sharp effect of the cause passes for a parent, and weak real parents drown. Logistic regression has neither
fault but is a thousand times slower, so it is fitted near the best DAG only, and the difference that it makes
to each arc goes into the arc's cost.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.search.ordering.candidates import both_ways
from jointcausal.search.ordering.search import OrderingSearch
from jointcausal.search.ordering.state import Workspace
from jointcausal.stats.logistic import fit_logistic
from jointcausal.stats.moments import embed
from jointcausal.table.model import Table

_RIDGE, _TOLERANCE = 1e-3, 0.05
_MOST_PARAMETERS = 150
_TURNS, _ROUNDS = 2, 2
_BEYOND_DOUBT = 0.015  # nats a row
_MOST_FITS = 6  # of parents to add
_NEAR, _SURE = 5.0, 15.0  # nats below which an arc is no contender, and above which it is in no doubt


class _Fit(NamedTuple):
    columns: Ints  # of the design, whose last is the intercept
    weights: Floats
    score: float


def sharpen(search: OrderingSearch, table: Table, interventions: Mapping[int, Bools], required: Ints) -> None:
    """Correct the search's costs and let it go on, in turns. `table` has no gaps, and may be part of the rows."""
    sharpener = _Sharpener(search, table, interventions, required)
    for _ in range(_TURNS):
        sharpener.correct()
        search.improve(_ROUNDS)
    sharpener.correct()


class _Sharpener:
    def __init__(
        self, search: OrderingSearch, table: Table, interventions: Mapping[int, Bools], required: Ints
    ) -> None:
        self.search, self.table, self.required = search, table, required
        self.kept = {variable: ~mask for variable, mask in interventions.items()}
        self.design = np.vstack([embed(table), np.ones(table.rows)])
        self._done: dict[int, list[int]] = {}

    def correct(self) -> None:
        """Drop the parents that logistic regression has no use for, and correct the costs around what is left."""
        search, dag = self.search, self.search.dag
        children: list[list[int]] = [[] for _ in range(search.size)]
        for parent, child in dag.tolist():
            children[parent].append(child)
        families = {int(at): sorted(dag[dag[:, 1] == at, 0].tolist()) for at in np.flatnonzero(self.table.levels)}
        changed = [child for child, parents in families.items() if self._done.get(child) != parents]

        def work(workspace: Workspace, child: int) -> tuple[list[int], Floats, Floats]:
            return self._judge(workspace, child, families[child], _descendants(children, child))

        kept, contenders = np.ones(len(dag), np.bool_), [dag]
        for child, (parents, linear, logistic) in zip(changed, search.crew.map(work, changed), strict=True):
            self._done[child] = parents
            kept &= (dag[:, 1] != child) | np.isin(dag[:, 0], parents)
            others = np.flatnonzero(np.isfinite(linear) & np.isfinite(logistic))
            linear, logistic = linear[others], logistic[others]
            cost = search.prior.plain_costs(others, np.full(len(others), child))
            sure = logistic - cost > _SURE
            change = np.where(sure, np.maximum(cost + _SURE - linear, 0), logistic - linear)
            # The search could slip a rejected edge back in by reversing it.
            mirrored = np.isin(others, families[child]) | (linear > cost)
            search.prior.correct(others, child, change, mirrored)
            near = others[logistic - cost > -_NEAR]
            contenders.append(np.column_stack([near, np.full(len(near), child)]))
        search.candidates.admit(both_ways(np.vstack(contenders)), search.best.parents)
        search.adopt(dag[kept])

    def _judge(
        self, workspace: Workspace, child: int, parents: list[int], later: Bools
    ) -> tuple[list[int], Floats, Floats]:
        """The parents worth keeping, and by either model what each variable adds to those; NaN if unknown."""
        search, logistic = self.search, np.full(self.search.size, np.nan)
        family = _Family(self, child)
        if search.crew.stop[0] or not family.affordable(parents):
            return parents, logistic, logistic
        cost = search.prior.plain_costs(np.arange(search.size), np.full(search.size, child))
        cost[self.required[self.required[:, 1] == child, 0]] = -np.inf
        # No bend in the line makes a measurement look this strong, and the fits without it are the slowest.
        linear = search.family_gains(workspace, child, parents, np.ones(search.size, np.bool_))
        plain = (self.table.levels == 0) & (linear > 2 * _SURE + _BEYOND_DOUBT * self.table.rows)
        logistic[plain] = linear[plain]
        fit = family.fit(parents, None)
        while parents and not search.crew.stop[0]:
            doubtful = [parent for parent in parents if not logistic[parent] - cost[parent] > _SURE]
            fits = {out: family.fit([at for at in parents if at != out], fit) for out in doubtful}
            logistic[doubtful] = [fit.score - fits[out].score for out in doubtful]
            worst = min(doubtful, key=lambda parent: logistic[parent] - cost[parent], default=None)
            if worst is None or logistic[worst] > cost[worst]:
                break
            parents, fit = [at for at in parents if at != worst], fits[worst]

        others = ~later
        others[parents] = False
        logistic[others] = family.rough_gains(fit)[others]
        for other in np.argsort(np.where(others, cost - logistic, np.inf).round(3), kind="stable")[:_MOST_FITS]:
            if others[other] and logistic[other] - cost[other] > -_NEAR and family.affordable([*parents, other]):
                logistic[other] = family.fit([*parents, other], fit).score - fit.score
        return parents, search.family_gains(workspace, child, parents, later), logistic


class _Family:
    """Regressions of one discrete variable, scored as the search scores."""

    def __init__(self, sharpener: _Sharpener, child: int) -> None:
        table, scorer, rows = sharpener.table, sharpener.search.scorer, sharpener.kept.get(child)
        self.design = sharpener.design if rows is None else sharpener.design.compress(rows, axis=1)
        self.response = table.values[child, slice(None) if rows is None else rows].astype(np.int64)
        self.start, self.classes = scorer.start, int(table.levels[child]) - 1
        self.cost = scorer.cost[scorer.regime[child]] * self.classes
        self.covariance = scorer.covariances[scorer.regime[child]]

    def affordable(self, parents: list[int]) -> bool:
        parameters = self.classes * len(self._columns(parents))
        return parameters <= min(_MOST_PARAMETERS, len(self.response) / 3)

    def fit(self, parents: list[int], near: _Fit | None) -> _Fit:
        columns = self._columns(parents)
        weights = np.zeros((self.classes, len(columns)))
        if near is not None:
            weights[:, np.isin(columns, near.columns)] = near.weights[:, np.isin(near.columns, columns)]
        likelihood = fit_logistic(self.design[columns], self.response, weights, _RIDGE, _TOLERANCE)
        return _Fit(columns, weights, likelihood - self.cost * (len(columns) - 1))

    def rough_gains(self, fit: _Fit) -> Floats:
        """What each variable would add, from its correlation with the residuals."""
        odds = np.vstack([np.zeros(len(self.response)), fit.weights @ self.design[fit.columns]])
        chances = np.exp(odds - odds.max(axis=0))
        chances = chances[1:] / chances.sum(axis=0)
        residuals = (self.response == np.arange(1, self.classes + 1)[:, None]) - chances
        information = np.diag(chances.sum(axis=1) + 1e-3) - chances @ chances.T
        slopes = residuals @ self.design[:-1].T
        given = fit.columns[:-1]
        shared = self.covariance[given]
        explained = (shared * np.linalg.solve(shared[:, given] + 1e-9 * np.eye(len(given)), shared)).sum(axis=0)
        statistic = (slopes * np.linalg.solve(information, slopes)).sum(axis=0)
        left = np.diag(self.covariance) - explained
        widths = np.diff(self.start)
        statistic, left = (np.add.reduceat(part, self.start[:-1]) for part in (statistic, left))
        return statistic / np.maximum(left / widths, 1e-6) / 2 - self.cost * widths

    def _columns(self, parents: list[int]) -> Ints:
        spans = [np.arange(self.start[at], self.start[at + 1]) for at in sorted(parents)]
        return np.concatenate([*spans, self.start[-1:]])


def _descendants(children: list[list[int]], root: int) -> Bools:
    found, waiting = np.zeros(len(children), np.bool_), [root]
    while waiting:
        node = waiting.pop()
        if not found[node]:
            found[node] = True
            waiting += children[node]
    return found

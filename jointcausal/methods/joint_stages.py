"""How the default method searches one model: a first DAG, roaming by the quick scores, and then fits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jointcausal import tuning
from jointcausal.arrays import Bools, Ints
from jointcausal.families.model import Model
from jointcausal.knowledge import Constraints
from jointcausal.problem import Problem
from jointcausal.reasoning.reasoner import Reasoner
from jointcausal.search.hidden.signs import triangles
from jointcausal.search.ordering import OrderingSearch
from jointcausal.search.ordering.crowding import refuse_crowded
from jointcausal.search.ordering.prior import EdgePrior
from jointcausal.search.ordering.refinement import Refiner
from jointcausal.table.model import Sample, Table

_STAGES, _FITTED_STAGES = 8, 3  # the candidates widen before each
_PROGRESS = 0.5  # nats


class Begun(NamedTuple):
    """Counts and fits take time by the row, so in a long table a `pilot` finds the way on a sample of them."""

    search: OrderingSearch
    pilot: OrderingSearch  # otherwise the search itself
    seeds: Ints


@dataclass(frozen=True, eq=False)
class Stages:
    problem: Problem
    table: Table  # with its gaps
    interventions: Mapping[int, Bools]
    reasoner: Reasoner
    effort: float

    def new_search(self, model: Model, constraints: Constraints | None = None) -> OrderingSearch:
        problem, prior = self.problem, EdgePrior(self.table, model.scorer, self.problem.constraints.roles)
        prior.selection = math.log1p(problem.passed_over / problem.columns)
        return OrderingSearch(
            model, prior, constraints or problem.constraints, problem.seed, problem.threads, problem.deadline
        )

    def begin(
        self, model: Model, seeds: Ints, dag: Ints | None = None, constraints: Constraints | None = None
    ) -> Begun:
        """As far as a first DAG, with the pairs in `seeds` among the candidates."""
        search = pilot = self.new_search(model, constraints)
        if model.table.rows > 2 * tuning.ENOUGH_ROWS:
            sample = Sample(model.view, self.interventions).head(tuning.ENOUGH_ROWS)
            pilot = self.new_search(Model(*sample, model.bends, model.scorer.unit), constraints)
        if dag is not None:
            pilot.adopt(dag)
        pilot.settle(seeds, 1 if dag is not None else 2 if pilot.scorer.swaps.all() and not pilot.is_large else 3)
        return Begun(search, pilot, seeds)

    def finish(self, begun: Begun) -> OrderingSearch:
        search, pilot, seeds = begun
        self._roam(pilot)
        if pilot is not search:
            self._refine(pilot)
            search.adopt(pilot.dag)
            if not (pilot.fitting or search.scorer.swaps.any()):
                search.settle(seeds)
                self._roam(search)
        self._refine(search)
        return search

    def follow_weighed(self, search: OrderingSearch) -> None:
        """A search by the data and the other rules has finished, and can now judge those that say `auto`."""
        for _ in range(tuning.WEIGHINGS):
            if search.crew.late or not self.reasoner.weigh(search):
                return
            self.reasoner.guide(search)
            search.improve(1 if search.fitting else 2)

    def _roam(self, search: OrderingSearch) -> None:
        """By the quick scores: widen the candidates and search them, in turns, until that stops paying."""
        # Where there are categories, fits will follow and have the last word.
        patience, rounds = (1, 2 - int(search.scorer.swaps.all())) if search.model.table.levels.any() else (2, 3)
        idle = 0
        for stage in range(math.ceil(_STAGES * self.effort)):
            if search.crew.late or idle >= patience * self.effort:
                break
            self.problem.progress(f"searching, stage {stage + 1}")
            search.widen(afar=not search.is_wide or stage % 4 == 1)
            self.reasoner.guide(search)
            idle = idle + 1 if search.improve(rounds, _tangled(search) if stage else None) < _PROGRESS else 0
        refuse_crowded(search)

    def _refine(self, search: OrderingSearch) -> None:
        """Go on by the families that suit each child."""
        refiner, long = Refiner(search), search.model.table.rows > 2 * tuning.ENOUGH_ROWS
        for stage in range(math.ceil(_FITTED_STAGES * self.effort)):
            self.problem.progress(f"fitting each column's family, stage {stage + 1}")
            changed = refiner.refine(teams=stage == 0)
            if search.crew.late or not (search.fitting or len(changed) or long):
                break
            search.widen(around=False, afar=not (search.is_wide and stage))
            self.reasoner.guide(search)
            # Tables and lines that were kept have been searched by already.
            settled = search.scorer.swaps.all() or (search.is_wide and 10 * len(changed) < search.size and not stage)
            settled &= not (long or len(search.rules.arcs))
            if search.improve(1, changed if settled else None) < _PROGRESS * search.size**0.5:
                break


def _tangled(search: OrderingSearch) -> Ints | None:
    """The variables at or beside a triangle. A wrong order needs edges to make up for it, and those close triangles.

    Rules can make any part of a DAG wrong.
    """
    if len(search.rules.arcs):
        return None
    dag = search.dag
    return np.unique(dag[np.isin(dag, dag[triangles(search.size, dag) > 0]).any(axis=1)])

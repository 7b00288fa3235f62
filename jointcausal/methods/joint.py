"""The default method: the likelihood, the tests and the rules, inferred together."""

import math
from numbers import Real

from jointcausal import tuning
from jointcausal.arrays import Ints
from jointcausal.errors import InputError
from jointcausal.families.model import Model
from jointcausal.independence.choice import NONLINEAR
from jointcausal.methods.joint_findings import findings
from jointcausal.problem import Findings, Problem
from jointcausal.psl import SOLVERS
from jointcausal.reasoning.directions import Directions
from jointcausal.reasoning.inference import choice
from jointcausal.reasoning.reasoner import Reasoner
from jointcausal.reasoning.rulebook import read_rules
from jointcausal.reasoning.screening import Screening
from jointcausal.reasoning.shape import direct_by_shape
from jointcausal.search.completion import are_selective, complete
from jointcausal.search.ordering import OrderingSearch, sample
from jointcausal.search.ordering.crowding import refuse_crowded
from jointcausal.search.ordering.posterior import choose_safest
from jointcausal.search.ordering.prior import EdgePrior
from jointcausal.search.ordering.refinement import Refiner
from jointcausal.stats.canonical import canonical
from jointcausal.stats.screens import calibrated
from jointcausal.stats.view import view_of
from jointcausal.table import Table
from jointcausal.table.model import Sample

_STAGES, _FITTED_STAGES = 8, 3  # the candidates widen before each
_PROGRESS = 0.5  # nats


def joint(problem: Problem) -> Findings:
    solver, effort = choice(problem, "solver", SOLVERS), _effort(problem)
    book = read_rules(problem, "joint")
    bends, canon = not problem.options.get("linear"), canonical(Sample(problem.table, problem.interventions))
    table, interventions = calibrated(canon.sample)
    view = view_of(table)
    if view.has_gaps:
        problem.progress("filling gaps")
    filled, unit = complete(
        view, interventions, bends=bends, seed=problem.seed, threads=problem.threads, deadline=problem.deadline
    )
    model = Model(filled, interventions, bends, unit)
    problem.progress("screening pairs")
    tested = Sample(filled if problem.test == NONLINEAR or are_selective(view) else view, interventions).head(
        tuning.ENOUGH_ROWS
    )
    screening = Screening(problem, tested, model.scorer)
    reasoner = Reasoner(book, screening, solver)

    search = _new_search(problem, table, model)
    if table.rows > 2 * tuning.ENOUGH_ROWS:
        # Counts and fits take time by the row, so a sample finds the way, and all of the rows only mend it.
        pilot = _new_search(problem, table, Model(*Sample(filled, interventions).head(tuning.ENOUGH_ROWS), bends, unit))
        _roam(problem, pilot, reasoner, screening.seeds, effort)
        _refine(problem, pilot, reasoner, effort)
        search.adopt(pilot.dag)
        if not (pilot.fitting or model.scorer.swaps.any()):
            _roam(problem, search, reasoner, screening.seeds, effort)
    else:
        _roam(problem, search, reasoner, screening.seeds, effort)
    _refine(problem, search, reasoner, effort)
    problem.progress("weighing the rules")
    causal = reasoner.conclude(search)

    problem.progress("sampling graphs")
    directions = Directions(causal, search.dag)
    posterior = sample(search, directions, math.ceil(tuning.SAMPLING_ROUNDS[search.fitting] * effort))
    choose_safest(search, posterior, directions)
    graph, posterior = direct_by_shape(search, Directions(causal, search.dag), posterior)
    return findings(graph, causal, search, screening, posterior, reasoner, canon.signs)


def _effort(problem: Problem) -> float:
    effort = problem.options.get("effort", 1)
    if not isinstance(effort, Real) or not 0 < float(effort) <= 1000:
        raise InputError(f"effort must be a number above 0 and up to 1000, not {effort!r}.")
    return float(effort)


def _new_search(problem: Problem, table: Table, model: Model) -> OrderingSearch:
    prior = EdgePrior(table, model.scorer)
    return OrderingSearch(model, prior, problem.constraints, problem.seed, problem.threads, problem.deadline)


def _roam(problem: Problem, search: OrderingSearch, reasoner: Reasoner, seeds: Ints, effort: float) -> None:
    """By the quick scores: widen the candidates and search them, in turns, until that stops paying."""
    # Where there are categories, fits will follow and have the last word.
    patience, rounds = (1, 2) if search.model.table.levels.any() else (2, 3)
    search.settle(seeds)
    idle = 0
    for stage in range(math.ceil(_STAGES * effort)):
        if search.crew.late or idle >= patience * effort:
            break
        problem.progress(f"searching, stage {stage + 1}")
        search.widen()
        reasoner.guide(search)
        idle = idle + 1 if search.improve(rounds) < _PROGRESS else 0
    refuse_crowded(search)


def _refine(problem: Problem, search: OrderingSearch, reasoner: Reasoner, effort: float) -> None:
    """Go on by the families that suit each child."""
    refiner, long = Refiner(search), search.model.table.rows > 2 * tuning.ENOUGH_ROWS
    for stage in range(math.ceil(_FITTED_STAGES * effort)):
        problem.progress(f"fitting each column's family, stage {stage + 1}")
        changed = refiner.refine(teams=stage == 0)
        if search.crew.late or not (search.fitting or changed or long):
            break
        search.widen(around=False)
        reasoner.guide(search)
        if search.improve(1) < _PROGRESS * search.size**0.5:
            break

"""The default method: the likelihood, the tests and the rules, inferred together."""

import math
import warnings
from numbers import Real

import numpy as np
import pandas as pd

from jointcausal.arrays import Ints
from jointcausal.errors import ConvergenceWarning, InputError
from jointcausal.problem import Findings, Problem
from jointcausal.psl import SOLVERS
from jointcausal.reasoning.directions import Directions
from jointcausal.reasoning.inference import choice
from jointcausal.reasoning.program import CausalProgram
from jointcausal.reasoning.reasoner import Reasoner
from jointcausal.reasoning.rulebook import read_rules
from jointcausal.reasoning.screening import Screening
from jointcausal.reasoning.steering import pulls_at
from jointcausal.search.completion import Part, complete, thinned
from jointcausal.search.ordering import OrderingSearch, Posterior, sample
from jointcausal.search.ordering.posterior import choose_safest
from jointcausal.search.ordering.prior import EdgePrior
from jointcausal.search.ordering.sharpen import sharpen
from jointcausal.stats.scores import Scorer, new_scorer
from jointcausal.table import Table

_STAGES, _ROUNDS = 8, 3  # the candidates widen before each stage of so many rounds
_PATIENCE = 2  # stages without progress
_SAMPLING_ROUNDS = 2
_PROGRESS = 0.5  # nats
_ALL_PAIRS = 250  # up to this many variables, every pair's gain is kept for explanations


def joint(problem: Problem) -> Findings:
    solver, effort = choice(problem, "solver", SOLVERS), _effort(problem)
    book = read_rules(problem, "joint")
    table = problem.table
    if table.has_gaps:
        problem.progress("filling gaps")
        table = complete(table, problem.seed, problem.threads, problem.interventions, problem.deadline)
    scorer = new_scorer(table, problem.interventions)
    # Counts and logistic regressions take time by the row, so on a long table they use a part of it at first.
    part = thinned(table, problem.interventions) if table.levels.any() else Part(table, problem.interventions)
    problem.progress("screening pairs")
    screening = Screening(problem, part, scorer)
    reasoner = Reasoner(book, screening, solver)

    search = _new_search(problem, problem.table, scorer)
    if scorer.counted and part.table is not table:
        pilot = _new_search(problem, part.table, new_scorer(*part))
        pilot.settle(screening.seeds)
        _explore(problem, pilot, reasoner, effort, around=True)
        search.adopt(pilot.dag)
        _explore(problem, search, reasoner, effort, around=False)
    else:
        search.settle(screening.seeds)
        _explore(problem, search, reasoner, effort, around=True)
    if table.levels.any() and not scorer.counted:
        problem.progress("fitting logistic models")
        sharpen(search, *part, problem.constraints.required)
    problem.progress("weighing the rules")
    causal = reasoner.conclude(search)

    problem.progress("sampling graphs")
    directions = Directions(causal, search.dag)
    posterior = sample(search, directions, math.ceil(_SAMPLING_ROUNDS * effort))
    choose_safest(search, posterior, directions)
    return _findings(causal, search, screening, posterior, reasoner)


def _effort(problem: Problem) -> float:
    effort = problem.options.get("effort", 1)
    if not isinstance(effort, Real) or not 0 < float(effort) <= 1000:
        raise InputError(f"effort must be a number above 0 and up to 1000, not {effort!r}.")
    return float(effort)


def _new_search(problem: Problem, table: Table, scorer: Scorer) -> OrderingSearch:
    prior = EdgePrior(table, scorer)
    return OrderingSearch(scorer, prior, problem.constraints, problem.seed, problem.threads, problem.deadline)


def _explore(problem: Problem, search: OrderingSearch, reasoner: Reasoner, effort: float, around: bool) -> None:
    """Widen the candidates and search them, in turns, until that stops paying."""
    idle = 0
    for stage in range(math.ceil(_STAGES * effort)):
        if search.crew.late or idle >= _PATIENCE * effort:
            break
        problem.progress(f"searching, stage {stage + 1}")
        search.widen(around)
        reasoner.guide(search)
        idle = idle + 1 if search.improve(_ROUNDS) < _PROGRESS else 0


def _findings(
    causal: CausalProgram, search: OrderingSearch, screening: Screening, posterior: Posterior, reasoner: Reasoner
) -> Findings:
    problem, dag, size = causal.book.problem, search.dag, search.size
    pairs = np.column_stack(np.triu_indices(size, 1)) if size <= _ALL_PAIRS else causal.pairs

    def shares(by_arc: np.ndarray, pairs: Ints) -> np.ndarray:
        return np.append(by_arc, 0)[[search.candidates.numbers(arcs) for arcs in (pairs, pairs[:, ::-1])],]

    forward, backward = shares(posterior.directed, pairs)
    measures = {
        "confidence": shares(posterior.present, pairs).sum(axis=0).clip(0, 1),
        "forward": forward,
        "backward": backward,
    }
    values = causal.layout.of_arcs(shares(posterior.present, causal.pairs))
    # The method's faint rules are not worth listing for the many candidates that no sample joins.
    program = causal.program
    listed = (values.adjacent[causal.layout.locate(program.variable)[1]] > 0) | reasoner.binding[
        program.rule[program.owner]
    ]
    late = search.crew.late
    if late:
        warnings.warn(
            "time_limit was reached: this is the best graph so far, and its confidences are rough.",
            ConvergenceWarning,
            stacklevel=4,
        )
    report: dict[str, float | int | str | bool] = {
        **screening.report(),
        "rows": int((~np.isnan(problem.table.values)).any(axis=0).sum()),
        "candidates": len(search.pairs),
        "potentials": len(causal.program),
        "consensus_rounds": reasoner.rounds,
        "rule_loss": causal.program.objective(causal.assignment(dag)),
        "edge_cost": search.prior.cost,
        "samples": len(posterior.samples),
        "stopped_early": late,
    }
    return Findings(
        Directions(causal, dag)(dag),
        dag,
        pd.DataFrame({"a": pairs[:, 0], "b": pairs[:, 1], **measures, "gain": search.gains(pairs)}),
        screening.deciding_tests(pairs, dag),
        causal.pulls(np.where(listed, pulls_at(causal, dag), 0)),
        causal.values(values._replace(adjacent=values.adjacent.clip(0, 1))),
        report,
    )

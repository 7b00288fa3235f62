"""The default method: the likelihood, the tests and the rules, inferred together."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from numbers import Real

import numpy as np
import pandas as pd

from jointcausal.arrays import Bools, Ints
from jointcausal.errors import ConvergenceWarning, InputError
from jointcausal.joint.consensus import reach_consensus
from jointcausal.joint.directions import Directions
from jointcausal.joint.inference import choice
from jointcausal.joint.program import Atoms, CausalProgram, candidates, ground_rules
from jointcausal.joint.rounding import repair
from jointcausal.joint.rulebook import Rulebook, read_rules
from jointcausal.joint.screening import Screening
from jointcausal.joint.steering import VIOLATED, pulls_at, steering
from jointcausal.problem import Findings, Problem
from jointcausal.psl import SOLVERS, solve
from jointcausal.search.completion import complete, thinned
from jointcausal.search.ordering import OrderingSearch, Posterior, sample
from jointcausal.search.ordering.posterior import choose_safest
from jointcausal.search.ordering.prior import EdgePrior
from jointcausal.stats.scores import Scorer, new_scorer
from jointcausal.table import Table

_STAGES, _ROUNDS = 8, 3  # the candidates widen before each stage of so many rounds
_PATIENCE = 2  # stages without progress
_SAMPLING_ROUNDS = 2
_SHARPENINGS = 2
_FAINT = 0.5  # nats
_ALL_PAIRS = 150  # up to this many variables, every pair's gain is kept for explanations


def joint(problem: Problem) -> Findings:
    solver, effort = choice(problem, "solver", SOLVERS), _effort(problem)
    book = read_rules(problem, "joint")
    table = problem.table
    if table.has_gaps:
        problem.progress("filling gaps")
        table = complete(table, problem.seed, problem.threads, problem.interventions, problem.deadline)
    scorer = new_scorer(table, problem.interventions)
    problem.progress("screening pairs")
    screening = Screening(problem, table, scorer)
    search = _start(problem, table, scorer, screening.seeds)

    idle = 0
    for stage in range(math.ceil(_STAGES * effort)):
        if search.crew.late or idle >= _PATIENCE * effort:
            break
        problem.progress(f"searching, stage {stage + 1}")
        search.widen()
        if any(book.by_user):
            _apply_rules(_binding(book), search, screening, solver, widen=True)
        idle = idle + 1 if search.improve(_ROUNDS) < _FAINT else 0
    if table.levels.any() and not scorer.counted:
        problem.progress("fitting logistic models")
        _sharpen(problem, table, search)
    problem.progress("weighing the rules")
    causal, coupled, rounds = _apply_rules(book, search, screening, solver, widen=False)
    search.improve(1)
    # Faint rules on triples mostly repeat the likelihood. They would triple the time of what follows.
    binding = np.array([rule in _binding(book).rules for rule in book.rules])[causal.program.rule]
    search.steer(steering(causal, search.dag, binding | ~coupled).rules)
    search.improve(_ROUNDS - 1)
    _meet_hard_rules(causal, search)

    problem.progress("sampling graphs")
    directions = Directions(causal, search.dag)
    posterior = sample(search, directions, math.ceil(_SAMPLING_ROUNDS * effort))
    choose_safest(search, posterior, directions)
    return _findings(causal, search, screening, posterior, rounds)


def _effort(problem: Problem) -> float:
    effort = problem.options.get("effort", 1)
    if not isinstance(effort, Real) or not 0 < float(effort) <= 1000:
        raise InputError(f"effort must be a number above 0 and up to 1000, not {effort!r}.")
    return float(effort)


def _binding(book: Rulebook) -> Rulebook:
    """Without those of the method's own rules that are faint."""
    kept = [
        by_user or rule.hard or rule.weight >= _FAINT
        for rule, by_user in zip(book.rules, book.by_user, strict=True)
    ]
    return replace(book, rules=tuple(compress(book.rules, kept)), by_user=tuple(compress(book.by_user, kept)))


def _start(problem: Problem, table: Table, scorer: Scorer, seeds: Ints) -> OrderingSearch:
    """A search with a first DAG. Counting takes time by the row, so on a long table part of it gives that."""

    def new_search(given: Table, scorer: Scorer) -> OrderingSearch:
        prior = EdgePrior(given, scorer)
        return OrderingSearch(
            scorer, prior, problem.constraints, problem.seed, problem.threads, problem.deadline
        )

    search = new_search(problem.table, scorer)
    part, masks = thinned(table, problem.interventions) if scorer.counted else (table, {})
    if part is table:
        search.settle(seeds)
        return search
    pilot = new_search(part, new_scorer(part, masks))
    pilot.settle(seeds)
    for _ in range(_STAGES):
        pilot.widen()
        pilot.improve(_ROUNDS)
    search.adopt(pilot.dag)
    return search


def _sharpen(problem: Problem, table: Table, search: OrderingSearch) -> None:
    from jointcausal.search.ordering.sharpen import Sharpener

    part, masks = thinned(table, problem.interventions)
    sharpener = Sharpener(
        search, part, {at: ~mask for at, mask in masks.items()}, problem.constraints.required
    )
    for _ in range(_SHARPENINGS):
        sharpener.sharpen()
        search.improve(_ROUNDS)
    sharpener.sharpen()


def _apply_rules(
    book: Rulebook, search: OrderingSearch, screening: Screening, solver: str, widen: bool
) -> tuple[CausalProgram, Bools, int]:
    """Ground the rules on the present candidates, steer the search by them, and run consensus ADMM."""
    causal = _ground(book, search, screening)
    steer = steering(causal, search.dag)
    search.steer(steer.rules)
    if widen:
        search.widen(around=False)
        causal = _ground(book, search, screening)
        steer = steering(causal, search.dag)
        search.steer(steer.rules)
    return causal, steer.coupled, reach_consensus(search, causal, steer, solver)


def _ground(book: Rulebook, search: OrderingSearch, screening: Screening) -> CausalProgram:
    pairs = candidates(book, search.pairs)
    facts: Mapping[str, Atoms] = {}
    if any(map(book.uses, ("Independent", "Separated", "InSepSet"))):
        facts = screening.facts(pairs, search.dag)
    return ground_rules(book, pairs, facts)


def _meet_hard_rules(causal: CausalProgram, search: OrderingSearch) -> None:
    """Leave the search at a DAG that meets them all, or say which cannot be met."""
    for last in (False, False, True):
        hard, state = causal.program.subset(causal.program.hard), causal.assignment(search.dag)
        broken = np.flatnonzero(hard.distances(state) > VIOLATED)
        if not len(broken):
            break
        if last:
            raise InputError(f"No graph was found that meets the hard rule {hard.describe(broken[:1])[0]}")
        solve(hard, warn=False, tolerance=1e-3)  # refuses rules that contradict each other
        search.adopt(repair(causal, hard, search.dag, state))
        search.improve(_ROUNDS)


def _findings(
    causal: CausalProgram, search: OrderingSearch, screening: Screening, posterior: Posterior, rounds: int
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
    causes = shares(posterior.present, causal.pairs)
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
        "consensus_rounds": rounds,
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
        causal.pulls(pulls_at(causal, dag)),
        causal.values(np.append(causes.sum(axis=0).clip(0, 1), causes)),
        report,
    )

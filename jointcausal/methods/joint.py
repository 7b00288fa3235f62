"""The default method: the likelihood, the tests and the rules, inferred together."""

import math
from dataclasses import replace
from numbers import Real

from jointcausal import tuning
from jointcausal.errors import InputError
from jointcausal.families.model import Model
from jointcausal.independence.choice import NONLINEAR
from jointcausal.knowledge.roles import Role
from jointcausal.methods.dependent import run_dependent
from jointcausal.methods.joint_findings import draws, findings
from jointcausal.methods.joint_hidden import with_factors, with_ties
from jointcausal.methods.joint_stages import Stages
from jointcausal.methods.objections import objections
from jointcausal.problem import Findings, Problem
from jointcausal.psl import SOLVERS
from jointcausal.reasoning.directions import Directions
from jointcausal.reasoning.inference import choice
from jointcausal.reasoning.program import VIOLATED
from jointcausal.reasoning.reasoner import Reasoner
from jointcausal.reasoning.rulebook import read_rules
from jointcausal.reasoning.screening import Screening
from jointcausal.reasoning.shape import direct_by_shape
from jointcausal.search.completion import are_selective, complete
from jointcausal.search.ordering import sample
from jointcausal.search.ordering.posterior import choose_safest, drop_unlikely
from jointcausal.stats.canonical import canonical
from jointcausal.stats.screens import calibrated
from jointcausal.stats.view import view_of
from jointcausal.table.limits import MIN_ROWS
from jointcausal.table.model import Sample


def joint(problem: Problem) -> Findings:
    return run_dependent(_on_independent_rows, problem)


def _on_independent_rows(problem: Problem) -> Findings:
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
        min(tuning.ENOUGH_ROWS, max(round(table.unit * table.rows), MIN_ROWS))
    )
    screening = Screening(problem, tested, model.scorer)
    reasoner = Reasoner(book, screening, solver)

    stages = Stages(problem, table, interventions, reasoner, effort)
    if problem.options.get("hidden", True):
        search = with_factors(stages, model, screening.seeds)
    elif book.uses("Confounded"):
        raise InputError("A rule speaks of Confounded, which cannot be while hidden causes are turned off.")
    else:
        search = stages.finish(stages.begin(model, screening.seeds))
    problem.progress("weighing the rules")
    stages.follow_weighed(search)
    causal = reasoner.conclude(search)
    objected = objections(stages, search)
    # A group's rate looks like a cause of its column's own, beside which any edge could pass for shared noise.
    tying = problem.options.get("hidden", True) and Role.GROUP not in search.roles
    causes = with_ties(stages, search, screening.moral) if tying else None
    if causes:
        causal = reasoner.conclude(search)

    problem.progress("sampling graphs")
    directions = Directions(causal, search)
    rounds = tuning.SAMPLING_ROUNDS[search.is_dear or search.is_wide] * (
        1 + 2 * (problem.columns <= tuning.FEW_COLUMNS)
    )
    posterior = sample(search, directions.of_sets, math.ceil(rounds * effort))
    choose_safest(search, posterior, directions.of_sets)
    hard = causal.program.subset(causal.program.hard)
    drop_unlikely(search, posterior, lambda dag: not (hard.distances(causal.assignment(dag)) > VIOLATED).any())
    directions = Directions(causal, search)
    if problem.sampling.groups is None:  # taking out a group's share blurs every shape
        graph, posterior = direct_by_shape(search, directions, posterior)
    else:
        graph = directions(search.dag)
    found = findings(graph, causal, search, screening, posterior, reasoner, canon.signs, causes)
    return replace(found, draws=draws(search, posterior, directions), objections=objected, weighed=reasoner.verdicts)


def _effort(problem: Problem) -> float:
    effort = problem.options.get("effort", 1)
    if not isinstance(effort, Real) or not 0 < float(effort) <= 1000:
        raise InputError(f"effort must be a number above 0 and up to 1000, not {effort!r}.")
    return float(effort)

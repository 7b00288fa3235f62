"""Joint inference on the tests that a moral-graph search chooses."""

from dataclasses import replace

import numpy as np
import pandas as pd

from jointcausal.arrays import Ints
from jointcausal.errors import InputError
from jointcausal.graph.pairs import find
from jointcausal.independence.choice import NONLINEAR
from jointcausal.methods.cn_likelihood import weigh_pairs
from jointcausal.methods.constraint import chosen_test, find_skeleton, moral_graph_of
from jointcausal.problem import Findings, Problem
from jointcausal.psl import SOLVERS
from jointcausal.reasoning.evidence import Evidence
from jointcausal.reasoning.inference import Inference, choice, findings, infer
from jointcausal.reasoning.program import Atoms, candidates
from jointcausal.reasoning.recheck import recheck
from jointcausal.reasoning.rulebook import read_rules
from jointcausal.reasoning.weighing import has_auto, unweighed, with_unit_weights
from jointcausal.search.skeleton.adjacency import DOUBT
from jointcausal.search.skeleton.triples import SURVEY_DEPTH

THRESHOLDS = 0.5, 0.01  # on Adj, and on the lead of one direction over the other
_RECHECKS = 4


def cn_psl(problem: Problem) -> Findings:
    inference, evidence, weighed = _run(problem)
    return replace(findings(inference, evidence), weighed=weighed)


def last_inference(problem: Problem) -> tuple[Inference, Evidence]:
    return _run(problem)[:2]


def _run(problem: Problem) -> tuple[Inference, Evidence, pd.DataFrame | None]:
    solver, search = choice(problem, "solver", SOLVERS), choice(problem, "search", ("cn", "triangle"))
    book, test = read_rules(problem, "cn-psl"), chosen_test(problem)
    skeleton = find_skeleton(problem, test, moral_graph_of(problem), search, prune=True, doubt=DOUBT)
    depth = SURVEY_DEPTH if problem.max_depth is None else min(problem.max_depth, SURVEY_DEPTH)
    evidence = Evidence(test, problem.table.size, problem.alpha, skeleton.log, depth)
    plain = unweighed(book)
    pairs = candidates(with_unit_weights(book), skeleton.pairs)
    facts = evidence.facts(pairs, skeleton.edges)
    inference = infer(plain, pairs, _by_tests_alone(facts, pairs), solver, *THRESHOLDS)
    if callable(problem.test) or problem.test == NONLINEAR:
        # These tests see more than lines and tables do, so they stay the only evidence.
        if has_auto(book):
            raise InputError("auto needs the likelihood of lines and tables, which this test replaces.")
        seen: list[bytes] = []
        while len(seen) < _RECHECKS and (cells := inference.graph.matrix().tobytes()) not in seen:
            seen.append(cells)
            again = recheck(evidence, pairs, inference.graph, problem.max_depth)
            facts = _by_tests_alone(evidence.facts(pairs, np.sort(inference.dag, axis=1)), pairs, again)
            inference = infer(plain, pairs, facts, solver, *THRESHOLDS)
        return inference, evidence, None
    problem.progress("weighing the pairs")
    found = weigh_pairs(problem, book, pairs, inference.dag)
    facts = evidence.facts(pairs, np.sort(found.dag)) | found.facts
    return infer(found.book, pairs, facts, solver, *THRESHOLDS), evidence, found.weighed


def _by_tests_alone(facts: dict[str, Atoms], pairs: Ints, again: Atoms | None = None) -> dict[str, Atoms]:
    dependent = 1 - facts["Independent"].values
    if again is not None:
        np.maximum.at(dependent, find(again.arguments, pairs), again.values)
    return facts | {"Dependent": Atoms(pairs, dependent)}

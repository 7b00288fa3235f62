"""Joint inference on the tests that a moral-graph search chooses."""

from dataclasses import replace

import numpy as np
import pandas as pd

from jointcausal.errors import InputError
from jointcausal.methods.cn_likelihood import weigh_pairs
from jointcausal.methods.constraint import chosen_test, find_skeleton, moral_graph_of
from jointcausal.problem import Findings, Problem
from jointcausal.psl import SOLVERS
from jointcausal.reasoning.evidence import Evidence
from jointcausal.reasoning.inference import Inference, choice, findings, infer
from jointcausal.reasoning.program import Atoms, candidates
from jointcausal.reasoning.rulebook import read_rules
from jointcausal.reasoning.weighing import has_auto, unweighed, with_unit_weights
from jointcausal.search.skeleton.adjacency import DOUBT
from jointcausal.search.skeleton.triples import SURVEY_DEPTH

THRESHOLDS = 0.5, 0.01  # on Adj, and on the lead of one direction over the other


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
    # A test of the user's may know more than the table, so then it is the only evidence.
    facts["Dependent"] = Atoms(pairs, 1 - facts["Independent"].values)
    inference = infer(plain, pairs, facts, solver, *THRESHOLDS)
    if callable(problem.test):
        if has_auto(book):
            raise InputError("auto needs the table's likelihood, which a test function of yours replaces.")
        return inference, evidence, None
    problem.progress("weighing the pairs")
    found = weigh_pairs(problem, book, pairs, inference.dag)
    facts = evidence.facts(pairs, np.sort(found.dag)) | found.facts
    return infer(found.book, pairs, facts, solver, *THRESHOLDS), evidence, found.weighed

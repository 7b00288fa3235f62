"""Joint inference on the tests that a moral-graph search chooses."""

import numpy as np

from jointcausal.methods.constraint import chosen_test, find_skeleton, moral_graph_of
from jointcausal.problem import Findings, Problem
from jointcausal.psl import SOLVERS
from jointcausal.reasoning.evidence import Evidence
from jointcausal.reasoning.inference import Inference, choice, findings, infer
from jointcausal.reasoning.program import candidates
from jointcausal.reasoning.recheck import recheck
from jointcausal.reasoning.rulebook import read_rules
from jointcausal.search.skeleton.adjacency import DOUBT
from jointcausal.search.skeleton.triples import SURVEY_DEPTH

THRESHOLDS = 0.5, 0.01  # on Adj, and on the lead of one direction over the other
_RECHECKS = 4


def cn_psl(problem: Problem) -> Findings:
    return findings(*last_inference(problem))


def last_inference(problem: Problem) -> tuple[Inference, Evidence]:
    solver, search = choice(problem, "solver", SOLVERS), choice(problem, "search", ("cn", "triangle"))
    book = read_rules(problem, "cn-psl")
    test = chosen_test(problem)
    skeleton = find_skeleton(problem, test, moral_graph_of(problem), search, prune=True, doubt=DOUBT)
    depth = SURVEY_DEPTH if problem.max_depth is None else min(problem.max_depth, SURVEY_DEPTH)
    evidence = Evidence(test, problem.table.size, problem.alpha, skeleton.log, depth)
    pairs = candidates(book, skeleton.pairs)
    inference = infer(book, pairs, evidence.facts(pairs, skeleton.edges), solver, *THRESHOLDS)
    seen: list[bytes] = []
    while len(seen) < _RECHECKS and (cells := inference.graph.matrix().tobytes()) not in seen:
        seen.append(cells)
        dependent = recheck(evidence, pairs, inference.graph, problem.max_depth)
        facts = evidence.facts(pairs, np.sort(inference.dag, axis=1)) | {"Dependent": dependent}
        inference = infer(book, pairs, facts, solver, *THRESHOLDS)
    return inference, evidence

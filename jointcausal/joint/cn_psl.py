"""Joint inference on the tests that a moral-graph search chooses."""

from jointcausal.joint.evidence import Evidence
from jointcausal.joint.inference import choice, infer
from jointcausal.joint.program import candidates
from jointcausal.joint.rulebook import read_rules
from jointcausal.problem import Findings, Problem
from jointcausal.psl import SOLVERS
from jointcausal.search.constraint import find_skeleton, moral_graph_of
from jointcausal.stats.independence import independence_test

THRESHOLDS = 0.5, 0.05  # on Adj, and on the lead of one direction over the other


def cn_psl(problem: Problem) -> Findings:
    solver, search = choice(problem, "solver", SOLVERS), choice(problem, "search", ("cn", "triangle"))
    book = read_rules(problem, "cn-psl")
    test = independence_test(problem.table, problem.test, problem.threads)
    skeleton = find_skeleton(problem, test, moral_graph_of(problem), search, prune=True)
    evidence = Evidence(test, problem.table.size, problem.alpha, skeleton.log)
    pairs = candidates(book, skeleton.pairs)
    return infer(book, pairs, evidence, evidence.facts(pairs, skeleton.edges), solver, THRESHOLDS)

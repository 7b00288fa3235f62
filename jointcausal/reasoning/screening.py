"""The default method's moral graph and tests: they seed its candidates, and are the evidence for its rules."""

import time

import numpy as np
import pandas as pd

from jointcausal import tuning
from jointcausal.arrays import Ints
from jointcausal.families.state import Scorer
from jointcausal.graph.pairs import NO_PAIRS, distinct_pairs, is_in
from jointcausal.independence.choice import independence_test
from jointcausal.problem import Problem
from jointcausal.reasoning.evidence import Evidence
from jointcausal.reasoning.program import Atoms
from jointcausal.search.mgm import screen
from jointcausal.search.skeleton.adjacency import DOUBT, search_skeleton
from jointcausal.stats.moments import Moments
from jointcausal.stats.view import View
from jointcausal.table.model import Sample

_DEPTH = 3
_TESTS_A_PAIR = 20
_SURVEY_CAP = 8
_MOST_NEIGHBOURS = 30  # the triples round a larger hub are too many to test
_GRACE = 0.25  # seconds that a round of tests may take after the deadline; for most tables that is all of them


class Screening:
    """The tests read `seen`, a view with its gaps. The moral graph comes from the scorer's covariances."""

    def __init__(self, problem: Problem, seen: Sample[View], scorer: Scorer) -> None:
        self.size = seen.table.size
        moral = _moral_graph(problem, scorer)
        moral = moral[moral[:, 0] < problem.columns]
        self._test = independence_test(seen.observational(), problem.test, problem.threads)
        self._deadline = problem.deadline
        self._start_round()
        depth = _DEPTH if problem.max_depth is None else problem.max_depth
        skeleton = search_skeleton(
            self._test,
            self.size,
            moral,
            "cn",
            alpha=problem.alpha,
            max_depth=depth,
            prune=True,
            doubt=DOUBT,
            forbidden=problem.constraints.forbidden,
            max_tests=_TESTS_A_PAIR * len(moral),
        )
        self._evidence = Evidence(self._test, self.size, problem.alpha, skeleton.log, min(depth, _DEPTH), _SURVEY_CAP)
        self.moral = moral
        self.seeds = np.vstack([skeleton.edges, moral])

    def facts(self, pairs: Ints, dag: Ints, triples: bool) -> dict[str, Atoms]:
        """For the candidate `pairs`. One that is in neither the moral graph nor the DAG counts as independent."""
        self._start_round()
        edges = distinct_pairs(dag)
        facts = self._evidence.facts(edges, _away_from_hubs(edges)) if triples else {}
        if not triples:
            self._evidence.examine(edges, _away_from_hubs(edges))
        tested = is_in(pairs, np.vstack([self.moral, edges]))
        return facts | {"Independent": Atoms(pairs, np.where(tested, self._evidence.independence(pairs), 1.0))}

    def deciding_tests(self, pairs: Ints, dag: Ints) -> pd.DataFrame:
        self._start_round()
        arcs = _away_from_hubs(dag)
        self._evidence.examine(distinct_pairs(dag), distinct_pairs(arcs))
        return self._evidence.deciding_tests(pairs, arcs)

    def report(self) -> dict[str, int | str]:
        return {"test": self._test.name, "tests": self._test.count, "moral_edges": len(self.moral)}

    def _start_round(self) -> None:
        self._test.deadline = max(self._deadline, time.monotonic() + _GRACE)


def _away_from_hubs(edges: Ints) -> Ints:
    return edges[(np.bincount(edges.ravel())[edges] <= _MOST_NEIGHBOURS).all(axis=1)]


def _moral_graph(problem: Problem, scorer: Scorer) -> Ints:
    if problem.moral_graph is not None:
        return problem.moral_graph
    if problem.table.size > tuning.WIDE:  # it would need two more matrices, and the search finds as much without it
        return NO_PAIRS
    return screen(Moments(scorer.covariances.whole, scorer.start, scorer.rows[0]), deadline=problem.deadline)

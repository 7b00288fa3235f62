"""The methods that rest on tests alone: "pc-stable", "triangle" and "cn"."""

import math
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import ConvergenceWarning, InputError
from jointcausal.graph import MarkedGraph, orient
from jointcausal.graph.pairs import distinct_pairs, find, is_in, unordered
from jointcausal.independence.batch import IndependenceTest, Log, join_logs
from jointcausal.independence.calibration import chance_of_independence
from jointcausal.independence.choice import NONLINEAR, independence_test
from jointcausal.problem import Findings, Problem
from jointcausal.search.completion import for_tests
from jointcausal.search.skeleton.adjacency import DOUBT, Skeleton, search_skeleton
from jointcausal.search.skeleton.summary import tests_frame, weakest_tests
from jointcausal.search.skeleton.triples import SURVEY_DEPTH, Separations, separations, survey, triples

_SURVEY_CAP = 4
_COLLIDER_RATIO = 2.0  # of the mean p-values without and with the middle; anything less is a tie
_MOST_PAIRS = 20_000  # absent ones that the findings describe


def pc_stable(problem: Problem) -> Findings:
    return _discover(problem, "pc-stable", problem.moral_graph)


def triangle(problem: Problem) -> Findings:
    return _discover(problem, "triangle", moral_graph_of(problem))


def connected_neighbours(problem: Problem) -> Findings:
    return _discover(problem, "cn", moral_graph_of(problem))


def chosen_test(problem: Problem, default: str | None = None) -> IndependenceTest:
    view = (
        for_tests(problem.view, problem.test == NONLINEAR, problem.seed, problem.threads)
        if not callable(problem.test)
        else problem.view
    )
    return independence_test(view, default if problem.test is None else problem.test, problem.threads)


def moral_graph_of(problem: Problem) -> Ints:
    """The user's moral graph, or else MGM's."""
    if problem.moral_graph is not None:
        return problem.moral_graph
    from jointcausal.search.mgm import moral_graph

    problem.progress("fitting the moral graph")
    return moral_graph(problem.view, threads=problem.threads)


def find_skeleton(
    problem: Problem, test: IndependenceTest, moral: Ints | None, method: str, prune: bool, doubt: int
) -> Skeleton:
    """Search with the problem's settings, and warn of edges whose conditioning sets were not all tried."""
    problem.progress("testing pairs")
    skeleton = search_skeleton(
        test,
        problem.table.size,
        moral,
        method,
        alpha=problem.alpha,
        max_depth=problem.max_depth,
        prune=prune,
        doubt=doubt,
        required=problem.constraints.required,
        forbidden=problem.constraints.forbidden,
    )
    if skeleton.cut.any():
        busiest = problem.table.names[np.bincount(skeleton.pairs[skeleton.cut].ravel()).argmax()]
        warnings.warn(
            f"{skeleton.cut.sum()} edges, around {busiest!r} above all, have too many conditioning sets to "
            "try, and were tested given the strongest neighbours only. Set max_depth, or use method='joint'.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return skeleton


def _discover(problem: Problem, method: str, moral: Ints | None) -> Findings:
    prune = problem.options.get("prune", False)
    if not isinstance(prune, bool):
        raise InputError(f"prune must be True or False, not {prune!r}.")
    if prune and moral is None:
        raise InputError("prune needs a moral graph: pass moral_graph, or use method='triangle' or 'cn'.")
    test = chosen_test(problem)
    doubt = DOUBT if prune or problem.moral_graph is None else -1  # with neither, it is as published
    return direct_skeleton(problem, test, find_skeleton(problem, test, moral, method, prune, doubt))


class Triples(NamedTuple):
    """A skeleton's allowed `edges`, all tests so far, and the unshielded colliders with their evidence."""

    edges: Ints
    log: Log
    colliders: Ints
    strengths: Floats
    deciding: Ints  # positions in the log


def direct_skeleton(problem: Problem, test: IndependenceTest, skeleton: Skeleton) -> Findings:
    """Test the ends of each unshielded triple, and direct the colliders, clearest first."""
    constraints, searched = problem.constraints, test.count
    found = survey_triples(problem, test, skeleton)
    graph, dag = orient(
        problem.table.size, found.edges, found.colliders, found.strengths, constraints.forbidden, constraints.required
    )
    return tested_findings(problem, test, found, graph, dag, searched)


def survey_triples(problem: Problem, test: IndependenceTest, skeleton: Skeleton) -> Triples:
    size, constraints = problem.table.size, problem.constraints
    # The ends of each triple are tested here, so a forbidden pair makes a collider only if it really comes apart.
    problem.progress("directing edges")
    a, b = skeleton.pairs.T
    allowed = skeleton.kept & ~(constraints.forbidden[a, b] & constraints.forbidden[b, a])
    edges, log_p = skeleton.pairs[allowed], skeleton.log_p[allowed]
    paths = triples(size, edges)
    ends = distinct_pairs(paths[:, ::2])
    depth = SURVEY_DEPTH if problem.max_depth is None else min(problem.max_depth, SURVEY_DEPTH)
    logs = [skeleton.log, survey(test, size, ends, edges, log_p, depth, _SURVEY_CAP)]
    if not callable(problem.test):  # an edge in no triangle has had no test to give it a confidence
        logs.append(survey(test, size, edges[np.isinf(log_p)], edges, log_p, min(depth, 1), 1))
    log = join_logs(logs)
    found = separations(paths, log)
    colliders, strengths = _colliders(log, found, problem.alpha)
    return Triples(edges, log, paths[colliders], strengths, found.best[:, colliders].ravel())


def tested_findings(
    problem: Problem, test: IndependenceTest, found: Triples, graph: MarkedGraph, dag: Ints, searched: int
) -> Findings:
    pairs, weakest = _describe_pairs(problem, found.edges, found.log)
    report: dict[str, float | int | str | bool] = {"test": test.name, "tests": test.count, "skeleton_tests": searched}
    return Findings(graph, dag, pairs, tests_frame(found.log, weakest, found.deciding), report=report)


def _colliders(log: Log, found: Separations, alpha: float) -> tuple[Ints, Floats]:
    """The triples whose ends come apart, more clearly without the middle than with it; and by how much."""
    inside, outside = found.mean
    apart = np.append(log.log_p, -np.inf)[found.best[1]] > math.log(alpha)
    chosen = np.flatnonzero(apart & (outside > _COLLIDER_RATIO * inside))
    return chosen, (outside[chosen] / (inside[chosen] + 0.01)).round(9)


def _describe_pairs(problem: Problem, edges: Ints, log: Log) -> tuple[pd.DataFrame, Ints]:
    """The `pairs` frame for the edges and the nearest of the other tested pairs, and their weakest tests."""
    tested, weakest = weakest_tests(log)
    if len(weakest) > (most := _MOST_PAIRS + len(edges)):
        nearest = np.sort(np.argsort(log.log_p[weakest], kind="stable")[:most])
        tested, weakest = tested[nearest], weakest[nearest]
    pairs = distinct_pairs(edges, tested)
    a, b = pairs.T.copy()
    confidence = np.ones(len(pairs))
    confidence[find(tested, pairs)] -= chance_of_independence(log.log_p[weakest], problem.alpha)
    forbidden = problem.constraints.forbidden
    confidence[forbidden[a, b] & forbidden[b, a]] = 0
    confidence[is_in(pairs, unordered(problem.constraints.required))] = 1
    frame = {"a": a, "b": b, "confidence": confidence, "forward": np.nan, "backward": np.nan, "gain": np.nan}
    return pd.DataFrame(frame, copy=False), weakest

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from causal_oracle import oracle, oracle_problem, random_dag

from jointcausal.graph import equivalence_class
from jointcausal.independence.choice import independence_test
from jointcausal.methods.cn_psl import cn_psl
from jointcausal.methods.constraint import connected_neighbours, pc_stable, triangle
from jointcausal.search.skeleton.adjacency import search_skeleton

# Refreshing the triangle sets after each depth, as the paper's Algorithm 1 reads, fails on this one.
COUNTER_EXAMPLE = nx.DiGraph([(0, 2), (0, 5), (1, 2), (1, 4), (2, 3), (3, 4), (4, 5)])


def dags(count, seed):
    rng = np.random.default_rng(seed)
    return [COUNTER_EXAMPLE, *(random_dag(rng) for _ in range(count - 1))]


def assert_exact(findings, dag):
    expected = equivalence_class(len(dag), list(dag.edges)).matrix()
    assert np.array_equal(findings.graph.matrix(), expected), list(dag.edges)


def test_the_oracle_agrees_with_networkx():
    rng = np.random.default_rng(0)
    for dag in dags(300, 0):
        x, y, *rest = rng.permutation(len(dag)).tolist()
        given = rest[: rng.integers(len(rest) + 1)]
        assert oracle(dag)(str(x), str(y), list(map(str, given))) == nx.is_d_separator(dag, x, y, set(given))


def test_pc_stable_is_exact():
    for dag in dags(1000, 1):
        assert_exact(pc_stable(oracle_problem(dag)), dag)


def test_triangle_and_cn_are_exact_from_the_moral_graph():
    for dag in dags(2000, 2):
        problem = oracle_problem(dag, moral=True)
        assert_exact(triangle(problem), dag)
        assert_exact(connected_neighbours(problem), dag)


@pytest.mark.parametrize("method, doubt", [("triangle", -1), ("cn", -1), ("cn", 2)])
def test_pruning_is_exact_and_saves_tests(method, doubt):
    rng, counts = np.random.default_rng(3), {False: 0, True: 0}
    for dag in [COUNTER_EXAMPLE, *(random_dag(rng, 12) for _ in range(50))]:
        problem = oracle_problem(dag, moral=True)
        for prune in counts:
            test = independence_test(problem.view, problem.test)
            found = search_skeleton(test, len(dag), problem.moral_graph, method, prune=prune, doubt=doubt)
            assert found.edges.tolist() == sorted(map(sorted, dag.edges))
            counts[prune] += test.count
    assert counts[True] < counts[False]


def test_cn_psl_is_exact():
    for dag in dags(40, 4):
        assert_exact(cn_psl(oracle_problem(dag, moral=True)), dag)


@pytest.mark.parametrize("method", [pc_stable, triangle, connected_neighbours, cn_psl])
@pytest.mark.parametrize("max_depth", [0, 1, None])
def test_each_question_is_asked_once_counted_and_within_max_depth(method, max_depth):
    for dag in dags(5, 5):
        asked, answer = [], oracle(dag)

        def test(x, y, given, asked=asked, answer=answer):
            asked.append((frozenset((x, y)), frozenset(given)))
            assert len({x, y, *given}) == 2 + len(given)
            return answer(x, y, given)

        findings = method(replace(oracle_problem(dag, moral=True, max_depth=max_depth), test=test))
        assert findings.report["tests"] == len(asked) == len(set(asked))
        assert max_depth is None or all(len(given) <= max_depth for _, given in asked)


def test_an_edge_in_no_triangle_is_not_tested():
    findings = triangle(oracle_problem(nx.path_graph(6, nx.DiGraph), moral=True))
    assert findings.report["skeleton_tests"] == 0 and len(findings.graph.edges) == 5


def test_a_marriage_missing_from_the_moral_graph_is_still_a_collider():
    dag = nx.DiGraph([(0, 2), (1, 2), (2, 3)])
    assert_exact(connected_neighbours(replace(oracle_problem(dag), moral_graph=np.array(dag.edges))), dag)

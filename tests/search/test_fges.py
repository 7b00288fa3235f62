from functools import cache
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest

from jointcausal import InputError, simulate
from jointcausal.graph import equivalence_class
from jointcausal.knowledge import Constraints
from jointcausal.methods.fges import fges
from jointcausal.problem import Problem
from jointcausal.search.fges.gains import PRIOR_ROWS, bdeu, degenerate_gaussian
from jointcausal.search.fges.greedy import Search
from jointcausal.stats.moments import Moments, moments
from jointcausal.table import prepare


def linear_model(rng, size, density):
    order = rng.permutation(size).tolist()
    arcs = [pair for pair in combinations(order, 2) if rng.random() < density]
    slopes = np.zeros((size, size))
    for arc in arcs:
        slopes[arc] = rng.uniform(0.4, 1) * rng.choice([-1, 1])
    mixing = np.linalg.inv(np.eye(size) - slopes)
    return arcs, mixing.T @ mixing


def search(covariance, rows, constraints):
    size = len(covariance)
    found = Search(size, degenerate_gaussian(Moments(covariance, np.arange(size + 1), rows), 1), constraints)
    found.run()
    return found.state


def test_endless_data_give_the_true_class():
    rng = np.random.default_rng(0)
    for _ in range(150):
        size = int(rng.integers(3, 10))
        arcs, covariance = linear_model(rng, size, rng.uniform(0.2, 0.5))
        state = search(covariance, 1e12, Constraints.none(size))
        assert (equivalence_class(size, state.arcs).matrix() == equivalence_class(size, arcs).matrix()).all()


def members(dag):
    """All equivalent DAGs, by reversing covered arcs."""
    found, stack = {dag}, [dag]
    while stack:
        dag = stack.pop()
        for a, b in dag:
            if {x for x, y in dag if y == b} == {x for x, y in dag if y == a} | {a}:
                turned = dag - {(a, b)} | {(b, a)}
                stack += {turned} - found
                found.add(turned)
    return found


def exhaustive_ges(covariance, rows, constraints):
    """GES by its definition: try every edge in every member of the class."""
    size, required = len(covariance), frozenset(map(tuple, constraints.required.tolist()))

    @cache
    def family(y, parents):
        whole, given = (np.linalg.slogdet(covariance[np.ix_(v, v)])[1] for v in ([y, *parents], list(parents)))
        return -rows / 2 * (whole - given) - len(parents) * np.log(rows) / 2

    def score(dag):
        return sum(family(y, frozenset(a for a, b in dag if b == y)) for y in range(size))

    def obeys(dag):
        return required <= dag and not any(constraints.forbidden[arc] for arc in dag)

    def phase(dag, adding):
        while True:
            near = {
                member ^ {arc}
                for member in filter(obeys, members(dag))
                for arc in (set(permutations(range(size), 2)) - member if adding else member)
            }
            better = sorted((d for d in near if obeys(d) and score(d) > score(dag) + 1e-6), key=score)
            best = next((d for d in better[::-1] if nx.is_directed_acyclic_graph(nx.DiGraph(list(d)))), None)
            if best is None:
                return dag
            dag = best

    dag = required
    while (grown := phase(dag, True)) != (dag := phase(grown, False)):
        pass
    return dag


def test_it_takes_the_steps_of_an_exhaustive_search():
    rng = np.random.default_rng(1)
    for _ in range(60):
        _, covariance = linear_model(rng, 6, 0.55)
        covariance = np.cov(rng.multivariate_normal(np.zeros(6), covariance, 200).T)
        state = search(covariance, 200, Constraints.none(6))
        assert frozenset(map(tuple, state.arcs.tolist())) in members(
            exhaustive_ges(covariance, 200, Constraints.none(6))
        )


def test_knowledge_is_obeyed_and_turns_stay_in_the_class():
    rng = np.random.default_rng(2)
    for _ in range(300):
        size = int(rng.integers(4, 9))
        _, covariance = linear_model(rng, size, rng.uniform(0.4, 1))
        required = np.array(linear_model(rng, size, 0.1)[0], np.int64).reshape(-1, 2)
        forbidden = rng.random((size, size)) < rng.choice([0.05, 0.3])
        forbidden[tuple(required.T)] = False
        state = search(covariance, 1000, Constraints(forbidden, required, np.full(size, -1)))
        graph = equivalence_class(size, state.arcs, state.fixed)
        assert nx.is_directed_acyclic_graph(nx.DiGraph(state.arcs.tolist()))
        assert not (graph.matrix() & forbidden).any()
        assert all(graph.matrix()[a, b] > graph.matrix()[b, a] for a, b in required)

        allowed = {
            dag
            for dag in members(frozenset(map(tuple, state.arcs.tolist())) if size < 6 else frozenset())
            if dag and all((a, b) in dag for a, b in state.arcs[state.fixed > 0].tolist())
        }
        for y in range(size * bool(allowed)):
            choices = {frozenset(a for a, b in dag if b == y) for dag in allowed}
            assert state.parent_sets(y) == choices
            for parents in choices:
                state._turn(y, parents)
                assert state.dag_parents[y] == parents
                assert frozenset(map(tuple, state.arcs.tolist())) in allowed


def test_bdeu_gains_are_pgmpys():
    from pgmpy.structure_score import BDeu

    frame = simulate.discrete(simulate.random_dag(5, 3), 300)
    table, _ = prepare(frame)
    reference = BDeu(frame.astype(str).astype(object), equivalent_sample_size=PRIOR_ROWS).local_score
    for parents in [], [1], [1, 2]:
        names = [table.names[at] for at in parents]
        expected = [reference("X1", (*names, new)) - reference("X1", tuple(names)) for new in ("X4", "X5")]
        assert bdeu(table, 0)(np.array([*parents, 0]), np.array([3, 4])) == pytest.approx(expected)


def test_mixed_gains_are_symmetric_and_the_penalty_thins_the_graph():
    table, _ = prepare(simulate.lee_hastie(simulate.random_dag(20, 3), 400))
    gains = degenerate_gaussian(moments(table), 2)
    for a, b in combinations(range(1, 8), 2):
        assert gains(np.array([0, a]), np.array([b])) == pytest.approx(gains(np.array([0, b]), np.array([a])))
    none = Constraints.none(20)
    dense, sparse = (fges(Problem(table, none, options={"penalty": penalty})) for penalty in (0.5, 8))
    assert len(dense.dag) > 30 > len(sparse.dag) > 0
    assert (sparse.pairs.gain > 0).sum() == len(sparse.dag) < len(sparse.pairs)
    with pytest.raises(InputError, match="penalty"):
        fges(Problem(table, none, options={"penalty": 0}))

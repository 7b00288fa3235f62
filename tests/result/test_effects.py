from itertools import chain, combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jointcausal as jc
from jointcausal import simulate
from jointcausal.graph import Reason, equivalence_class
from jointcausal.graph.adjustment import BackDoors, undecided_neighbours


def digraph(size, arcs):
    graph = nx.empty_graph(size, nx.DiGraph)
    graph.add_edges_from(arcs)
    return graph


def all_members(graph):
    found = set()
    for rank in permutations(range(graph.size)):
        found.add(tuple((a, b) if rank[a] < rank[b] else (b, a) for a, b in graph.edges.tolist()))
    kept = (arcs for arcs in found if (np.array(arcs) == graph.edges)[graph.directed].all())
    same = equivalence_class(graph.size, graph.edges).matrix()
    return [digraph(graph.size, a) for a in kept if (equivalence_class(graph.size, a).matrix() == same).all()]


def adjusts(dag, x, y, given):
    """Shpitser's criterion."""
    paths = list(nx.all_simple_paths(dag, x, y))
    on_paths = {node for path in paths for node in path[1:]}
    if given & on_paths.union(*(nx.descendants(dag, node) for node in on_paths)):
        return False
    return nx.is_d_separator(nx.restricted_view(dag, [], [(x, path[1]) for path in paths]), x, y, given)


def test_a_set_is_valid_exactly_when_it_is_in_every_member():
    rng = np.random.default_rng(0)
    outcomes = set()
    for _ in range(250):
        size = int(rng.integers(4, 7))
        arcs = [pair for pair in combinations(rng.permutation(size).tolist(), 2) if rng.random() < 0.6]
        graph = equivalence_class(size, arcs, (rng.random(len(arcs)) < 0.25) * Reason.KNOWLEDGE)
        if not arcs or len(members := all_members(graph)) > 30:
            continue
        subsets = map(set, chain.from_iterable(combinations(range(2, size), k) for k in range(size)))
        valid = {frozenset(given): all(adjusts(dag, 0, 1, given) for dag in members) for given in subsets}
        undecided, doors = undecided_neighbours(graph, 0, 1), BackDoors(digraph(size, arcs), 0, 1)
        starts = {path[1] for dag in members for path in nx.all_simple_paths(dag, 0, 1)}
        assert set(undecided) == starts & graph.sketch().undirected[0]
        assert valid == {given: not undecided and doors.closed_by(given) for given in valid}
        if not undecided and any(valid.values()):
            minimal = frozenset(doors.minimal())
            assert valid[frozenset(doors.optimal())] and valid[minimal]
            assert not any(valid[given] for given in valid if given < minimal)
            assert {nx.has_path(dag, 0, 1) for dag in members} == {doors.has_effect}
        elif not undecided:
            assert all(dag.has_edge(1, 0) for dag in members) and doors.minimal() is None
        outcomes.add((bool(undecided), any(valid.values())))
    assert len(outcomes) == 3


def test_adjustment_names_the_covariates_or_the_edges_in_the_way():
    dag = nx.DiGraph([("age", "dose"), ("age", "cure"), ("dose", "cure"), ("cure", "cost")])
    frame = simulate.linear_gaussian(dag, 3000, weights=(0.6, 1)).assign(site=1)
    with pytest.warns(jc.DataWarning):
        open_ended = jc.discover(frame, "fges")
    undecided = jc.adjustment(open_ended, "dose", "cure")
    assert (undecided.identified, undecided.optimal, undecided.is_valid(["age"])) == (False, None, False)
    assert "not identified" in repr(undecided) and "dose -- cure" in repr(undecided)
    with pytest.raises(jc.InputError, match="set aside"):
        jc.adjustment(open_ended, "site", "cure")
    with pytest.raises(jc.InputError, match="Did you mean 'dose'"):
        jc.adjustment(open_ended, "doze", "cure")

    tiers = jc.Knowledge(tiers=[["age"], ["dose"], ["cure", "cost"]])
    result = jc.discover(frame.drop(columns="site"), "fges", knowledge=tiers)
    assert jc.graph.compare(result, dag).adjacency_f1 == 1
    found = jc.adjustment(result, "dose", "cure")
    assert found.optimal == found.minimal == ["age"]
    assert found.is_valid(["age"]) and not found.is_valid([]) and not found.is_valid(["age", "cost"])
    assert jc.adjustment(result, "cost", "dose").has_effect is False


@pytest.mark.parametrize("sampler", [simulate.linear_gaussian, simulate.lee_hastie, simulate.discrete])
def test_a_true_graph_passes_the_check_and_one_without_an_edge_fails(sampler):
    passed = caught = 0
    for seed in range(10):
        dag = simulate.random_dag(25, 3, seed=seed)
        frame = sampler(dag, 4000, seed=seed)
        passed += jc.check_graph(dag, frame).passed
        dag.remove_edge(*(arc := next(iter(dag.edges))))
        violations = jc.check_graph(dag, frame).violations
        caught += set(arc) in [{a, b} for a, b in zip(violations.a, violations.b, strict=True)]
    assert passed >= 8 and caught >= 8


def test_the_check_sees_a_curve_that_the_search_missed():
    x, noise, other = np.random.default_rng(0).normal(size=(3, 500))
    x = np.append(x, -x)
    frame = pd.DataFrame({"x": x, "y": x**2 + 2 * np.tile(noise, 2), "z": np.append(other, other[::-1])})
    result = jc.discover(frame, "fges", types="raw")
    check = jc.check_graph(result)
    assert result.edges.empty
    assert {*check.violations.loc[0, ["a", "b"]]} == {"x", "y"} and check.violations.curved[0]
    assert "though not in a line" in repr(check) and "hidden common cause" in repr(check)


@pytest.mark.parametrize(
    "options", [{"noise": "exponential", "curves": 0}, {"noise": "any", "spread": 0.5, "scales": 0.3}]
)
def test_a_true_graph_with_curves_or_skewed_noise_passes(options):
    dags = [simulate.random_dag(15, 3, seed=seed) for seed in range(12)]
    assert sum(jc.check_graph(dag, simulate.curved(dag, 500, seed=1, **options)).passed for dag in dags) >= 11


def test_the_check_sees_an_exclusive_or():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (500, 6)), columns=list("abcdef"))
    check = jc.check_graph(nx.empty_graph("abcdef", nx.DiGraph), frame.assign(c=frame.a ^ frame.b))
    assert {*check.violations.loc[0, ["a", "b"]]} <= set("abc") and check.violations.adjusted[0] < 1e-20


def test_the_check_leaves_out_cells_that_were_set():
    a, b = np.random.default_rng(0).normal(size=(2, 2000))
    was_set = np.arange(2000) < 500
    frame = pd.DataFrame({"a": a + 2 * was_set, "b": b + 2 * was_set})
    apart = nx.empty_graph("ab", nx.DiGraph)
    assert not jc.check_graph(apart, frame).passed
    assert jc.check_graph(apart, frame, interventions={"a": was_set, "b": was_set}).passed
    assert jc.discover(frame, interventions={"a": was_set, "b": was_set}).check().passed
    with pytest.raises(jc.InputError, match="needs data"):
        jc.check_graph(apart)

"""Rules in the default method."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jointcausal as jc
from jointcausal import graph, simulate
from jointcausal.shipped import shipped


def example(size=15, rows=1000, seed=0, degree=3):
    dag = simulate.random_dag(size, degree, seed=seed)
    return dag, simulate.linear_gaussian(dag, rows, seed=seed)


def chain(*names):
    return simulate.linear_gaussian(nx.path_graph(names, nx.DiGraph), 2000)


def arrows(result):
    return {(a, b) for a, b, directed in result.edges.iloc[:, :3].to_numpy() if directed}


def weak_pair():
    """A correlation a little too faint for an edge."""
    rng = np.random.default_rng(0)
    noise = np.linalg.qr(np.column_stack([np.ones(500), rng.normal(size=(500, 6))]))[0][:, 1:]
    noise[:, 1] += 0.14 * noise[:, 0]
    return pd.DataFrame(noise, columns=list("abcdef"))


def test_literature_adds_a_faint_edge_and_is_refused_a_false_one():
    assert jc.discover(weak_pair()).edges.empty
    reports = pd.DataFrame([["b", "a", 1.0], ["c", "d", 1.0]])
    rules = (
        shipped("rules/examples/literature.psl").read_text().replace("auto:", "4:")
    )  # two facts are too few to weigh
    result = jc.discover(weak_pair(), extra_rules=rules, facts={"Reported": reports})
    assert arrows(result) == {("b", "a")} and len(result.edges) == 1
    for pair in ("b", "a"), ("c", "d"):
        strongest = result.explain(*pair).rules[0]
        assert strongest.pull == pytest.approx(4) and "Reported" in strongest.rule


def test_pathways_add_a_faint_edge_without_directing_it():
    members = pd.DataFrame({"gene": list("abcd"), "pathway": ["MAPK", "MAPK", "MAPK", "Wnt"]})
    rules = shipped("rules/examples/pathways.psl").read_text().replace("auto:", "2:")
    edges = jc.discover(weak_pair(), extra_rules=rules, facts={"InPathway": members}).edges
    assert edges.iloc[:, :3].to_numpy().tolist() == [["a", "b", False]]


def test_time_order_directs_ties_and_yields_to_a_collider():
    rules, stages = shipped("rules/examples/time_order.psl"), pd.DataFrame([["c", 1], ["b", 2], ["a", 3]])
    assert arrows(jc.discover(chain(*"abc"), extra_rules=rules, facts={"Stage": stages})) == {
        ("c", "b"),
        ("b", "a"),
    }
    collider = nx.DiGraph((cause, "c") for cause in "abdef")
    frame = simulate.linear_gaussian(collider, 5000)
    assert arrows(jc.discover(frame, extra_rules=rules, facts={"Stage": stages})) == set(collider.edges)


def test_parent_cap():
    frame = example(degree=6)[1]
    assert max(dict(jc.discover(frame).to_dag().in_degree).values()) > 3
    capped = jc.discover(frame, extra_rules=shipped("rules/examples/parent_cap.psl"))
    assert max(dict(capped.to_dag().in_degree).values()) == 3


def test_a_cap_that_equivalent_dags_meet_directs_nothing():
    result = jc.discover(chain(*"abcde"), extra_rules="Causes(+A, B) <= 1 .")
    assert len(result.edges) == 4 and not arrows(result)


def test_a_rule_on_several_pairs_can_direct():
    result = jc.discover(chain(*"abc"), extra_rules="Causes(+A, 'c') <= 0 .")
    assert arrows(result) == {("c", "b"), ("b", "a")}


HARD = {
    "Causes(+A, 'X1') >= 3 .": lambda dag: dag.in_degree["X1"] >= 3,
    "Adj(A, +B) <= 2 .": lambda dag: max(dict(dag.degree).values()) <= 2,
    "Adj(A, +B) >= 1 .": lambda dag: min(dict(dag.degree).values()) >= 1,
    "Causes(+A, +B) = 7 .": lambda dag: len(dag.edges) == 7,
    "Causes(A, B) & Causes(B, C) -> Causes(A, C) .": lambda dag: (
        set(nx.transitive_closure(dag).edges) == set(dag.edges)
    ),
    "Causes(A, B) -> !Causes(B, C) | !Variable(C) .": lambda dag: nx.dag_longest_path_length(dag) <= 1,
    "Causes('X1', 'X2') + Causes('X3', 'X4') = 2 .": lambda dag: {("X1", "X2"), ("X3", "X4")} <= set(dag.edges),
}


@pytest.mark.parametrize("rule", HARD)
@pytest.mark.parametrize("seed", range(2))
def test_hard_rules_hold(rule, seed):
    dag = jc.discover(example(seed=seed, degree=2)[1], extra_rules=rule).to_dag()
    assert nx.is_directed_acyclic_graph(dag) and dag.edges and HARD[rule](dag)


@pytest.mark.parametrize(
    "rules",
    [
        "Causes('a', 'b') = 1 .\nAdj('a', 'b') = 0 .",
        "Causes('a', 'b') + Causes('b', 'c') + Causes('c', 'a') = 3 .",
        "Causes(+A, 'a') >= 3 .",
    ],
)
def test_impossible_rules_are_named(rules):
    with pytest.raises(jc.InputError, match=r"(?s)(cannot|can meet|impossible).*'a'"):
        jc.discover(chain(*"abc"), extra_rules=rules)


@pytest.mark.parametrize("seed", range(4))
def test_finds_the_best_dag_under_a_hard_rule(seed):
    """With at most one parent each, the best DAG is Chow and Liu's tree."""
    frame = example(12, 3000, seed, degree=5)[1]
    tree = nx.maximum_spanning_tree(nx.from_pandas_adjacency(frame.corr().abs()))
    dag = jc.discover(frame, extra_rules="Causes(+A, B) <= 1 .").to_dag()
    strength = frame.corr().abs()
    found, best = (sum(-np.log1p(-(strength.loc[edge] ** 2)) for edge in some.edges) for some in (dag, tree))
    assert found == pytest.approx(best, abs=0.005)


def test_fallible_hints_help():
    plain = hinted = 0
    for seed in range(3):
        dag, frame = example(30, 100, seed)
        true = list(dag.edges)
        false = [pair for pair in itertools.permutations(dag, 2) if pair not in dag.edges][::150]
        hints = {"Hint": pd.DataFrame(true[::2] + false)}
        plain += graph.shd(jc.discover(frame).to_dag(), dag)
        hinted += graph.shd(jc.discover(frame, extra_rules="5: Hint(A, B) -> Causes(A, B)", facts=hints).to_dag(), dag)
    assert hinted < 0.8 * plain


def test_a_heavy_soft_rule_overturns_a_long_stretch_of_the_order():
    dag = nx.DiGraph([(f"main{k}", f"main{k + 1}") for k in range(4)] + [(f"side{k}", f"main{k}") for k in range(5)])
    frame = simulate.linear_gaussian(dag, 5000, weights=(0.8, 1))
    assert jc.discover(frame, extra_rules="100000: Causes('main4', 'side0') = 1").to_dag().has_edge("main4", "side0")

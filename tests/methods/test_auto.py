"""Rules that weigh themselves, and rules and facts that cannot silently mean something else."""

import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jointcausal as jc
from jointcausal import simulate

RULE = "auto: {}(A, B) -> Causes(A, B)"


@pytest.fixture(scope="module")
def study():
    dag = simulate.random_dag(40, 3, seed=3)
    arcs, random = list(dag.edges), np.random.default_rng(0)
    false = [
        pair for pair in (tuple(random.choice(list(dag), 2, replace=False)) for _ in range(40)) if pair not in arcs
    ]
    return simulate.linear_gaussian(dag, 80, seed=3), dag, {"Good": arcs[::2], "Bad": false}


@pytest.mark.parametrize("method", ["joint", "cn-psl"])
def test_a_good_source_gets_weight_and_a_worthless_one_none(study, method, tmp_path):
    frame, dag, facts = study
    result = jc.discover(frame, method, extra_rules="\n".join(map(RULE.format, facts)), facts=facts)
    good, bad = result.weights.values()
    assert good > 3 and bad < 1 and "bear it out strongly" in result.support[0]
    assert jc.graph.shd(result.to_dag(), dag) < jc.graph.shd(jc.discover(frame, method).to_dag(), dag)
    result.save(tmp_path / "r.json")
    assert jc.load(tmp_path / "r.json").weights == result.weights


def test_a_rule_that_is_not_borne_out_changes_nothing(study):
    frame, dag, _ = study
    apart = [(a, b) for a in list(dag)[:5] for b in list(dag)[-5:] if not dag.to_undirected().has_edge(a, b)]
    result = jc.discover(frame, extra_rules=RULE.format("Bad"), facts={"Bad": apart})
    assert "do not bear it out" in result.support[0] and result.matrix().equals(jc.discover(frame).matrix())


def test_relational_rules(study):
    frame, dag, _ = study
    order = {name: at for at, name in enumerate(nx.topological_sort(dag))}
    rule = "auto: Stage(A, S) & Stage(B, T) & (S % T) -> !Causes(B, A)"
    right = jc.discover(frame, extra_rules=f"{rule}\nCauses(+A, B) <= 9 .", facts={"Stage": order})
    wrong = jc.discover(frame, extra_rules=rule, facts={"Stage": -pd.Series(order)})
    assert right.weights[rule] > 2 and wrong.weights[rule] == 0 and math.inf in right.weights.values()


def test_auto_is_refused_where_it_cannot_work(study):
    with pytest.raises(jc.InputError, match="only the methods"):
        jc.discover(study[0].iloc[:, :5], "pc-psl", extra_rules="auto: !Adj(A, B)")
    with pytest.raises(jc.InputError, match="auto suits"):
        jc.discover(study[0], extra_rules="auto: Independent(A, B) -> !Adj(A, B)")


@pytest.fixture(scope="module")
def pair():
    return pd.DataFrame(np.random.default_rng(1).normal(size=(300, 2)).cumsum(axis=1), columns=["Age", "dose"])


def arrows(table, rule, facts):
    edges = jc.discover(table, extra_rules=rule, facts=facts).edges
    return edges[edges.directed][["source", "target"]].to_numpy().tolist()


def test_a_column_without_quotes_is_refused(pair):
    with pytest.raises(jc.InputError, match="write 'Age'"):
        jc.discover(pair, extra_rules="!Causes(A, age) .")
    assert arrows(pair, "Adj(dose, other) & (other == 'Age') -> Causes(other, dose) .", None) == [["Age", "dose"]]


@pytest.mark.parametrize("stages", [(2, 10), (-1.5, 0.25), ("visit 9", "visit 10")])
def test_stages_are_in_their_natural_order(pair, stages):
    rule = "5: Stage(A, S) & Stage(B, T) & (S % T) -> !Causes(B, A)"
    assert arrows(pair, rule, {"Stage": pd.Series(stages, ["dose", "Age"])}) == [["dose", "Age"]]


def test_facts_are_read_by_their_headings(pair, tmp_path):
    (path := tmp_path / "hints.csv").write_text("pmid,Effect,Cause\n123,Age,dose\n456,Agee,dose\n")
    with pytest.warns(jc.DataWarning) as caught:
        assert arrows(pair, "5: Hint(A, B) -> Causes(A, B)", {"Hint": path}) == [["dose", "Age"]]
    said = " ".join(str(warning.message) for warning in caught)
    assert "'pmid'" in said and "1 name is not in the table" in said and "'Age'" in said


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ([], "has no facts"),
        ([("x", "y")], "no fact of Hint is about columns"),
        (pd.DataFrame({"a": ["Age"], "b": ["dose"], "value": [np.nan]}), "truth value"),
    ],
)
def test_facts_that_say_nothing_are_refused(pair, facts, words):
    with pytest.raises(jc.InputError, match=words):
        arrows(pair, "5: Hint(A, B) -> Causes(A, B)", {"Hint": facts})


@pytest.mark.parametrize("method", ["pc-stable", "cn"])
def test_forbidden_pairs_are_not_tested(method):
    dag = simulate.random_dag(30, 3, seed=2)
    frame, joined = simulate.linear_gaussian(dag, 2000, seed=2), dag.to_undirected()
    barred = [(a, b) for a in dag for b in dag if a != b and not joined.has_edge(a, b)]
    free, bound = (jc.discover(frame, method, knowledge=jc.Knowledge(forbidden=some)) for some in ([], barred))
    assert bound.report["skeleton_tests"] < 0.8 * free.report["skeleton_tests"]
    assert jc.graph.shd(bound, dag) <= jc.graph.shd(free, dag)

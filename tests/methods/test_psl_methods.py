from itertools import count
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from causal_oracle import marks, noise, oracle, oracle_problem
from typer.testing import CliRunner

import jointcausal as jc
from jointcausal import simulate
from jointcausal.cli import app
from jointcausal.experiments import lucas
from jointcausal.methods.pc_psl import last_inference
from jointcausal.problem import RuleText
from jointcausal.reasoning.program import ground_rules
from jointcausal.reasoning.rounding import round_graph
from jointcausal.reasoning.rulebook import read_rules

BOTH = pytest.mark.parametrize("method", ["pc-psl", "cn-psl"])
PRINTED = """
1: Independent(A, B, S) -> !Adj(A, B)
1: Adj(A, B) & Adj(B, C) & !InSepSet(B, A, C) -> Causes(A, B)
1: Adj(A, B) & Adj(B, C) & !InSepSet(B, A, C) -> Causes(C, B)
1: Adj(B, C) & Causes(A, B) & !Adj(C, B) -> Causes(B, C)
1: Adj(A, B) & Causes(A, C) & Causes(C, B) -> Causes(A, B)
1: Adj(A, B) & Adj(A, C) & Causes(C, B) & Adj(A, D) & Causes(D, B) & !Adj(C, D) -> Causes(A, B)
"""
CHAIN = nx.DiGraph([("a", "b"), ("b", "c")])
CHAIN.add_node("d")


def on_chain(method, **options):
    moral = {"moral_graph": nx.moral_graph(CHAIN)} if method == "cn-psl" else {}
    return jc.discover(noise(CHAIN), method, test=oracle(CHAIN), **moral, **options)


def hints(*rows):
    return {"Hint": pd.DataFrame(rows)}


@pytest.fixture(scope="module")
def sample():
    return lucas.sample()


def test_the_printed_rules_are_underdetermined():
    dag = nx.DiGraph([(0, 2), (1, 2), (2, 3)])
    printed = last_inference(oracle_problem(dag, rules=RuleText(PRINTED, "Figure 1")))[0].causal
    pairs = len(printed.pairs)
    edges = printed.assignment(np.array(dag.edges))[:pairs]
    empty, both_ways = np.zeros(3 * pairs), np.tile(edges, 3)
    assert printed.program.objective(empty) == pytest.approx(0)
    assert printed.program.objective(both_ways) == pytest.approx(0) and both_ways.any()
    completed = last_inference(oracle_problem(dag))[0]
    assert completed.causal.program.objective(empty) > completed.solution.objective + 1
    assert sorted(completed.dag.tolist()) == [[0, 2], [1, 2], [2, 3]]


@BOTH
def test_lucas_by_either_solver(method, sample):
    truth = nx.DiGraph(lucas.true_arcs())
    truth.add_nodes_from(sample)
    result, convex = (jc.discover(sample, method, solver=solver) for solver in ("admm", "osqp"))
    assert jc.graph.shd(result, truth) <= 1 and marks(result) == marks(convex)
    assert result.report["objective"] == pytest.approx(convex.report["objective"], rel=1e-4)
    adjacent, causes = result.matrix("Adj"), result.matrix("Causes")
    assert adjacent.equals(adjacent.T) and (causes <= adjacent + 1e-4).all(axis=None)
    assert "'Smoking', 'Lung_cancer'" in str(result.explain("Smoking", "Lung_cancer", all_rules=True))
    assert "Rules for" not in str(result.explain("Smoking", "Lung_cancer"))
    assert method == "cn-psl" or result.n_tests == 11_616


def test_cn_psl_restores_a_pair_that_one_test_parted():
    dag = nx.DiGraph(map(tuple, ["ua", "va", "ad", "wd", "xd"]))
    truthful = oracle(dag)

    def test(x, y, given):
        return 0.3 if {x, y} == {"a", "d"} and not given else truthful(x, y, given)

    options = {"test": test, "moral_graph": nx.moral_graph(dag)}
    assert frozenset("ad") not in map(frozenset, marks(jc.discover(noise(dag), "pc-stable", **options)))
    for search in "cn", "triangle":
        assert jc.graph.shd(jc.discover(noise(dag), "cn-psl", search=search, **options), dag) == 0


@BOTH
def test_ties_stay_undirected_until_a_hint_directs_them(method):
    assert marks(on_chain(method)) == {frozenset("ab"), frozenset("bc")}
    result = on_chain(method, extra_rules="2: Hint(A, B) -> Causes(A, B) ^2", facts=hints(["c", "b"]))
    assert marks(result) == {("c", "b"), ("b", "a")}
    assert "Hint('c', 'b')" in str(result.explain("b", "c"))


@BOTH
def test_a_favoured_pair_joins_the_candidates(method):
    result = on_chain(method, extra_rules="900: Hint(A, B) -> Causes(A, B)", facts=hints(["c", "d", 1.0]))
    assert ("c", "d") in marks(result)
    assert ("d", "a") in marks(on_chain(method, extra_rules="Causes('d', 'a') = 1 ."))


@BOTH
@pytest.mark.parametrize("form", ["{} .", "0.5: {}"])
def test_a_rule_against_one_direction_settles_an_edge(method, form):
    rule = form.format("Stage(A, 'late') & Stage(B, 'early') -> !Causes(A, B)")  # its constants are no columns
    stages = pd.DataFrame([["b", "late"], ["c", "early"]])
    assert marks(on_chain(method, extra_rules=rule, facts={"Stage": stages})) == {("c", "b"), ("b", "a")}


@BOTH
def test_hard_rules_hold_after_rounding(method, sample):
    capped = jc.discover(sample, method, extra_rules="Causes(+A, B) <= 1 .")
    assert max(dict(capped.to_dag().in_degree).values()) == 1 and len(capped.edges) >= 8
    either = on_chain(method, extra_rules="Adj('d', 'a') + Adj('d', 'b') + Adj('d', 'c') >= 1 .")
    assert either.to_dag().degree["d"] == 1


def test_a_repair_heeds_no_clock_but_the_runs_and_outlasts_that(sample, monkeypatch):
    def capped(**options):
        dag = jc.discover(sample, extra_rules="Causes(+A, B) <= 1 .", **options).to_dag()
        assert max(dict(dag.in_degree).values()) == 1 and len(dag.edges) >= 7
        return set(dag.edges)

    usual = capped(method="pc-psl")
    monkeypatch.setattr("jointcausal.reasoning.repair.time", SimpleNamespace(monotonic=count(0, 1000).__next__))
    assert capped(method="pc-psl") == usual
    monkeypatch.undo()
    with pytest.warns(jc.ConvergenceWarning, match="time_limit"):
        capped(time_limit=1e-6)


def test_a_repair_that_runs_out_of_rounds_keeps_to_one_order(sample, monkeypatch):
    monkeypatch.setattr("jointcausal.reasoning.repair._MOST_ROUNDS", 0)
    dag = jc.discover(sample, "pc-psl", extra_rules="Causes(+A, B) <= 1 .").to_dag()
    assert nx.is_branching(dag) and len(dag.edges) >= 7


@BOTH
def test_hard_rules_that_cannot_hold_are_named(method):
    rule = "Hint(A, B) -> Causes(A, B) ."
    with pytest.raises(jc.InputError, match=r"(?s)No acyclic graph.*Hint\('.', '.'\)"):
        on_chain(method, extra_rules=rule, facts=hints(["a", "b"], ["b", "c"], ["c", "a"]))
    with pytest.raises(jc.InputError, match=r"(?s)cannot all hold.*Hint\('b', 'a'\)"):
        on_chain(method, extra_rules=rule, facts=hints(["b", "a"]), knowledge=jc.Knowledge([["a"], ["b"]]))


def test_any_values_round_to_a_class_of_dags():
    rng, pairs = np.random.default_rng(0), np.column_stack(np.triu_indices(7, 1))
    causal = ground_rules(read_rules(oracle_problem(nx.empty_graph(7, nx.DiGraph)), "cn-psl"), pairs, {})
    for _ in range(100):
        values = rng.random(3 * len(pairs)).round(1)
        graph, arcs = round_graph(causal, values, 0.5, 0.05)
        dag = nx.DiGraph(arcs.tolist())
        assert nx.is_directed_acyclic_graph(dag) and len(arcs) == (values[: len(pairs)] > 0.5).sum()
        assert all(dag.has_edge(*arc) for arc in graph.edges[graph.directed].tolist())
        assert all(graph.matrix()[middle, a] == 0 for a, middle, _ in nx.dag.v_structures(dag))


@pytest.mark.parametrize(
    "rule, facts, message",
    [
        (
            "1: Adj(A, B) -> Cause(A, B)",
            None,
            r"line 1, column 17: unknown predicate Cause. Did you mean 'Causes'",
        ),
        ("1: Adj(A, B, C) -> Causes(A, B)", None, "takes 2 arguments, not 3"),
        ("1: Hint(A, B) -> Causes(A, B)", None, "any other needs facts"),
        ("1: Adj(A, 'bb') -> Causes(A, 'bb')", None, "no column 'bb'. Did you mean 'b'"),
        ("1: Adj(A, B) & (A == 'cc') -> Causes(A, B)", None, "no column 'cc'"),
        ("1: Hint(A, B) -> Causes(A, B)", hints(["a", "bb"]), "'bb'.*Did you mean 'b'"),
        ("1: Hints(A, B) -> Causes(A, B)", hints(["a", "b"]), "no rule uses Hint. Did you mean 'Hints'"),
        ("1: Hint(A, B) & Hint(A) -> Causes(A, B)", hints(["a", "b"]), "takes 2 arguments, not 1"),
        (None, hints(["a", "b"]), "no rule uses Hint. Add one with extra_rules"),
        (None, {"adj": pd.DataFrame([["a", "b"]])}, "built-in"),
    ],
)
def test_faulty_rules_and_facts_are_refused_before_any_test(rule, facts, message):
    with pytest.raises(jc.InputError, match=message):
        jc.discover(noise("abc"), "cn-psl", extra_rules=rule, facts=facts, test=lambda *_: pytest.fail("tested"))


def test_too_many_tests_are_refused_before_any_is_run():
    with pytest.raises(jc.InputError, match=r"7,158,840 tests.*cn-psl"):
        jc.discover(noise(range(40)), "pc-psl", test=lambda *_: pytest.fail("tested"))


@pytest.mark.parametrize("method", ["pc-psl", "cn-psl", "joint"])
def test_the_printed_rule_file_gives_the_same_graph(method, sample):
    text = CliRunner().invoke(app, ["rules", method]).stdout
    assert "#   InSepSet(B, A, C)" in text
    assert jc.discover(sample, method, rules=text).edges.equals(jc.discover(sample, method).edges)


def test_rules_command_lists_examples_and_names_its_choices():
    runner = CliRunner()
    assert runner.invoke(app, ["rules"]).stdout.startswith("# Method joint")
    listed = [line.split()[0] for line in runner.invoke(app, ["rules", "--examples"]).stdout.splitlines()]
    assert listed and all(jc.psl.parse(runner.invoke(app, ["rules", name]).stdout, auto=True) for name in listed)
    assert "Did you mean 'pc-psl'" in str(runner.invoke(app, ["rules", "pcpsl"]).exception)


def test_pc_psl_loses_nothing_by_the_quieter_tests(monkeypatch):
    frame = simulate.linear_gaussian(simulate.random_dag(16, 2, seed=1), 300, seed=1)
    short = jc.discover(frame, "pc-psl")
    monkeypatch.setattr("jointcausal.methods.pc_psl._LOUDEST", None)
    whole = jc.discover(frame, "pc-psl")
    assert short.report["potentials"] < whole.report["potentials"]
    assert abs(short.matrix("Adj") - whole.matrix("Adj")).max(axis=None) < 2e-3

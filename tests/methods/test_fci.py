"""PAGs, from tests that never err and from results, against d-separation in the DAG behind them."""

import runpy
from dataclasses import replace
from itertools import chain, combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from causal_oracle import noise, oracle, oracle_problem, random_dag

import jointcausal as jc
from jointcausal.cli.printing import summary
from jointcausal.graph import Mark
from jointcausal.graph.marked import SIGNS
from jointcausal.graph.unmeasured import covering_dag, pag_of
from jointcausal.methods.fci import fci

# Spirtes, Glymour and Scheines' example: only b, d and f together part a from e, and f is adjacent to neither.
DISTANT = nx.DiGraph(["Ta", "Tb", "Ue", "Ud", "be", "da", "fb", "fd"])
ZHANG = nx.DiGraph(["ab", "ac", "bd", "cd", "de", "Ud", "Uf"])


def numbered(dag):
    """With the unmeasured nodes, those in capitals, last."""
    order = sorted(dag, key=lambda node: (node.isupper(), node))
    return nx.relabel_nodes(dag, dict(zip(order, range(len(dag)), strict=True))), sum(map(str.islower, dag))


def confounded(count, seed):
    """Some of the nodes are hidden, and some pairs get a hidden parent."""
    rng = np.random.default_rng(seed)
    for at in range(count):
        dag = random_dag(rng, 8)
        size = max(len(dag) - int(rng.integers(2)), 3)
        if at % 4 == 0:  # the rarest part of the search gets graphs of its own
            dag, size = numbered(DISTANT)
            dag = nx.relabel_nodes(dag, dict(enumerate(rng.permutation(size).tolist())))
        for _ in range(rng.integers(4)):
            dag.add_edges_from([(len(dag), end) for end in rng.choice(size, 2, replace=False).tolist()])
        yield dag, size


def separations(dag, size):
    for a, b in combinations(range(size), 2):
        rest = set(range(size)) - {a, b}
        for given in chain.from_iterable(combinations(rest, count) for count in range(size - 1)):
            yield a, b, set(given)


def by_oracle(dag, size, moral=False):
    test, problem = oracle(dag), oracle_problem(nx.empty_graph(size, nx.DiGraph))
    names = problem.table.names
    joined = [
        (a, b) for a, b in combinations(range(size), 2) if not test(str(a), str(b), set(names) - {str(a), str(b)})
    ]
    return fci(
        replace(problem, test=test, moral_graph=np.array(joined, np.int64).reshape(-1, 2) if moral else None)
    ).pag


def ends(pag):
    pairs = zip(pag.edges.tolist(), pag.marks.tolist(), strict=True)
    return {cell: mark for (a, b), (near, far) in pairs for cell, mark in (((b, a), near), ((a, b), far))}


def signs(frame):
    return {f"{a} {mark} {b}" for a, b, mark in frame.itertuples(index=False)}


def drawn(dag, rows=4000):
    return jc.simulate.linear_gaussian(dag, rows, seed=1, weights=(0.7, 1))[sorted(filter(str.islower, dag))]


@pytest.mark.parametrize("moral", [False, True])
def test_fci_is_exact(moral):
    for dag, size in confounded(120, moral):
        assert ends(by_oracle(dag, size, moral)) == ends(pag_of(dag, size)), list(dag.edges)


def test_edges_are_the_inseparable_pairs_and_marks_are_true():
    for dag, size in confounded(60, 2):
        test, marks = oracle(dag), ends(pag_of(dag, size))
        parted = {(a, b) for a, b, given in separations(dag, size) if test(str(a), str(b), set(map(str, given)))}
        assert {pair for pair in marks if pair[0] < pair[1]} == set(combinations(range(size), 2)) - parted
        for (a, b), mark in marks.items():
            assert mark == Mark.CIRCLE or (mark == Mark.TAIL) == nx.has_path(dag, b, a)


def test_marks_are_those_of_a_reference_that_was_checked_against_tetrad(shared):
    reference = runpy.run_path(str(shared / "suite/score_realistic.py"))["pag"]
    for dag, size in confounded(300, 3):
        names = [f"{'X' if node < size else 'hidden'}{node}" for node in range(len(dag))]
        found = {(names[a], names[b]): "o->"[mark] for (a, b), mark in ends(pag_of(dag, size)).items()}
        assert found == reference([(names[a], names[b]) for a, b in dag.edges]), list(dag.edges)


def test_a_covering_dag_implies_nothing_false():
    for dag, size in confounded(40, 4):
        true, implied = oracle(dag), oracle(covering_dag(dag, size))
        for a, b, given in separations(dag, min(size, 6)):
            assert implied(str(a), str(b), set(map(str, given))) <= true(str(a), str(b), set(map(str, given)))


def test_the_order_of_columns_does_not_matter_even_where_tests_err():
    frame = jc.simulate.linear_gaussian(jc.simulate.random_dag(40, 5), 400).iloc[:, 10:]
    other = np.random.default_rng(0).permutation(frame.columns)
    renamed = frame.set_axis(other, axis=1)
    back = jc.discover(renamed, "fci").pag().replace(dict(zip(other, frame.columns, strict=True)))
    assert jc.graph.shd(back, jc.discover(frame, "fci")) == 0
    assert {"<->", "o->", "->"} <= set(back.mark)


def test_a_hidden_cause_is_found_told_saved_and_respected(tmp_path):
    dag = nx.DiGraph(["ab", "Ub", "Uc", "dc", "ce"])
    result = jc.discover(drawn(dag), "fci")
    assert signs(result.pag()) == {"a o-> b", "b <-> c", "d o-> c", "c -> e"}
    assert jc.graph.shd(result, dag) == jc.graph.shd(result.pag(), dag) == 0
    assert jc.graph.shd(result, nx.DiGraph(["ab", "bc", "dc", "ce"])) == 2
    assert set(result.to_dag().edges) == {("a", "b"), ("d", "c"), ("c", "e")}
    assert "a hidden cause ties them" in str(result.explain("b", "c"))
    assert result.check().passed
    assert result.adjustment("c", "e").holds_in_pag
    assert not result.adjustment("a", "b").identified
    assert result.adjustment("b", "e").has_effect is False
    texts = {"txt": "b <-> c", "dagitty": '"a" @-> "b"', "csv": "a,b,o->", "dot": "arrowtail=odot", "html": "o->"}
    for kind, text in (texts | {"json": "CIRCLE"}).items():
        result.save(tmp_path / f"graph.{kind}")
        assert text in (tmp_path / f"graph.{kind}").read_text(encoding="utf-8")
    pd.testing.assert_frame_equal(jc.load(tmp_path / "graph.json").pag(), result.pag())


@pytest.mark.parametrize("method", ["joint", "fges", "pc-stable", "cn-psl", "fci"])
def test_every_method_has_a_pag_that_obeys_knowledge(method, tmp_path):
    frame = drawn(nx.DiGraph(["ac", "bc", "cd", "ef", "gh"]))
    result = jc.discover(frame, method, knowledge=jc.Knowledge(tiers=[["e"], ["f"]], required=[("h", "g")]))
    assert signs(result.pag()) == {"a o-> c", "b o-> c", "c -> d", "e o-> f", "h -> g"}
    assert [result.adjustment(*pair).holds_in_pag for pair in ("cd", "ac", "ef", "da")] == [True, False, False, True]
    result.save(tmp_path / "pag.txt", pag=True)
    assert "e o-> f" in (tmp_path / "pag.txt").read_text()


def test_the_command_prints_the_marks(tmp_path):
    drawn(nx.DiGraph(["ab", "Ub", "Uc", "dc"])).to_csv(tmp_path / "table.csv", index=False)
    lines = summary(jc.discover(tmp_path / "table.csv", "fci")).splitlines()
    assert {"a o-> b 1.00", "b <-> c"} <= {" ".join(line.split()) for line in lines}
    assert "1 hidden causes (<->)" in lines[-1]


def test_only_setting_the_cause_proves_a_tail():
    rng, was_set = np.random.default_rng(0), np.arange(2000) < 1000
    x = rng.normal(2 * was_set)
    assert signs(jc.discover(pd.DataFrame({"x": x, "y": rng.normal(x)}), interventions={"x": was_set}).pag()) == {
        "x -> y"
    }
    y = rng.normal(np.where(was_set, 0, x))
    assert signs(jc.discover(pd.DataFrame({"x": x, "y": y}), interventions={"y": was_set}).pag()) == {"x o-> y"}


def test_what_fci_calls_identified_is_right_in_the_true_dag():
    answers = 0
    for dag, size in confounded(50, 5):
        result = jc.discover(noise(list(map(str, range(size)))), "fci", test=oracle(dag))
        for x, y in permutations(range(size), 2):
            found = result.adjustment(str(x), str(y))
            if found.identified:
                true = jc.adjustment(dag, x, y, hidden=range(size, len(dag)))
                assert found.has_effect == true.has_effect
                assert not found.has_effect or true.is_valid(map(int, found.optimal))
                answers += found.has_effect
    assert answers > 10


def test_a_dag_of_ones_own_may_have_unmeasured_nodes():
    dag = nx.DiGraph(["Ux", "Uz", "zy", "xy", "wy", "Vx", "Vm"])
    found = jc.adjustment(dag, "x", "y", hidden=["U", "V"])
    assert (found.minimal, found.optimal) == (["z"], ["z", "w"])
    assert "not identified by adjustment" in str(jc.adjustment(dag, "x", "y", hidden=["U", "z"]))
    with pytest.raises(jc.InputError, match="'U' is not measured"):
        jc.adjustment(dag, "U", "y", hidden="U")
    frame = drawn(dag)
    with pytest.warns(jc.DataWarning, match="unmeasured: 'U', 'V'"):
        assert jc.check_graph(dag, frame).passed
    dag.remove_node("V")
    dag.nodes["U"]["hidden"] = True
    assert {"m", "x"} == set(jc.check_graph(dag, frame).violations.iloc[0][["a", "b"]])


def test_signs_cover_what_the_rules_make():
    assert {tuple(marks) for marks in pag_of(*numbered(ZHANG)).marks.tolist()} == set(SIGNS) - {(Mark.ARROW,) * 2}

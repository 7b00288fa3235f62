"""The default method's hidden causes, from the table to the files."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jointcausal as jc


def pairs(result):
    return {frozenset(pair) for pair in zip(result.edges.source, result.edges.target, strict=True)}


def groups(result):
    return sorted(result.hidden.groupby("hidden").column.agg(sorted).tolist())


def factor_table(seed=0, rows=1500, size=16):
    random = np.random.default_rng(seed)
    factor = random.normal(size=(rows, 1))
    values = random.normal(size=(rows, size)) + factor * random.uniform(0.6, 1.2, size)
    return pd.DataFrame(values).add_prefix("x"), factor[:, 0], random


def tied_table(seed=1, rows=5000):
    a, b, hidden, u, v, w = np.random.default_rng(seed).normal(size=(6, rows))
    return pd.DataFrame({"a": a, "b": b, "x": a + hidden + u, "y": b - hidden + v, "z": a + hidden + u + w})


@pytest.fixture(scope="module")
def tied():
    return jc.discover(tied_table())


def test_a_factor_replaces_its_edges_and_leaves_the_direct_ones():
    table, factor, _ = factor_table()
    table["x1"] += 0.6 * table.x0
    result = jc.discover(table)
    assert pairs(result) == {frozenset(("x0", "x1"))} and groups(result) == [sorted(table)]
    slopes = table.drop(columns=["x0", "x1"]).corrwith(pd.Series(factor))
    assert np.allclose(result.hidden.set_index("column").strength[slopes.index], slopes, atol=0.06)
    plain = jc.discover(table, hidden=False)
    assert plain.hidden.empty and len(plain.edges) > 20 and plain.settings["hidden"] is False


def test_two_batches_are_told_apart():
    random = np.random.default_rng(1)
    batches = random.random((1000, 2)) < 0.4
    table = pd.DataFrame(random.normal(size=(1000, 24)) + 2 * batches.repeat(12, axis=1))
    result = jc.discover(table)
    strong = result.hidden[result.hidden.strength.abs() > 0.1].groupby("hidden").column.agg(sorted)
    assert sorted(strong) == [list(range(12)), list(range(12, 24))] and result.edges.empty


def test_a_factor_among_categories_counts_curves_and_gaps():
    table, factor, random = factor_table(2, 2500, 18)
    table["x1"] += (table.x0**2) / 2
    table[["x2", "x3", "x4"]] = table[["x2", "x3", "x4"]] > 0
    table["x5"] = pd.cut(table.x5, [-9, -1, 1, 9], labels=["c", "a", "b"]).astype(str)
    for name in "x6", "x7", "x8":
        table[name] = random.poisson(np.exp(0.7 * factor))
    table["x9"] = table.x9.mask(random.random(len(table)) < 0.1)
    result = jc.discover(table)
    assert len(groups(result)) == 1 and len(result.hidden) >= 17
    assert len(result.edges) <= 2 and result.edges.set_index(["source", "target"]).curved["x0", "x1"]


def test_sequencing_depth():
    random = np.random.default_rng(3)
    counts = random.poisson(random.lognormal(0, 0.6, (1000, 1)) * random.lognormal(1, 1.5, 20))
    result = jc.discover(counts)
    assert len(result.edges) <= 1 and len(groups(result)) == 1


@pytest.mark.parametrize("shape", [lambda x: x, lambda x: np.tanh(2 * x) + x**2 / 3])
def test_a_cause_in_the_table_wins_over_a_hidden_copy(shape):
    random = np.random.default_rng(4)
    hub = random.normal(size=1000)
    effects = {f"x{at}": shape((-1) ** at * hub + at / 12) + 0.5 * random.normal(size=1000) for at in range(14)}
    result = jc.discover(pd.DataFrame(effects).assign(hub=hub))
    assert result.hidden.empty and pairs(result) == {frozenset(("hub", name)) for name in effects}


def test_a_hub_beside_a_factor():
    table, _, random = factor_table(5, size=20)
    hub = random.normal(size=len(table))
    table.iloc[:, :12] += hub[:, None]
    result = jc.discover(table.assign(hub=hub))
    assert len(groups(result)) == 1 and pairs(result) == {frozenset(("hub", f"x{at}")) for at in range(12)}


def test_a_cause_of_two_columns(tied):
    assert pairs(tied) == set(map(frozenset, ["ax", "by", "xz"])) and groups(tied) == [["x", "y"]]
    assert tied.hidden.strength.prod() == pytest.approx(-1 / 3, abs=0.04)
    assert set(tied.pag().itertuples(index=False, name=None)) == {
        ("a", "x", "o->"),
        ("b", "y", "o->"),
        ("x", "y", "<->"),
        ("x", "z", "->"),
    }
    assert "tied by a hidden cause, hidden1" in str(tied.explain("x", "y"))
    assert tied.explain("x", "y").confidence < 0.2 and tied.explain("x", "z").confidence > 0.9
    assert tied.matrix("Confounded").loc["y", "x"] == 1 and tied.check().passed


def test_a_cause_of_three_columns_one_of_them_yes_or_no():
    random = np.random.default_rng(6)
    causes, hidden = random.normal(size=(8000, 6)), random.normal(size=(8000, 1))
    effects = causes[:, :3] + causes[:, 3:] + 1.5 * hidden + random.normal(size=(8000, 3))
    table = pd.DataFrame(np.hstack([causes, effects]), columns=list("abcdefxyz"))
    result = jc.discover(table.assign(z=table.z > 0))
    assert groups(result) == [["x", "y", "z"]]
    assert pairs(result) == set(map(frozenset, ["ax", "dx", "by", "ey", "cz", "fz"]))


def test_adjustment_knows_of_the_hidden_cause():
    random = np.random.default_rng(7)
    table = tied_table().drop(columns="z")
    table["outcome"] = table.x + table.y + random.normal(size=len(table))
    result = jc.discover(table)
    assert groups(result) == [["x", "y"]]
    answer = result.adjustment("x", "outcome")
    assert answer.minimal == ["y"] and not answer.is_valid([])
    assert jc.adjustment(result.to_dag(hidden=True), "x", "outcome").minimal == ["y"]


def test_an_effect_under_a_factor_is_not_identified():
    table = factor_table()[0]
    table["x1"] += table.x0
    result = jc.discover(table, knowledge=jc.Knowledge(required=[("x0", "x1")]))
    assert not result.adjustment("x0", "x1").identified and "hidden cause" in str(result.adjustment("x0", "x1"))


def test_an_exogenous_column_has_no_hidden_cause():
    assert "x0" not in set(jc.discover(factor_table()[0], knowledge=jc.Knowledge(exogenous=["x0"])).hidden.column)
    assert jc.discover(tied_table(), knowledge=jc.Knowledge(exogenous=["y"])).hidden.empty


def test_a_pair_that_may_have_no_edge_can_be_tied():
    result = jc.discover(tied_table(), knowledge=jc.Knowledge(forbidden=[("x", "y"), ("y", "x")]))
    assert groups(result) == [["x", "y"]] and pairs(result) == set(map(frozenset, ["ax", "by", "xz"]))


def test_a_rule_turns_an_edge_into_a_hidden_cause():
    table = tied_table(rows=500)[["x", "y"]].assign(other=np.random.default_rng(8).normal(size=500))
    assert pairs(jc.discover(table)) == {frozenset("xy")}
    facts = {"SameLab": pd.DataFrame({"a": ["x", "x"], "b": ["y", "other"]})}
    result = jc.discover(table, extra_rules="3: SameLab(A, B) -> Confounded(A, B)", facts=facts)
    assert result.edges.empty and groups(result) == [["x", "y"]]
    assert [(pull.on, pull.pull) for pull in result.explain("x", "y").rules] == [("a hidden cause", 3)]


def test_hard_rules_on_hidden_causes():
    assert jc.discover(tied_table(), extra_rules="!Confounded(A, B) .").hidden.empty
    assert ["a", "b"] in groups(jc.discover(tied_table(), extra_rules="Confounded('a', 'b') ."))
    parted = jc.discover(factor_table()[0], extra_rules="!Confounded('x0', 'x1') .")
    assert len(parted.hidden) == 15 and parted.matrix("Confounded").loc["x0", "x1"] == 0
    with pytest.raises(jc.InputError, match="Confounded"):
        jc.discover(tied_table(), extra_rules="3: !Confounded(A, B)", hidden=False)
    with pytest.raises(jc.InputError, match="cannot honour hidden"):
        jc.discover(tied_table(), "fges", hidden=False)


def test_hard_rules_on_edges_hold_around_ties():
    result = jc.discover(tied_table(), extra_rules="Adj('a', 'y') .\nCauses(+A, 'z') <= 0 .")
    assert frozenset("ay") in pairs(result) and not result.to_dag().in_degree["z"]


def test_threads_and_layout_change_nothing():
    table = pd.concat([factor_table(rows=3000)[0], tied_table(rows=3000)], axis=1)
    one, other = jc.discover(table, n_jobs=1), jc.discover(table.iloc[::-1, ::-1], n_jobs=2)
    assert len(groups(one)) == 2 and groups(one) == groups(other) and one.edges.equals(other.edges)


def test_files_keep_hidden_causes(tied, tmp_path):
    for kind in "json", "svg", "dot", "html", "txt", "dagitty":
        tied.save(tmp_path / f"r.{kind}")
    loaded = jc.load(tmp_path / "r.json")
    assert loaded.hidden.equals(tied.hidden) and loaded.pag().equals(tied.pag())
    text = {path.suffix[1:]: path.read_text() for path in tmp_path.iterdir()}
    assert "<ellipse" in text["svg"] and ">hidden1<" in text["html"] and "hidden1 [latent]" in text["dagitty"]
    assert "(hidden1)" in text["txt"] and "hidden1 --> y" in text["txt"]
    assert set(nx.nx_agraph.read_dot(tmp_path / "r.dot")["hidden1"]) == {"x", "y"}
    assert "hidden1" not in tied.plot(around="b").dot and "hidden1" in tied.plot(around="x").dot
    tied.save(tmp_path / "pag.txt", pag=True)
    assert "x <-> y" in (text := (tmp_path / "pag.txt").read_text()) and "hidden1" not in text


def test_a_hidden_cause_takes_no_name_of_a_column():
    assert set(jc.discover(tied_table().rename(columns={"a": "hidden1"})).hidden.hidden) == {"hidden2"}


def test_a_factor_of_more_columns_than_a_family_can_hold_is_still_checked():
    table = factor_table(size=75, rows=400)[0]
    result = jc.discover(table.assign(other=np.random.default_rng(9).normal(size=400)))
    assert len(result.hidden) == 75 and result.check().tests > 0

import json
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jointcausal as jc

METHODS = ["joint", "pc-psl", "cn-psl", "pc-stable", "triangle", "cn", "fci", "fges"]
ARCS = {("age", "dose mg"), ("sex", "dose mg"), ("dose mg", "income"), ("income", "weight")}


def test_edges_matrix_and_dag_agree(result, clinic):
    edges = result.edges
    assert set(zip(edges.source[edges.directed], edges.target[edges.directed], strict=True)) == ARCS
    assert edges[~edges.directed][["source", "target"]].to_numpy().tolist() == [["smoker", "stage"]]
    matrix = result.matrix()
    assert list(matrix) == list(matrix.index) == list(result.to_dag()) == [*clinic, "site"]
    assert set(nx.from_pandas_adjacency(matrix, nx.DiGraph).edges) == ARCS | {
        ("smoker", "stage"),
        ("stage", "smoker"),
    }
    assert set(result.to_dag().edges) > ARCS
    assert (result.n_rows, result.types.type["site"], result.types.levels["stage"]) == (400, "set aside", 3)


@pytest.mark.parametrize("labels", [[9, 10, 2, 0, 30, 4, 5], [("t", k) for k in range(7)]])
def test_labels_need_not_be_text(labels, clinic, tmp_path):
    jc.discover(clinic.set_axis(labels, axis=1), method="pc-stable").save(tmp_path / "r.json")
    result = jc.load(tmp_path / "r.json")
    assert list(result.matrix()) == labels
    assert result.to_dag().has_edge(labels[0], labels[1])
    assert result.explain(labels[1], labels[0]).source == labels[0]


def test_predicate_values(result, clinic):
    soft = jc.discover(clinic, method="pc-psl")
    assert soft.matrix("Causes").loc["age", "dose mg"] > soft.matrix("Causes").loc["dose mg", "age"]
    with pytest.raises(jc.InputError, match="Did you mean 'Causes'"):
        soft.matrix("Cause")
    with pytest.raises(jc.InputError, match="infers no predicates"):
        result.matrix("Causes")


def test_explanations_give_the_reason(result):
    assert "collider age -> dose mg <- sex" in str(result.explain("dose mg", "age"))
    assert "dose mg -> income <- weight, which the data do not show" in str(result.explain("income", "weight"))
    assert "undirected because" in str(result.explain("stage", "smoker"))
    assert "site was set aside (constant)" in str(result.explain("site", "age"))
    absent = result.explain("dose mg", "weight")
    assert (absent.adjacent, absent.tests[0].given[0], absent.tests[0].rows) == (False, "income", 400)
    assert "independent given income" in str(absent)
    with pytest.raises(jc.InputError, match="Did you mean 'income'"):
        result.explain("Income", "age")
    with pytest.raises(jc.InputError, match="twice"):
        result.explain("age", "age")


def test_explanations_name_the_knowledge(clinic):
    never = [("income", "weight"), ("weight", "income")]
    knowledge = jc.Knowledge([["smoker"], ["stage"]], never, [("sex", "smoker")])
    result = jc.discover(clinic, method="pc-stable", knowledge=knowledge)
    assert "smoker in an earlier tier than stage" in str(result.explain("stage", "smoker"))
    assert "forbids this edge" in str(result.explain("income", "weight"))
    assert "requires this edge" in str(result.explain("smoker", "sex"))


def test_a_users_rule_pulls_in_its_direction(clinic):
    hints = {"Hint": pd.DataFrame([("stage", "smoker")])}
    result = jc.discover(clinic, method="pc-psl", extra_rules="7: Hint(A,B) -> Causes(A,B) ^2", facts=hints)
    explanation = result.explain("smoker", "stage")
    (pull,) = (pull for pull in explanation.rules if "Hint" in pull.rule)
    assert (explanation.source, pull.on, pull.pull > 0) == ("stage", "stage -> smoker", True)
    assert explanation.forward > explanation.backward


def test_a_hard_rule_shows_as_hard(clinic, tmp_path):
    jc.discover(clinic, extra_rules="!Adj('income', 'weight') .").save(tmp_path / "r.json")
    assert "-hard on the edge" in str(jc.load(tmp_path / "r.json").explain("income", "weight"))


@pytest.mark.parametrize("method", METHODS)
def test_json_loads_back_whole(method, clinic, tmp_path):
    knowledge = jc.Knowledge([["age", "sex"], ["income"]], [("weight", "stage")], [("smoker", "stage")], [0])
    result = jc.discover(clinic, method=method, knowledge=knowledge, seed=3)
    result.save(tmp_path / "r.json")
    json.loads((tmp_path / "r.json").read_text(), parse_constant=pytest.fail)
    loaded = jc.load(tmp_path / "r.json")
    for name in "edges", "near_misses", "types":
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(result, name))
    for name in result.findings.values:
        pd.testing.assert_frame_equal(loaded.matrix(name), result.matrix(name))
    assert (loaded.constraints.forbidden == result.constraints.forbidden).all()
    assert (loaded.settings["seed"], loaded.n_tests, loaded.columns) == (3, result.n_tests, result.columns)
    assert loaded.to_dag().edges == result.to_dag().edges
    for a, b in nx.complete_graph(list(clinic)).edges:
        explanation = loaded.explain(a, b)
        assert str(explanation) == str(result.explain(a, b))
        assert explanation.adjacent == result.to_dag().to_undirected().has_edge(a, b)
        assert explanation.reasons
        assert " nan" not in str(explanation)


@pytest.mark.parametrize("name", ["result_v1.json", "result_v1_joint.json"])
def test_version_1_opens_whole(name, tmp_path):
    path = Path(__file__).with_name(name)
    old = json.loads(path.read_text())
    jc.load(path).save(tmp_path / "again.json")
    new = json.loads((tmp_path / "again.json").read_text())

    def holds(new, old):
        if isinstance(old, dict):
            return all(holds(new[key], part) for key, part in old.items())
        return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old

    assert new["version"] == 2 and [ends[1] for ends in new["graph"]["reasons"]] == old["graph"]["reasons"]
    assert holds(new, {key: part for key, part in old.items() if key not in ("version", "written_by", "graph")})
    for edge in old["edges"]:
        explanation = jc.load(path).explain(edge["target"], edge["source"])
        assert explanation.tests and explanation.directed == edge["directed"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "version 3"),
        ({"format": "other"}, "not a result"),
        ({"dag": [[0, 99]]}, "damaged"),
        ({"columns": None}, "damaged"),
        ({"pairs": {"a": [0]}}, "damaged"),
        (None, "not a result saved as JSON"),
    ],
)
def test_faulty_json_is_refused(change, message, result, tmp_path):
    path = tmp_path / "r.json"
    result.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change) if change else path.read_text()[:300])
    with pytest.raises(jc.InputError, match=message):
        jc.load(path)


def test_the_estimator(clinic, result):
    from pgmpy.base import PDAG
    from sklearn.base import clone

    estimator = clone(jc.CausalDiscovery(alpha=0.5).set_params(method="pc-stable", alpha=0.01)).fit(clinic)
    assert estimator.adjacency_matrix_.equals(result.matrix().drop(index="site", columns="site"))
    assert isinstance(estimator.causal_graph_, PDAG)
    assert (estimator.n_features_in_, list(estimator.feature_names_in_)) == (7, list(clinic))
    assert set(estimator.fit(np.array(clinic[["age", "weight"]])).causal_graph_) == {0, 1}

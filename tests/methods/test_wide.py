"""Very wide tables, and the neighbourhood of a few of their columns."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import jointcausal as jc
from jointcausal import simulate, tuning
from jointcausal.api import memory
from jointcausal.cli import app

DAG = simulate.random_dag(400, 3, seed=2)
FRAME = simulate.linear_gaussian(DAG, 600, weights=(0.5, 1), seed=2)
CENTRE = max(DAG, key=lambda node: min(DAG.in_degree[node], DAG.out_degree[node]))


def neighbours(result, column):
    return set(result.to_dag().to_undirected()[column])


@pytest.fixture(scope="module")
def local():
    return jc.discover(FRAME, around=[CENTRE])


def test_the_shortcuts_for_wide_tables_keep_lines_and_curves(monkeypatch):
    monkeypatch.setattr(tuning, "WIDE", 100)
    monkeypatch.setattr("jointcausal.stats.moments._MOST_FINE", 100)
    frame = FRAME.assign(turn=FRAME.X1**2 + np.random.default_rng(0).normal(size=600))
    result = jc.discover(frame, n_jobs=1)
    assert result.report["moral_edges"] == 0
    assert jc.graph.shd(result, nx.DiGraph([*DAG.edges, ("X1", "turn")])) < 0.04 * len(DAG.edges)
    assert neighbours(result, "turn") == {"X1"}
    assert result.edges.equals(jc.discover(frame, n_jobs=7).edges)


def test_around_finds_the_blanket_and_no_more(local):
    blanket = {CENTRE, *nx.moral_graph(DAG)[CENTRE]}
    assert blanket <= set(local.labels) and len(local.labels) <= len(blanket) + 3
    assert set(local.to_dag().edges) == set(DAG.subgraph(local.labels).edges)


def test_picking_from_many_columns_makes_no_chance_edges():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3000)))
    assert sum(len(jc.discover(noise, around=column).edges) for column in range(8)) == 0


def test_a_hub_is_not_taken_for_a_hidden_cause():
    dag = simulate.random_dag(300, 2, seed=1)
    dag.add_edges_from(("TP53", node) for node in list(dag)[:150])
    result = jc.discover(simulate.linear_gaussian(dag, 500, weights=(0.5, 1), seed=1), around="TP53")
    assert len(neighbours(result, "TP53") & set(dag["TP53"])) > 135


def test_around_sees_curves_categories_and_gaps():
    random = np.random.default_rng(0)
    frame = FRAME.assign(
        turn=FRAME[CENTRE] ** 2 + random.normal(size=600),
        word=np.array(["low", "mid", "high"])[np.digitize(FRAME[CENTRE] + random.normal(size=600), [-0.7, 0.7])],
    )
    result = jc.discover(frame.mask(random.random(frame.shape) < 0.02), around=CENTRE)
    assert neighbours(result, CENTRE) == {"turn", "word", *DAG.to_undirected()[CENTRE]}


def test_knowledge_and_facts_may_name_any_column():
    far, other = [node for node in DAG if not DAG.degree[node]][:2]
    result = jc.discover(
        FRAME,
        around=CENTRE,
        knowledge=jc.Knowledge(required=[(far, CENTRE)], forbidden=[("X1", "X2")]),
        extra_rules="40: Sure(A, B) -> Causes(A, B)",
        facts={"Sure": [(other, CENTRE), ("X3", "X4")]},
    )
    assert {far, other} <= set(result.to_dag().pred[CENTRE])


def test_a_neighbourhood_is_saved_and_claims_nothing_beyond_itself(local, tmp_path):
    for kind in "json", "html", "svg":
        local.save(tmp_path / f"local.{kind}")
    loaded, (a, b) = jc.load(tmp_path / "local.json"), local.edges.iloc[0, :2]
    assert loaded.edges.equals(local.edges) and str(loaded.explain(a, b)) == str(local.explain(a, b))
    with pytest.raises(jc.InputError, match="not in the neighbourhood"):
        loaded.explain(a, min(set(DAG) - set(local.labels)))
    for ask in local.check, lambda: local.effect(a, b), lambda: loaded.adjustment(a, b):
        with pytest.raises(jc.InputError, match="only a neighbourhood"):
            ask()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"around": "x_1"}, "Did you mean 'X1'"),
        ({"around": []}, "names no column"),
        ({"around": "X1", "types": {"X1": "ignore"}}, "set aside"),
        ({"around": "X1", "time": True}, "rows in time"),
        ({"around": "X1", "method": "fges"}, "cannot honour around"),
    ],
)
def test_around_is_checked(options, message):
    with pytest.raises(jc.InputError, match=message):
        jc.discover(FRAME.iloc[:, :5], **options)


def test_the_command_takes_around():
    done = CliRunner().invoke(app, ["discover", "data/lucas.csv", "--around", "Anxiety"], catch_exceptions=False)
    assert "Peer_Pressure" in done.output and "Coughing" not in done.output


def test_a_run_that_cannot_fit_is_refused_before_it_starts(monkeypatch, tmp_path):
    (limit := tmp_path / "memory.max").write_text("1000000\n")
    monkeypatch.setattr(memory, "_GROUP_LIMIT", limit)
    monkeypatch.setattr(memory, "_SMALL", 0)
    stages = []
    with pytest.raises(jc.InputError, match=r"400 columns by 600 rows need about .* `around`"):
        jc.discover(FRAME, progress=stages.append)
    assert stages == ["reading the table"]


def test_memory_that_runs_out_later_is_explained(monkeypatch):
    monkeypatch.setattr("jointcausal.stats.moments._expand", lambda *_: np.empty(1 << 60, np.uint8))
    with pytest.raises(jc.InputError, match="memory ran out"):
        jc.discover(FRAME)


def test_a_factor_under_many_columns_is_found_before_the_search_roams():
    random, stages = np.random.default_rng(0), []
    frame = FRAME.join(pd.DataFrame(random.normal(size=(600, 20))).add_prefix("noise"))
    frame += random.normal(size=(600, 2)) @ random.normal(0, 0.6, (2, 420))
    result = jc.discover(frame, progress=stages.append)
    assert result.hidden.hidden.nunique() == 2 and jc.graph.shd(result, DAG) < 0.1 * len(DAG.edges)
    assert stages.index("fitting hidden causes") < stages.index("searching, stage 1")

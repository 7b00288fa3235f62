import os
import signal
import subprocess
import sys
import threading

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jointcausal as jc
from jointcausal import graph, simulate
from jointcausal.errors import ConvergenceWarning
from jointcausal.experiments import lucas

KINDS = {"gaussian": simulate.linear_gaussian, "mixed": simulate.lee_hastie, "discrete": simulate.discrete}
every_kind = pytest.mark.parametrize("kind", KINDS)


def example(kind, size=20, rows=2000, seed=0, degree=2.5):
    dag = simulate.random_dag(size, degree, seed=seed)
    return dag, KINDS[kind](dag, rows, seed=seed)


def with_gaps(frame, share=0.1):
    return frame.mask(np.random.default_rng(0).random(frame.shape) < share)


def test_exact_on_the_original_lucas(shared):
    result = jc.discover(shared / "data/lucas/lucas0_train.csv")
    assert graph.shd(result, nx.DiGraph(lucas.true_arcs())) == 0


@every_kind
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_recovers_simulated_graphs_as_valid_classes(kind, gaps):
    errors = 0
    for seed in range(3):
        dag, frame = example(kind, rows=4000, seed=seed)
        result = jc.discover(with_gaps(frame, gaps))
        assert nx.is_directed_acyclic_graph(result.to_dag())
        assert graph.shd(result, result.to_dag()) == 0
        errors += graph.shd(result, dag)
    assert errors <= 9  # among 75 edges


@every_kind
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_same_result_whatever_the_layout(kind, gaps):
    frame = with_gaps(example(kind, rows=200, degree=4)[1], gaps)  # few rows, so that many edges are in doubt
    other = frame.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    for name, column in other.items():
        if column.dtype.kind == "f":
            other[name] = 3 - 1000 * column
        else:
            other[name] = column.cat.rename_categories(lambda level: f"level {ord('z') - ord(level)}")
    expected, found = jc.discover(frame, n_jobs=1).edges, jc.discover(other, n_jobs=3).edges
    pd.testing.assert_frame_equal(found, expected, atol=0.01)


def test_same_result_whatever_the_hash_seed():
    script = (
        "import jointcausal as jc;"
        "frame = jc.simulate.lee_hastie(jc.simulate.random_dag(20, 4), 150);"
        "print(jc.discover(frame, extra_rules='3: Causes(+A, B) <= 2').edges.to_csv())"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second and first.count(b"\n") > 10


@every_kind
def test_independent_columns_stay_apart(kind):
    edges = [len(jc.discover(example(kind, 100, 500, seed, degree=0)[1]).edges) for seed in range(4)]
    assert np.mean(edges) <= 1


def test_mostly_empty_columns_invent_no_edges():
    frame = example("gaussian", 30, 1000, degree=0)[1]
    assert len(jc.discover(with_gaps(frame, 0.7)).edges) <= 1


def test_confidence_tracks_the_truth():
    confidence, true = [], []
    for seed in range(4):
        dag, frame = example("gaussian", 40, 120, seed)
        result = jc.discover(frame)
        pairs = pd.concat([result.edges, result.near_misses])
        confidence += list(pairs.confidence)
        true += [dag.has_edge(a, b) or dag.has_edge(b, a) for a, b in zip(pairs.source, pairs.target, strict=True)]
    confidence, true = np.array(confidence), np.array(true)
    assert true[confidence > 0.9].mean() > 0.9
    assert 0.05 < true[confidence < 0.5].mean() < 0.5


@every_kind
@pytest.mark.parametrize("target", ["a", "b"])
def test_an_intervention_directs_an_edge(kind, target):
    rng = np.random.default_rng(0)
    is_set = np.arange(2000) >= 1000
    a = rng.normal(size=2000) + (is_set if target == "a" else 0)
    b = np.where(is_set & (target == "b"), 0, 1.5 * a) + rng.normal(size=2000)
    frame = pd.DataFrame({"a": a > 0 if kind == "discrete" else a, "b": b if kind == "gaussian" else b > 0})
    assert not jc.discover(frame[~is_set]).edges.directed.any()
    edges = jc.discover(frame, interventions={target: is_set}).edges
    assert edges[["source", "target", "directed_by"]].to_numpy().tolist() == [["a", "b", "intervention"]]


@every_kind
def test_obeys_knowledge_that_the_data_deny(kind):
    dag, frame = example(kind)
    order = list(nx.topological_sort(dag))[::-1]
    absent = next((a, b) for a in order[:10] for b in order[10:] if not dag.has_edge(b, a))
    present = next(iter(dag.edges))
    knowledge = jc.Knowledge([order[:10], order[10:]], [present, present[::-1]], [absent])
    result = jc.discover(frame, knowledge=knowledge)
    matrix = result.matrix()
    assert not matrix.loc[order[10:], order[:10]].to_numpy().any()
    assert matrix.loc[absent] == 1
    assert matrix.loc[present] == matrix.loc[present[::-1]] == 0


def test_a_hub_with_more_children_than_slots():
    dag = nx.DiGraph([("hub", f"child {number}") for number in range(90)])
    assert graph.shd(jc.discover(simulate.linear_gaussian(dag, 2000)), dag) <= 2


def test_long_tables():
    for kind in KINDS:
        dag, frame = example(kind, 8, 45_000)
        assert graph.shd(jc.discover(with_gaps(frame, 0.02), hidden=False), dag) == 0


def test_more_columns_than_rows():
    result = jc.discover(example("mixed", 60, 25)[1])
    assert np.isfinite(result.edges[["confidence", "gain"]]).all(axis=None)
    assert len(result.edges) < 60


def test_a_time_limit_gives_a_graph_within_the_knowledge():
    frame = example("gaussian")[1]
    with pytest.warns(ConvergenceWarning, match="time_limit"):
        result = jc.discover(frame, time_limit=1e-6, knowledge=jc.Knowledge(required=[("X1", "X2")]))
    assert result.report["stopped_early"]
    assert result.to_dag().has_edge("X1", "X2") and len(result.edges) > 10


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_interrupt_ends_the_search_and_its_threads():
    frame, before = example("gaussian", 60, 300, degree=5)[1], set(threading.enumerate())
    timer = threading.Timer(0.02, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        jc.discover(frame, effort=1000, progress=lambda stage: stage == "searching, stage 2" and timer.start())
    for thread in set(threading.enumerate()) - before:
        if thread.ident:  # the interrupt may have come before it could start
            thread.join(60)
        assert not thread.is_alive()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "pc-stable", "interventions": {}}, "cannot honour interventions"),
        ({"method": "fges", "alpha": 0.05}, "cannot honour alpha"),
        ({"method": "jiont"}, "Did you mean 'joint'"),
        ({"efort": 2}, "Did you mean 'effort'"),
        ({"effort": 0}, "effort must be"),
        ({"alpha": 2}, "alpha must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"interventions": {"X1": [True]}}, "'X1' must hold True or False for each of the 50 rows"),
        ({"interventions": {"x1": np.ones(50, bool)}}, "Did you mean 'X1'"),
        ({"moral_graph": nx.Graph([("X1", "X2")])}, "no node for 'X3'"),
        ({"moral_graph": nx.Graph([("X1", "Y")])}, "'Y' is not a column"),
        ({"rules": "absent.psl"}, "absent.psl"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(jc.InputError, match=message):
        jc.discover(example("gaussian", 3, 50, degree=1)[1], **options)

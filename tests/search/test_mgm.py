from itertools import combinations

import cvxpy as cp
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jointcausal as jc
from jointcausal import simulate
from jointcausal.search.mgm import moral_graph, screen
from jointcausal.stats.moments import moments
from jointcausal.stats.view import view_of
from jointcausal.table import prepare


def pairs(edges):
    return set(map(frozenset, edges))


def published_problem(frame, lambdas):
    """Lee and Hastie's objective, with an indicator for every level. Returns its minimum and block norms."""
    discrete = {name: frame[name].dtype == "category" for name in frame}
    columns, weight = {}, {}
    for name, column in frame.items():
        if discrete[name]:
            columns[name] = pd.get_dummies(column).to_numpy(float)
            share = columns[name].mean(axis=0)
            weight[name] = np.sqrt(share @ (1 - share))
        else:
            columns[name], weight[name] = (
                ((column - column.mean()) / column.std(ddof=0)).to_numpy()[:, None],
                1,
            )
    blocks = {(a, b): cp.Variable((columns[a].shape[1], columns[b].shape[1])) for a, b in combinations(frame, 2)}
    total = sum(
        lambdas[int(discrete[a]) + int(discrete[b])] * weight[a] * weight[b] * cp.norm(block, "fro")
        for (a, b), block in blocks.items()
    )
    for name, own in columns.items():
        linear = np.ones((len(frame), 1)) @ cp.Variable((1, own.shape[1]))
        linear += sum(columns[a] @ block for (a, b), block in blocks.items() if b == name)
        linear += sum(columns[b] @ block.T for (a, b), block in blocks.items() if a == name)
        if discrete[name]:
            total += (cp.sum(cp.log_sum_exp(linear, axis=1)) - cp.sum(cp.multiply(own, linear))) / len(frame)
        else:
            precision = cp.Variable()
            total += (cp.quad_over_lin(precision * own - linear, precision) / len(frame) - cp.log(precision)) / 2
    minimum = cp.Problem(cp.Minimize(total)).solve(cp.CLARABEL)
    return minimum, {frozenset(pair): np.linalg.norm(block.value) for pair, block in blocks.items()}


@pytest.mark.parametrize(
    ("share", "lambdas"), [(0, (0.2,) * 3), (0.5, (0.1, 0.2, 0.3)), (0.5, (0.3, 0.08, 0.1)), (1, (0.15,) * 3)]
)
def test_the_optimum_is_cvxpys(share, lambdas):
    frame = simulate.lee_hastie(simulate.random_dag(6, 2), 90, discrete_share=share, levels=(2, 4), seed=5)
    model = jc.mgm(frame, lambdas, types=dict.fromkeys(frame.select_dtypes(float), "raw"))
    minimum, norms = published_problem(frame, lambdas)
    assert model.converged
    assert model.objective == pytest.approx(minimum, abs=1e-5)
    ours = {frozenset((a, b)): np.linalg.norm(block) for a, b, block in model.graph.edges(data="parameters")}
    assert 0 < len(ours) < 15
    assert {pair: ours.get(pair, 0) for pair in norms} == pytest.approx(norms, abs=5e-3)


def test_parameters_are_laid_out_by_level():
    rng = np.random.default_rng(0)
    group = rng.choice(["low", "mid", "high"], 400)
    graph = jc.mgm(pd.DataFrame({"z": group, "a": rng.normal(size=400) + 2 * (group == "high")})).graph
    block = graph.edges["z", "a"]["parameters"]
    assert block.shape == (3, 1)
    assert graph.nodes["z"]["levels"][block.argmax()] == "high"


@pytest.fixture(scope="module")
def mixed():
    dag = simulate.random_dag(40, 3, seed=1)
    return dag, simulate.lee_hastie(dag, 2000, seed=1)


def test_the_default_keeps_the_true_edges_and_few_others(mixed):
    dag, frame = mixed
    table = view_of(prepare(frame)[0])
    for edges in moral_graph(table), screen(moments(table)):
        found = pairs(np.array(table.names)[edges].tolist())
        assert len(found & pairs(dag.edges)) >= 0.95 * len(dag.edges)
        assert len(found) <= 2 * len(nx.moral_graph(dag).edges)


def test_the_screen_takes_marginal_dependence_when_late_or_for_many_levels():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.integers(0, 80, 4000), "b": rng.normal(size=4000)})
    frame["c"] = frame.a / 20 + frame.b + rng.normal(size=4000)
    numbers, wide = (moments(view_of(prepare(frame, {"a": kind})[0])) for kind in ("continuous", "discrete"))
    assert screen(numbers, 1e-4).tolist() == [[0, 1], [0, 2], [1, 2]]
    assert screen(numbers, 1e-4, deadline=0).tolist() == screen(wide, 1e-4).tolist() == [[0, 2], [1, 2]]


def test_steps_keeps_a_sparser_graph_with_a_penalty_for_each_type(mixed):
    dag, frame = mixed
    model = jc.mgm(frame[:600], "steps")
    found = pairs(model.graph.edges)
    assert len(set(model.penalty)) > 1
    assert len(found & pairs(nx.moral_graph(dag).edges)) >= 0.8 * len(found)
    assert len(found & pairs(dag.edges)) >= 0.75 * len(dag.edges)


def test_order_coding_and_threads_do_not_matter(mixed):
    _, frame = mixed
    frame = pd.concat([frame] * 4, ignore_index=True)  # enough rows to share out
    other = frame.iloc[::-1, ::-1].copy()
    for name in other.select_dtypes("category"):
        other[name] = other[name].astype(str).map(dict(zip("abcde", "qzmak", strict=True)))
    assert pairs(jc.mgm(frame, n_jobs=1).graph.edges) == pairs(jc.mgm(other, n_jobs=2).graph.edges)


@pytest.mark.filterwarnings("ignore::jointcausal.DataWarning")
@pytest.mark.parametrize("penalty", ["auto", "steps", 0.2])
def test_rare_levels_copies_and_more_columns_than_rows_stay_finite(penalty):
    frame = simulate.lee_hastie(simulate.random_dag(36, 2), 30)
    frame["rare"] = ["yes"] + ["no"] * 29  # constant in some subsamples
    frame["copy"] = frame["X1"]
    model = jc.mgm(frame, penalty)
    assert model.converged
    assert np.isfinite([model.objective, *model.edges.weight]).all()
    assert list(model.graph) == list(frame)


@pytest.mark.parametrize("penalty", [0, -1, "bic", (0.1, 0.2), float("nan"), None])
def test_a_bad_penalty_is_refused(mixed, penalty):
    with pytest.raises(jc.InputError, match="penalty"):
        jc.mgm(mixed[1], penalty)


def test_gaps_are_neither_a_level_nor_a_zero():
    dag = simulate.random_dag(15, 2, seed=2)
    frame = simulate.lee_hastie(dag, 1500, seed=2)
    rng = np.random.default_rng(0)
    unrelated = pd.DataFrame(rng.choice(["a", "b"], (1500, 2)), columns=["u", "v"])
    gappy = frame.mask(rng.random(frame.shape) < 0.1).join(unrelated[rng.random(1500) < 0.6])  # gaps together
    for learn in lambda data: jc.mgm(data, 0.15).graph, lambda data: jc.discover(data, "fges").to_dag():
        found, whole = pairs(learn(gappy).edges), pairs(learn(frame).edges)
        assert frozenset("uv") not in found
        assert len(whole & pairs(dag.edges) - found) <= 1


def test_a_long_sorted_table_reaches_the_optimum_of_all_its_rows(monkeypatch):
    frame = simulate.lee_hastie(simulate.random_dag(12, 3, seed=1), 30_000, seed=1)
    frame = frame.sort_values(list(frame.select_dtypes("category")))
    exact = jc.mgm(frame, 0.02)
    monkeypatch.setattr("jointcausal.search.mgm.mixed._SAMPLE", 1000)
    monkeypatch.setattr("jointcausal.search.mgm.mixed._CHUNK_CELLS", 1)
    sampled = jc.mgm(frame, 0.02)
    assert sampled.converged and sampled.objective == pytest.approx(exact.objective, abs=1e-5)
    assert len(nx.symmetric_difference(sampled.graph, exact.graph).edges) <= 1

"""Curves, products and directions from shape."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import jointcausal as jc
from jointcausal import graph, simulate

pytestmark = pytest.mark.filterwarnings("ignore::jointcausal.DataWarning")


def errors(result, dag):
    """An undirected edge is half wrong."""
    wrong = result.matrix().to_numpy() != nx.to_numpy_array(dag, result.labels)
    skeleton = dag.to_undirected()
    undirected = [not directed and skeleton.has_edge(a, b) for a, b, directed in result.edges.iloc[:, :3].to_numpy()]
    return (wrong | wrong.T).sum() / 2 - sum(undirected) / 2


@pytest.mark.parametrize(
    "options",
    [{}, {"curves": 0, "noise": "exponential"}, {"products": 0.7}, {"spread": 0.7, "noise": "any"}, {"scales": 0.6}],
)
def test_recovers_the_dag_itself(options):
    dags = [simulate.random_dag(15, 3, seed=seed) for seed in range(3)]
    frames = [simulate.curved(dag, 1500, seed=seed, **options) for seed, dag in enumerate(dags)]
    assert sum(errors(jc.discover(frame), dag) for frame, dag in zip(frames, dags, strict=True)) <= 6  # of 66 edges


def test_a_cohort_beats_straight_lines():
    dag = simulate.random_dag(25, 3)
    frame = simulate.cohort(dag, 4000)
    assert errors(jc.discover(frame), dag) < 0.6 * errors(jc.discover(frame, linear=True), dag)


def bowl(rows=800):
    rng = np.random.default_rng(0)
    heat = rng.uniform(-5, 35, rows)
    return pd.DataFrame(
        {"heat": heat, "load": (heat - 15) ** 2 / 40 + rng.normal(size=rows), "other": rng.normal(size=rows)}
    )


def test_a_u_is_found_directed_and_explained(tmp_path):
    result = jc.discover(bowl())
    assert result.edges[["source", "target", "directed_by", "curved"]].to_numpy().tolist() == [
        ["heat", "load", "shape", True]
    ]
    assert 0.7 < result.edges.forward[0] < 0.9  # one pair alone is no surer than real pairs are
    assert "falls and then rises" in str(result.explain("heat", "load"))
    assert graph.shd(result, nx.DiGraph([("heat", "load")])) == 0 < graph.shd(result, nx.DiGraph([("load", "heat")]))
    chart = result.plot_effect("heat", "load")
    heat, fitted = chart.figure.axes[0].lines[0].get_data()
    np.testing.assert_allclose(fitted, (heat - 15) ** 2 / 40, atol=0.5)
    chart.save(tmp_path / "effect.svg")
    with pytest.raises(jc.InputError, match="'load' is no cause of 'heat'"):
        result.plot_effect("load", "heat")


def test_every_kind_of_edge_can_be_drawn():
    result = jc.discover(simulate.cohort(simulate.random_dag(14, 3, seed=3), 800, seed=2).add_prefix("$_"))
    for cause, outcome in result.to_dag().edges:
        assert np.isfinite(result.plot_effect(cause, outcome).figure.axes[0].lines[0].get_ydata()).all()
    assert result.plot_effect(cause, outcome).render("png").startswith(b"\x89PNG")


def test_linear_gives_lines_and_no_direction_from_shape():
    assert jc.discover(bowl(), linear=True).edges.empty
    frame = simulate.linear_gaussian(nx.path_graph("abc", nx.DiGraph), 2000, weights=(0.6, 1), noise="uniform")
    assert jc.discover(frame).edges.directed.all()
    assert not jc.discover(frame, linear=True).edges[["directed", "curved"]].any(axis=None)


@pytest.mark.parametrize(
    "join",
    [lambda a, b, e: a * b + e, lambda a, b, e: a + a * b + e, lambda a, b, e: (a > 0) ^ (b > 0) ^ (e > 1.5)],
)
def test_parents_that_matter_only_together(join):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 20))).add_prefix("x")
    edges = jc.discover(frame.assign(x0=join(frame.x1, frame.x2, frame.x0))).edges
    assert edges[["source", "target", "curved"]].to_numpy().tolist() == [["x1", "x0", True], ["x2", "x0", True]]


def test_a_parent_that_changes_only_the_spread():
    x, noise, other = np.random.default_rng(0).normal(size=(3, 1000))
    result = jc.discover(
        pd.DataFrame({"x": x, "y": noise * np.exp(x / 2), "z": other}), knowledge=jc.Knowledge([["x"], ["y"]])
    )
    assert len(result.edges) == 1 and "The spread of y changes with x" in str(result.explain("x", "y"))


RECORDINGS = {
    "rounded": lambda z: (1.5 * z).round(),
    "bounded": lambda z: z.clip(-0.4, 1.5),
    "cubed": lambda z: z**3,
    "skewed and rounded": lambda z: np.exp(1 + z).round(),
    "a share": stats.norm.cdf,
    "yes or no": lambda z: z > 0.5,
}


@pytest.mark.parametrize("recording", RECORDINGS)
@pytest.mark.parametrize("rows", [400, 5000])
def test_no_direction_comes_from_how_a_gaussian_was_recorded(recording, rows):
    frames = (
        simulate.linear_gaussian(nx.path_graph("abc", nx.DiGraph), rows, weights=(0.7, 1), seed=seed)
        for seed in range(6)
    )
    assert (
        sum(jc.discover(frame.assign(a=RECORDINGS[recording](frame.a))).edges.directed.any() for frame in frames) <= 1
    )


def test_strengths_are_the_regressions_slopes():
    rng = np.random.default_rng(0)
    x, arm = rng.normal(size=4000), rng.choice(["control", "drug"], 4000)
    causes = sm.add_constant(np.column_stack([arm == "drug", stats.zscore(x)]))
    eta = 0.5 * x - 0.8 * (arm == "drug")
    frame = pd.DataFrame(
        {"arm": arm, "x": 9 * x, "ill": eta + rng.logistic(size=4000) > 0, "lab": eta + rng.normal(size=4000)}
    ).assign(visits=rng.poisson(np.exp(eta)))
    edges = jc.discover(frame).edges.set_index(["target", "source"])
    expected = {
        "ill": sm.Logit(frame.ill, causes).fit(disp=False),
        "lab": sm.OLS(stats.zscore(frame.lab), causes).fit(),
        "visits": sm.Poisson(frame.visits, causes).fit(disp=False),
    }
    for name, fit in expected.items():
        np.testing.assert_allclose(edges.strength[name], np.asarray(fit.params)[1:], rtol=0.05)
    assert not edges.curved.any()


@pytest.mark.parametrize("method", ["pc-stable", "triangle", "cn", "cn-psl"])
def test_the_nonlinear_test_finds_curves(method):
    dag = simulate.random_dag(10, 2, seed=1)
    frame = simulate.curved(dag, 1000, curves=1, seed=1)
    curved, straight = (graph.compare(jc.discover(frame, method, test=test), dag) for test in ("nonlinear", None))
    assert curved.adjacency_f1 >= 0.9 and curved.adjacency_f1 > straight.adjacency_f1

"""Ratings, counts, codes and costs: each kind of column gets a likelihood that suits it."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jointcausal as jc
from jointcausal import graph, simulate

PATH = nx.path_graph("vwxyz", nx.DiGraph)
pytestmark = pytest.mark.filterwarnings("ignore::jointcausal.DataWarning")


def pairs(result):
    return {"".join(sorted(ends)) for ends in zip(result.edges.source, result.edges.target, strict=True)}


def answers(seed, rows=250, points=7):
    latent = simulate.linear_gaussian(PATH, rows, weights=(0.5, 0.6), seed=seed)
    return latent.apply(lambda column: 1 + np.digitize(column, np.linspace(-1.5, 1.5, points - 1)))


@pytest.mark.parametrize("method", ["joint", "fges", "pc-stable", "cn-psl"])
@pytest.mark.parametrize("worded", [False, True])
def test_the_order_of_ratings_is_used(method, worded):
    words, found, unordered = pd.CategoricalDtype(list("ZYXWVUT"), ordered=True), 0, 0
    for seed in range(5):
        frame = answers(seed)
        unordered += len(pairs(jc.discover(frame, method, types="discrete")) ^ {"vw", "wx", "xy", "yz"})
        result = jc.discover(
            frame.apply(lambda c: pd.Categorical.from_codes(c - 1, dtype=words)) if worded else frame, method
        )
        found += len(pairs(result) ^ {"vw", "wx", "xy", "yz"})
        assert set(result.types.type) == {"ordinal"}
    assert found <= 2 and found < unordered


def test_types_show_what_the_score_chose():
    rng = np.random.default_rng(0)
    x, site = rng.normal(size=2000), rng.integers(0, 15, 2000)
    frame = pd.DataFrame(
        {
            "x": x + rng.normal(size=15)[site],
            "site": site + 1,
            "visits": rng.poisson(np.exp(0.5 + 0.6 * x)),
            "pain": 1 + np.digitize(x + rng.logistic(size=2000), [-2, -1, 1, 2]),
            "cost": (x + rng.logistic(size=2000) > 1) * rng.lognormal(x / 2 + 5),
        }
    )
    types = jc.discover(frame, knowledge=jc.Knowledge([["site"], ["x"], ["visits", "pain", "cost"]])).types
    assert types.type.tolist() == ["continuous", "discrete", "count", "ordinal", "continuous"]
    assert types.family.tolist()[2:] == ["negative binomial", "cumulative logit", "mostly one value"]


def test_codes_in_no_order_explain_their_effects():
    rng = np.random.default_rng(1)
    ward = rng.integers(0, 18, 900)
    frame = pd.DataFrame({"w": ward} | {name: 2 * rng.normal(size=18)[ward] + rng.normal(size=900) for name in "xyz"})
    assert pairs(jc.discover(frame)) == {"wx", "wy", "wz"}


UNRELATED = {
    "mostly zero": lambda rng: (rng.random((80, 15)) < 0.12) * rng.lognormal(2, 1.5, (80, 15)),
    "many words": lambda rng: rng.integers(0, 40, (400, 8)).astype(str).astype(object) + "w",
    "few rows": lambda rng: np.hstack([rng.integers(0, 8, (32, 15)), rng.normal(size=(32, 15))]),
    "long tails": lambda rng: rng.standard_t(2, (300, 20)),
    "counts": lambda rng: rng.negative_binomial(0.3, 0.1, (200, 20)),
}


@pytest.mark.parametrize("kind", UNRELATED)
def test_unrelated_columns_of_any_kind_stay_apart(kind):
    assert sum(len(jc.discover(UNRELATED[kind](np.random.default_rng(seed))).edges) for seed in range(6)) <= 3


def test_an_unrelated_measurement_leaves_a_discrete_table_alone():
    frame = simulate.discrete(simulate.random_dag(25, 3, seed=4), 3000, seed=4)
    beside = jc.discover(frame.assign(extra=np.random.default_rng(0).normal(size=3000))).matrix()
    assert graph.shd(beside.drop(index="extra", columns="extra"), jc.discover(frame)) <= 2


def test_every_row_of_a_long_mixed_table_counts():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200_000)
    frame = pd.DataFrame({"x": x, "y": 0.05 * x + rng.logistic(size=len(x)) > 0, "z": rng.integers(0, 3, len(x))})
    assert pairs(jc.discover(frame)) == {"xy"}


@pytest.mark.parametrize("method", ["joint", "fges"])
def test_no_gain_is_more_than_a_column_has_to_tell(method):
    rng = np.random.default_rng(0)
    group = rng.integers(0, 2, 200)
    frame = pd.DataFrame({"group": group, "dose": group + 1e-4 * rng.normal(size=200), "age": rng.normal(size=200)})
    assert 50 < jc.discover(frame, method).edges.gain.max() < 0.01 + 200 * stats.entropy(np.bincount(group))


def test_a_few_shared_refusals_are_worth_a_few_nats():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.choice(["no", "yes"], (800, 5)), dtype=object).assign(age=rng.normal(size=800))
    frame.iloc[:4, :5] = "declined"
    assert jc.discover(frame).edges.gain.max() < 4 * np.log(800)


def test_a_rule_for_edges_does_not_feed_on_itself():
    frame = simulate.linear_gaussian(simulate.random_dag(60, 3), 100, weights=(0.2, 0.5))
    results = [jc.discover(frame, extra_rules=f"{weight}: Candidate(A, B) -> Adj(A, B)") for weight in (0, 1, 3)]
    plain, *favoured = (len(result.edges) for result in results)
    assert plain < min(favoured) <= max(favoured) < 4 * plain
    assert results[1].report["edge_cost"] > results[0].report["edge_cost"] - 1


def test_many_edges_by_a_list_leave_the_cost_of_the_others():
    frame = simulate.linear_gaussian(simulate.random_dag(40, 1), 300)
    listed = [(a, b) for at, a in enumerate(frame) for b in frame.columns[at + 1 : at + 4]]
    result = jc.discover(frame, extra_rules="50: Listed(A, B) -> Adj(A, B)", facts={"Listed": pd.DataFrame(listed)})
    assert len(result.edges) >= len(listed)
    assert result.report["edge_cost"] < jc.discover(frame).report["edge_cost"] + 0.5


def test_many_faint_edges_lower_the_cost_of_one():
    dag = simulate.random_dag(100, 5)
    faint, clear = (jc.discover(simulate.linear_gaussian(dag, 100, weights=sizes)) for sizes in ((0.1, 0.3), (0.6, 1)))
    assert faint.report["edge_cost"] < np.log(4950 / len(faint.edges))
    assert graph.compare(faint, dag).adjacency_precision > 0.6
    assert clear.report["edge_cost"] > np.log(4950 / len(clear.edges)) + 0.5


def test_a_named_test_says_how_doubtful_columns_are_read():
    rng = np.random.default_rng(0)
    code = rng.integers(0, 15, 900)
    noisy = np.where(rng.random(900) < 0.7, code // 5, rng.integers(0, 3, 900))
    coded = pd.DataFrame(
        {"halves": code / 2, "group": noisy, "grade": pd.Categorical(rng.integers(0, 40, 900), ordered=True)}
    )
    assert list(map(set, jc.discover(coded, "pc-stable", test="g2").to_dag().edges)) == [{"halves", "group"}]
    bent = pd.DataFrame({"dose": code, "response": (code - 5) ** 2 + rng.normal(size=900)})
    assert len(jc.discover(bent, "pc-stable", test="fisher-z").edges) == 1


def test_a_long_table_finds_an_edge_that_its_first_sample_cannot():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 150_000))
    frame = pd.DataFrame({"a": a, "b": b, "c": a + 0.025 * b + rng.logistic(size=len(a)) > 0})
    assert set(map(frozenset, jc.discover(frame).to_dag().edges)) == {frozenset("ac"), frozenset("bc")}

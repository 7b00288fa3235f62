import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from causal_oracle import marks, noise, oracle

import jointcausal as jc
from jointcausal.errors import ConvergenceWarning

SEARCHES = ["pc-stable", "triangle", "cn"]
METHODS = pytest.mark.parametrize("method", [*SEARCHES, "cn-psl", "pc-psl"])


def ask(arcs, method, extra=(), **options):
    """Run a method with an oracle for the DAG and, where it takes one, its moral graph."""
    dag = nx.DiGraph(map(tuple, arcs))
    dag.add_nodes_from(extra)
    if method in ("triangle", "cn", "cn-psl"):
        options["moral_graph"] = nx.moral_graph(dag)
    return jc.discover(noise(dag), method, test=oracle(dag), **options)


def assert_sound(result):
    edges = result.edges
    assert edges.confidence.between(0, 1).all() and nx.is_directed_acyclic_graph(result.to_dag())
    assert len(result.to_dag().edges) == len(edges) and list(result.matrix()) == list(result.to_dag())


@pytest.fixture(scope="module")
def mixed():
    dag = jc.simulate.random_dag(12, 3, seed=1)
    return jc.simulate.lee_hastie(dag, 1500, seed=1), dag


@METHODS
def test_mixed_data_in_any_order_under_any_names_and_threads(method, mixed, monkeypatch):
    frame, dag = mixed
    result = jc.discover(frame, method, n_jobs=1)
    assert jc.graph.compare(result, dag).adjacency_f1 > 0.85
    assert_sound(result)
    monkeypatch.setattr("jointcausal.independence.batch._WORTH_A_THREAD", 0)
    threaded = jc.discover(frame.sample(frac=1, axis=1, random_state=0), method, n_jobs=2)
    assert marks(threaded) == marks(result) and threaded.n_tests == result.n_tests > 0
    renamed = jc.discover(frame.set_axis(sorted(frame)[::-1], axis=1), method)
    assert np.array_equal(renamed.matrix(), result.matrix())


def test_the_skeleton_is_pgmpys():
    from pgmpy.causal_discovery import PC
    from scipy import stats

    frame = jc.simulate.linear_gaussian(jc.simulate.random_dag(9, 3, seed=2), 150, seed=2)

    def fisher_z(x, y, given, **_):
        precision = np.linalg.inv(frame[[x, y, *given]].corr())
        partial = precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
        return 2 * stats.norm.sf(abs(np.arctanh(partial)) * np.sqrt(len(frame) - len(given) - 3))

    theirs = PC("stable", lambda x, y, given, **_: fisher_z(x, y, given) > 0.01, n_jobs=1, show_progress=False)
    expected = {frozenset(edge) for edge in theirs.fit(frame).skeleton_.edges}
    assert set(map(frozenset, marks(jc.discover(frame, "pc-stable", test=fisher_z)))) == expected


@METHODS
def test_a_required_edge_survives_screening(method):
    result = ask(["ab"], method, extra="c", knowledge=jc.Knowledge(required=[("c", "a")]))
    assert ("c", "a") in marks(result) and len(result.edges) == 2
    assert result.edges.set_index("source").confidence["c"] == pytest.approx(1, abs=1e-3)


@METHODS
def test_a_forbidden_pair_invents_no_collider_and_hides_none(method):
    apart = jc.Knowledge(forbidden=[("a", "c"), ("c", "a")])
    chain = {frozenset("ab"), frozenset("bc")}
    assert marks(ask(["ab", "bc"], method, knowledge=apart)) == chain
    assert marks(ask(["ab", "bc", "ac"], method, knowledge=apart)) == chain
    assert marks(ask(["ab", "cb"], method, knowledge=apart)) == {("a", "b"), ("c", "b")}


@METHODS
def test_tiers_direct_edges_and_overrule_the_tests(method):
    assert marks(ask(["ab", "bc"], method, knowledge=jc.Knowledge([["a"], ["b"]]))) == {
        ("a", "b"),
        ("b", "c"),
    }
    assert ("b", "a") in marks(ask(["ab", "cb"], method, knowledge=jc.Knowledge([["b"], ["a"]])))


def awkward_tables():
    rng = np.random.default_rng(0)
    rare = pd.DataFrame(rng.choice(list("abcd"), (80, 8), p=[0.9, 0.07, 0.02, 0.01])).add_prefix("c")
    gappy = jc.simulate.lee_hastie(jc.simulate.random_dag(8, 2, seed=0), 300, seed=0)
    collinear = noise("abc").assign(d=lambda frame: frame.a + frame.b)
    return {
        "rare levels": rare,
        "rare and continuous": pd.concat([rare, noise("xyz", 80)], axis=1),
        "wide": noise([f"c{j}" for j in range(16)], 12),
        "gaps": gappy.mask(rng.random(gappy.shape) < 0.25),
        "collinear": collinear,
        "two columns": noise("ab"),
        "one that varies": noise("a").assign(b=1.0, c=noise("ab").b),
    }


@METHODS
@pytest.mark.parametrize("case", awkward_tables())
def test_awkward_tables_finish_with_finite_numbers(method, case):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", jc.DataWarning)
        assert_sound(jc.discover(awkward_tables()[case], method, max_depth=2 if method == "pc-psl" else None))


@METHODS
def test_columns_never_seen_together_get_no_edge(method):
    frame = noise("abc", 200)
    frame.loc[:99, "a"], frame.loc[100:, "b"] = np.nan, np.nan
    assert {"a", "b"} not in map(set, marks(jc.discover(frame, method)))


def test_tests_report_the_rows_they_used():
    frame = noise("abc", 200).assign(b=lambda frame: frame.a + frame.b)
    frame.loc[:49, "a"] = np.nan
    tests = jc.discover(frame, "pc-stable").findings.tests.set_index(["a", "b"]).rows
    assert (tests[0, 1], tests[1, 2]) == (150, 200)


def test_a_hub_is_cut_short_by_name(monkeypatch):
    monkeypatch.setattr("jointcausal.search.skeleton.adjacency._LEVEL_SECONDS", 0)
    star = nx.DiGraph(("hub", f"c{j}") for j in range(40))
    with pytest.warns(ConvergenceWarning, match="'hub'.*max_depth"):
        result = jc.discover(jc.simulate.linear_gaussian(star, 3000, seed=0), "pc-stable", alpha=1e-4)
    assert jc.graph.compare(result, star).adjacency_f1 > 0.9 and result.n_tests < 300_000


def test_an_endless_search_is_refused(monkeypatch, mixed):
    monkeypatch.setattr("jointcausal.search.skeleton.levels._MOST_SECONDS", 4e-5)
    with pytest.raises(jc.InputError, match=r"max_depth=0, or use method='joint'"):
        jc.discover(mixed[0], "pc-stable")


@pytest.mark.parametrize(
    "method, options, message",
    [
        ("pc-stable", {"prune": True}, "needs a moral graph"),
        ("cn", {"prune": "yes"}, "True or False"),
        ("cn", {"moral_graph": nx.Graph([("a", "bb")])}, "'bb'"),
        ("cn-psl", {"search": "triangles"}, "Did you mean 'triangle'"),
        ("pc-psl", {"solver": "ecos"}, "'admm' or 'osqp'"),
    ],
)
def test_bad_options_are_named(method, options, message):
    with pytest.raises(jc.InputError, match=message):
        jc.discover(noise("ab"), method, **options)

"""The default method against an enumeration of all DAGs, scored here with numpy alone."""

from functools import cache
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import jointcausal as jc
from jointcausal import simulate

NO_TESTS = "0: !Adj(A, B)"  # in place of the method's own rules
# Each with its loss, on an array [dag, cause, effect] whose columns are X1, X2 and so on.
RULES = {
    "": lambda dags: 0,
    "2: Causes('X1', 'X2') = 1\n3: Adj('X3', 'X4') = 0": lambda dags: (
        2 * (1 - dags[:, 0, 1]) + 3 * (dags[:, 2, 3] + dags[:, 3, 2])
    ),
    "4: Causes(+A, B) <= 1": lambda dags: 4 * np.maximum(dags.sum(axis=1) - 1, 0).sum(axis=1),
    "Adj('X1', +B) <= 1 .": lambda dags: 1e6 * (dags[:, 0].sum(axis=1) + dags[:, :, 0].sum(axis=1) > 1),
}


@cache
def all_dags(size):
    """Every DAG, and the number of orders that it fits."""
    tails, heads = np.triu_indices(size, 1)
    chosen = np.arange(2 ** len(tails))[:, None] >> np.arange(len(tails)) & 1
    codes = [chosen @ (1 << order[tails] * size + order[heads]) for order in np.array([*permutations(range(size))])]
    codes, orders = np.unique(codes, return_counts=True)
    return (codes[:, None] >> np.arange(size * size) & 1).reshape(-1, size, size), orders


def objective(frame, dags, edge_cost, rule):
    rows, size = frame.shape
    precision = cache(lambda members: np.linalg.inv(frame.corr().to_numpy()[np.ix_(members, members)]))
    total = -RULES[rule](dags) - dags.sum(axis=(1, 2)) * (edge_cost + 0.35 * np.log(rows))
    for child in range(size):
        sets, which = np.unique(dags[:, :, child], axis=0, return_inverse=True)
        fits = [rows / 2 * np.log(precision((child, *np.flatnonzero(parents)))[0, 0]) for parents in sets]
        total = total + np.array(fits)[which]
    return total


def run(size, rows, seed, rule, **options):
    frame = simulate.linear_gaussian(simulate.random_dag(size, 2.4, seed=seed), rows, seed=seed)
    result = jc.discover(frame, rules=f"{NO_TESTS}\n{rule}", linear=True, hidden=False, n_jobs=1, **options)
    return frame, result, objective(frame, all_dags(size)[0], result.report["edge_cost"], rule)


def test_the_enumeration_is_complete():
    assert [len(all_dags(size)[0]) for size in (4, 5)] == [543, 29_281]  # Robinson's numbers


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("size", [4, 5])
def test_the_search_finds_the_optimum(size, rule, monkeypatch):
    for step in "choose_safest", "drop_unlikely":  # which leave it on purpose
        monkeypatch.setattr(f"jointcausal.methods.joint.{step}", lambda *_: None)
    for seed in range(6):
        frame, result, scores = run(size, 3000, seed, rule)
        found = nx.to_numpy_array(result.to_dag(), list(frame), int)[None]
        assert objective(frame, found, result.report["edge_cost"], rule)[0] > scores.max() - 0.05


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("size", [4, 5])
def test_confidences_are_the_posterior_of_adjacency(size, rule):
    dags, orders = all_dags(size)
    gaps, doubtful = [], 0
    for seed in range(6):
        frame, result, scores = run(size, 100, seed, rule, effort=5)
        weights = orders * np.exp(scores - scores.max())  # every order is equally likely beforehand
        exact = np.tensordot(weights / weights.sum(), dags + dags.transpose(0, 2, 1), 1)
        for a, b in combinations(range(size), 2):
            gaps.append(abs(result.explain(frame.columns[a], frame.columns[b]).confidence - exact[a, b]))
            doubtful += 0.1 < exact[a, b] < 0.9
    assert doubtful >= 2
    assert np.mean(gaps) < 0.025 and max(gaps) < 0.25


def with_correlations(names, rows, correlations):
    """A table that has exactly these."""
    wanted = pd.DataFrame(np.eye(len(names)), list(names), list(names))
    for (a, b), value in correlations.items():
        wanted.loc[a, b] = wanted.loc[b, a] = value
    noise = np.random.default_rng(0).normal(size=(rows, len(names)))
    white = np.linalg.qr(noise - noise.mean(axis=0))[0]
    return pd.DataFrame(white @ np.linalg.cholesky(wanted).T, columns=list(names))


@pytest.mark.parametrize(("strong", "weak", "edges"), [(0.3, 0.12, 5), (0.17, 0.02, 0)])
def test_consensus_moves_edges_that_rules_tie_together(strong, weak, edges):
    """All five pairs are joined or none, and no single change leads from one state to the other."""
    pairs = ["ab", "cd", "ef", "gh", "ij"]
    frame = with_correlations("".join(pairs), 500, dict.fromkeys(pairs, weak) | dict.fromkeys(pairs[3:], strong))
    ties = (f"1000: Adj('{a}', '{b}') = Adj('{c}', '{d}')" for (a, b), (c, d) in combinations(pairs, 2))
    assert len(jc.discover(frame, extra_rules="\n".join(ties)).edges) == edges


def test_the_safest_graph_bets_on_none_of_three_rivals():
    """The likeliest graph joins y to one of a, b and c if that gains anything. But each is likelier not to be."""
    alike, declined = dict.fromkeys(["ab", "ac", "bc"], 0.97), 0
    for strength in np.linspace(0.1, 0.2, 21):
        result = jc.discover(with_correlations("abcy", 400, alike | dict.fromkeys(["ay", "by", "cy"], strength)))
        if "y" not in {*result.edges.source, *result.edges.target}:
            declined += max(result.explain(rival, "y").gain for rival in "abc") > 0.3
    assert declined >= 2


def test_identical_columns_do_not_share_out_their_edges():
    dag = nx.DiGraph([("a", f"child {number}") for number in range(6)])
    frame = simulate.discrete(dag, 3000, levels=(3, 3)).assign(twin=lambda table: table.a)
    with pytest.warns(jc.DataWarning, match="Duplicate"):
        result = jc.discover(frame)
    chosen = max("a", "twin", key=result.to_dag().degree)
    assert result.to_dag().degree[chosen] == 7
    assert all(result.explain(chosen, child).confidence == 0.5 for child in dag.succ["a"])

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from jointcausal import InputError, simulate

CHAIN = nx.DiGraph(["ab", "bc"])


@pytest.mark.parametrize("hubs", [False, True])
def test_random_dag_has_the_asked_shape(hubs):
    dag = simulate.random_dag(200, 6, max_degree=7, hubs=hubs, seed=1)
    assert nx.is_directed_acyclic_graph(dag)
    assert (len(dag), len(dag.edges)) == (200, 600)
    assert max(degree for _, degree in [*dag.in_degree, *dag.out_degree]) == 7
    assert 0.35 < np.mean([int(a[1:]) < int(b[1:]) for a, b in dag.edges]) < 0.65
    assert len(simulate.random_dag(6, 5, hubs=hubs).edges) == 15


def test_hubs_have_many_children():
    assert max(degree for _, degree in simulate.random_dag(300, 4, hubs=True).out_degree) > 50


@pytest.mark.parametrize("sampler", [simulate.linear_gaussian, simulate.lee_hastie, simulate.discrete])
def test_a_seed_fixes_the_table(sampler):
    dag = simulate.random_dag(12, 3)
    table = sampler(dag, 50, seed=3)
    assert list(table) == list(dag)
    assert table.equals(sampler(dag, 50, seed=3))
    assert not table.equals(sampler(dag, 50, seed=4))


@pytest.mark.parametrize("noise", ["gaussian", "uniform", "laplace", "exponential"])
def test_linear_data_have_the_dags_independences(noise):
    table = simulate.linear_gaussian(CHAIN, 20_000, noise=noise)
    r = table.corr()
    assert abs(r.a.b) > 0.1
    assert r.a.c == pytest.approx(r.a.b * r.b.c, abs=0.02)
    assert (stats.normaltest(table.a).pvalue > 1e-3) == (noise == "gaussian")


@pytest.mark.parametrize(
    "table", [simulate.discrete(CHAIN, 20_000), simulate.lee_hastie(CHAIN, 20_000, discrete_share=1)]
)
def test_discrete_data_have_the_dags_independences(table):
    def p_value(rows, x, y):
        return stats.chi2_contingency(pd.crosstab(rows[x].astype(str), rows[y].astype(str))).pvalue

    assert max(p_value(table, "a", "b"), p_value(table, "b", "c")) < 1e-9
    assert min(p_value(rows, "a", "c") for _, rows in table.groupby("b", observed=True)) > 1e-3


def test_lee_hastie_mixes_the_types():
    table = simulate.lee_hastie(simulate.random_dag(60, 2), 2000)
    assert set(table.select_dtypes("category").nunique()) == {2, 3, 4, 5}
    assert table.select_dtypes("float").shape[1] == 30


def test_impossible_requests_are_refused():
    with pytest.raises(InputError, match="max_degree=1"):
        simulate.random_dag(10, 4, max_degree=1)
    with pytest.raises(InputError, match="cycle"):
        simulate.discrete(nx.DiGraph(["ab", "ba"]), 10)

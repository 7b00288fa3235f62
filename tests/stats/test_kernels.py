import numpy as np
import pandas as pd
import pytest
from causal_oracle import table_of

from jointcausal.compiled.bits import pack
from jointcausal.search.hidden.sums import Sums
from jointcausal.stats.counts import encode, new_strata, stratify, tabulate
from jointcausal.stats.covariances import Covariances
from jointcausal.stats.moments import dependence, embed, factorise, moments
from jointcausal.stats.view import view_of


def random_table(rng, levels, rows, gaps=0.0):
    values = np.array([rng.integers(0, k, rows) if k else rng.normal(size=rows) for k in levels], float)
    values[rng.random(values.shape) < gaps] = np.nan
    return table_of(values, levels)


@pytest.mark.parametrize("given", [0, 1, 2, 5])  # five variables overflow the packed cells
@pytest.mark.parametrize("gaps", [0.0, 0.1])
def test_tables_match_pandas(given, gaps):
    rng = np.random.default_rng(given)
    table = random_table(rng, [3, 4, 2, 5, 3, 4, 3], 1100, gaps)
    mask = rng.random(table.rows) < 0.9
    codes = encode(table)
    strata = new_strata(codes)
    found = []
    for stratum in range(stratify(codes, pack(mask[None]), 0, np.arange(given + 1), given + 1, strata)):
        for cell in range(tabulate(codes, strata, stratum, 6)):
            x = strata.level[strata.first[stratum] + cell]
            found += [(x, y, count) for y, count in enumerate(strata.table[cell, :3]) if count]
    expected = pd.DataFrame(table.values.T[mask]).groupby([*range(given + 1), 6]).size()
    assert found == [(key[-2], key[-1], count) for key, count in expected.items()]


def test_blocks_are_whitened():
    covariance, start, _ = moments(random_table(np.random.default_rng(0), [4, 0, 2, 5], 300))
    np.testing.assert_allclose(covariance[start[3] :, start[3] :], np.eye(4), atol=1e-12)


@pytest.mark.parametrize(("most_fine", "tolerance"), [(5000, 1e-12), (0, 1e-5)])
def test_each_regime_has_the_covariance_of_its_own_rows(monkeypatch, most_fine, tolerance):
    monkeypatch.setattr("jointcausal.stats.moments._MOST_FINE", most_fine)
    monkeypatch.setattr("jointcausal.stats.moments._BAND", 4)
    rng = np.random.default_rng(0)
    view = view_of(random_table(rng, [4, 0, 2, 5, 0], 300)).take(np.arange(200))  # whose means are no longer 0
    masks = rng.random(200) < np.array([1, 0.98, 0.5, 0.05])[:, None]
    covariances, columns = Covariances.of(view, masks), embed(view)
    assert covariances.removed.shape[1] <= 3 * len(columns)
    for regime, mask in enumerate(masks):
        found, _ = Sums(covariances).gram([(0, len(columns))], regime)
        np.testing.assert_allclose(found, np.cov(columns[:, mask], bias=True), atol=20 * tolerance)


def test_dependence_is_wilks_lambda():
    covariance = np.cov(np.random.default_rng(1).normal(size=(8, 30)))
    columns, factor = np.array([5, 0, 3, 7, 1, 2, 4, 6]), np.zeros((16, 8))
    factorise(covariance, columns, 0, 5, factor)

    def log_det(*parts):
        chosen = np.concatenate(parts)
        return np.linalg.slogdet(covariance[np.ix_(chosen, chosen)])[1]

    s, x, y = columns[:3], columns[3:5], columns[5:]
    expected = log_det(s, x) + log_det(s, y) - log_det(s) - log_det(s, x, y)
    assert dependence(covariance, columns, 3, 5, 8, factor) == (pytest.approx(expected), 3)

import numpy as np
import pandas as pd
import pytest
from causal_oracle import table_of

from jointcausal.compiled.bits import pack
from jointcausal.stats.counts import encode, new_strata, stratify, tabulate
from jointcausal.stats.moments import dependence, embed, factorise, moments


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


def test_blocks_are_whitened_and_masks_select_rows():
    rng = np.random.default_rng(0)
    table = random_table(rng, [4, 0, 2, 5], 300)
    covariance, start, _ = moments(table)
    np.testing.assert_allclose(covariance[start[3] :, start[3] :], np.eye(4), atol=1e-12)
    mask = rng.random(300) < 0.5
    np.testing.assert_allclose(moments(table, mask).covariance, np.cov(embed(table)[:, mask], bias=True))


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

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from causal_oracle import table_of
from scipy import linalg, stats

from jointcausal import InputError
from jointcausal.independence.calibration import chance_of_independence
from jointcausal.independence.choice import independence_test
from jointcausal.independence.tails import log_chi2_tail
from jointcausal.stats.view import view_of

GAPS = pytest.mark.parametrize("gaps", [0.0, 0.1])


def as_table(values, levels):
    return view_of(table_of(values, levels))


def related(levels, rows=400, gaps=0.0, seed=0):
    """Columns that all lean a little on one hidden factor. The last has no gaps."""
    rng = np.random.default_rng(seed)
    latent = 0.4 * rng.normal(size=rows) + rng.normal(size=(len(levels), rows))
    values = np.array([pd.qcut(z, k, labels=False) if k else z for z, k in zip(latent, levels, strict=True)], float)
    values[:-1][rng.random(values[:-1].shape) < gaps] = np.nan
    continuous = np.array(levels) == 0
    values[continuous] = stats.zscore(values[continuous], axis=1, nan_policy="omit")
    return as_table(values, levels)


def answer(table, name, x, y, given):
    log = independence_test(table, name).run(np.array([[x, y, *given]]))
    return log.p_value[0], log.dof[0], log.rows[0]


def complete(table, variables):
    return pd.DataFrame(table.values.T)[variables].dropna()


def dummies(table, frame, variables):
    parts = [pd.get_dummies(frame[j], drop_first=True) if table.levels[j] else frame[[j]] for j in variables]
    return np.column_stack([np.ones(len(frame)), *parts]).astype(float)


@pytest.mark.parametrize("dof", [1, 2, 3, 10, 57, 1000, 200_000])
def test_chi2_tail_matches_scipy(dof):
    for statistic in [
        1e-3,
        *(dof * np.array([0.2, 0.99, 1, 1.01])),
        dof + 2.1,
        dof + 30 * dof**0.5,
        dof + 1250,
    ]:
        expected = stats.chi2.logsf(statistic, dof)
        assert log_chi2_tail(float(statistic), dof) == pytest.approx(expected, rel=1e-7, abs=1e-9)
    assert -math.inf < log_chi2_tail(1e7, dof) < -1e6


@GAPS
@pytest.mark.parametrize("given", [[], [2], [2, 3], [2, 3, 4, 5, 6]])
def test_g2_matches_scipy_stratum_by_stratum(given, gaps):
    table = related([3, 4, 2, 5, 3, 4, 3], 900, gaps)
    frame = complete(table, [0, 1, *given])
    plain = shrunk = dof = 0
    for _, stratum in frame.groupby(given) if given else [((), frame)]:
        cells = stats.contingency.crosstab(stratum[0], stratum[1]).count
        found = stats.chi2_contingency(cells, correction=False, lambda_="log-likelihood")
        plain, dof = plain + found.statistic, dof + found.dof
        shrunk += found.statistic / (1 + 0.42 * np.prod(np.add(cells.shape, 1)) / cells.sum())
    assert answer(table, "g2", 0, 1, given) == pytest.approx((stats.chi2.sf(plain, dof), dof, len(frame)))
    assert answer(table, "g2-corrected", 1, 0, given)[0] == pytest.approx(stats.chi2.sf(shrunk, dof))


def test_g2_memory_follows_the_rows():
    table = related([20] * 14, 500)  # 20 ** 12 strata, of which at most 500 are occupied
    p_value, dof, rows = answer(table, "g2", 0, 1, range(2, 14))
    assert math.isnan(p_value) and (dof, rows) == (0, 500)


@GAPS
@pytest.mark.parametrize("given", [[], [2], [2, 3, 4]])
def test_fisher_z_matches_the_correlation_of_residuals(given, gaps):
    table = related([0] * 5, 200, gaps)
    frame = complete(table, [0, 1, *given])
    residuals = [sm.OLS(frame[j], dummies(table, frame, given)).fit().resid for j in (0, 1)]
    z = np.arctanh(stats.pearsonr(*residuals).statistic) * np.sqrt(len(frame) - len(given) - 3)
    assert answer(table, "fisher-z", 0, 1, given) == pytest.approx((2 * stats.norm.sf(abs(z)), 1, len(frame)))


@GAPS
@pytest.mark.parametrize("x, y", [(0, 1), (1, 2), (2, 0)])
def test_covariance_test_matches_canonical_correlations(x, y, gaps):
    table = related([3, 4, 0, 3, 0], 400, gaps)
    frame = complete(table, [x, y, 3, 4])
    given = dummies(table, frame, [3, 4])
    left, right = (dummies(table, frame, [j])[:, 1:] for j in (x, y))
    residuals = [block - given @ np.linalg.lstsq(given, block)[0] for block in (left, right)]
    wilks = np.prod(np.sin(linalg.subspace_angles(*residuals)) ** 2)
    p, q = left.shape[1], right.shape[1]
    statistic = -(len(frame) - given.shape[1] - (p + q + 1) / 2) * np.log(wilks)
    expected = stats.chi2.sf(statistic, p * q), p * q, len(frame)
    assert answer(table, "covariance", x, y, [3, 4]) == pytest.approx(expected)


@GAPS
def test_regression_test_matches_statsmodels(gaps):
    table = related([3, 4, 0, 3, 0], 400, gaps)

    def fits(model, response, added, given):
        frame = complete(table, [response, added, *given])
        return [model(frame[response], dummies(table, frame, used)).fit(disp=0) for used in (given, [*given, added])]

    null, full = fits(sm.OLS, 2, 1, [3, 4])
    assert answer(table, "regression", 1, 2, [3, 4])[0] == pytest.approx(full.compare_f_test(null)[1])
    null, full = fits(sm.MNLogit, 0, 1, [3, 4])
    expected = stats.chi2.sf(2 * (full.llf - null.llf), 6)
    assert answer(table, "regression", 1, 0, [3, 4])[0] == pytest.approx(expected, rel=1e-4)
    both = sum(full.llf - null.llf for null, full in (fits(sm.MNLogit, 0, 3, [2]), fits(sm.MNLogit, 3, 0, [2])))
    assert answer(table, "regression", 0, 3, [2])[0] == pytest.approx(stats.chi2.sf(both, 4), rel=1e-4)


def test_regression_test_is_safe_under_perfect_separation():
    rng = np.random.default_rng(0)
    z = stats.zscore(rng.normal(size=300))
    thirds = pd.qcut(z, 3, labels=False)
    table = as_table([thirds, rng.integers(0, 4, 300), z, thirds], [3, 4, 0, 3])
    assert answer(table, "regression", 0, 1, [2])[0] > 0.5  # z leaves nothing to explain
    assert answer(table, "regression", 0, 3, [1])[0] < 1e-100


@pytest.mark.parametrize("name", ["g2", "g2-corrected", "fisher-z", "covariance", "regression"])
def test_no_degrees_of_freedom_is_no_evidence(name):
    a, b = np.random.default_rng(0).integers(0, 2, (2, 60))
    first, second = np.where(np.arange(60) < 30, a, np.nan), np.where(np.arange(60) < 30, np.nan, b)
    table = as_table([a, b, a, first, second], [2] * 5)
    for query, rows in ((0, 1, [2]), 60), ((3, 4, []), 0):
        p_value, *rest = answer(table, name, *query)
        assert math.isnan(p_value) and rest == [0, rows]


@pytest.mark.parametrize("name", ["g2", "covariance", "regression"])
def test_batches_stop_at_independence_whatever_the_threads(name, monkeypatch):
    monkeypatch.setattr("jointcausal.independence.batch._WORTH_A_THREAD", 0)
    table = related([2, 3, 2, 3, 2, 3], 300)
    queries = np.array([[x, y, z] for x in range(6) for y in range(x + 1, 6) for z in range(-1, 6) if z not in (x, y)])
    everything = independence_test(table, name).run(queries).p_value.reshape(15, 5)
    earlier = np.cumsum(everything > 0.05, axis=1) - (everything > 0.05)
    assert 0 < (earlier > 0).sum() < 60
    for threads in 1, 3:
        test = independence_test(table, name, threads)
        np.testing.assert_array_equal(
            test.run(queries, 0.05).p_value.reshape(15, 5), np.where(earlier, np.nan, everything)
        )
        assert test.count == (earlier == 0).sum()


def test_the_default_follows_the_table():
    names = [independence_test(related(levels)).name for levels in ([2, 3], [0, 0], [0, 3])]
    assert names == ["g2-corrected", "fisher-z", "covariance"]


@pytest.mark.parametrize(
    "test, message",
    [
        ("fisherz", "Did you mean 'fisher-z'"),
        ("g2", "'v0' is continuous"),
        ("fisher-z", "'v1' has more than two"),
        (3, "not 3"),
    ],
)
def test_unsuitable_tests_are_refused(test, message):
    with pytest.raises(InputError, match=message):
        independence_test(related([0, 3]), test)


@pytest.mark.parametrize("returned", [None, 1.5, math.nan, "yes", (1.0, 0.2)])
def test_a_users_test_must_return_a_p_value(returned):
    with pytest.raises(InputError, match=r"test\('v0', 'v1', \['v2'\]\) returned"):
        independence_test(related([0, 0, 0]), lambda x, y, given: returned).p_value(0, 1, [2])


def test_calibrated_evidence_is_even_at_alpha_and_high_under_the_null():
    assert chance_of_independence(np.log([0.01, np.nan]), 0.01) == pytest.approx([0.5, 0.5])
    assert chance_of_independence(np.log(np.linspace(1e-4, 1, 1000)), 0.01).mean() > 0.9

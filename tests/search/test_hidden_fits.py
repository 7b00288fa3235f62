"""The fits behind hidden causes, against scikit-learn, statsmodels and scipy."""

from itertools import product

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import multivariate_normal
from sklearn.decomposition import FactorAnalysis

from jointcausal.search.hidden.equations import Equations, Estimate
from jointcausal.search.hidden.subsets import choose


@pytest.mark.parametrize("seed", range(3))
def test_factors_reach_the_likelihood_of_factor_analysis(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(500, 2)) @ random.normal(size=(2, 9)) + random.normal(size=(500, 9))
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    equations = Equations(np.arange(10), np.array(list(product([9, 10], range(9)))))
    estimate = Estimate(np.cov(rows.T, bias=True), random.normal(size=(2, 9)), np.eye(2))
    estimate.improve(equations, 300, rotate=True)
    equations.fit(estimate.covariance)
    loadings, theirs = equations.loadings(2), FactorAnalysis(2, tol=1e-8, svd_method="lapack").fit(rows).score(rows)
    model = multivariate_normal(np.zeros(9), loadings.T @ loadings + np.diag(equations.variances))
    assert model.logpdf(rows).mean() == pytest.approx(theirs, abs=1e-3)
    bound = estimate.entropy - np.log(2 * np.pi * np.e * equations.variances).sum() / 2
    assert bound == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_the_chosen_regressors_are_the_best_of_all_subsets(seed):
    random = np.random.default_rng(seed)
    a, b, hidden, u, v = random.normal(size=(5, 2000))
    x = a + hidden + u
    others = np.column_stack([a, random.normal(size=2000), b, random.normal(size=2000), x, sm.OLS(x, a).fit().resid])
    child, costs = b + hidden + v + seed % 2 * x, np.array([4.0, 5.0] * 3)

    def score(chosen):
        fit = sm.OLS(child, sm.add_constant(others[:, chosen], has_constant="add") if chosen.any() else np.ones(2000))
        crowded = chosen.sum() * (2.5 + (chosen.sum() + 2) / (2000 - chosen.sum() - 2))
        return -1000 * np.log(fit.fit().ssr / 2000) - crowded - costs[chosen].sum()

    chosen = np.array([[True, False, True, False, True, False]] * 2)
    gram = np.cov(np.column_stack([others, child]).T, bias=True)
    found = choose(gram, np.arange(8), costs, chosen, 2000.0, 2.5, np.zeros(9, np.int64), np.zeros((9, 9)))
    assert found == pytest.approx(score(chosen[0]))
    assert found > max(score(np.array(flags)) for flags in product([False, True], repeat=6)) - 1e-6

"""The default method's gains, against independent calculations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import gammaln, logsumexp

import jointcausal as jc
from jointcausal import simulate
from jointcausal.families.model import TABLE, Model
from jointcausal.stats.view import view_of
from jointcausal.table import prepare
from jointcausal.tuning import SLOPE_SPREAD, UNIFORM_PRICE


def likelihood_gain(frame, cause, effect):
    """Before the cost of the edge, with the direction fixed."""
    result = jc.discover(frame, knowledge=jc.Knowledge(required=[(cause, effect)]))
    return result.edges.gain.item() + result.report["edge_cost"]


def test_continuous_gain_is_a_penalised_regression():
    frame = simulate.linear_gaussian(simulate.random_dag(2, 1), 400)
    fit = sm.OLS(frame.X2, sm.add_constant(frame.X1)).fit()
    expected = fit.llf - sm.OLS(frame.X2, np.ones(400)).fit().llf - 0.35 * np.log(400)
    assert likelihood_gain(frame, "X1", "X2") == pytest.approx(expected, abs=0.02)


def test_mixed_gain_is_the_evidence_of_a_logistic_regression():
    rng = np.random.default_rng(0)
    x = stats.zscore(rng.normal(size=2000))
    y = 0.2 * x + rng.logistic(size=2000) > 0
    fit, slopes = sm.Logit(y, sm.add_constant(x)).fit(disp=False), np.linspace(-1, 1, 401)
    ratios = np.exp([fit.model.loglike([fit.params[0], slope]) - fit.llnull for slope in slopes])
    expected = np.log(np.trapezoid(ratios * stats.norm.pdf(slopes, scale=SLOPE_SPREAD), slopes))
    assert likelihood_gain(pd.DataFrame({"x": x, "y": y}), "x", "y") == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("rows", [300, 40_000])  # within the table of log-gammas, and beyond it
def test_discrete_gain_is_a_ratio_of_dirichlet_mixtures(rows):
    frame = simulate.discrete(simulate.random_dag(2, 1), rows, levels=(3, 3), concentration=3)
    counts = pd.crosstab(frame.X1, frame.X2).to_numpy()

    def marginal(table):
        found = []
        for strength, own in [(a, False) for a in (0.07, 0.25, 0.8)] + [(a, True) for a in (0.7, 2.5, 10)]:
            prior = np.rint(32 * strength * (3 * counts.sum(axis=0) / rows if own else np.ones(3))) / 32
            score = (gammaln(table + prior) - gammaln(prior)).sum()
            score -= (gammaln(table.sum(axis=1) + prior.sum()) - gammaln(prior.sum())).sum()
            found.append(score - own * np.log1p(len(table) * strength))
        return logsumexp(found, b=1 / 6)

    expected = marginal(counts) - max(marginal(counts.sum(axis=0, keepdims=True)), -rows * np.log(3) - UNIFORM_PRICE)
    model = Model(view_of(prepare(frame)[0]), {})
    assert model.score(1, TABLE, [0]) - model.score(1, TABLE, []) == pytest.approx(expected, abs=0.01)

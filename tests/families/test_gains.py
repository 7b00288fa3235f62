"""The default method's gains, against independent calculations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import gammaln, logsumexp

import jointcausal as jc
from jointcausal import simulate


def likelihood_gain(frame, cause, effect):
    """Before the cost of the edge, with the direction fixed."""
    result = jc.discover(frame, knowledge=jc.Knowledge(required=[(cause, effect)]))
    return result.edges.gain.item() + result.report["edge_cost"]


def test_continuous_gain_is_a_penalised_regression():
    frame = simulate.linear_gaussian(simulate.random_dag(2, 1), 400)
    fit = sm.OLS(frame.X2, sm.add_constant(frame.X1)).fit()
    expected = fit.llf - sm.OLS(frame.X2, np.ones(400)).fit().llf - 0.35 * np.log(400)
    assert likelihood_gain(frame, "X1", "X2") == pytest.approx(expected, abs=0.02)


def test_mixed_gain_is_a_penalised_logistic_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    y = (np.outer(x, [0, 0.3, -0.3]) + rng.gumbel(size=(400, 3))).argmax(axis=1)
    fit = sm.MNLogit(y, sm.add_constant(x)).fit(disp=False)
    frame = pd.DataFrame({"x": x, "y": np.array(list("abc"))[y]})
    assert likelihood_gain(frame, "x", "y") == pytest.approx(fit.llr / 2 - 2 * 0.35 * np.log(400), abs=0.1)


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
        return logsumexp(found)

    expected = marginal(counts) - marginal(counts.sum(axis=0, keepdims=True))
    assert likelihood_gain(frame, "X1", "X2") == pytest.approx(expected, abs=0.01)

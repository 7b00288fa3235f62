import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import norm
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

import jointcausal as jc
from jointcausal import simulate

DAG = simulate.random_dag(8, 3, seed=1)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([jc.CausalDiscovery()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_the_score_is_the_likelihood_of_new_rows():
    frame = simulate.linear_gaussian(DAG, 3000, seed=1) * np.arange(1, 9) + 50
    old, new = frame[:2000], frame[2000:]
    learner, expected = jc.CausalDiscovery(linear=True).fit(old), 0
    for child, parents in learner.result_.to_dag().pred.items():
        fit = sm.OLS(old[child], old[list(parents)].assign(one=1.0)).fit()
        expected += norm.logpdf(new[child], fit.predict(new[list(parents)].assign(one=1.0)), fit.scale**0.5).mean()
    assert learner.score(new) == pytest.approx(expected, abs=0.01)
    assert learner.score(new[new.columns[::-1]]) == learner.score(new)
    with pytest.raises(jc.InputError, match="lack the columns 'X1'"):
        learner.score(new.drop(columns="X1"))


def test_a_grid_search_prefers_the_better_model_on_messy_rows():
    frame = simulate.cohort(DAG, 900, curves=1, seed=1)
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.03).assign(rare=pd.Series({0: "b"}))
    frame["rare"] = frame.rare.fillna(pd.Series(np.resize(["a", "c"], 900)))  # one fold has never seen a level
    grid = [{"linear": [True, False]}, {"extra_rules": ["1000: !Adj(A, B)"]}]
    search = GridSearchCV(jc.CausalDiscovery(time=False), grid, cv=3, error_score="raise", refit=False).fit(frame)
    assert search.cv_results_["rank_test_score"].tolist() == [2, 1, 3]

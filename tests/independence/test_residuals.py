import numpy as np
import pytest
from scipy import stats

from jointcausal.independence.choice import independence_test
from jointcausal.stats.view import view_of
from jointcausal.table import prepare

CHILDREN = {
    "measurement": lambda mean, rng: mean + np.exp(mean / 3) * rng.exponential(size=len(mean)),
    "yes or no": lambda mean, rng: mean + rng.logistic(size=len(mean)) > 1,
    "count": lambda mean, rng: rng.poisson(np.exp(mean / 2)),
}


@pytest.mark.parametrize("kind", CHILDREN)
def test_p_values_are_about_uniform_given_a_curved_common_cause(kind):
    given, alone = [], []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        z = rng.uniform(-2, 2, 400)
        columns = np.column_stack([np.cos(1.5 * z) + rng.normal(size=400) / 2, CHILDREN[kind](z * z, rng), z])
        test = independence_test(view_of(prepare(columns)[0]), "nonlinear")
        given.append(test.p_value(0, 1, [2]))
        alone.append(test.p_value(0, 1))
    assert max(alone) < 1e-3
    assert np.mean(np.array(given) < 0.05) <= 0.1 and stats.kstest(given, "uniform").statistic < 0.25

"""What every family must do. A new one needs a line in `CHILDREN` and in `REFERENCES`."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import integrate, stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

from jointcausal.families.measurement import RANKED
from jointcausal.families.model import FAMILIES, LINEAR, Model
from jointcausal.stats.view import view_of
from jointcausal.table import prepare

ROWS = 3000
A, B, FAINT, NOTHING, Y = range(5)


def categories(mean, rng):
    return (np.outer(mean, [0, 1, -0.6]) + rng.gumbel(size=(ROWS, 3))).argmax(axis=1)


def measurements(mean, rng):
    return 50 + 7 * (mean + rng.normal(size=ROWS))


# For each class of family: the type of a child that it suits, and how to draw one.
CHILDREN = {
    "Linear": ("continuous", measurements),
    "Measurement": ("continuous", measurements),
    "FullTable": ("discrete", categories),
    "Logit": ("discrete", categories),
    "Ordinal": ("ordinal", lambda mean, rng: np.digitize(mean + rng.logistic(size=ROWS), [-1, 0, 0.5, 2])),
    "Count": ("count", lambda mean, rng: rng.poisson(np.exp(1 + mean) * rng.gamma(2, 0.5, ROWS))),
    "Hurdle": ("continuous", lambda mean, rng: (mean + rng.logistic(size=ROWS) > 0) * measurements(mean, rng)),
}


def least_squares(y, x):
    return sm.OLS(y, sm.add_constant(x)).fit().llf


def full_table(y, x):
    cells = pd.crosstab([*x.T], y).to_numpy()
    return sum(stats.multinomial.logpmf(np.eye(3), 1, row / row.sum()) @ row for row in cells)


# And the highest log-likelihood of straight lines, by another library.
REFERENCES = {
    "Linear": least_squares,
    "Measurement": least_squares,
    "FullTable": full_table,
    "Logit": lambda y, x: sm.MNLogit(y, sm.add_constant(x)).fit(disp=False).llf,
    "Ordinal": lambda y, x: OrderedModel(y, x, distr="logit").fit(method="bfgs", disp=False).llf,
    "Count": lambda y, x: sm.NegativeBinomial(y, sm.add_constant(x)).fit(disp=False).llf,
    "Hurdle": lambda y, x: sm.Logit(y > 0, sm.add_constant(x)).fit(disp=False).llf + least_squares(y[y > 0], x[y > 0]),
}


# A hazard is no density of what was recorded, since the censoring has no model. It is tested against Cox's regression.
DENSITIES = {at: type(family).__name__ for at, family in enumerate(FAMILIES) if family.kind != "censored"}


@pytest.fixture(params=DENSITIES, ids=DENSITIES.get)
def family(request):
    return request.param


def model_for(family, bends):
    """With `bends`, a acts through a curve and a product."""
    name, rng = type(FAMILIES[family]).__name__, np.random.default_rng(0)
    a, b, faint, nothing = rng.normal(size=(4, ROWS))
    b = 1.0 * (b > 0.3)
    if name == "FullTable":
        a, faint, nothing = (np.digitize(values, [-0.5, 0.5]) - 1.0 for values in (a, faint, nothing))
    kind, draw = CHILDREN[name]
    y = draw(0.6 * a - 0.7 * b + 0.2 * faint + bends * (np.cos(2 * a) / 2 + 0.4 * a * b), rng)
    if getattr(FAMILIES[family], "variant", None) == RANKED:
        y = np.exp(y / 20)
    table = prepare(pd.DataFrame({"a": a, "b": b, "faint": faint, "nothing": nothing, "y": y}), {"y": kind})[0]
    model = Model(view_of(table), {}, bends)
    assert family in [LINEAR, *model.suited[Y]]
    return model, REFERENCES[name]


@pytest.mark.parametrize("bends", [False, True])
def test_batch_gains_are_differences_of_scores(family, bends):
    """To the digit if the family is exact. Otherwise a small one within the slack that the search allows."""
    model, _ = model_for(family, bends)
    own = model.score(Y, family, [A, B], [FAINT, NOTHING])
    batch = model.scratch.gains[:2].copy()
    differences = [model.score(Y, family, [A, B, other]) - own for other in (FAINT, NOTHING)]
    assert differences[1] < 0 and differences[0] > differences[1] + 2
    assert batch == pytest.approx(differences, **({"abs": 1e-6} if FAMILIES[family].exact else {"abs": 2, "rel": 0.15}))


@pytest.mark.parametrize("bends", [False, True])
def test_the_density_sums_to_one_and_samples_follow_it(family, bends):
    model, _ = model_for(family, bends)
    fit, basis = model.fit(Y, family, [A, B]), model.bases[Y]
    whole = basis.levelled or model.table.variables[Y].counted
    grid = basis.values if basis.levelled else np.arange(2000.0) if whole else np.linspace(-100, 200, 100_000)
    for row in range(3):
        parents = model.table.values[[A, B], row, None]
        density = np.exp(fit.log_density(grid, parents.repeat(len(grid), axis=1)))
        total, mean = (f.sum() if whole else integrate.trapezoid(f, grid) for f in (density, density * grid))
        if basis.atom >= 0 and not whole:
            total += np.exp(fit.log_density(basis.knots[[basis.atom]], parents))[0]
        drawn = fit.sample(parents.repeat(20_000, axis=1), np.random.default_rng(row))
        assert total == pytest.approx(1, abs=2e-3)
        assert drawn.mean() == pytest.approx(mean, abs=4 * stats.sem(drawn))


def test_the_fit_agrees_with_another_library(family):
    model, reference = model_for(family, bends=False)
    y, parents, fit = model.table.values[Y], model.table.values[[A, B]], model.fit(Y, family, [A, B])
    found = fit.log_density(y, parents).sum()
    if getattr(FAMILIES[family], "variant", None) == RANKED:
        y, slopes = fit.scaled(y)
        found -= np.log(slopes).sum()
    assert found == pytest.approx(reference(y, parents.T), abs=0.3)


@pytest.mark.parametrize("bends", [False, True])
def test_a_score_is_the_fits_likelihood_less_a_modest_price(family, bends):
    model, _ = model_for(family, bends)
    values, gains = model.table.values, []
    for parents in [], [A, B]:
        likelihood = model.fit(Y, family, parents).log_density(values[Y], values[parents]).sum()
        gains.append(np.array([likelihood, model.score(Y, family, parents)]))
    likelihood, score = gains[1] - gains[0]
    assert likelihood - (60 if bends else 40) < score < likelihood - (0 if bends else 3)

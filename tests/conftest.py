import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jointcausal as jc


@pytest.fixture(scope="session")
def clinic():
    """age -> dose mg <- sex, dose mg -> income -> weight, smoker -> stage."""
    rng, rows = np.random.default_rng(1), 400
    age, male, smoker = rng.integers(20, 90, rows), rng.random(rows) < 0.5, rng.random(rows) < 0.4
    dose = (age / 20 + 2 * male + rng.normal(size=rows)).round(2)
    income = (300 * dose + rng.normal(0, 300, rows)).round().astype(int)
    return pd.DataFrame(
        {
            "age": age,
            "dose mg": dose,
            "sex": np.where(male, "male", "female"),
            "income": income,
            "weight": (income + rng.normal(0, 400, rows)).round(2),
            "smoker": np.where(smoker, "yes", "no"),
            "stage": rng.integers(0, 2, rows) + smoker,
        }
    )


@pytest.fixture(scope="session")
def result(clinic):
    """The clinic's class, in which smoker -- stage is undirected, with one column set aside."""
    with pytest.warns(jc.DataWarning, match="site"):
        return jc.discover(clinic.assign(site="A"), method="pc-stable")


@pytest.fixture(scope="session")
def awkward(clinic):
    """The same graph under names that each break some format."""
    names = [
        'say "hi"',
        "R&D <b>\\N",
        "=1+cmd|x",
        "收入 {{data}}",
        "back\\",
        "</script><img src=x>",
        "it's; a,b",
    ]
    return jc.discover(clinic.set_axis(names, axis=1), method="pc-stable")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data that cannot be shipped."""
    folder = os.environ.get("JOINTCAUSAL_SHARED")
    if not folder:
        pytest.skip("JOINTCAUSAL_SHARED is not set")
    return Path(folder)

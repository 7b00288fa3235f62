import numpy as np
import pandas as pd
import pytest
from scipy import stats

from jointcausal.stats.canonical import canonical
from jointcausal.stats.view import view_of
from jointcausal.table import prepare
from jointcausal.table.model import Sample


def chain(noise, size=12):
    values = noise((size, 1000))
    for row in range(1, size):
        values[row] += 0.6 * values[row - 1]
    return pd.DataFrame(values.T, columns=list("abcdefghijkl"))


def viewed(frame, types=None):
    return view_of(prepare(frame, types)[0])


@pytest.mark.parametrize("scale", [np.exp, lambda z: -np.exp(-z), lambda z: 1 / (1 + np.exp(-2 * z)), np.sinh])
def test_a_gaussian_comes_back_from_another_scale(scale):
    frame = chain(np.random.default_rng(0).standard_normal)
    view = viewed(scale(frame))
    assert min(stats.pearsonr(row, frame[name]).statistic for name, row in zip(frame, view.values, strict=True)) > 0.99
    assert not viewed(scale(frame), "raw").reading.scaled.any()


def test_skewed_noise_in_linear_relations_stays_raw():
    assert viewed(chain(np.random.default_rng(0).standard_exponential)).reading.scaled.mean() < 0.2


def test_one_far_row_makes_no_correlation():
    values = np.random.default_rng(0).standard_t(4, (2, 500))
    values[:, 0] += 12
    assert np.corrcoef(values)[0, 1] > 0.1 > np.corrcoef(viewed(values.T).values)[0, 1]


def test_codes_are_lines_only_where_their_order_means_something():
    rng = np.random.default_rng(0)
    code = rng.integers(0, 6, 500)
    frame = pd.DataFrame({"graded": code, "y": code + rng.normal(size=500)})
    assert viewed(frame).levels.tolist() == [0, 0]
    assert viewed(frame.assign(graded=np.array([2, 5, 0, 4, 1, 3])[code])).levels.tolist() == [6, 0]


def test_the_canonical_table_ignores_order_units_and_coding_and_can_be_undone(clinic):
    other = clinic.assign(
        weight=clinic.weight * -1e200, stage=clinic.stage * -0.7, sex=clinic.sex.map({"male": "a", "female": "b"})
    )
    tables = [
        prepare(frame, {"stage": "ordinal"})[0]
        for frame in (clinic, other.sample(frac=1, random_state=0).iloc[:, ::-1])
    ]
    canons = [canonical(Sample(table, {})) for table in tables]
    np.testing.assert_allclose(*(view_of(canon.sample.table).values for canon in canons), atol=1e-9)
    np.testing.assert_array_equal(canons[1].restore(canons[1].sample.table, tables[1]).values, tables[1].values)

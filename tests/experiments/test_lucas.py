import numpy as np
import pandas as pd
import pytest

from jointcausal import InputError
from jointcausal.experiments import lucas
from jointcausal.shipped import shipped


def test_the_shipped_sample_is_the_samplers():
    pd.testing.assert_frame_equal(pd.read_csv(shipped("data/lucas.csv")), lucas.sample())


def test_the_sampler_follows_the_published_network(shared):
    folder, frame = shared / "data" / "lucas", lucas.sample(200_000, seed=1)
    assert sorted(lucas.true_arcs()) == sorted(map(tuple, pd.read_csv(folder / "truth.csv").to_numpy()))
    for variable, *parents, chance in pd.read_csv(folder / "cpts.csv").to_numpy():
        rows = frame
        for parent, value in zip(parents[::2], parents[1::2], strict=True):
            rows = rows if pd.isna(parent) else rows[rows[parent] == value]
        assert rows[variable].mean() == pytest.approx(chance, abs=2 / len(rows) ** 0.5)


def test_thresholds_are_chosen_without_the_held_out_pairs():
    truth = np.random.default_rng(0).random((12, 12)) < 0.3
    # Each setting finds one arc and nothing else. Whichever wins in training finds nothing that is held out.
    single = [np.arange(144).reshape(12, 12) == cell for cell in np.flatnonzero(truth & ~np.eye(12, dtype=bool))]
    assert lucas.cross_validate(np.array(single), truth, 5, 0)[:, 1].max() == 0
    assert (lucas.cross_validate(np.array([*single, truth]), truth, 5, 0) == 1).all()


def test_the_table_on_our_sample():
    table = lucas.reproduce(shuffles=5)
    assert (table.loc[["PC-PSL", "cn-psl", "PC, our orientation"], "f1"] > 0.78).all()
    assert "0.94 ± 0.02, 0.58 ± 0.19" in lucas.as_text(table)


def test_the_table_on_the_original_sample(shared):
    table = lucas.reproduce(shared / "data" / "lucas" / "lucas0_train.csv")
    assert table.accuracy["PC-PSL"] >= 0.96 and table.f1["PC-PSL"] >= 0.78 and table.f1["cn-psl"] >= 0.9


def test_another_table_is_refused():
    with pytest.raises(InputError, match="Did you mean 'Smoking'"):
        lucas.reproduce(lucas.sample().rename(columns={"Smoking": "smokes"}))
    with pytest.raises(InputError, match="'Allergy' is missing"):
        lucas.reproduce(lucas.sample().drop(columns="Allergy"))

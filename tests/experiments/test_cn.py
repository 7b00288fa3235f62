import pandas as pd
import pytest
from typer.testing import CliRunner

from jointcausal import InputError
from jointcausal.cli import app
from jointcausal.experiments import cn

SMALL = ["reproduce", "cn", "--variables", "12", "--degree", "3", "--rows", "300", "--jobs", "1"]


def test_the_full_grid_is_the_papers():
    trials = cn.grid()
    assert len({trial.file_name for trial in trials}) == 27 * 50
    assert set(cn.main_figures()) < set(trials)
    with pytest.raises(InputError, match="rows"):
        cn.grid(rows=[10_000])


def test_smaller_samples_come_from_the_largest():
    (small_dag, small), (dag, large) = (cn._simulate(cn.Trial(12, 3, rows, 0)) for rows in (500, 5000))
    assert list(small_dag.edges) == list(dag.edges)
    column = int(small.levels.argmin())
    assert pd.Series(small.values[column]).corr(pd.Series(large.values[column, :500])) == pytest.approx(1)


def test_the_command_writes_its_results_and_resumes_from_them(tmp_path, monkeypatch):
    ran, run_trial = [], cn.run_trial
    monkeypatch.setattr(cn, "run_trial", lambda trial: ran.append(trial.graph) or run_trial(trial))
    outputs = [
        CliRunner().invoke(app, [*SMALL, "--graphs", graphs, "--out", str(tmp_path)], catch_exceptions=False)
        for graphs in "12"
    ]
    assert ran == [0, 1]
    assert "Graphs a cell: 2" in outputs[1].stdout
    means = pd.read_csv(tmp_path / "means.csv")
    assert means.method.value_counts().to_dict() == {"PC-Stable": 25, "Triangle": 25, "CN": 25, "FGES": 5}
    assert means.groupby("method").adjacency_f1.max().min() > 0.7
    tests = means.groupby("method").tests.sum()
    assert tests["Triangle"] < tests["PC-Stable"]
    assert (tmp_path / "figure.png").stat().st_size > 10_000


def test_lucas_refuses_two_sources():
    with pytest.raises(InputError, match="--fresh"):
        CliRunner().invoke(app, ["reproduce", "lucas", "--data", "x", "--fresh", "2"], catch_exceptions=False)

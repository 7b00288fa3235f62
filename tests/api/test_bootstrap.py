from dataclasses import replace

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import jointcausal as jc
from jointcausal import simulate
from jointcausal.api import resampling
from jointcausal.cli import app

DAG = nx.DiGraph(["ac", "bc", "cd"])
FRAME = simulate.linear_gaussian(DAG, 300, weights=(0.7, 1)).assign(e=np.random.default_rng(0).normal(size=300))


def test_true_edges_come_back_and_chance_ones_seldom():
    found = jc.bootstrap(FRAME, "fges", 40, penalty=1, n_jobs=1)
    edges = found.edges.set_index(["source", "target"])
    assert found.resamples == 40
    assert set(edges[edges.in_graph].index) == set(DAG.edges)
    assert edges[edges.in_graph].frequency.min() > 0.9 > 0.6 > edges[~edges.in_graph].frequency.max() > 0
    assert edges.loc[("a", "c"), "forward"] > 0.6
    assert (edges.forward + edges.backward <= edges.frequency + 1e-9).all()
    assert not found.edges.equals(jc.bootstrap(FRAME, "fges", 40, penalty=1, n_jobs=1, seed=1).edges)


def test_a_failed_resample_is_counted_and_left_out():
    frame = pd.DataFrame({"rare": ["yes"] + ["no"] * 49, "x": FRAME.a[:50]})  # often constant
    with pytest.warns(jc.DataWarning, match="resamples failed"):
        found = jc.bootstrap(frame, "fges", 20, n_jobs=1)
    assert 0 < len(found.failures) == 20 - found.resamples
    assert "'rare'" in found.failures[0]


def test_masks_follow_their_rows(monkeypatch):
    agreed = []

    def spy(frame, method, interventions, **options):
        agreed.append(np.array_equal(interventions["flag"], frame["flag"] == frame["flag"].max()))
        return replace(jc.discover(frame, "fges"), interventions=interventions)

    monkeypatch.setattr(resampling, "discover", spy)
    flag = FRAME.a > 1
    jc.bootstrap(FRAME.assign(flag=flag), resamples=3, interventions={"flag": flag}, n_jobs=1)
    assert agreed == [True] * 4


def test_options_that_cannot_work_are_refused():
    with pytest.raises(jc.InputError, match="test function"):
        jc.bootstrap(FRAME, "pc-stable", test=lambda x, y, given: 0.5)
    with pytest.raises(jc.InputError, match="resamples"):
        jc.bootstrap(FRAME, "fges", 0)


def test_a_cluster_gives_the_same_results_even_when_a_worker_is_lost(tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"method": "fges", "resamples": 60, "penalty": 0.5}
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        before = set(client.nthreads())

        def kill_a_worker(stage):
            if stage == "resample 2 of 60":
                cluster.workers[0].process.process.kill()

        with joblib.parallel_config(backend="dask"):
            remote = jc.bootstrap(FRAME, progress=kill_a_worker, **options)
        client.wait_for_workers(1)
        assert before - set(client.nthreads())
        command = ["reproduce", "cn", "--variables=10", "--rows=100", "--graphs=1", "--jobs=-1"]
        for name, where in ("there", f"--dask={cluster.scheduler_address}"), ("here", "--jobs=1"):
            CliRunner().invoke(app, [*command, where, f"--out={tmp_path / name}"], catch_exceptions=False)
    there, here = (pd.read_csv(tmp_path / name / "means.csv")[["shd", "tests"]] for name in ("there", "here"))
    assert there.equals(here)
    assert remote.resamples == 60
    assert remote.edges.equals(jc.bootstrap(FRAME, n_jobs=1, **options).edges)


def test_processes_without_a_generator_give_the_same_results():
    with joblib.parallel_config(backend="multiprocessing"):
        found = jc.bootstrap(FRAME, "fges", 4, n_jobs=2)
    assert found.edges.equals(jc.bootstrap(FRAME, "fges", 4, n_jobs=1).edges)

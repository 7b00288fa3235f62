"""The experiment of Fucello, Yuan, Benos and Raghu: PC-Stable, Triangle and CN from MGM's graph, and FGES."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from jointcausal import simulate
from jointcausal.errors import InputError
from jointcausal.graph import compare
from jointcausal.independence.choice import independence_test
from jointcausal.knowledge import Constraints
from jointcausal.methods.constraint import direct_skeleton
from jointcausal.methods.fges import fges
from jointcausal.problem import Findings, Problem
from jointcausal.search.mgm import moral_graph
from jointcausal.search.skeleton.adjacency import search_skeleton
from jointcausal.table import Table, prepare

VARIABLES, DEGREES, ROWS, GRAPHS = (50, 100, 500), (2, 4, 6), (100, 500, 5000), 50
LAMBDAS, ALPHAS, PENALTIES = (0.2, 0.3, 0.4, 0.6, 0.8), (1e-4, 1e-3, 0.01, 0.05, 0.1), (0.5, 1, 2, 4, 8)
SEARCHES = {"PC-Stable": "pc-stable", "Triangle": "triangle", "CN": "cn"}
_DEGREE_CAP, SLICE_GRAPHS = 10, 5


class Trial(NamedTuple):
    """One table, on which every method runs at every setting."""

    variables: int
    degree: int
    rows: int
    graph: int
    seed: int = 0

    @property
    def file_name(self) -> str:
        return "p{}_d{}_n{}_graph{}_seed{}.csv".format(*self)


def grid(
    variables: Sequence[int] = VARIABLES,
    degrees: Sequence[int] = DEGREES,
    rows: Sequence[int] = ROWS,
    graphs: int = GRAPHS,
    seed: int = 0,
) -> list[Trial]:
    """Every combination; by default the paper's. Each cell has its first graph before any has its second."""
    if graphs < 1 or seed < 0 or not all(20 <= count <= max(ROWS) for count in rows):
        raise InputError(f"graphs must be 1 or more, seed 0 or more, and rows from 20 to {max(ROWS)}.")
    for size, degree in product(variables, degrees):
        if not 0 < degree < min(size, _DEGREE_CAP + 1):
            raise InputError(f"The degree must be from 1 to {_DEGREE_CAP}, and below the number of variables.")
    cells = list(dict.fromkeys(product(variables, degrees, rows)))
    return [Trial(*cell, graph, seed) for graph in range(graphs) for cell in cells]


def main_figures(graphs: int = SLICE_GRAPHS, seed: int = 0) -> list[Trial]:
    """The five cells that the paper's Figures 2 and 3 show."""
    return [trial for trial in grid([100], graphs=graphs, seed=seed) if trial.degree == 4 or trial.rows == 500]


def reproduce(
    trials: Sequence[Trial],
    folder: Path | None = None,
    n_jobs: int = -1,
    progress: Callable[[str], None] = lambda stage: None,
) -> pd.DataFrame:
    """A row for each run. Finished trials are kept in `folder`, and are not run again.

    Trials go through joblib, so `joblib.parallel_config(backend="dask")` sends them to a cluster.
    """
    done: dict[Trial, pd.DataFrame] = {}
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        paths = {trial: folder / trial.file_name for trial in trials}
        done = {trial: pd.read_csv(path) for trial, path in paths.items() if path.exists()}
    tasks = [delayed(run_trial)(trial) for trial in trials if trial not in done]
    progress(f"{len(done)} of {len(trials)} tables done")
    for trial, runs in Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(tasks):
        done[trial] = runs
        if folder:
            unfinished = paths[trial].with_suffix(".part")
            runs.to_csv(unfinished, index=False)
            unfinished.replace(paths[trial])
        progress(f"{len(done)} of {len(trials)} tables done")
    return pd.concat([done[trial] for trial in trials], ignore_index=True)


def run_trial(trial: Trial) -> tuple[Trial, pd.DataFrame]:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        _warm_up()
        dag, table = _simulate(trial)
        rows = []
        for setting, findings in _runs(table):
            matrix = pd.DataFrame(findings.graph.matrix(), table.names, table.names)
            scores = compare(matrix.reindex(index=list(dag), columns=list(dag), fill_value=0), dag)
            rows.append(trial._asdict() | setting | vars(scores))
    return trial, pd.DataFrame(rows)


def _simulate(trial: Trial) -> tuple[nx.DiGraph, Table]:
    """The smaller samples of a graph are the first rows of its largest."""
    entropy = [trial.seed, trial.variables, trial.degree, trial.graph]
    seed = int(np.random.SeedSequence(entropy).generate_state(1)[0])
    dag = simulate.random_dag(trial.variables, trial.degree, max_degree=_DEGREE_CAP, seed=seed)
    frame = simulate.lee_hastie(dag, max(ROWS), seed=seed)[: trial.rows]
    types = {name: "discrete" if kind == "category" else "raw" for name, kind in frame.dtypes.items()}
    return dag, prepare(frame, types)[0]


def _runs(table: Table) -> Iterator[tuple[dict[str, Any], Findings]]:
    """What is timed is the search for the skeleton, with CN's set-up, each from an empty cache of tests.

    Orientation is the same for all three, so it shares one cache and is not timed.
    """
    problem = Problem(table, Constraints.none(table.size))
    shared = independence_test(problem.view, "regression")
    for penalty in LAMBDAS:
        moral, mgm_seconds = _timed(moral_graph, problem.view, 1, penalty)
        mgm = {"lambda": penalty, "mgm_seconds": mgm_seconds, "mgm_edges": len(moral)}
        for alpha, (name, method) in product(ALPHAS, SEARCHES.items()):
            test = independence_test(problem.view, "regression")
            skeleton, seconds = _timed(search_skeleton, test, table.size, moral, method, alpha=alpha)
            findings = direct_skeleton(replace(problem, alpha=alpha), shared, skeleton)
            yield {"method": name, "alpha": alpha, **mgm, "seconds": seconds, "tests": test.count}, findings
    for penalty in PENALTIES:
        findings, seconds = _timed(fges, replace(problem, options={"penalty": penalty}))
        yield {"method": "FGES", "penalty": penalty, "seconds": seconds}, findings


def _timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    started = time.thread_time()
    return function(*arguments, **options), time.thread_time() - started


@cache
def _warm_up() -> None:
    """Load the kernels, so that no timed run pays for that."""
    list(_runs(_simulate(Trial(10, 3, 200, 0))[1]))

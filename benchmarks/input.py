"""What reading a table's scales and outliers gains, and what preparing it costs.

python benchmarks/input.py shapes [METHOD]   summed SHD on skewed, long-tailed and corrupted columns
python benchmarks/input.py times             seconds to read and prepare tables, and to save results
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from peer_calls import as_class
from scipy import stats

import jointcausal as jc
from jointcausal.stats.view import view_of
from jointcausal.table import prepare, read_table

COLUMNS, DEGREE, ROWS, SEEDS = 40, 3, 1000, range(10, 16)


def linear(dag, rng, noise):
    values = {}
    for node in nx.topological_sort(dag):
        parents = (rng.choice([-1, 1]) * rng.uniform(0.3, 1) * values[other] for other in dag.pred[node])
        values[node] = stats.zscore(sum(parents) + noise(ROWS))
    return pd.DataFrame(values)


def with_slips(frame, rng):
    """9999 in a third of the columns of ten rows, as when a visit was missed."""
    frame.iloc[:10, rng.choice(COLUMNS, COLUMNS // 3, replace=False)] = 9999
    return frame


def tables(dag, rng):
    gaussian = linear(dag, rng, rng.standard_normal)
    mixed = jc.simulate.lee_hastie(dag, ROWS, seed=int(rng.integers(1000)))
    yield "Gaussian", gaussian
    yield "mixed", mixed
    yield "lognormal scale, σ 0.5", np.exp(gaussian / 2)
    yield "lognormal scale, σ 1.5", np.exp(gaussian * 1.5)
    yield "half of the columns lognormal", gaussian.assign(**np.exp(gaussian[sorted(dag)[::2]]))
    yield "mixed, lognormal scale", mixed.assign(**np.exp(mixed.select_dtypes(float).apply(stats.zscore)))
    yield "linear, exponential noise", linear(dag, rng, rng.standard_exponential)
    yield "linear, lognormal noise", linear(dag, rng, lambda rows: stats.zscore(rng.lognormal(size=rows)))
    yield "linear, t noise (3 df)", linear(dag, rng, lambda rows: stats.zscore(rng.standard_t(3, rows)))
    yield "Gaussian with 9999s", with_slips(gaussian.copy(), rng)
    yield "lognormal with 9999s", with_slips(np.exp(gaussian), rng)


def shapes(method: str = "joint") -> None:
    found = []
    for seed in SEEDS:
        dag = jc.simulate.random_dag(COLUMNS, DEGREE, seed=seed)
        for name, frame in tables(dag, np.random.default_rng(seed)):
            runs = {"raw": {"types": dict.fromkeys(frame.select_dtypes(float), "raw")}, "default": {}}
            if method == "joint":  # the others have no such option
                runs["linear=True"] = {"linear": True}
            results = {how: jc.discover(frame, method, n_jobs=1, **options) for how, options in runs.items()}
            found.append({"columns": name} | {how: jc.graph.shd(as_class(r), dag) for how, r in results.items()})
    print(pd.DataFrame(found).groupby("columns", sort=False).sum().to_string())


def seconds(job, *arguments):
    started = time.process_time()
    job(*arguments)
    return f"{time.process_time() - started:8.3f}"


def make_ready(values: np.ndarray) -> None:
    """Preparing keeps the values, and it is the view that chooses a scale for skewed ones."""
    view_of(prepare(values)[0])


def times() -> None:
    rng, folder = np.random.default_rng(0), tempfile.TemporaryDirectory()
    forms = np.asarray, np.sign, np.exp
    for form in forms:  # loads the kernels
        make_ready(form(rng.normal(size=(100, 5))))
    print(f"{'CPU seconds':<22}Gaussian discrete   skewed read CSV")
    for columns, rows in (100, 500), (5000, 1000), (50, 1_000_000):
        values, path = rng.normal(size=(columns, rows)).T, Path(folder.name, "table.csv")
        head = pd.DataFrame(values[:1000]).add_prefix("x").to_csv(index=False, float_format="%.6f")
        path.write_text(head + head.partition("\n")[2] * (rows // 1000 - 1))
        cells = [seconds(make_ready, form(values)) for form in forms]
        print(f"{f'{columns:,} x {rows:,}':<21}", *cells, seconds(read_table, path))
    for columns in 60, 2000:
        frame = jc.simulate.linear_gaussian(jc.simulate.random_dag(columns, 2, seed=0), 1000, seed=0)
        result = jc.discover(frame, n_jobs=1)
        print(result)
        for extension in "csv", "json", "html", "svg", "graphml":
            print(f"  {extension:<8}", seconds(result.save, Path(folder.name, f"result.{extension}")))


if __name__ == "__main__":
    warnings.simplefilter("ignore", jc.DataWarning)
    {"shapes": shapes, "times": times}[sys.argv[1]](*sys.argv[2:])

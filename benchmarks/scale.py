"""Wall time and peak memory of the default method on large and awkward tables, each in a process of its own.

python benchmarks/scale.py                    every case, on every core
python benchmarks/scale.py wide --jobs 1 2    one case, on one thread and on two
"""

import argparse
import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from designs import along, panel, series, with_factors
from peer_calls import arcs_of
from peer_sets import score_arcs

import jointcausal as jc
from jointcausal import simulate

SEED = 27


def drawn(sampler, size, rows, **options):
    return lambda: (*along(sampler, size, 4, rows, SEED), options)


def screen(size=300, plain=3000, each=20):
    """Each column in turn is set to noise in some rows."""
    dag, random = simulate.random_dag(size, 3, seed=SEED), np.random.default_rng(SEED)
    nodes, slopes = list(dag), np.zeros((size, size))
    for a, b in dag.edges:
        slopes[nodes.index(a), nodes.index(b)] = random.choice([-1, 1]) * random.uniform(0.3, 0.8)
    parts, targets = [], [""] * plain
    for at in range(-1, size):
        cut = slopes * (np.arange(size) != at)
        parts.append(random.normal(size=(each if at >= 0 else plain, size)) @ np.linalg.inv(np.eye(size) - cut))
        targets += [nodes[at]] * each * (at >= 0)
    return pd.DataFrame(np.vstack(parts), columns=nodes).assign(set=targets), list(dag.edges), {"interventions": "set"}


CASES = {
    "wide": ("2,000 continuous × 1,000", drawn(simulate.linear_gaussian, 2000, 1000)),
    "genome": ("20,000 continuous × 500", drawn(simulate.linear_gaussian, 20_000, 500)),
    "around": (
        "the same, around five columns",
        drawn(simulate.linear_gaussian, 20_000, 500, around=["X1", "X2", "X3", "X4", "X5"]),
    ),
    "curved": ("1,000 curved × 1,000", drawn(simulate.curved, 1000, 1000)),
    "factors": ("2,000 under three hidden causes × 500", lambda: (*with_factors(2000, 500, 3, 0.5, SEED), {})),
    "screen": ("300, each set in 20 of 9,000 rows", screen),
    "long-mixed": ("50 mixed × 1,000,000", drawn(simulate.lee_hastie, 50, 1_000_000)),
    "long-discrete": ("50 discrete × 1,000,000", drawn(simulate.discrete, 50, 1_000_000)),
    "long-series": (
        "100 × 10,000 steps, at 5 lags",
        lambda: (*series(100, 10_000, SEED, 5), {"time": True, "lags": 5}),
    ),
    "long-panel": ("30 × 100,000 patients × 10 visits", lambda: (*panel(30, 100_000, 10, SEED), {})),
}


def measure(case, jobs):
    warnings.simplefilter("ignore")
    frame, truth, options = CASES[case][1]()
    jc.discover(frame.iloc[:200, :20])  # loads the kernels
    started = time.perf_counter()
    result = jc.discover(frame, n_jobs=jobs, **options)
    seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    found, truth = arcs_of(result), [(*arc, 0)[:3] for arc in truth]
    if centres := set(options.get("around", ())):
        found, truth = ([arc for arc in arcs if centres & set(arc[:2])] for arcs in (found, truth))
    counts = f"{score_arcs(found, truth)['errors']:,g} | {len(truth):,} | {len(result.hidden_names)}"
    return f"| {CASES[case][0]} | {jobs} | {seconds:.1f} | {peak / 2**20:.1f} | {counts} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--jobs", nargs="+", type=int, default=[-1])
    options = parser.parse_args()
    print("| Table | n_jobs | Seconds | Peak GB | Errors | True edges | Hidden causes |")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for chosen in options.cases or CASES:
            for threads in options.jobs:
                print(pool.submit(measure, chosen, threads).result(), flush=True)

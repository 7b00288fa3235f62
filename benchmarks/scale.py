"""Wall time and peak memory of the default method on large and awkward tables, each in a process of its own.

python benchmarks/scale.py                    every case, on every core
python benchmarks/scale.py wide --jobs 1 2    one case, on one thread and on two
python benchmarks/scale.py --suite FOLDER     the folder's sets of over 200 columns
"""

import argparse
import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import networkx as nx
import numpy as np
from peer_calls import as_class
from peer_sets import DataSet, read_sets

import jointcausal as jc
from jointcausal import graph, simulate


def random(sampler, size, degree, rows):
    dag = simulate.random_dag(size, degree, seed=11)
    return sampler(dag, rows, seed=11), dag


def hidden_factor(rows):
    frame, dag = random(simulate.linear_gaussian, 60, 2, rows)
    rng = np.random.default_rng(11)
    return frame / frame.std() + np.outer(rng.normal(size=rows), rng.uniform(1, 3, 60)), dag


def hub(sampler):
    dag = nx.DiGraph(("hub", f"child{number}") for number in range(100))
    return sampler(dag, 5000, seed=11), dag


CASES = {
    "wide": ("2,000 continuous × 1,000", lambda: random(simulate.linear_gaussian, 2000, 4, 1000)),
    "wider": ("5,000 continuous × 1,000", lambda: random(simulate.linear_gaussian, 5000, 4, 1000)),
    "curved": ("1,000 curved × 1,000", lambda: random(simulate.curved, 1000, 4, 1000)),
    "long-mixed": ("50 mixed × 1,000,000", lambda: random(simulate.lee_hastie, 50, 4, 1_000_000)),
    "long-discrete": ("50 discrete × 1,000,000", lambda: random(simulate.discrete, 50, 4, 1_000_000)),
    "factor": ("60 with a strong hidden factor × 1,000", lambda: hidden_factor(1000)),
    "long-factor": ("60 with a strong hidden factor × 20,000", lambda: hidden_factor(20_000)),
    "hub": ("a hub with 100 children, continuous × 5,000", lambda: hub(simulate.linear_gaussian)),
    "discrete-hub": ("a hub with 100 children, discrete × 5,000", lambda: hub(simulate.discrete)),
}


def measure(case, jobs):
    warnings.simplefilter("ignore")
    given = isinstance(case, DataSet)
    frame, dag = (case.frame(), case.truth()) if given else CASES[case][1]()
    jc.discover(frame.iloc[:200, :8])  # loads the kernels
    started = time.perf_counter()
    result = jc.discover(frame, n_jobs=jobs)
    seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    name, shd = case.name if given else CASES[case][0], graph.shd(as_class(result), dag)
    return f"| {name} | {jobs} | {seconds:.1f} | {peak / 2**20:.2f} | {shd} | {len(dag.edges)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--jobs", nargs="+", type=int, default=[-1])
    parser.add_argument("--suite", type=Path)
    options = parser.parse_args()
    large = [data for data in read_sets(options.suite) if data.group == "large"] if options.suite else None
    print("| Table | n_jobs | Seconds | Peak GB | SHD | True edges |")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for chosen in large or options.cases or CASES:
            for threads in options.jobs:
                print(pool.submit(measure, chosen, threads).result(), flush=True)

"""Series beside PCMCI+, panels beside the same rows taken as independent, and the largest of both.

    python benchmarks/rows.py series --seeds 7 8 9
    python benchmarks/rows.py series --suite FOLDER
    python benchmarks/rows.py panels
    python benchmarks/rows.py long-series    # or long-panel, long-mixed, long-visits

A missing, extra or reversed edge is one error, and an undirected one half. Times are CPU seconds on one thread once
warmed up, but wall seconds on all cores for the long tables. FOLDER holds series*.csv beside series*.truth.csv.
"""

import argparse
import resource
import time
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from peer_calls import Clock
from threadpoolctl import threadpool_limits

import jointcausal as jc
from jointcausal import simulate


def errors(found, truth):
    """Both hold (cause, effect, lag). An undirected edge is found both ways."""

    def by_pair(arcs):
        pairs = {}
        for a, b, lag in arcs:
            pairs.setdefault((a, b, lag) if lag else frozenset((a, b)), set()).add((a, b))
        return pairs

    found, truth = by_pair(found), by_pair(truth)
    shares = (len(found.get(key, set()) & truth.get(key, set())) / len(found.get(key, "?")) for key in found | truth)
    return sum(1 - share for share in shares)


def arcs_of(result):
    rows, columns = np.nonzero(result.matrix().to_numpy())
    now = [(result.labels[a], result.labels[b], 0) for a, b in zip(rows, columns, strict=True)]
    return now + [tuple(arc) for arc in result.lagged[["source", "target", "lag"]].to_numpy()]


def series(size, steps, lags, seed, recordings=1, bend=lambda values: values):
    """Each column follows its own past and one other's, and every second has a cause within the step."""
    random = np.random.default_rng(seed)
    arcs = [(int(random.integers(b)), b, 0) for b in range(1, size, 2)]
    arcs += [((b + int(random.integers(1, size))) % size, b, int(random.integers(1, lags + 1))) for b in range(size)]
    slopes = np.zeros((lags + 1, size, size))
    for a, b, lag in arcs:
        slopes[lag, a, b] = random.choice([-1, 1]) * random.uniform(0.15, 0.3) * (2 - bool(lag))
    memory, spread = random.uniform(0.3, 0.55, size), np.linalg.inv(np.eye(size) - slopes[0])
    values = random.normal(size=(steps + 40, recordings, size))
    for step in range(lags, len(values)):
        past = sum(bend(values[step - lag]) @ slopes[lag] for lag in range(1, lags + 1))
        values[step] = (values[step] + memory * values[step - 1] + past) @ spread
    frame = pd.DataFrame(values[40:].transpose(1, 0, 2).reshape(-1, size))
    return frame, arcs + [(at, at, 1) for at in range(size)]


def short_series(size, patients, visits, seed):
    frame, arcs = series(size, visits, 1, seed, patients)
    random = np.random.default_rng(seed)
    frame += (random.normal(size=(patients, size)) + random.normal(size=(patients, 1))).repeat(visits, axis=0)
    return frame.assign(patient_id=frame.index // visits, visit=frame.index % visits), arcs


def panel(size, patients, visits, seed, bend=lambda values: values, categories=0.0):
    """The first quarter of the columns is steady. A patient's frailty, and an effect of its own, act on each other."""
    random, dag = np.random.default_rng(seed), simulate.random_dag(size, 3, seed=seed)
    frailty, columns = random.normal(size=patients), {}
    for at, name in enumerate(nx.topological_sort(dag)):
        if at < size // 4:
            values = random.normal(size=patients).repeat(visits)
        else:
            own = 0.7 * (random.normal(size=patients) + frailty)
            values = random.normal(size=patients * visits) + own.repeat(visits)
        for parent in dag.pred[name]:
            cause = (columns[parent] - columns[parent].mean()) / columns[parent].std()
            values += random.choice([-1, 1]) * random.uniform(0.5, 1) * (bend(cause) if at % 2 else cause)
        columns[name] = (values > np.median(values)).astype(int) if random.random() < categories else values
    frame = pd.DataFrame(columns).assign(patient_id=np.arange(patients).repeat(visits))
    return frame, [(a, b, 0) for a, b in dag.edges]


def pcmci(frame):
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    graph = PCMCI(DataFrame(frame.to_numpy()), ParCorr()).run_pcmciplus(tau_max=2, pc_alpha=0.001)["graph"]
    return [(frame.columns[a], frame.columns[b], lag) for a, b, lag in np.argwhere((graph != "") & (graph != "<--"))]


def compare(tools, columns):
    with threadpool_limits(1):
        for name, tool in tools.items():
            cells = []
            for sets in columns:
                clock, wrong = Clock(), 0
                for frame, truth in sets:
                    tool(frame.iloc[:300, -5:])
                    with clock:
                        found = tool(frame)
                    wrong += errors(found, truth)
                cells.append(f"{wrong:g} in {clock.seconds:.2f} s")
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def ours(**options):
    return lambda frame: arcs_of(jc.discover(frame, n_jobs=1, **options))


def read(folder):
    for path in sorted(folder.glob("series*.truth.csv")):
        yield pd.read_csv(str(path).replace(".truth", "")), pd.read_csv(path).to_numpy().tolist()


def timed(frame, truth, **options):
    jc.discover(frame.iloc[:400, -6:])
    started = time.perf_counter()
    result = jc.discover(frame, **options)
    seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{seconds:.1f} s, {peak:.2f} GB, {errors(arcs_of(result), truth):g} errors in {len(truth)} edges")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["series", "panels", "long-series", "long-panel", "long-mixed", "long-visits"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[7, 8, 9])
    parser.add_argument("--suite", nargs="+", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.what == "series":
        drawn = (
            [
                series(10, 500, 2, seed),
                series(30, 1000, 2, seed),
                series(10, 1000, 2, seed, bend=lambda x: 3 * np.cos(x)),
            ]
            for seed in options.seeds
        )
        columns = [list(read(folder)) for folder in options.suite] if options.suite else list(drawn)
        compare({"`time=True, lags=2`": ours(time=True, lags=2), "no option": ours(), "PCMCI+": pcmci}, columns)
    elif options.what == "panels":
        designs = [
            lambda seed: panel(20, 500, 2, seed),
            lambda seed: panel(20, 200, 10, seed, categories=0.4),
            lambda seed: panel(20, 300, 6, seed, bend=lambda x: 1.5 * abs(x)),
            lambda seed: short_series(10, 500, 8, seed),
        ]
        columns = [[design(seed) for seed in options.seeds] for design in designs]
        print("True edges:", *(sum(len(truth) for _, truth in sets) for sets in columns))
        compare({"no option": ours(), "`groups=False, time=False`": ours(groups=False, time=False)}, columns)
    elif options.what == "long-series":
        timed(*series(100, 10_000, 5, options.seeds[0]), time=True, lags=5)
    elif options.what == "long-visits":
        timed(*short_series(30, 100_000, 10, options.seeds[0]))
    else:
        timed(*panel(30, 100_000, 10, options.seeds[0], categories=0.4 * (options.what == "long-mixed")))

"""Calibration, power and time of the two tests for mixed columns, on Lee and Hastie data.

    python benchmarks/mixed_tests.py

A true null is a pair that is not adjacent, given the parents of the later one. A false null is an edge, given
the other parents of its head. The last columns are for a whole run of pc-stable.
"""

import time
import warnings
from collections import defaultdict

import networkx as nx
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import jointcausal as jc
from jointcausal.independence.choice import independence_test
from jointcausal.stats.view import view_of
from jointcausal.table import prepare

GRAPHS, VARIABLES, DEGREE = 10, 20, 3


def queries(dag: nx.DiGraph, names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    order = [names.index(node) for node in nx.topological_sort(dag)]
    rows, adjacent = [], []
    for place, later in enumerate(order):
        parents = {names.index(node) for node in dag.pred[names[later]]}
        for earlier in order[:place]:
            given = sorted(parents - {earlier})
            rows.append([earlier, later, *given, *[-1] * (len(names) - len(given))])
            adjacent.append(earlier in parents)
    return np.array(rows), np.array(adjacent)


def measure(rows: int, name: str) -> dict[str, float]:
    found = defaultdict(list)
    for seed in range(GRAPHS):
        dag = jc.simulate.random_dag(VARIABLES, DEGREE, seed=seed)
        frame = jc.simulate.lee_hastie(dag, rows, seed=seed)
        view = view_of(prepare(frame)[0])
        asked, adjacent = queries(dag, view.names)
        independence_test(view, name).run(asked[:50])  # loads the kernels
        test, started = independence_test(view, name), time.process_time()
        p_value = test.run(asked).p_value
        found["µs a test"].append(1e6 * (time.process_time() - started) / len(asked))
        found["false at 0.05"] += list(p_value[~adjacent] <= 0.05)
        found["false at 0.01"] += list(p_value[~adjacent] <= 0.01)
        found["power at 0.01"] += list(p_value[adjacent] <= 0.01)
        found["SHD a graph"].append(jc.graph.shd(jc.discover(frame, "pc-stable", test=name, n_jobs=1), dag))
    return {measured: np.mean(values) for measured, values in found.items()}


def main() -> None:
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        cells = {
            (rows, name): measure(rows, name) for rows in (100, 500, 5000) for name in ("covariance", "regression")
        }
    print(pd.DataFrame(cells).T.round(3).to_string())


if __name__ == "__main__":
    main()

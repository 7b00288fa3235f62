"""PAGs beside andrey-core's FCI and GFCI, on tables from which some common causes were removed.

    python benchmarks/hidden.py --seeds 0 1 2
    python benchmarks/hidden.py --suite FOLDER

Errors are the pairs whose edge or marks differ from the true PAG's. Times are CPU seconds on one thread, once warmed
up. FOLDER holds hidden*.csv beside hidden*.truth.csv, in which a node that is no column is a hidden cause.
"""

import argparse
import warnings
from pathlib import Path

import andrey
import networkx as nx
import numpy as np
import pandas as pd
from peer_calls import Clock, codes
from threadpoolctl import threadpool_limits

import jointcausal as jc
from jointcausal import simulate

DESIGNS = [
    (simulate.linear_gaussian, 35, 1000),
    (simulate.linear_gaussian, 60, 5000),
    (simulate.linear_gaussian, 110, 2000),
    (simulate.lee_hastie, 45, 2000),
    (simulate.discrete, 45, 5000),
]
PEER_SIGNS = {(1, 2): "->", (3, 2): "o->", (3, 3): "o-o", (2, 2): "<->"}  # by its codes for the two marks


def drawn(seed):
    for sampler, size, rows in DESIGNS:
        dag = simulate.random_dag(size, 3, seed=seed)
        forks = [node for node in dag if dag.out_degree[node] > 1]
        hidden = np.random.default_rng(seed).permutation(forks)[: size // 8]
        yield sampler(dag, rows, seed=seed).drop(columns=hidden), dag


def read(folder):
    for path in sorted(folder.glob("hidden*.truth.csv")):
        frame = pd.read_csv(str(path).replace(".truth", ""))
        few = [name for name in frame if frame[name].nunique() <= 10]
        yield frame.astype(dict.fromkeys(few, "category")), nx.DiGraph(pd.read_csv(path).to_numpy().tolist())


def peer(frame, alpha, search=andrey.fci, **options):
    nodes, frame = list(frame), frame.loc[:, frame.nunique() > 1]  # it refuses a constant column
    words = list(frame.select_dtypes(exclude="number"))
    test = "chisq" if len(words) == frame.shape[1] else "degen_gauss" if words else "fisherz"
    options |= {"indep_test": test} | ({"categorical": words} if test == "degen_gauss" else {})
    if search is andrey.gfci:
        options["score_func"] = "local_score_" + {"chisq": "BDeu", "fisherz": "BIC"}.get(test, test)
    marks = search(codes(frame), alpha=alpha, **options).structure.to_numpy()
    rows = [
        (frame.columns[a], frame.columns[b], PEER_SIGNS[marks[a, b], marks[b, a]])
        for a, b in np.argwhere(marks)
        if (marks[a, b], marks[b, a]) in PEER_SIGNS and (a < b or marks[a, b] != marks[b, a])
    ]
    found = pd.DataFrame(rows, columns=["source", "target", "mark"])
    found.attrs["nodes"] = nodes
    return found


TOOLS = {
    "`fci`": lambda frame: jc.discover(frame, "fci", n_jobs=1).pag(),
    "the default's `pag()`": lambda frame: jc.discover(frame, n_jobs=1).pag(),
    "the same with `hidden=False`": lambda frame: jc.discover(frame, n_jobs=1, hidden=False).pag(),
    "andrey-core FCI, alpha 0.01": lambda frame: peer(frame, 0.01),
    "andrey-core FCI, alpha 0.001": lambda frame: peer(frame, 0.001),
    "andrey-core GFCI": lambda frame: peer(frame, 0.01, andrey.gfci, lambda_value=2, collider_rule="majority"),
}


def measure(tool, sets):
    clock, errors = Clock(), 0
    for frame, dag in sets:
        tool(frame.iloc[:300, :8])
        with clock:
            found = tool(frame)
        errors += jc.graph.shd(found, dag)
    return f"{errors} in {clock.seconds:.2f} s"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--suite", nargs="+", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    groups = (
        [list(read(folder)) for folder in options.suite] if options.suite else [list(drawn(s)) for s in options.seeds]
    )
    with threadpool_limits(1):
        for name, tool in TOOLS.items():
            print(f"| {name} | {' | '.join(measure(tool, sets) for sets in groups)} |", flush=True)

"""Rules that weigh themselves, beside fixed weights, for sources of every quality.

    python benchmarks/auto.py --seeds 9 10 11

A source has hints on as many pairs as 60% of the true edges. Half of its wrong hints are true edges reversed.
Errors are the SHD of the found DAG's class, and times are CPU seconds on one thread.
"""

import argparse
import warnings

import networkx as nx
import numpy as np
import pandas as pd
from peer_calls import Clock
from threadpoolctl import threadpool_limits

import jointcausal as jc
from jointcausal import simulate

SHARES = 0.95, 0.8, 0.4, 0.0
DESIGNS = {
    "discrete": [(simulate.discrete, 30, 3, 300), (simulate.discrete, 40, 3, 800), (simulate.discrete, 25, 4, 500)],
    "Gaussian": [(simulate.linear_gaussian, 40, 4, 60), (simulate.linear_gaussian, 60, 3, 100)],
    "mixed": [(simulate.lee_hastie, 30, 4, 120), (simulate.lee_hastie, 50, 3, 200)],
}


def hints(dag, share, seed):
    random, arcs = np.random.default_rng([seed, round(100 * share)]), list(dag.edges)
    count, absent = round(0.6 * len(arcs)), sorted(nx.non_edges(dag.to_undirected()), key=sorted)
    right, arcs = round(share * count), [arcs[at] for at in random.permutation(len(arcs))]
    turned = [arc[::-1] for arc in arcs[right : right + (count - right) // 2]]
    false = [
        random.permutation(sorted(absent[at])) for at in random.permutation(len(absent))[: count - right - len(turned)]
    ]
    return pd.DataFrame([*arcs[:right], *turned, *map(tuple, false)])


def run(sets, weight):
    clock, errors = Clock(), 0
    for frame, dag, facts in sets:
        rules = {"extra_rules": f"{weight}: Hint(A, B) -> Causes(A, B)", "facts": {"Hint": facts}} if weight else {}
        with clock:
            result = jc.discover(frame, n_jobs=1, **rules)
        errors += jc.graph.shd(result.to_dag(), dag)
    return errors, clock.seconds


def weights_of_all(frame, dag, seed):
    rules = [f"auto: Source{at}(A, B) -> Causes(A, B)" for at in range(len(SHARES))]
    facts = {f"Source{at}": hints(dag, share, seed) for at, share in enumerate(SHARES)}
    return list(jc.discover(frame, extra_rules="\n".join(rules), facts=facts).weights.values())


def drawn(seeds, weights):
    together = []
    for group, designs in DESIGNS.items():
        dags = [
            (simulate.random_dag(size, degree, seed=seed), sampler, rows, seed)
            for sampler, size, degree, rows in designs
            for seed in seeds
        ]
        tables = [(sampler(dag, rows, seed=seed), dag, seed) for dag, sampler, rows, seed in dags]
        plain = run(tables, None)[0]
        for share in SHARES:
            sets = [(frame, dag, hints(dag, share, seed)) for frame, dag, seed in tables]
            fixed, (errors, seconds) = {weight: run(sets, weight) for weight in weights}, run(sets, "auto")
            best = min(fixed, key=lambda weight: fixed[weight][0])
            cells = (
                group,
                f"{share:.0%}",
                plain,
                f"{fixed[best][0]} (at {best})",
                errors,
                f"{seconds / fixed[best][1]:.1f}×",
            )
            print("| " + " | ".join(map(str, cells)) + " |", flush=True)
        together += [weights_of_all(*table) for table in tables]
    ordered = (np.diff(together) <= 0).all(axis=1)
    print(
        f"All four at once: weights {np.mean(together, axis=0).round(1)}, ordered in {ordered.sum()} of {len(ordered)}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", nargs="+", type=int, default=[9, 10, 11])
    parser.add_argument("--weights", nargs="+", type=float, default=[1, 3, 5, 7, 10])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        drawn(options.seeds, options.weights)

"""The methods that rest on tests, on one thread.

    python benchmarks/searches.py FOLDER [peer] [counts] [cn-psl] [pc-psl]

FOLDER holds NAME.csv beside NAME.truth.csv, as `peers.py` writes them. `peer` needs andrey-core.
"""

import argparse
import os
import resource
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from peer_calls import Clock, andrey, ours
from peer_sets import GROUPS, DataSet, read_sets
from threadpoolctl import threadpool_limits

import jointcausal as jc
from jointcausal.experiments import lucas

DENSE = "mixed_p100_d6_n5000"  # on which the peer does not finish in a minute


def compare(data: DataSet, frame: pd.DataFrame, matrix):
    truth = data.truth()
    truth.add_nodes_from(frame.columns)
    found = pd.DataFrame(matrix, frame.columns, frame.columns).astype(int)
    return jc.graph.compare(found.reindex(index=list(truth), columns=list(truth), fill_value=0), truth)


def quickest(run, repeats: int):
    """The result of `run(clock)` and its least CPU seconds."""
    seconds = []
    while len(seconds) < repeats and sum(seconds) < 1:
        result = run(clock := Clock())
        seconds.append(clock.seconds)
    return result, min(seconds)


def totals(sets: list[DataSet], call, repeats: int = 2) -> tuple[int, float]:
    errors = seconds = 0
    for data in sets:
        frame = data.frame()
        frame = frame.loc[:, frame.nunique() > 1]  # the peer refuses constant columns
        matrix, taken = quickest(partial(call, frame, data.kind, 0.01), repeats)
        errors, seconds = errors + compare(data, frame, matrix).shd, seconds + taken
    return errors, seconds


def discover(clock: Clock, frame: pd.DataFrame, method: str, **options):
    with clock:
        return jc.discover(frame, method, n_jobs=1, **options)


def against_peer(sets: list[DataSet]) -> None:
    print("group      pc-stable: SHD, seconds   andrey-core PC: SHD, seconds   ratio")
    for group in GROUPS[:3]:
        chosen = [data for data in sets if data.group == group and data.name != DENSE]
        calls = partial(ours, "pc-stable"), partial(andrey, "pc")
        mine, theirs = np.sum([[totals([data], call, 5) for call in calls] for data in chosen], axis=0)
        print(
            f"{group:<10} {mine[0]:>14.0f} {mine[1]:>8.3f} {theirs[0]:>21.0f} {theirs[1]:>8.3f} "
            f"{theirs[1] / mine[1]:>7.1f}"
        )


def counts(sets: list[DataSet]) -> None:
    print("set, moral graph, method: tests for the skeleton, all tests, seconds, adjacency F1, SHD")
    for data in (data for data in sets if data.group == "mixed" and data.name.endswith("n5000")):
        frame = data.frame()
        for source, moral in ("MGM", jc.mgm(frame).graph), ("true", jc.graph.moralize(data.truth())):
            moral.add_nodes_from(frame.columns)
            for method, prune in ("pc-stable", False), ("triangle", False), ("cn", False), ("cn", True):
                run = partial(discover, frame=frame, method=method, moral_graph=moral, prune=prune)
                result, seconds = quickest(run, 3)
                found = compare(data, frame, result.matrix())
                print(
                    f"{data.name} {source:<5}{method + ', pruned' * prune:<11}"
                    f"{result.report['skeleton_tests']:>9,}"
                    f"{result.n_tests:>9,}{seconds:>7.3f}{found.adjacency_f1:>7.3f}{found.shd:>5}"
                )


def cn_psl(sets: list[DataSet]) -> None:
    print("group      summed SHD and seconds of pc-stable, triangle, cn, cn-psl")
    for group in GROUPS[:3]:
        chosen = [data for data in sets if data.group == group]
        figures = (totals(chosen, partial(ours, name)) for name in ("pc-stable", "triangle", "cn", "cn-psl"))
        print(f"{group:<10}" + "".join(f"{errors:>7}{seconds:>7.2f}" for errors, seconds in figures))
    for data in (data for data in sets if data.group == "large" and data.kind == "mixed"):
        errors, seconds = totals([data], partial(ours, "cn-psl"))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"cn-psl on {data.name}: SHD {errors}, {seconds:.1f} s, at most {peak:.2f} GB")


def pc_psl(_: list[DataSet]) -> None:
    result, seconds = quickest(partial(discover, frame=lucas.sample(), method="pc-psl"), 5)
    print(f"pc-psl on LUCAS: {result.n_tests:,} tests, {seconds:.3f} s")


def main() -> None:
    parts = {"cn-psl": cn_psl, "pc-psl": pc_psl, "counts": counts, "peer": against_peer}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", help="by default, all of them")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)!r}")
    os.environ["RAYON_NUM_THREADS"] = "1"
    warnings.simplefilter("ignore")
    sets = read_sets(arguments.folder)
    with threadpool_limits(1):
        for name in arguments.parts or parts:
            parts[name](sets)


if __name__ == "__main__":
    main()

"""What the default method's parts are worth, and how it copes with hints, gaps and other shapes of data.

    python benchmarks/default_method.py ablation hints gaps calibration --suite FOLDER
    python benchmarks/default_method.py independent shapes
    python benchmarks/default_method.py sachs --sachs FOLDER

A suite folder holds NAME.csv, NAME.truth.csv and NAME.hints.csv. Times are CPU seconds on one thread.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import networkx as nx
import numpy as np
import pandas as pd
from peer_calls import CONTENDERS, US, Clock, as_class, version
from peer_sets import GROUPS, read_sets
from threadpoolctl import threadpool_limits

import jointcausal as jc
from jointcausal import graph, simulate
from jointcausal.methods import joint
from jointcausal.search.ordering.refinement import Refiner
from jointcausal.table.interventions import split_interventions

KINDS = {"Gaussian": simulate.linear_gaussian, "mixed": simulate.lee_hastie, "discrete": simulate.discrete}


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def total(sets, learn):
    """Summed SHD and seconds of `learn(frame, data set)`."""
    shd = seconds = 0
    for data in sets:
        frame, started = data.frame(), time.process_time()
        found = learn(frame, data)
        seconds += time.process_time() - started
        shd += graph.shd(as_class(found), data.truth())
    return shd, seconds


def run(frame, _=None, **options):
    return jc.discover(frame, n_jobs=1, **options)


def small_groups(options):
    sets = read_sets(options.suite)
    return {group: [data for data in sets if data.group == group] for group in GROUPS[:3]}


def without(owner: object, step: str) -> Callable[..., jc.Result]:
    """The default method with a step that does nothing, and says that it changed nothing."""

    def learn(frame: pd.DataFrame, _: object) -> jc.Result:
        with mock.patch.object(owner, step, return_value=False):
            return run(frame)

    return learn


def ablation(options: argparse.Namespace) -> None:
    variants = {
        "Default": run,
        "No moral graph or CN search": lambda frame, _: run(frame, moral_graph=nx.empty_graph(list(frame))),
        "No test evidence": lambda frame, _: run(frame, rules="0: !Adj(A, B)"),
        "No choice of families": without(Refiner, "refine"),
        "No curves or shapes of noise (`linear=True`)": lambda frame, _: run(frame, linear=True),
        "The likeliest graph, not the safest": without(joint, "choose_safest"),
    }
    groups = small_groups(options)
    row("", *groups)
    for name, learn in variants.items():
        learn(groups["mixed"][0].frame(), None), learn(groups["discrete"][0].frame(), None)
        row(name, *("{} in {:.1f} s".format(*total(sets, learn)) for sets in groups.values()))


def hints(options):
    def hinted(frame, data):
        facts = {"Hint": data.path.with_suffix(".hints.csv")}
        return run(frame, extra_rules="5: Hint(A,B) -> Causes(A,B)", facts=facts)

    row("Group", "Without", "With hints", "Ratio")
    for group, sets in small_groups(options).items():
        plain, helped = total(sets, run)[0], total(sets, hinted)[0]
        row(group, plain, helped, f"{helped / plain:.2f}")


def gaps(options):
    def blanked(frame, _):
        return run(frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1))

    sets = [data for group in small_groups(options).values() for data in group if data.name.endswith("5000")]
    (whole, quick), (gappy, slow) = total(sets, run), total(sets, blanked)
    print(f"{len(sets)} sets: SHD {whole} in {quick:.1f} s complete, {gappy} in {slow:.1f} s with 10% gaps")


def calibration(options):
    found = []
    for data in read_sets(options.suite):
        result, truth = run(data.frame()), data.truth().to_undirected()
        pairs = pd.concat([result.edges, result.near_misses])
        true = [truth.has_edge(*pair) for pair in zip(pairs.source, pairs.target, strict=True)]
        found.append(pairs.assign(group=data.group, true=true))
    pairs = pd.concat(found).assign(tenth=lambda pairs: (pairs.confidence * 10).clip(0, 9.5).astype(int))
    for group, part in [("all", pairs), *pairs.groupby("group")]:
        error = (part.confidence - part.true).groupby(part.tenth.to_numpy()).sum().abs().sum() / len(part)
        print(f"{group}: expected calibration error {error:.3f} over {len(part)} pairs")
    print(pairs.groupby(pairs.tenth.to_numpy() // 2).agg({"confidence": "mean", "true": ["mean", "size"]}))


def independent(_):
    for kind, sampler in KINDS.items():
        tables = (sampler(simulate.random_dag(100, 0), 500, seed=seed) for seed in range(20))
        print(f"{kind}: {np.mean([len(run(frame).edges) for frame in tables]):.2f} edges on average")


def against_peers(frame, kind, truth):
    """The SHD of each installed score search or MIIC at its likeliest setting."""
    frame = frame.astype({name: "category" for name in frame if frame[name].dtype.kind != "f"})
    frame, found = frame.loc[:, frame.nunique() > 1], {}
    for peer in CONTENDERS:
        wanted = peer.tool != US and peer.algorithm in ("GES", "BOSS", "FLOP, 20 restarts", "MIIC")
        if wanted and peer.tool != "tetrad" and kind in peer.settings and version(peer.tool):
            if peer.algorithm == "BOSS" and frame.shape[1] > 20:
                continue  # minutes
            answer = peer.call(frame, kind, peer.settings[kind][0], Clock())
            answer = answer if isinstance(answer, nx.DiGraph) else pd.DataFrame(answer, list(frame), list(frame))
            found[f"{peer.tool} {peer.algorithm}"] = graph.shd(answer, truth)
    return found


def shapes(_):
    cases = [(kind, {}, hubs) for kind in KINDS for hubs in (False, True)]
    cases += [("Gaussian", {"noise": noise}, False) for noise in ("uniform", "laplace", "exponential")]
    row("Table", "Ours", "Best peer")
    for kind, settings, hubs in cases:
        found = []
        for seed in range(100, 105):
            dag = simulate.random_dag(60, 3, hubs=hubs, seed=seed)
            frame = KINDS[kind](dag, 1000, seed=seed, **settings)
            found.append({US: graph.shd(as_class(run(frame)), dag), **against_peers(frame, kind, dag)})
        sums = pd.DataFrame(found).sum()
        peers = sums.drop(US)
        name = ", ".join([kind, *["hubs"] * hubs, *(f"{noise} noise" for noise in settings.values())])
        row(name, sums[US], f"{peers.min()} ({peers.idxmin()})" if len(peers) else "none installed")


def sachs(options):
    truth = nx.DiGraph(pd.read_csv(options.sachs / "truth.csv").to_numpy().tolist())
    levels = pd.read_csv(options.sachs / "sachs.interventional.txt", sep="\t")
    levels = levels.rename(columns=str.lower).rename(columns={"plcg": "plc"})
    levels, masks = split_interventions(levels, "int")
    raw = pd.read_csv(options.sachs / "sachs.2005.continuous.txt", sep="\t")
    for name, frame, kind in ("three levels", levels, "discrete"), ("continuous", raw, "Gaussian"):
        print(f"{name}: ours {graph.compare(as_class(run(frame)), truth)}\n  {against_peers(frame, kind, truth)}")
    print("logarithms:", against_peers(np.log(raw), "Gaussian", truth))
    result = run(levels, interventions=masks)
    print("three levels with interventions, against the accepted DAG itself:")
    for name, found in ("without", run(levels)), ("with", result):
        print(f"  {name}: {graph.compare(found, nx.to_pandas_adjacency(truth, dtype=int))}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ablation, hints, gaps, calibration, independent, shapes, sachs)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--suite", type=Path)
    parser.add_argument("--sachs", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for chosen in arguments.parts:
            parts[chosen](arguments)

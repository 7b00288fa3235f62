"""Whether what is claimed holds: intervals of effects, confidences, and the ranking.

    python benchmarks/claims.py coverage      # random pairs of simulated models, without knowledge
    python benchmarks/claims.py trials        # with 80% power, and tiers
    python benchmarks/claims.py nhefs         # needs the package causaldata
    python benchmarks/claims.py confidence FOLDER...
    python benchmarks/claims.py ranking FOLDER

A FOLDER holds NAME.csv beside NAME.truth.csv, as designs.py writes them.
"""

import argparse
import warnings
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from peer_sets import REALISTIC

import jointcausal as jc
from jointcausal import simulate

CURVES = [lambda x: 1.5 * np.tanh(1.5 * x), lambda x: abs(x) * 1.5 - 1, lambda x: np.sin(1.5 * x) * 1.3, lambda x: x]


def sample(kind, seed, rows, setting=None):
    """The same noise whatever is set, so that a difference of means is the effect."""
    dag, random = simulate.random_dag(10, 3, seed=seed), np.random.default_rng([seed, 1])
    noise, columns = np.random.default_rng([seed, rows]), {}
    for name in nx.topological_sort(dag):
        values, spread = noise.normal(size=rows), 1.0
        for parent in dag.pred[name]:
            curve, slope = CURVES[random.integers(4) if kind == "curved" else 3], random.uniform(0.3, 1)
            binary = kind == "mixed" and int(parent[1:]) % 5 < 2
            values = values + random.choice([-1, 1]) * slope * curve(
                2 * columns[parent] - 1 if binary else columns[parent]
            )
            spread += slope**2
        values = (values > 0) * 1.0 if kind == "mixed" and int(name[1:]) % 5 < 2 else values / spread**0.5
        columns[name] = np.full(rows, setting[1]) if setting and setting[0] == name else values
    return pd.DataFrame(columns), dag


def knowing(frame, dag):
    """A result whose only plausible graph is the true one."""
    order = list(nx.topological_sort(dag))
    others = [(a, b) for a in order for b in order if a != b and not dag.has_edge(a, b)]
    return jc.discover(frame, "fges", knowledge=jc.Knowledge(required=list(dag.edges), forbidden=others))


def coverage(seeds):
    for kind in "linear", "curved", "mixed":
        for rows in 400, 5000:
            found = []
            for seed in seeds:
                frame, dag = sample(kind, seed, rows)
                result, oracle = jc.discover(frame, n_jobs=1), knowing(frame, dag)
                for x, y in np.random.default_rng(seed).permuted(np.tile(frame.columns, (8, 1)), axis=1)[:, :2]:
                    at = (0.0, 1.0) if frame[x].nunique() == 2 else (-0.5, 0.5)
                    low, high = (sample(kind, seed, 40_000, (x, value))[0][y].mean() for value in at)
                    ours, best = result.effect(x, y, at), oracle.effect(x, y, at)
                    covered = ours.low - 1e-9 <= high - low <= ours.high + 1e-9
                    found.append((covered, ours.identified, ours.high - ours.low, best.high - best.low))
            covered, identified, ours, best = np.transpose(found)
            cells = covered.mean(), identified.mean(), np.median(ours), np.median(best)
            print(f"| {kind}, {rows:,} rows | " + " | ".join(f"{cell:.2f}" for cell in cells) + " |", flush=True)


def trials(seeds):
    clear = []
    for seed in seeds:
        random = np.random.default_rng([seed, 2])
        age, mass, noise = random.normal(size=(3, 400))
        arm = random.permutation(400) % 2
        frame = pd.DataFrame({"age": age, "mass": mass, "arm": arm, "score": 0.28 * arm + 0.5 * age + noise})
        result = jc.discover(frame, knowledge=jc.Knowledge(tiers=[["age", "mass"], ["arm"], ["score"]]), n_jobs=1)
        clear.append(result.effect("arm", "score").low > 0)
    print(f"The interval excludes 0 in {np.mean(clear):.0%} of {len(clear)} trials.")


def nhefs():
    from causaldata import nhefs_complete

    before = ["sex", "race", "age", "education", "smokeintensity", "smokeyrs", "exercise", "active", "wt71"]
    frame = nhefs_complete.load_pandas().data[[*before, "qsmk", "wt82_71"]].astype(float)
    for knowledge in jc.Knowledge(tiers=[before, ["qsmk"], ["wt82_71"]]), None:
        effects = [jc.discover(frame, knowledge=knowledge, seed=seed).effect("qsmk", "wt82_71") for seed in range(20)]
        print(effects[0], dict(Counter(effect.identified for effect in effects)), sep="\n")
        print(np.quantile([effect.estimate for effect in effects], [0, 1]))


def read(folders):
    for path in sorted(path for folder in folders for path in folder.glob("*.truth.csv")):
        frame, name = pd.read_csv(str(path).replace(".truth", "")), path.name.split(".")[0]
        coded = not name.startswith(("cohort", "survival")) and (frame.nunique() <= 25).all()
        arcs = {tuple(arc[:2]) for arc in pd.read_csv(path).to_numpy() if not arc[2:].any()}
        yield name, frame.astype("category") if coded else frame, arcs


def calibration(chances, outcomes):
    bins = np.minimum(10 * np.asarray(chances), 9).astype(int)
    return abs(np.bincount(bins, np.asarray(chances) - np.asarray(outcomes))).sum() / len(bins)


def confidence(folders):
    """Over the edges and near misses. A direction's chance has half of the share that is undirected."""
    kinds, frames = ("gauss", "mixed", *REALISTIC), []
    for name, frame, arcs in read(folders):
        result = jc.discover(frame, censored={"time": "event"} if name.startswith("survival") else None)
        pairs = pd.concat([result.edges, result.near_misses])
        ends = list(zip(pairs.source, pairs.target, strict=True))
        kind = name.split("_")[0] if name.startswith(kinds) else "discrete" if name.endswith("00") else name
        frames.append(pairs.assign(kind=kind, ahead=[e in arcs for e in ends], back=[e[::-1] in arcs for e in ends]))
    for kind, pairs in pd.concat(frames).groupby("kind"):
        true, rest = pairs.ahead | pairs.back, (pairs.confidence - pairs.forward - pairs.backward) / 2
        ways = calibration([*pairs.forward + rest, *pairs.backward + rest], [*pairs.ahead, *pairs.back])
        sure = true[pairs.confidence >= 0.95]
        print(f"| {kind} | {calibration(pairs.confidence, true):.3f} | {ways:.3f} | {sure.sum()} of {len(sure)} |")


def ranking(folders):
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.metrics import average_precision_score

    for name, frame, arcs in read(folders):
        if name.startswith("dream4_mf"):
            plain, forest = (
                (frame - frame.mean()) / frame.std(),
                RandomForestRegressor(max_features="sqrt", random_state=0),
            )
            trees = {
                c: pd.Series(forest.fit(rest := plain.drop(columns=c), plain[c]).feature_importances_, rest.columns)
                for c in frame
            }
            ours = jc.discover(frame).ranking().pivot(index="source", columns="target", values="score")
            true = pd.DataFrame([[(a, b) in arcs or (b, a) in arcs for b in frame] for a in frame])
            upper, cells = np.triu_indices(len(true), 1), []
            for scores in ours, frame.corr().abs(), pd.DataFrame(trees):
                scores = scores.loc[frame.columns, frame.columns].to_numpy()
                cells.append(average_precision_score(true.to_numpy()[upper], np.maximum(scores, scores.T)[upper]))
            print(f"| {name} | " + " | ".join(f"{cell:.3f}" for cell in cells) + " |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["coverage", "trials", "nhefs", "confidence", "ranking"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    first = options.first_seed
    {
        "coverage": lambda: coverage(range(first, first + 30)),
        "trials": lambda: trials(range(first, first + 300)),
        "nhefs": nhefs,
        "confidence": lambda: confidence(options.folders),
        "ranking": lambda: ranking(options.folders),
    }[options.what]()

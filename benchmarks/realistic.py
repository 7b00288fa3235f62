"""The default method beside a peer on tables that break the textbooks' assumptions.

    python benchmarks/realistic.py --seeds 0 1 2 --tetrad tetrad-gui-7.6.8-launch.jar
    python benchmarks/realistic.py --groups --truth FOLDER

Shape can direct an edge that the class leaves open, so errors are against the DAG itself: a missing, extra or
reversed edge costs 1, and one that is left undirected a half. In arrow F1 an undirected edge is half right.
Times are CPU seconds on one thread, once warmed up. A peer that is not installed is left out.

FOLDER holds NAME.csv beside NAME.truth.csv, which lists cause and effect. It may also hold the Tübingen pairs as
pairs/NAME.csv, with their name, cause and weight in pairs/meta.csv.
"""

import argparse
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from peer_calls import Clock, ask_for_one_thread, direct_lingam, flop, tetrad, version
from peer_report import cell, markdown
from peer_sets import own_seed, read_sets
from scipy import stats
from threadpoolctl import threadpool_limits

import jointcausal as jc
from jointcausal import simulate

# Gives a 0/1 matrix in the frame's order: row causes column, and an undirected edge sets both cells.
Learner = Callable[[pd.DataFrame, Clock], np.ndarray]
PENALTY = 2.0  # of every peer that has one
LEARNERS = "Default", "`linear=True`", "Peer"


def ours(frame: pd.DataFrame, clock: Clock, linear: bool = False) -> np.ndarray:
    with clock:
        result = jc.discover(frame, linear=linear, n_jobs=1)
    return result.matrix().to_numpy()


def boss_on_normal_scores(frame: pd.DataFrame, clock: Clock) -> np.ndarray:
    """Its score takes numbers to be Gaussian, so a careful user would not give it costs and counts as they are."""
    numbers = frame.select_dtypes("number").loc[:, lambda part: part.nunique() > 2]
    scores = ((numbers.rank() - 0.5) / len(frame)).apply(stats.norm.ppf)
    return tetrad("BOSS", frame.astype("category").assign(**scores), "mixed", PENALTY, clock)


class Design(NamedTuple):
    label: str
    columns: int
    degree: int
    rows: int
    options: dict[str, float | str]  # for the sampler
    hubs: bool = False


class Group(NamedTuple):
    sampler: Callable[..., pd.DataFrame]
    designs: list[Design]
    tool: str
    peer_name: str
    peer: Learner


GROUPS = {
    "cohort": Group(
        simulate.cohort,
        [
            Design("small", 20, 2, 500, {}),
            Design("long", 30, 4, 5000, {}),
            Design("hubs", 50, 3, 2000, {}, hubs=True),
            Design("wide", 100, 2, 1000, {}),
        ],
        "tetrad",
        "Tetrad BOSS, degenerate Gaussian",
        boss_on_normal_scores,
    ),
    "curved": Group(
        simulate.curved,
        [
            Design("small", 20, 2, 500, {}),
            Design("products", 30, 4, 5000, {"products": 0.5}),
            Design("spread", 30, 3, 2000, {"spread": 0.5}),
            Design("scales", 30, 3, 1000, {"scales": 0.5}),
            Design("hubs", 50, 3, 1000, {}, hubs=True),
            Design("wide", 100, 2, 1000, {"noise": "any"}),
        ],
        "tetrad",
        "Tetrad BOSS, basis functions",
        lambda frame, clock: tetrad("BOSS", frame, "curved", PENALTY, clock),
    ),
    "skewed": Group(
        partial(simulate.linear_gaussian, noise="exponential"),
        [
            Design("small", 20, 2, 500, {}),
            Design("long", 30, 4, 5000, {}),
            Design("hubs", 50, 3, 1000, {}, hubs=True),
            Design("wide", 100, 2, 1000, {}),
        ],
        "andrey-core",
        "andrey-core DirectLiNGAM",
        lambda frame, clock: direct_lingam(frame, "skewed", None, clock),
    ),
}


def score(matrix: np.ndarray, columns: pd.Index, truth: nx.DiGraph) -> tuple[float, float]:
    """Errors and arrow F1. `graph.compare` will not do: it reads a DAG as its class, and real truths have cycles."""
    found = np.asarray(matrix, bool)
    true = nx.to_pandas_adjacency(truth, dtype=bool).reindex(index=columns, columns=columns, fill_value=False)
    true = true.to_numpy()
    claimed = found / np.where(found.T, 2, 1)
    right = claimed[true].sum()
    pairs = np.triu(found | found.T | true | true.T).sum()
    return pairs - right, 2 * right / (claimed.sum() + true.sum())


def is_present(tool: str) -> bool:
    if not (found := version(tool)):
        print("Not present, and left out:", tool, file=sys.stderr)
    return bool(found)


def run_group(name: str, seeds: list[int], wanted: str) -> Iterator[dict[str, object]]:
    group, warm = GROUPS[name], False
    peer = [group.peer] * is_present(group.tool)
    learners = dict(zip(LEARNERS, [ours, partial(ours, linear=True), *peer], strict=False))
    for design in group.designs:
        title = f"{name}_{design.label}_p{design.columns}_d{design.degree}_n{design.rows}"
        for seed in seeds if re.search(wanted, title) else []:
            own = own_seed(title, seed)
            dag = simulate.random_dag(design.columns, design.degree, hubs=design.hubs, seed=own)
            frame = group.sampler(dag, design.rows, seed=own, **design.options)
            run = {"Group": name, "Set": title, "Seed": seed, "True edges": len(dag.edges)}
            for learner, learn in learners.items():
                if not warm:  # loads our kernels, and lets Java compile
                    learn(frame, Clock())
                errors, _ = score(learn(frame, clock := Clock()), frame.columns, dag)
                run |= {f"{learner}: errors": errors, f"{learner}: CPU s": clock.seconds}
            warm = True
            print(f"{title}, seed {seed}: done", file=sys.stderr)
            yield run


def summed(runs: pd.DataFrame, by: list[str]) -> str:
    digits = {"True edges": 0}
    for learner in LEARNERS:
        digits |= {f"{learner}: errors": 1, f"{learner}: CPU s": 2}
    # An absent peer must stay blank, where a plain sum would give it no errors.
    totals = runs.reindex(columns=[*by, *digits]).groupby(by, sort=False, as_index=False).sum(min_count=1)
    rows = [
        [*(str(row[key]) for key in by), *(cell(row[measure], places) for measure, places in digits.items())]
        for row in totals.to_dict("records")
    ]
    return markdown([*by, *digits], rows)


def simulated(groups: list[str], seeds: list[int], wanted: str) -> Iterator[str]:
    runs = pd.DataFrame([run for name in groups for run in run_group(name, seeds, wanted)])
    if len(runs):
        yield "Peers: " + "; ".join(f"{GROUPS[name].peer_name} ({name})" for name in runs.Group.unique()) + "."
        yield summed(runs, ["Group", "Seed"])
        yield summed(runs, ["Set"])


def third_party(folder: Path, wanted: str) -> Iterator[str]:
    learners: dict[str, Learner] = {"Default": ours}
    if is_present("flopsearch"):
        learners["FLOP"] = lambda frame, clock: flop(20, frame.astype(float), "Gaussian", PENALTY, clock)
    rows, scores = [], []
    for data in (data for data in read_sets(folder) if re.search(wanted, data.name)):
        if data.path.with_suffix(".interventions.csv").exists():
            print("Has interventions, which FLOP cannot use, and is left out:", data.name, file=sys.stderr)
            continue
        frame, truth = pd.read_csv(data.path), data.truth()  # `data.frame` would make categories of whole numbers
        scores.append([score(learn(frame, Clock()), frame.columns, truth)[1] for learn in learners.values()])
        rows.append([data.name, f"{frame.shape[1]:,} × {len(frame):,}", str(len(truth.edges))])
    if rows:
        lines = zip([*rows, ["mean", "", ""]], [*scores, np.mean(scores, axis=0)], strict=True)
        header = ["Table", "Columns × rows", "True edges", *(f"{learner}: arrow F1" for learner in learners)]
        yield markdown(header, [[*row, *(cell(f1, 3) for f1 in own)] for row, own in lines])


def cause_effect_pairs(folder: Path) -> str:
    """The weights make pairs from one source count as one."""
    meta = pd.read_csv(folder / "meta.csv", index_col="name")
    edges = pd.concat({name: jc.discover(folder / f"{name}.csv", n_jobs=1).edges for name in meta.index})
    arrows = edges[edges.directed].droplevel(1).join(meta)
    right, rows = arrows.source == arrows.cause, []
    for label, weights in ("each once", pd.Series(1.0, meta.index)), ("weighted", meta.weight):
        own = weights[arrows.index]
        means = [np.average(values, weights=own) if len(own) else np.nan for values in (right, arrows.forward)]
        rows.append([f"{len(meta)}, {label}", *(cell(share, 2) for share in (own.sum() / weights.sum(), *means))])
    return markdown(["Pairs", "Share directed", "Share of those right", "Their mean `forward`"], rows)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--groups", nargs="*", choices=GROUPS, default=list(GROUPS), help="name none to simulate nothing")
    add("--seeds", nargs="+", type=int, default=[0], help="the table by set sums over them")
    add("--sets", default="", help="only the sets whose name matches this regular expression; one is 'pairs'")
    add("--truth", type=Path, metavar="FOLDER", help="third-party tables with their true graphs")
    add("--tetrad", type=Path, help="Tetrad's 7.6.8 jar; needs jpype1, and Java 21 in JAVA_HOME")
    options = parser.parse_args()
    if options.truth and not options.truth.is_dir():
        parser.error(f"there is no folder {options.truth}")
    return options


def tables(options: argparse.Namespace) -> Iterator[str]:
    yield from simulated(options.groups, options.seeds, options.sets)
    if options.truth:
        yield from third_party(options.truth, options.sets)
        if (options.truth / "pairs").is_dir() and re.search(options.sets, "pairs"):
            yield cause_effect_pairs(options.truth / "pairs")


def main() -> None:
    options, table = arguments(), None
    if options.tetrad:
        os.environ["TETRAD_JAR"] = str(options.tetrad.resolve(strict=True))
    warnings.simplefilter("ignore")
    ask_for_one_thread()
    with threadpool_limits(1):
        for table in tables(options):
            print(table, end="\n\n", flush=True)
    if table is None:
        sys.exit("No set matches.")


if __name__ == "__main__":
    main()

"""Simulate the benchmark's tables into a folder, each as NAME.csv beside NAME.truth.csv.

python benchmarks/designs.py FOLDER --seed 27
"""

import argparse
import gzip
import warnings
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from jointcausal import simulate

Drawn = tuple[pd.DataFrame, list[tuple]]  # and its true arcs: cause, effect and, in a series, lag
NETWORKS = ("asia", "sachs", "child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts")


def along(sampler: Callable, size: int, degree: int, rows: int, seed: int, hubs: bool = False, **options) -> Drawn:
    dag = simulate.random_dag(size, degree, hubs=hubs, seed=seed)
    return sampler(dag, rows, seed=seed, **options), list(dag.edges)


def network(name: str, rows: int, seed: int) -> Drawn:
    """One of Scutari's bnlearn repository, as pgmpy ships it."""
    import pgmpy
    from pgmpy.readwrite import BIFReader

    with gzip.open(Path(pgmpy.__file__).parent / "utils" / "example_models" / f"{name}.bif.gz", "rt") as file:
        model = BIFReader(string=file.read()).get_model()
    frame = model.simulate(rows, seed=seed, show_progress=False)
    return pd.DataFrame({node: frame[node].astype("category").cat.codes for node in sorted(frame)}), list(model.edges)


def with_hidden(sampler: Callable, size: int, rows: int, seed: int) -> Drawn:
    """An eighth of the columns, all of them common causes, are removed."""
    frame, arcs = along(sampler, size, 3, rows, seed)
    forks = [node for node, children in nx.DiGraph(arcs).out_degree if children > 1]
    return frame.drop(columns=np.random.default_rng(seed).permutation(forks)[: size // 8]), arcs


def with_factors(size: int, rows: int, count: int, reach: float, seed: int) -> Drawn:
    """Each of some hidden causes acts on the share `reach` of the columns."""
    dag, random = simulate.random_dag(size, 2, seed=seed), np.random.default_rng(seed)
    columns, arcs = list(dag), list(dag.edges)
    dag.add_edges_from((f"factor{at}", column) for at in range(count) for column in columns if random.random() < reach)
    return simulate.linear_gaussian(dag, rows, seed=seed)[columns], arcs


def series(size: int, steps: int, seed: int, lags: int = 2, recordings: int = 1, bend=lambda values: values) -> Drawn:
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
    frame = pd.DataFrame(values[40:].transpose(1, 0, 2).reshape(-1, size)).add_prefix("X")
    return frame, [(f"X{a}", f"X{b}", lag) for a, b, lag in arcs + [(at, at, 1) for at in range(size)]]


def panel(size: int, patients: int, visits: int, seed: int, bend=lambda values: values, binary: float = 0.0) -> Drawn:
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
        columns[name] = (values > np.median(values)).astype(int) if random.random() < binary else values
    return pd.DataFrame(columns).assign(patient_id=np.arange(patients).repeat(visits)), list(dag.edges)


def survival(size: int, rows: int, seed: int) -> Drawn:
    """A cohort, of which five columns act on the hazard of an event that is seen in about half of the rows."""
    (frame, arcs), random = along(simulate.cohort, size, 3, rows, seed), np.random.default_rng(seed)
    causes = random.permutation(frame.select_dtypes("number").columns)[:5]
    ranks = frame[causes].rank()
    log_hazards = ((ranks - ranks.mean()) / ranks.std()) @ (random.choice([-1, 1], 5) * random.uniform(0.3, 0.6, 5))
    ends, losses = random.weibull(1.3, rows) * np.exp(-log_hazards / 1.3), random.exponential(1.2, rows)
    frame = frame.assign(time=np.minimum(ends, losses).round(4) + 1e-4, event=(ends < losses).astype(int))
    return frame, arcs + [(cause, "time") for cause in causes]


_gauss, _mixed = partial(along, simulate.linear_gaussian), partial(along, simulate.lee_hastie)
_cohort, _curved = partial(along, simulate.cohort), partial(along, simulate.curved)
_skewed = partial(_gauss, noise="exponential")
# A name begins with its group, but for the discrete and the large sets. p, d and n are columns, degree and rows.
DESIGNS: dict[str, Callable[[int], Drawn]] = {
    **{f"{name}_{rows}": partial(network, name, rows) for name in NETWORKS for rows in (500, 5000)},
    **{f"{name}_5000": partial(network, name, 5000) for name in ("andes", "pigs")},
    **{
        f"{prefix}_p{size}_d{degree}_n{rows}": partial(draw, size, degree, rows)
        for prefix, draw, shapes in [
            ("gauss", _gauss, [(50, 4, 500), (100, 4, 500), (100, 4, 5000), (100, 6, 1000)]),
            ("gauss", _gauss, [(500, 4, 1000), (1000, 2, 1000)]),
            ("gauss_hubs", partial(_gauss, hubs=True), [(60, 3, 1000)]),
            ("mixed", _mixed, [(50, 4, 500), (100, 4, 500), (100, 4, 5000), (100, 6, 5000), (500, 4, 500)]),
            ("cohort", _cohort, [(20, 2, 500), (30, 4, 5000), (100, 2, 1000)]),
            ("cohort_hubs", partial(_cohort, hubs=True), [(50, 3, 2000)]),
            ("curved", _curved, [(20, 2, 500)]),
            ("curved_products", partial(_curved, products=0.5), [(30, 4, 5000)]),
            ("curved_spread", partial(_curved, spread=0.5), [(30, 3, 2000)]),
            ("curved_scales", partial(_curved, scales=0.5), [(30, 3, 1000)]),
            ("curved_hubs", partial(_curved, hubs=True), [(50, 3, 1000)]),
            ("curved_noises", partial(_curved, noise="any"), [(100, 2, 1000)]),
            ("skewed", _skewed, [(20, 2, 500), (30, 4, 5000), (100, 2, 1000)]),
            ("skewed_hubs", partial(_skewed, hubs=True), [(50, 3, 1000)]),
        ]
        for size, degree, rows in shapes
    },
    "hidden_gauss_p35_n1000": partial(with_hidden, simulate.linear_gaussian, 35, 1000),
    "hidden_gauss_p60_n5000": partial(with_hidden, simulate.linear_gaussian, 60, 5000),
    "hidden_gauss_p110_n2000": partial(with_hidden, simulate.linear_gaussian, 110, 2000),
    "hidden_mixed_p45_n2000": partial(with_hidden, simulate.lee_hastie, 45, 2000),
    "hidden_discrete_p45_n5000": partial(with_hidden, simulate.discrete, 45, 5000),
    "factor_one_p40_n1000": partial(with_factors, 40, 1000, 1, 0.9),
    "factor_three_p60_n4000": partial(with_factors, 60, 4000, 3, 0.4),
    "factor_four_p200_n1000": partial(with_factors, 200, 1000, 4, 0.3),
    "series_p10_n500": partial(series, 10, 500),
    "series_p30_n1000": partial(series, 30, 1000),
    "series_curved_p10_n1000": partial(series, 10, 1000, bend=lambda values: 3 * np.cos(values)),
    "panel_p20_500x2": partial(panel, 20, 500, 2),
    "panel_binary_p20_200x10": partial(panel, 20, 200, 10, binary=0.4),
    "panel_curved_p20_300x6": partial(panel, 20, 300, 6, bend=lambda values: 1.5 * abs(values)),
    "survival_p20_n1000": partial(survival, 20, 1000),
    "survival_p40_n4000": partial(survival, 40, 4000),
}


def write_sets(folder: Path, seed: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", FutureWarning)
    for name, draw in DESIGNS.items():
        own = zlib.crc32(f"{name} {seed}".encode())  # so that sets of one size do not share a graph
        frame, arcs = draw(own)
        frame.sample(frac=1, axis=1, random_state=own).to_csv(folder / f"{name}.csv", index=False)
        truth = pd.DataFrame(arcs, columns=["cause", "effect", "lag"][: len(arcs[0])])
        truth.to_csv(folder / f"{name}.truth.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=27)
    options = parser.parse_args()
    write_sets(options.folder, options.seed)

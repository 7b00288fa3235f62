"""What all simulators share."""

from collections.abc import Callable, Hashable, Iterator

import networkx as nx
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from jointcausal.arrays import Floats
from jointcausal.errors import InputError

# Each has mean 0 and variance 1.
NOISES: dict[str, Callable[[Generator, int], Floats]] = {
    "gaussian": lambda rng, rows: rng.standard_normal(rows),
    "uniform": lambda rng, rows: rng.uniform(-(3**0.5), 3**0.5, rows),
    "laplace": lambda rng, rows: rng.laplace(0, 0.5**0.5, rows),
    "exponential": lambda rng, rows: rng.standard_exponential(rows) - 1,
}


def generators(rows: int, seed: int) -> list[Generator]:
    """One for the model and one for the rows."""
    if rows < 1:
        raise InputError(f"rows must be at least 1, not {rows}.")
    return np.random.default_rng(seed).spawn(2)


def families(dag: nx.DiGraph) -> Iterator[tuple[Hashable, list[Hashable]]]:
    if not isinstance(dag, nx.DiGraph) or not nx.is_directed_acyclic_graph(dag):
        raise InputError("dag must be a networkx DiGraph without a cycle.")
    return ((node, list(dag.predecessors(node))) for node in nx.topological_sort(dag))


def signed(sizes: tuple[float, float], model: Generator) -> float:
    return model.uniform(*sizes) * (1 if model.random() < 0.5 else -1)


def draw_levels(odds: Floats, chance: Generator) -> NDArray[np.int8]:
    """A level for each column of `odds`."""
    left = chance.random(odds.shape[1]) * odds.sum(axis=0)
    codes = np.zeros(len(left), np.int8)
    for level in odds[:-1]:
        left -= level
        codes += left >= 0
    return codes


def noise_of(name: str) -> Callable[[Generator, int], Floats]:
    if name not in NOISES:
        raise InputError(f"noise must be one of {', '.join(NOISES)}, not {name!r}.")
    return NOISES[name]


def unit(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() or 1)

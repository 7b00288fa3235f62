"""Random DAGs, and tables drawn along them.

With the same DAG and seed, any number of rows comes from the same model.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import InputError

__all__ = ["discrete", "lee_hastie", "linear_gaussian", "random_dag"]

# Each has mean 0 and variance 1.
_NOISES: dict[str, Callable[[Generator, int], Floats]] = {
    "gaussian": lambda rng, rows: rng.standard_normal(rows),
    "uniform": lambda rng, rows: rng.uniform(-(3**0.5), 3**0.5, rows),
    "laplace": lambda rng, rows: rng.laplace(0, 0.5**0.5, rows),
    "exponential": lambda rng, rows: rng.standard_exponential(rows) - 1,
}
_TABLE_ROWS = 10_007  # a prime; a node with more combinations of its parents' levels reuses rows


def random_dag(
    size: int, degree: float = 2, *, max_degree: int | None = None, hubs: bool = False, seed: int = 0
) -> nx.DiGraph:
    """A DAG on X1 .. X`size` with `size * degree / 2` edges. The names say nothing of the causal order.

    `max_degree` caps each node's parents and, separately, its children. All pairs are equally likely unless
    `hubs` is set, when a few early nodes get most of the children, by Zipf's law.
    """
    wanted = round(size * degree / 2)
    cap = size if max_degree is None else max_degree
    if size < 1 or not 0 <= wanted <= sum(min(cap, earlier) for earlier in range(size)):
        capped = "" if max_degree is None else f" with max_degree={max_degree}"
        raise InputError(f"No DAG of {size} nodes has an average degree of {degree}{capped}.")
    rng = np.random.default_rng(seed)
    names = [f"X{number + 1}" for number in rng.permutation(size)]
    dag = nx.DiGraph()
    dag.add_nodes_from(f"X{number + 1}" for number in range(size))
    dag.add_edges_from((names[tail], names[head]) for tail, head in _arcs(size, wanted, cap, hubs, rng))
    return dag


def _arcs(size: int, wanted: int, cap: int, hubs: bool, rng: Generator) -> list[tuple[int, int]]:
    popularity = 1 / np.arange(1, size + 1) if hubs else np.ones(size)
    arcs: set[tuple[int, int]] = set()
    children: Counter[int] = Counter()
    parents: Counter[int] = Counter()
    for _ in range(200):
        draws = 2 * wanted + 100
        ends = [rng.choice(size, draws, p=popularity / popularity.sum()), rng.integers(size, size=draws)]
        for tail, head in np.sort(ends, axis=0).T.tolist():
            if len(arcs) == wanted:
                return sorted(arcs)
            if tail != head and (tail, head) not in arcs and children[tail] < cap and parents[head] < cap:
                arcs.add((tail, head))
                children[tail] += 1
                parents[head] += 1
    raise InputError(f"Found room for only {len(arcs)} of {wanted} edges. Raise max_degree or lower degree.")


def linear_gaussian(
    dag: nx.DiGraph,
    rows: int,
    *,
    weights: tuple[float, float] = (0.25, 1.0),
    noise: str = "gaussian",
    seed: int = 0,
) -> pd.DataFrame:
    """Each variable is a weighted sum of its parents plus noise with a deviation between 0.5 and 1.5.

    Slopes have either sign and a size within `weights`. `noise` is "gaussian", "uniform", "laplace" or
    "exponential". Columns are standardised at the end, so that their scale does not give the order away.
    """
    if noise not in _NOISES:
        raise InputError(f"noise must be one of {', '.join(_NOISES)}, not {noise!r}.")
    model, chance = _generators(rows, seed)
    columns: dict[Hashable, Floats] = {}
    for node, parents in _families(dag):
        columns[node] = model.uniform(0.5, 1.5) * _NOISES[noise](chance, rows)
        for parent in parents:
            columns[node] += _signed(weights, model) * columns[parent]
    for column in columns.values():
        column -= column.mean()
        column /= column.std() or 1
    return _frame(dag, columns, {})


def lee_hastie(
    dag: nx.DiGraph,
    rows: int,
    *,
    discrete_share: float = 0.5,
    levels: tuple[int, int] = (2, 5),
    weights: tuple[float, float] = (0.5, 1.5),
    seed: int = 0,
) -> pd.DataFrame:
    """Mixed data: parents' effects add up, to a Gaussian mean or to the log odds of a variable's levels.

    Noise has a deviation between 1 and 2. Discrete columns are categories named "a", "b" and so on.
    """
    if not 0 <= discrete_share <= 1:
        raise InputError(f"discrete_share must be between 0 and 1, not {discrete_share}.")
    model, chance = _generators(rows, seed)
    counts = _level_counts(levels, len(dag), model)
    counts[model.permutation(len(dag))[round(discrete_share * len(dag)) :]] = 0
    count = dict(zip(dag, counts.tolist(), strict=True))
    columns: dict[Hashable, NDArray[Any]] = {}
    for node, parents in _families(dag):
        total = np.zeros((max(count[node], 1), rows))
        for parent in parents:
            effect = _effect(count[node], count[parent], _signed(weights, model), model)
            total += effect.take(columns[parent], axis=1) if count[parent] else effect * columns[parent]
        if count[node]:
            columns[node] = _draw(np.exp(total - total.max(axis=0)), chance)
        else:
            columns[node] = total[0] + chance.normal(0, model.uniform(1, 2), rows)
    return _frame(dag, columns, count)


def _effect(child_levels: int, parent_levels: int, weight: float, model: Generator) -> Floats:
    """What a parent adds, by the child's level and its own. A continuous variable has one place."""
    if child_levels and parent_levels:
        favoured = model.permuted(np.arange(child_levels) % parent_levels)
        matches = favoured[:, None] == np.arange(parent_levels)
        return abs(weight) * np.where(matches, 1, -1 / (parent_levels - 1))
    effect = model.random((max(child_levels, 1), max(parent_levels, 1)))
    if effect.size > 1:
        effect -= effect.mean()
    return effect * weight / np.abs(effect).max()


def discrete(
    dag: nx.DiGraph, rows: int, *, levels: tuple[int, int] = (2, 4), concentration: float = 0.5, seed: int = 0
) -> pd.DataFrame:
    """Categories from random probability tables, whose rows are Dirichlet: the lower `concentration`, the
    nearer to deterministic."""
    if not concentration > 0:
        raise InputError(f"concentration must be positive, not {concentration}.")
    model, chance = _generators(rows, seed)
    count = dict(zip(dag, _level_counts(levels, len(dag), model).tolist(), strict=True))
    columns: dict[Hashable, NDArray[Any]] = {}
    for node, parents in _families(dag):
        combination, combinations = np.zeros(rows, np.int64), 1
        for parent in parents:
            combination = combination * count[parent] + columns[parent]
            combinations *= count[parent]
            if combinations > _TABLE_ROWS:
                combination, combinations = combination % _TABLE_ROWS, _TABLE_ROWS
        # A lopsided root would be all but constant, and hide its edges.
        table = model.dirichlet(np.full(count[node], concentration if parents else 5), combinations)
        columns[node] = _draw(table.T.take(combination, axis=1), chance)
    return _frame(dag, columns, count)


def _generators(rows: int, seed: int) -> list[Generator]:
    """One for the model and one for the rows."""
    if rows < 1:
        raise InputError(f"rows must be at least 1, not {rows}.")
    return np.random.default_rng(seed).spawn(2)


def _families(dag: nx.DiGraph) -> Iterator[tuple[Hashable, list[Hashable]]]:
    if not isinstance(dag, nx.DiGraph) or not nx.is_directed_acyclic_graph(dag):
        raise InputError("dag must be a networkx DiGraph without a cycle.")
    return ((node, list(dag.predecessors(node))) for node in nx.topological_sort(dag))


def _level_counts(levels: tuple[int, int], size: int, model: Generator) -> Ints:
    if not 2 <= levels[0] <= levels[1] <= 26:
        raise InputError(f"levels must be (fewest, most), between 2 and 26, not {levels}.")
    return model.integers(*levels, size, endpoint=True)


def _signed(sizes: tuple[float, float], model: Generator) -> float:
    return model.uniform(*sizes) * (1 if model.random() < 0.5 else -1)


def _draw(odds: Floats, chance: Generator) -> NDArray[np.int8]:
    """A level for each column of `odds`."""
    left = chance.random(odds.shape[1]) * odds.sum(axis=0)
    codes = np.zeros(len(left), np.int8)
    for level in odds[:-1]:
        left -= level
        codes += left >= 0
    return codes


def _frame(dag: nx.DiGraph, columns: dict[Hashable, Any], count: dict[Hashable, int]) -> pd.DataFrame:
    kinds = {size: pd.CategoricalDtype([chr(97 + k) for k in range(size)]) for size in set(count.values())}
    for node, size in count.items():
        if size:
            columns[node] = pd.Categorical.from_codes(columns[node], dtype=kinds[size])
    return pd.DataFrame({node: columns[node] for node in dag})

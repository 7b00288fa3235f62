"""Tables as the textbooks have them: lines, additive log odds and full tables."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import InputError
from jointcausal.simulate.drawing import draw_levels, families, generators, noise_of, signed, unit

_TABLE_ROWS = 10_007  # a prime; a node with more combinations of its parents' levels reuses rows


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
    draw = noise_of(noise)
    model, chance = generators(rows, seed)
    columns: dict[Hashable, Floats] = {}
    for node, parents in families(dag):
        columns[node] = model.uniform(0.5, 1.5) * draw(chance, rows)
        for parent in parents:
            columns[node] += signed(weights, model) * columns[parent]
    return pd.DataFrame({node: unit(columns[node]) for node in dag})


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
    model, chance = generators(rows, seed)
    counts = _level_counts(levels, len(dag), model)
    counts[model.permutation(len(dag))[round(discrete_share * len(dag)) :]] = 0
    count = dict(zip(dag, counts.tolist(), strict=True))
    columns: dict[Hashable, NDArray[Any]] = {}
    for node, parents in families(dag):
        total = np.zeros((max(count[node], 1), rows))
        for parent in parents:
            effect = _effect(count[node], count[parent], signed(weights, model), model)
            total += effect.take(columns[parent], axis=1) if count[parent] else effect * columns[parent]
        if count[node]:
            columns[node] = draw_levels(np.exp(total - total.max(axis=0)), chance)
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
    model, chance = generators(rows, seed)
    count = dict(zip(dag, _level_counts(levels, len(dag), model).tolist(), strict=True))
    columns: dict[Hashable, NDArray[Any]] = {}
    for node, parents in families(dag):
        combination, combinations = np.zeros(rows, np.int64), 1
        for parent in parents:
            combination = combination * count[parent] + columns[parent]
            combinations *= count[parent]
            if combinations > _TABLE_ROWS:
                combination, combinations = combination % _TABLE_ROWS, _TABLE_ROWS
        # A lopsided root would be all but constant, and hide its edges.
        table = model.dirichlet(np.full(count[node], concentration if parents else 5), combinations)
        columns[node] = draw_levels(table.T.take(combination, axis=1), chance)
    return _frame(dag, columns, count)


def _level_counts(levels: tuple[int, int], size: int, model: Generator) -> Ints:
    if not 2 <= levels[0] <= levels[1] <= 26:
        raise InputError(f"levels must be (fewest, most), between 2 and 26, not {levels}.")
    return model.integers(*levels, size, endpoint=True)


def _frame(dag: nx.DiGraph, columns: dict[Hashable, Any], count: dict[Hashable, int]) -> pd.DataFrame:
    kinds = {size: pd.CategoricalDtype([chr(97 + k) for k in range(size)]) for size in set(count.values())}
    for node, size in count.items():
        if size:
            columns[node] = pd.Categorical.from_codes(columns[node], dtype=kinds[size])
    return pd.DataFrame({node: columns[node] for node in dag})

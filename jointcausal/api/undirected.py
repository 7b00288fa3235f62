"""The mixed graphical model on its own: which variables depend on each other given all the rest."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from jointcausal.api import arguments
from jointcausal.errors import InputError
from jointcausal.search.mgm import Estimate, Lambdas, estimate
from jointcausal.search.mgm.blocks import Blocks
from jointcausal.search.mgm.fitting import penalty_of
from jointcausal.search.mgm.mixed import contrasts
from jointcausal.search.mgm.solver import Effort
from jointcausal.stats.view import view_of
from jointcausal.table import Column, prepare
from jointcausal.table.columns import CONTINUOUS, DISCRETE
from jointcausal.table.preparing import Types


@dataclass(frozen=True, eq=False)
class MixedModel:
    """A fitted model. `graph` has every column as a node, and can be given to `discover` as `moral_graph`.

    Each of its edges has a `weight`, the weighted norm of its `parameters`: an array with a row for each
    level of the end that comes first in the table and a column for each level of the other, or just one for
    a continuous end. Each discrete node has its `levels`.
    """

    graph: nx.Graph = field(repr=False)
    edges: pd.DataFrame = field(repr=False)  # source, target, weight; the strongest first
    penalty: Lambdas
    objective: float
    converged: bool


def mgm(
    data: Any,
    penalty: float | Sequence[float] | str = "auto",
    *,
    types: Types = None,
    missing: Any = None,
    seed: int = 0,
    n_jobs: int = -1,
) -> MixedModel:
    """Learn an undirected graph by Lee and Hastie's penalised pseudolikelihood.

    `data`, `types` and `missing` are as for `discover`. `penalty` is λ, or three of them (for continuous, mixed and
    discrete pairs), or how to choose them: "auto" keeps weak edges at the price of a few chance ones for each
    variable, which suits a search that prunes; "steps" keeps edges that are stable across subsamples.
    """
    lambdas = _lambdas(penalty)
    arguments.check_numbers(0.5, None, seed, None)
    table, columns = prepare(data, types, missing)
    view = view_of(table)
    kinds = dict(zip(table.names, np.where(view.levels > 0, DISCRETE, CONTINUOUS).tolist(), strict=True))
    columns = tuple(replace(column, kind=kinds.get(column.name, column.kind)) for column in columns)
    steps_seed = seed if lambdas is None and penalty == "steps" else None
    found = estimate(view, lambdas, arguments.threads(n_jobs), Effort(), steps_seed)
    by_name = {column.name: column for column in columns}
    graph = _graph(found, columns, [by_name[table.names[at]] for at in found.loss.variables])
    edges = pd.DataFrame(list(graph.edges(data="weight")), columns=["source", "target", "weight"])
    costs = penalty_of(found.loss, found.lambdas).of(found.fit.edges)
    norms = Blocks.of(found.fit.edges, found.loss.start).norms(found.fit.parameters)
    return MixedModel(
        graph,
        edges.sort_values("weight", ascending=False, ignore_index=True),
        found.lambdas,
        float(found.loss.value + costs @ norms),
        found.fit.converged,
    )


def _lambdas(penalty: Any) -> Lambdas | None:
    if isinstance(penalty, str) and penalty in ("auto", "steps"):
        return None
    values = np.ravel(penalty)
    if values.dtype.kind not in "iuf" or len(values) not in (1, 3) or not all(0 < x < math.inf for x in values):
        raise InputError(f"penalty must be 'auto', 'steps', or one or three positive numbers, not {penalty!r}.")
    return Lambdas(*np.broadcast_to(values, 3).astype(float).tolist())


def _graph(found: Estimate, columns: Sequence[Column], fitted: list[Column]) -> nx.Graph:
    graph = nx.Graph()
    graph.add_nodes_from(
        (column.label, {"levels": column.levels} if column.kind == DISCRETE else {}) for column in columns
    )
    place: dict[Hashable, int] = {column.label: at for at, column in enumerate(columns)}
    bases = {levels: contrasts(levels) if levels else np.ones((1, 1)) for levels in set(found.loss.levels)}
    done = 0
    for a, b in found.fit.edges.tolist():
        left, right = bases[found.loss.levels[a]], bases[found.loss.levels[b]]
        size = left.shape[1] * right.shape[1]
        block = left @ found.fit.parameters[done : done + size].reshape(left.shape[1], -1) @ right.T
        done += size
        source, target = fitted[a].label, fitted[b].label
        weight = float(np.linalg.norm(block) * found.loss.weights[a] * found.loss.weights[b])
        graph.add_edge(source, target, weight=weight, parameters=block if place[source] < place[target] else block.T)
    return graph

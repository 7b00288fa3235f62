"""The marks that hidden causes leave on a DAG that was learned without them."""

import numpy as np

from jointcausal import tuning
from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.search.hidden.equations import Equations

_POWER_STEPS, _SPINE = 12, 4


def neighbours(size: int, edges: Ints) -> list[set[int]]:
    around: list[set[int]] = [set() for _ in range(size)]
    for a, b in edges.tolist():
        around[a].add(b)
        around[b].add(a)
    return around


def triangles(size: int, edges: Ints) -> Ints:
    """How many each edge lies in."""
    around = neighbours(size, edges)
    return np.array([len(around[a] & around[b]) for a, b in edges.tolist()], np.int64)


def knots(size: int, edges: Ints) -> Ints:
    """The variables whose edges look like those among the effects of one cause.

    Either each lies in two triangles of such edges or, if two effects stand in for the cause, one lies in many.
    """
    around = neighbours(size, edges)
    found = {end for a, b in edges[triangles(size, edges) >= _SPINE].tolist() for end in around[a] & around[b] | {a, b}}
    while not (kept := triangles(size, edges) >= 2).all():
        edges = edges[kept]
    return np.union1d(edges, np.array(list(found), np.int64))


def left_over(equations: Equations, covariance: Floats, rows: float, among: Bools) -> Bools:
    """Of some columns, those whose residuals go together more than chance allows, though too faintly for edges.

    Chance is Marchenko and Pastur's bound on the largest eigenvalue of their correlations.
    """
    equations.fit(covariance)
    width, scale = equations.width, among / np.sqrt(equations.variances)
    loadings = equations.loadings(len(covariance) - width)
    vector, value = np.random.default_rng(0).standard_normal(width), 0.0
    for _ in range(_POWER_STEPS):
        weights = np.append(equations.on_columns(scale * vector), -loadings @ (scale * vector))
        pulled = covariance @ weights.astype(covariance.dtype)
        vector = scale * (equations.residuals(pulled[:width]) - pulled[width:] @ loadings)
        value = float(np.linalg.norm(vector))
        vector /= value or 1.0
    chance = (1 + np.sqrt(among.sum() / rows)) ** 2 - 1
    return (vector**2 * among.sum() > 0.25) & (value - 1 > tuning.LEFT_OVER * chance)

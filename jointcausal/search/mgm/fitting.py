"""Fit the model to a table, at given penalties or at ones chosen from the data."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import ConvergenceWarning
from jointcausal.graph.pairs import distinct_pairs
from jointcausal.search.completion import without_gaps
from jointcausal.search.mgm.mixed import Mapper, MixedLoss
from jointcausal.search.mgm.solver import Effort, Fit, Penalty, minimise
from jointcausal.stats.view import View

_CHANCE_NEIGHBOURS = 4
_ROUGH = Effort(tolerance=0.1)
_SUBSAMPLES, _GRID, _INSTABILITY = 20, 30, 0.05


class Lambdas(NamedTuple):
    """The penalty on each type of edge, on the scale of Lee and Hastie's weighted norms."""

    continuous: float
    mixed: float
    discrete: float


class Estimate(NamedTuple):
    """`fit` numbers the variables as `loss` does."""

    loss: MixedLoss
    lambdas: Lambdas
    fit: Fit

    @property
    def edges(self) -> Ints:
        """By position in the table; sorted, smaller first."""
        return distinct_pairs(self.loss.variables[self.fit.edges])


def moral_graph(table: View, threads: int = 1, penalty: float | None = None) -> Ints:
    """The model's edges; sorted, smaller position first. `penalty` is one λ for all three types of edge."""
    lambdas = None if penalty is None else Lambdas(penalty, penalty, penalty)
    return estimate(table, lambdas, threads, Effort(tolerance=0.02)).edges


def estimate(
    table: View, lambdas: Lambdas | None, threads: int, effort: Effort, steps_seed: int | None = None
) -> Estimate:
    """Without `lambdas`, they come from StEPS if it has a seed, and otherwise from the level of chance."""
    table = without_gaps(table, threads=threads).view
    values = table.values
    with ThreadPoolExecutor(threads) as pool:
        mapper: Mapper = pool.map if threads > 1 else map
        loss, warm = MixedLoss(values, table.levels, mapper), None
        if lambdas is None and steps_seed is not None:
            lambdas = _steps(values, table.levels, _largest_lambda(loss), steps_seed, mapper)
        elif lambdas is None:
            warm = minimise(loss, penalty_of(loss, _chance_level(loss, np.ones(len(loss.levels)))), _ROUGH)
            lambdas = _chance_level(loss, loss.unexplained)
        fit = minimise(loss, penalty_of(loss, lambdas), effort, warm)
    if not fit.converged:
        warnings.warn(
            f"MGM stopped before it converged, with {len(fit.edges):,} edges. A larger penalty would help.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return Estimate(loss, lambdas, fit)


def penalty_of(loss: MixedLoss, lambdas: Lambdas) -> Penalty:
    by_kinds = np.array([lambdas[:2], lambdas[1:]], float)
    return Penalty(by_kinds, (loss.levels > 0).astype(np.int64), loss.weights)


def _chance_level(loss: MixedLoss, unexplained: Floats) -> Lambdas:
    """The penalties at which chance gives each variable about `_CHANCE_NEIGHBOURS` edges.

    For unrelated variables with unexplained shares s and t, the squared gradient of their block, over its
    weight, is about (s + t + 2st) / n times a χ² over its degrees of freedom.
    """
    from scipy.special import chdtrc

    rate = min(_CHANCE_NEIGHBOURS / max(len(unexplained), 1), 0.2)
    kinds = []
    for members in np.split(np.arange(len(unexplained)), [loss.count]):
        ranked = members[np.lexsort([loss.freedom[members].round(4), unexplained[members].round(4)])]
        typical = ranked[(2 * np.arange(32) + 1) * len(ranked) // 64] if len(ranked) > 32 else ranked
        kinds.append((unexplained[typical], loss.freedom[typical]) if len(typical) else (np.ones(1),) * 2)
    found = []
    for (s, left), (t, right) in (kinds[0], kinds[0]), kinds, (kinds[1], kinds[1]):
        freedom = np.outer(left, right)
        scale = freedom * loss.rows / (np.add.outer(s, t) + 2 * np.outer(s, t))
        low, high = 0.0, 10 / loss.rows**0.5
        for _ in range(14):
            middle = (low + high) / 2
            low, high = (middle, high) if chdtrc(freedom, scale * middle**2).mean() > rate else (low, middle)
        found.append(high)
    return Lambdas(*found)


def _largest_lambda(loss: MixedLoss) -> float:
    """The penalty at which the first edge enters."""
    squares = loss.covariance.astype(float) ** 2
    for axis in 0, 1:
        squares = np.add.reduceat(squares, loss.start[:-1], axis)
    return 2 * float(np.triu(np.sqrt(squares) / np.outer(loss.weights, loss.weights), 1).max())


def _steps(values: Floats, levels: Ints, largest: float, seed: int, mapper: Mapper) -> Lambdas:
    """StEPS (Sedgewick and others, 2016): for each type of edge, the least λ that subsamples agree on."""
    size, rows = values.shape
    top = max(min(largest, 10 * np.sqrt(np.log10(size) / rows)), 1e-3)
    grid = np.geomspace(top, top * (0.05 if rows > size else 0.1), _GRID)
    kept = int(10 * rows**0.5) if 10 * rows**0.5 < rows else 3 * rows // 4
    rng = np.random.default_rng(seed)
    losses = [MixedLoss(values[:, rng.choice(rows, kept, replace=False)], levels) for _ in range(_SUBSAMPLES)]
    discrete = np.count_nonzero(levels)
    continuous = size - discrete
    pairs = np.array([continuous * (continuous - 1) / 2, continuous * discrete, discrete * (discrete - 1) / 2])

    states: list[tuple[MixedLoss, Fit | None]] = [(loss, None) for loss in losses]
    instability = np.zeros((_GRID, 3))
    for at, value in enumerate(grid):

        def refit(state: tuple[MixedLoss, Fit | None], value: float = value) -> Fit:
            loss, warm = state
            return minimise(loss, penalty_of(loss, Lambdas(value, value, value)), Effort(0.02), warm)

        fits = list(mapper(refit, states))
        states = list(zip(losses, fits, strict=True))
        found = np.vstack([loss.variables[fit.edges] for loss, fit in zip(losses, fits, strict=True)])
        edges, counts = np.unique(np.sort(found, axis=1), axis=0, return_counts=True)
        share, kind = counts / _SUBSAMPLES, np.count_nonzero(levels[edges], axis=1)
        instability[at] = np.bincount(kind, 2 * share * (1 - share), 3) / np.maximum(pairs, 1)
        if ((instability.max(axis=0) >= _INSTABILITY) | (pairs == 0)).all():
            break
    reached = instability >= _INSTABILITY
    chosen = np.where(reached.any(axis=0), np.maximum(reached.argmax(axis=0) - 1, 0), instability.argmax(axis=0))
    return Lambdas(*grid[chosen].tolist())

"""Drawing the values in a table's gaps from a Bayesian network, given the rest of each row."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.compiled.decorators import inner, lean
from jointcausal.compiled.random import uniform
from jointcausal.compiled.reference import refer
from jointcausal.stats.canonical import Canon
from jointcausal.stats.network import Network
from jointcausal.table.model import Table

# The weight of the model in each Gibbs sweep. It starts low so that two tightly tied gaps can change together.
_WEIGHTS = np.array([0.15, 0.25, 0.4, 0.6, 0.8, 1, 1, 1])
_OVERSHOOT = 0.7  # Adler's over-relaxation, which serves the same end for continuous gaps
_HALVINGS = 6
_CHUNK = 2048


def redraw(
    table: Table,
    filled: Floats,
    network: Network,
    order: Canon,
    interventions: Mapping[int, Bools],
    seed: int,
) -> None:
    """Draw anew each cell of `filled` that is a gap in `table`."""
    state, logits = np.array([seed], np.uint64), np.zeros((2, max(table.levels.max(), 3)))
    incomplete = order.rows[np.any(np.isnan(table.values), axis=0).take(order.rows)]
    for first in range(0, len(incomplete), _CHUNK):
        rows = incomplete[first : first + _CHUNK]
        cells, is_set = filled[:, rows].T.copy(), np.zeros((len(rows), table.size), np.bool_)
        for variable, mask in interventions.items():
            is_set[:, variable] = mask[rows]
        gaps = np.isnan(table.values[:, rows]).T.copy()
        _gibbs(network, order.levels, order.signs, cells, gaps, is_set, state, logits)
        filled[:, rows] = cells.T


@lean
def _gibbs(
    whole: Network,
    ranked: Ints,
    signs: Floats,
    cells: Floats,
    gaps: Bools,
    is_set: Bools,
    state: NDArray[np.uint64],
    logits: Floats,
) -> None:
    network = refer(whole)
    for at in range(len(cells)):
        row = cells[at]
        for weight in _WEIGHTS:
            for variable in range(len(row)):
                if not gaps[at, variable]:
                    continue
                levels, before = network.levels[variable], row[variable]
                for option in range(levels or 3):
                    row[variable] = ranked[variable, option] if levels else before + option - 1
                    logits[0, option] = _blanket(network, row, is_set[at], variable, logits[1])
                if levels:
                    row[variable] = ranked[variable, _draw_level(logits[0], levels, weight, state)]
                    continue
                step, promised = _draw_step(logits[0], signs[variable], state)
                # A discrete child makes the density other than normal. Shorten a step that does worse for it.
                for _ in range(_HALVINGS):
                    row[variable] = before + step
                    gained = _blanket(network, row, is_set[at], variable, logits[1]) - logits[0, 1]
                    if gained - min(promised, 0.0) > math.log(uniform(state)):
                        break
                    row[variable], step, promised = before, step / 2, promised / 4


@inner
def _draw_level(logits: Floats, levels: int, weight: float, state: NDArray[np.uint64]) -> int:
    best, top = 0, -np.inf
    for option in range(levels):
        draw = weight * logits[option] - math.log(-math.log(uniform(state)))
        if draw > top:
            best, top = option, draw
    return best


@inner
def _draw_step(logits: Floats, sign: float, state: NDArray[np.uint64]) -> tuple[float, float]:
    """A step by the normal density through three log densities a unit apart, and how that density changes."""
    precision = max(2 * logits[1] - logits[0] - logits[2], 0.1)
    noise = sign * math.sqrt(-2 * math.log(uniform(state))) * math.cos(2 * math.pi * uniform(state))
    to_mean = (logits[2] - logits[0]) / 2 / precision
    step = (1 + _OVERSHOOT) * to_mean + noise * math.sqrt((1 - _OVERSHOOT**2) / precision)
    return step, precision * step * (to_mean - step / 2)


@inner
def _blanket(network: Network, row: Floats, is_set: Bools, variable: int, sums: Floats) -> float:
    """The log density of the families that hold a variable."""
    if is_set[variable]:
        total = 0.0 if network.levels[variable] else -(row[variable] ** 2) / 2
    else:
        total = _density(network, row, variable, sums)
    for arc in range(network.first_child[variable], network.first_child[variable + 1]):
        if not is_set[network.child[arc]]:
            total += _density(network, row, network.child[arc], sums)
    return total


@inner
def _density(network: Network, row: Floats, variable: int, sums: Floats) -> float:
    width, offset, parameters = max(network.levels[variable], 1), network.offset[variable], network.parameters
    if network.tabled[variable]:
        for arc in range(network.first[variable], network.first[variable + 1]):
            offset += width * network.stride[arc] * int(row[network.parent[arc]])
        return parameters[offset + int(row[variable])]
    for level in range(width):
        sums[level] = parameters[offset + level]
    for arc in range(network.first[variable], network.first[variable + 1]):
        line, amount = network.stride[arc], row[network.parent[arc]]
        if network.levels[network.parent[arc]]:
            line, amount = line + int(amount), 1.0
        for level in range(width):
            sums[level] += amount * parameters[offset + width * line + level]
    if not network.levels[variable]:
        return -network.precision[variable] * (row[variable] - sums[0]) ** 2 / 2
    own, total = sums[int(row[variable])], 0.0
    for level in range(width):
        total += math.exp(min(sums[level] - own, 50))
    return -math.log(total)

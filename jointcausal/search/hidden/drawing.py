"""Values for the factors in each row, so that the families can take them as parents like any column."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.families.model import Model
from jointcausal.graph.pairs import relatives
from jointcausal.search.gaps import Likelihood
from jointcausal.search.hidden.equations import Estimate
from jointcausal.stats.moments import embed
from jointcausal.stats.view import Reading, View, view_of
from jointcausal.table.model import Variable

_CELLS, _STEPS = 1 << 21, 3
_NODES = np.sqrt(3) * np.arange(-1, 2)[:, None]  # of Gauss and Hermite's rule


class Draws(NamedTuple):
    """[factor, row]. Each value is its mean and so many deviations of `noise`."""

    means: Floats
    deviations: Floats
    noise: Floats
    entropy: float  # as in `Estimate`

    @property
    def values(self) -> Floats:
        return self.means + self.deviations * self.noise


def draw(model: Model, estimate: Estimate, random: Generator) -> Draws:
    """The noise is cleared of its chance likeness to the columns, which would blur every score."""
    view, count = model.view, len(estimate.weights)
    width, noise = estimate.weights.shape[1], random.standard_normal((count, view.rows))
    parts = [slice(first, first + _CELLS // width + 1) for first in range(0, view.rows, _CELLS // width + 1)]
    if 2 * width < view.rows:
        shared = sum(embed(view, part) @ noise[:, part].T for part in parts) / view.rows
        slopes = np.linalg.solve(model.scorer.covariances.whole + 1e-6 * np.eye(width), shared).T
        noise -= np.hstack([slopes @ embed(view, part) for part in parts])
    noise -= noise.mean(axis=1, keepdims=True)
    whitening = np.linalg.inv(np.linalg.cholesky(noise @ noise.T / view.rows + 1e-9 * np.eye(count)))
    deviations = np.sqrt(estimate.doubt.diagonal())[:, None]
    noise = np.linalg.cholesky(estimate.doubt) @ whitening @ noise / deviations
    means = np.hstack([estimate.weights @ embed(view, part) for part in parts])
    return Draws(means, deviations.repeat(view.rows, axis=1), noise, estimate.entropy)


def with_draws(view: View, draws: Draws) -> View:
    table, reading, count = view.source, view.reading, len(draws.means)
    longer = replace(
        table,
        names=(*table.names, *[""] * count),
        values=np.vstack([table.values, draws.values]),
        variables=(*table.variables, *[Variable(raw=True)] * count),
    )
    lined, scaled = (
        np.append(flags, [flag] * count) for flags, flag in ((reading.lined, True), (reading.scaled, False))
    )
    return view_of(longer, Reading(lined, (*reading.scales, *[None] * count), scaled))


def redraw(model: Model, dag: Ints, draws: Draws, interventions: Mapping[int, Bools]) -> Draws:
    """By the children's own families: for each row, the Gaussian that is closest to what they say of a factor."""
    size, count = model.table.size, len(draws.means)
    parents, children = relatives(size, dag)
    values, fits = np.vstack([model.table.values[:-count], draws.means]), model.fits(parents)
    means, deviations, likelihood = (
        values[-count:],
        draws.deviations.copy(),
        Likelihood(values, interventions, parents, fits),
    )
    for factor, variable in enumerate(range(size - count, size)):
        pieces = 1 + model.table.rows * len(dag) // (8 * _CELLS)
        for rows in np.array_split(np.arange(model.table.rows), pieces):
            density = likelihood.of(variable, rows, children[variable].tolist())
            mean, deviation = means[factor, rows], deviations[factor, rows]
            for _ in range(_STEPS):
                options = mean + deviation * _NODES
                low, middle, high = np.maximum(density(options), -1e12) - options**2 / 2
                step = deviation * _NODES[-1]
                deviation = np.clip((2 * middle - low - high) / step**2, 1, 1e4) ** -0.5
                mean = mean + np.clip((high - low) / (2 * step) * deviation**2, -2 * step, 2 * step)
            means[factor, rows], deviations[factor, rows] = mean, deviation
    return Draws(
        means, deviations, draws.noise, draws.entropy + np.log(deviations / draws.deviations).mean(axis=1).sum()
    )

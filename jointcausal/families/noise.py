"""Noise of any shape: a stock density, or else a kernel density of the residuals, judged on each row without it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from jointcausal.arrays import Floats, Singles
from jointcausal.compiled.decorators import reducing
from jointcausal.compiled.vectors import log
from jointcausal.tuning import NOISE_PRICE, STOCK_NOISE_PRICE

# The density is kept on a grid of arcsinh(residual / width), which gives long tails wider kernels.
_BINS, _REACH, _MARGIN = 257, 6.0, 100
_STEP = 2 * _REACH / (_BINS - 1)
_GRID = np.linspace(-_REACH, _REACH, _BINS)
_LOG_COSH, _CAUCHY = np.log(np.cosh(_GRID)), 1 / (np.pi * np.cosh(_GRID))
_STRAYS = 2.0  # rows' worth of a Cauchy density, so that no residual is impossible
_COUNTS, _SMOOTH, _KEPT = range(3)


def _stock_shapes() -> Floats:
    """On the grid: Student's, Laplace's, flat-topped and skewed densities. These need far fewer rows than a kernel."""
    x = np.sinh(np.linspace(-6, 6, 4001))
    gammas = [np.maximum(x + size, 0) ** (size - 1) * np.exp(-np.abs(x + size)) for size in (1.5, 2.5, 5, 12)]
    shapes = [(1 + x * x / freedom) ** -(freedom / 2 + 0.5) for freedom in (3, 5, 10)]
    shapes += [np.exp(-(np.abs(x) ** power)) for power in (1, 3, 5, 12)] + gammas + [shape[::-1] for shape in gammas]
    found = []
    for shape in shapes:
        mass = shape * np.hypot(1, x)
        centred = x - np.average(x, weights=mass)
        places = np.arcsinh(centred / (2 * np.average(np.abs(centred), weights=mass)))
        below = np.interp(np.append(_GRID, _REACH + _STEP) - _STEP / 2, places, (mass.cumsum() - mass / 2) / mass.sum())
        found.append(np.convolve(np.diff(below) / _STEP, [0.15, 0.7, 0.15], "same"))
    return np.array(found)


_STOCK, _STOCK_STRAYS = _stock_shapes(), 1e-3
_LOG_STOCK = np.log((_STOCK + _STOCK_STRAYS * _CAUCHY) / (1 + _STOCK_STRAYS))


@reducing
def likelihood(residuals: Singles, weights: Singles, rows: float, unit: float, room: Floats, places: Singles) -> float:
    """The log-likelihood, less its price, by the best stock shape or bandwidth. That density stays in `room`."""
    total = 0.0
    for row in range(len(weights)):
        total += weights[row] * abs(residuals[row])
    width = 2 * total / rows
    for row in range(len(weights)):
        u = residuals[row] / width
        t = math.copysign(log(abs(u) + math.sqrt(1 + u * u)), u)
        places[row] = min(max((t + _REACH) / _STEP, 0.0), _BINS - 1.001)
    for at in range(room.shape[1]):
        room[_COUNTS, at] = 0.0
    counts, smooth = room[_COUNTS, _MARGIN:], room[_SMOOTH]
    for row in range(len(weights)):
        below = np.uint32(places[row])
        share = weights[row] * (places[row] - below)
        counts[below] += weights[row] - share
        counts[below + np.uint32(1)] += share
    mean = square = stretch = 0.0
    for at in range(_BINS):
        mean += counts[at] * _GRID[at] / rows
        square += counts[at] * _GRID[at] ** 2 / rows
        stretch += counts[at] * _LOG_COSH[at]

    best = -np.inf
    for shape in range(len(_STOCK)):
        score = -STOCK_NOISE_PRICE
        for at in range(_BINS):
            score += counts[at] * _LOG_STOCK[shape, at]
        if score > best:
            best, room[_KEPT, _BINS + 1] = score, _STOCK_STRAYS
            for at in range(_BINS):
                room[_KEPT, at] = _STOCK[shape, at]
    for factor in 0.5, 1.0, 1.8:
        band = min(max(factor * math.sqrt(max(square - mean * mean, 0.0)) * rows**-0.2 / _STEP, 1.0), _MARGIN / 4)
        peak = 1 / (band * _STEP * math.sqrt(2 * math.pi))
        height, ratio, decay = peak / 2, math.exp(-0.5 / band**2), math.exp(-1 / band**2)
        for at in range(_BINS):
            smooth[at] = 0.0
        for offset in range(int(4 * band)):
            left, right = room[_COUNTS, _MARGIN - offset :], room[_COUNTS, _MARGIN + offset :]
            for at in range(_BINS):
                smooth[at] += height * (left[at] + right[at])
            height, ratio = height * ratio * (1 if offset else 2), ratio * decay
        score = -NOISE_PRICE * math.log(rows) - rows * math.log(rows - unit + _STRAYS)
        for at in range(_BINS):
            score += counts[at] * log(max(smooth[at] - unit * peak, 0.0) + _STRAYS * _CAUCHY[at])
        if score > best:
            best, room[_KEPT, _BINS + 1] = score, _STRAYS
            for at in range(_BINS):
                room[_KEPT, at] = smooth[at]
    room[_KEPT, _BINS] = width
    return best - stretch - rows * math.log(width)


class Noise(NamedTuple):
    """Gaussian with this `width`, unless there is a density on the grid."""

    width: float
    heights: Floats | None = None
    strays: float = 0.0

    @classmethod
    def read(cls, room: Floats) -> "Noise":
        heights, (width, strays) = room[_KEPT, :_BINS], room[_KEPT, _BINS : _BINS + 2]
        total = np.trapezoid(heights, _GRID) + strays
        return cls(width, heights / total, strays / total)

    def log_density(self, residuals: Floats) -> Floats:
        u = residuals / self.width
        if self.heights is None:
            return -(u**2) / 2 - math.log(self.width * math.sqrt(2 * math.pi))
        cosh = np.hypot(1, u)
        inner = np.interp(np.arcsinh(u), _GRID, self.heights, 0, 0)
        return np.log((inner + self.strays / (np.pi * cosh)) / (cosh * self.width))

    def draw(self, rows: int, random: Generator) -> Floats:
        """Without the strays, which are there to forgive and not to predict."""
        if self.heights is None:
            return self.width * random.standard_normal(rows)
        places = random.choice(_GRID, rows, p=self.heights / self.heights.sum())
        return self.width * np.sinh(places + random.triangular(-_STEP, 0, _STEP, rows))

"""Counts: a negative binomial whose log mean is the predictor. With no dispersion it is Poisson's."""

import math

import numpy as np
from numpy.random import Generator

from jointcausal.arrays import Floats
from jointcausal.compiled.decorators import elementwise
from jointcausal.compiled.vectors import exp, log
from jointcausal.families.family import Child, Entry, Regression
from jointcausal.families.state import Batch
from jointcausal.table.columns import COUNT

_POISSON = 1e-4  # the least dispersion, below which the derivative is lost in rounding


@elementwise
def _log_gamma(x: float) -> tuple[float, float]:
    """And its derivative, by Stirling's series four steps further on."""
    z, low, high = x + 4, x * (x + 1), (x + 2) * (x + 3)
    log_z, r = log(z), 1 / z
    value = (z - 0.5) * log_z - z + 0.9189385332046727 + r * (1 / 12 - r * r * (1 / 360 - r * r / 1260))
    slope = log_z - r / 2 - r * r * (1 / 12 - r * r * (1 / 120 - r * r / 252))
    return value - log(low * high), slope - ((2 * x + 1) * high + (2 * x + 5) * low) / (low * high)


def _rows(batch: Batch, count: int, predictors: int, extras: int) -> float:
    """The extra is the dispersion d in the variance m + d m²."""
    dispersion = batch.extras[0] = max(batch.extras[0], _POISSON)
    response, weight, predictor, density = batch.response, batch.weight, batch.predictors[0], batch.density
    size, mean, rise = 1 / dispersion, batch.spare[0], batch.spare[1]
    (base, base_slope), log_dispersion = _log_gamma(size), math.log(dispersion)
    for row in range(count):
        density[row], rise[row] = _log_gamma(response[row] + size)
    for row in range(count):
        density[row] -= base + _log_gamma(response[row] + 1.0)[0]
    for row in range(count):
        mean[row] = exp(min(max(np.float64(predictor[row]), -25.0), 40.0))
    pull = stiffness = 0.0
    for row in range(count):
        y, widened = np.float64(response[row]), 1 + dispersion * mean[row]
        log_widened = log(widened)
        density[row] += y * (min(predictor[row], 40.0) + log_dispersion) - (y + size) * log_widened
        own = size * (size * (log_widened - rise[row] + base_slope) + (y - mean[row]) / widened)
        pull += weight[row] * own
        stiffness += weight[row] * own * own
    slope, curvature, mixed = batch.slope[0], batch.curvature[0], batch.curvature[1]
    for row in range(count):
        shrink = 1 / (1 + dispersion * mean[row])
        slope[row], mixed[row] = (response[row] - mean[row]) * shrink, 0
        curvature[row] = mean[row] * (1 + dispersion * response[row]) * shrink * shrink
    batch.pull[0] += pull
    # At the bound, a pull beyond it must neither move the dispersion nor count as a gain still to come.
    batch.stiffness[0, 0] += stiffness * (1e6 if dispersion <= _POISSON and batch.pull[0] < 0 else 1)
    return 0.0


class Count(Regression):
    name, kind, unit = "negative binomial", COUNT, "log rates"
    rows = staticmethod(_rows)

    def suits(self, child: Child) -> bool:
        return child.variable.counted and child.basis.knots[-1] < 1 << 24  # as far as single precision counts

    def entry(self, child: Child) -> Entry:
        counts = child.scorer.design.counts[child.position].astype(float)
        mean = max(np.average(counts, weights=child.weights), 1e-3)
        dispersion = (np.average((counts - mean) ** 2, weights=child.weights) - mean) / mean**2
        return Entry(-2 * child.charge, self.address, 0, np.array([math.log(mean), np.clip(dispersion / 2, 0.02, 2)]))

    def draw(self, predictors: Floats, extras: Floats, random: Generator) -> Floats:
        size = 1 / max(extras[0], _POISSON)
        return random.poisson(random.gamma(size, np.exp(np.minimum(predictors[0], 20)) / size)).astype(float)

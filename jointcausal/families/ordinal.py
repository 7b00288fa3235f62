"""Ratings: one predictor moves a hidden quantity past thresholds (McCullagh's cumulative logit)."""

import numpy as np

from jointcausal.compiled.vectors import exp, log
from jointcausal.families.family import Child, Entry, Regression
from jointcausal.families.state import Batch
from jointcausal.table.columns import ORDINAL

_BEYOND = 200.0  # the threshold above the last level, and minus that below the first


def _rows(batch: Batch, count: int, predictors: int, extras: int) -> float:
    """The first threshold is 0, and the extras are the others."""
    response, weight, predictor, spare = batch.response, batch.weight, batch.predictors[0], batch.spare
    upper, lower, width, density = spare[0], spare[1], spare[2], batch.density
    for row in range(count):
        upper[row], lower[row] = _BEYOND * (response[row] > 0), -_BEYOND * (response[row] == 0)
    for extra in range(extras):
        threshold = batch.extras[extra]
        for row in range(count):
            upper[row] = threshold if response[row] == extra + 1 else upper[row]
            lower[row] = threshold if response[row] == extra + 2 else lower[row]
    for row in range(count):
        upper[row] = exp(predictor[row] - upper[row])
    for row in range(count):
        lower[row] = exp(lower[row] - predictor[row])
    for row in range(count):
        above, below = upper[row], lower[row]
        between, under, over = max(1 - above * below, 1e-30), 1 / (1 + above), 1 / (1 + below)
        density[row] = log(between * under * over)
        # From here on: the chances of passing the upper threshold and of missing the lower.
        upper[row], lower[row], width[row] = above * under + 1e-12, below * over + 1e-12, 1 / between - 1
    slope, curvature = batch.slope[0], batch.curvature[0]
    for row in range(count):
        slope[row] = lower[row] - upper[row]
        curvature[row] = upper[row] * (1 - upper[row]) + lower[row] * (1 - lower[row])
    for extra in range(extras):
        mixed, pull, own, shared = batch.curvature[1 + extra], 0.0, 0.0, 0.0
        for row in range(count):
            beneath, beyond = 1.0 * (response[row] == extra + 1), 1.0 * (response[row] == extra + 2)
            chance, tight = beneath * upper[row] + beyond * lower[row], width[row] * (1 + width[row])
            mixed[row] = -chance * (1 - chance)
            pull += weight[row] * (beneath - beyond) * (chance + width[row])
            own += weight[row] * (chance * (1 - chance) + (beneath + beyond) * tight)
            shared += weight[row] * beneath * tight
        batch.pull[extra] += pull
        batch.stiffness[extra, extra] += own
        if extra:
            batch.stiffness[extra - 1, extra] -= shared
    return 0.0


class Ordinal(Regression):
    name, kind, unit = "cumulative logit", ORDINAL, "log odds"
    rows = staticmethod(_rows)

    def suits(self, child: Child) -> bool:
        return ORDINAL in child.variable.kinds and child.levels > 2

    def entry(self, child: Child) -> Entry:
        counts = child.frequencies(child.levels)
        below = counts.cumsum()[:-1]
        thresholds = np.log(below / (counts.sum() - below))
        start = np.append(-thresholds[0], thresholds[1:] - thresholds[0])
        return Entry(None, self.address, 0, start, 1, child.levels)

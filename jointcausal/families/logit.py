"""Categories whose log odds are sums over the parents, at far fewer parameters than a full table."""

import numpy as np

from jointcausal.compiled.vectors import exp, log
from jointcausal.families.design import PSEUDO_ROWS
from jointcausal.families.family import Child, Entry, Regression
from jointcausal.families.state import Batch
from jointcausal.table.columns import DISCRETE

_MOST_GRADES = 7  # with more levels than this in a clear order, the fit is slow and never the best


def _rows(batch: Batch, count: int, predictors: int, extras: int) -> float:
    """Predictor k is the log odds of level k + 1 against level 0."""
    response, density, total = batch.response, batch.density, batch.spare[predictors]
    for row in range(count):
        density[row], total[row] = 0.0, 1.0
    for k in range(predictors):
        predictor, odds = batch.predictors[k], batch.spare[k]
        for row in range(count):
            odds[row] = exp(np.float64(predictor[row]))
        for row in range(count):
            total[row] += odds[row]
            density[row] += min(predictor[row], 300) if response[row] == k + 1 else 0.0
    for row in range(count):
        density[row] -= log(total[row])
        total[row] = 1 / total[row]
    for k in range(predictors):
        odds, slope, curvature, coupling = batch.spare[k], batch.slope[k], batch.curvature[k], batch.coupling[k]
        for row in range(count):
            chance = odds[row] * total[row] + 1e-12  # so that no product is too small for single precision
            slope[row], curvature[row] = (response[row] == k + 1) - chance, chance * (1 - chance)
            coupling[row] = chance
    return 0.0


class Logit(Regression):
    name, kind, unit = "logit", DISCRETE, "log odds"
    rows = staticmethod(_rows)

    def suits(self, child: Child) -> bool:
        return child.variable.categorical and 1 < child.levels <= (_MOST_GRADES if child.lined else PSEUDO_ROWS)

    def entry(self, child: Child, levels: int = 0) -> Entry:
        counts = child.frequencies(levels or child.levels)
        return Entry(None, self.address, 0, np.log(counts[1:] / counts[0]), len(counts) - 1, len(counts))

"""Censored times: proportional hazards, with a smooth baseline in the manner of Royston and Parmar (2002).

Time is read as h, the cumulative hazard of all rows together. A row's own is exp(predictor + s log h + a √h + b h).
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from jointcausal.arrays import Floats
from jointcausal.compiled.vectors import exp, log
from jointcausal.families.family import Child, Entry, Fit, Regressed, Regression, Run
from jointcausal.families.predictor import Parents
from jointcausal.families.regression import regress
from jointcausal.families.state import Batch
from jointcausal.table.columns import CENSORED
from jointcausal.table.model import Variable

_TRIES = 8


def _rows(batch: Batch, count: int, predictors: int, extras: int) -> float:
    """The response is h, negated if the end was not seen. The density is against that of all rows together."""
    shape, terms, rises = batch.extras, batch.spare[0], batch.spare[1]
    for row in range(count):
        seen, h = batch.response[row] > 0, max(abs(np.float64(batch.response[row])), 1e-7)
        terms[0], terms[1], terms[2] = log(h), h**0.5, h
        rises[0], rises[1], rises[2] = 1.0, terms[1] / 2, h
        level, rise = np.float64(batch.predictors[0, row]), 0.0
        for at in range(3):
            level, rise = level + shape[at] * terms[at], rise + shape[at] * rises[at]
        own, rise, weight = exp(min(level, 30.0)), max(rise, 1e-9), batch.weight[row]
        batch.density[row] = seen * (log(rise) + level - terms[0]) - own + h
        batch.slope[0, row], batch.curvature[0, row] = seen - own, own
        for at in range(3):
            batch.curvature[1 + at, row] = own * terms[at]
            batch.pull[at] += weight * ((seen - own) * terms[at] + seen * rises[at] / rise)
            for other in range(at + 1):
                shared = own * terms[at] * terms[other] + seen * rises[at] * rises[other] / rise**2
                batch.stiffness[other, at] += weight * shared
    return 0.0


@dataclass(frozen=True, eq=False)
class Timed(Regressed):
    variable: Variable = Variable()  # noqa: RUF009

    def batch(self, values: Floats, parents: Floats) -> Batch:
        return super().batch(self.variable.hazards(values), parents)

    def _draw(self, parents: Floats, random: Generator) -> Floats:
        """One of a few recorded values, by its likelihood. So the censoring needs no model."""
        assert self.variable.ends is not None
        options = random.choice(self.variable.ends[0], (_TRIES, parents.shape[1]))
        odds = self.log_density(options.ravel(), np.tile(parents, _TRIES)).reshape(options.shape)
        return np.take_along_axis(options, (odds + random.gumbel(size=odds.shape)).argmax(axis=0)[None], 0)[0]


class Hazard(Regression):
    name, kind, unit = "proportional hazards", CENSORED, "log hazards"
    rows = staticmethod(_rows)

    def suits(self, child: Child) -> bool:
        return child.variable.ends is not None

    def entry(self, child: Child) -> Entry:
        return Entry(0.0, self.address, 0, np.array([0.0, 1.0, 0.0, 0.0]))

    def fit(self, child: Child, parents: Parents, run: Run) -> Fit:
        return replace(Timed.read(self, self.entry(child), child, parents, run(regress)), variable=child.variable)  # type: ignore[call-arg]

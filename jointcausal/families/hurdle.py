"""Measurements that are very often one value, such as costs of 0: that value or not, and then the rest."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from jointcausal.arrays import Floats
from jointcausal.compiled.reference import call_at
from jointcausal.families.basis import Basis
from jointcausal.families.family import Child, Entry, Family, Fit, Regressed, Run
from jointcausal.families.logit import Logit
from jointcausal.families.measurement import BESIDE_ATOM, Measured, measure
from jointcausal.families.predictor import Parents
from jointcausal.families.regression import regress
from jointcausal.families.state import Scorer, Scratch
from jointcausal.table.columns import CONTINUOUS

PARTS = regress, measure  # whose addresses are the scorer's `parts`


def _both(scorer: Scorer, scratch: Scratch, child: int, parents: int, others: int) -> float:
    arguments = scorer, scratch, child, parents, others
    return call_at(scorer.parts[0], arguments) + call_at(scorer.parts[1], arguments)


@dataclass(frozen=True, eq=False)
class Hurdled(Fit):
    basis: Basis
    gate: Regressed  # level 1 is the atom
    rest: Measured

    def log_density(self, values: Floats, parents: Floats) -> Floats:
        at_atom = values == self.basis.knots[self.basis.atom]
        rest = np.where(at_atom, 0, self.rest.log_density(values, parents))
        return self.gate.log_density(at_atom.astype(float), parents) + rest

    def residuals(self, values: Floats, parents: Floats) -> Floats:
        at_atom = values == self.basis.knots[self.basis.atom]
        rest = np.where(at_atom, 0, self.rest.residuals(values, parents))
        return np.vstack([self.gate.residuals(at_atom.astype(float), parents), rest])

    def _draw(self, parents: Floats, random: Generator) -> Floats:
        at_atom = random.logistic(size=parents.shape[1]) < self.gate.mean(parents)[0]
        return np.where(at_atom, self.basis.knots[self.basis.atom], self.rest.sample(parents, random))


class Hurdle(Family):
    name, kind, unit = "mostly one value", CONTINUOUS, "standard deviations"
    kernel = staticmethod(_both)

    def suits(self, child: Child) -> bool:
        return child.basis.atom >= 0 and CONTINUOUS in child.variable.kinds

    def entry(self, child: Child) -> Entry:
        return Logit().entry(child, 2)._replace(base=child.units[1] - 3 * child.charge, variant=BESIDE_ATOM)

    def fit(self, child: Child, parents: Parents, run: Run) -> Fit:
        gate = Regressed.read(Logit(), self.entry(child), child, parents, run(regress))
        return Hurdled(child.basis, gate, Measured.read(child, parents, run(measure), BESIDE_ATOM))

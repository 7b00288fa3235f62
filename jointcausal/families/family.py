"""The contract of a family, and the part of it that all regressions share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from jointcausal.arrays import Floats, Singles
from jointcausal.compiled.decorators import callback, lean
from jointcausal.compiled.reference import call_at, refer, referring
from jointcausal.families.basis import Basis
from jointcausal.families.predictor import Parents, Predictor
from jointcausal.families.regression import PARAMETERS, regress
from jointcausal.families.state import Batch, Scorer, Scratch, new_batch
from jointcausal.families.terms import END
from jointcausal.table.model import Variable

_BATCH = referring(new_batch(1, 0))


class Child(NamedTuple):
    """A variable, as a family sees it before any parent is named."""

    position: int
    variable: Variable
    basis: Basis
    scorer: Scorer
    units: Floats  # as in `Drawing`
    lined: bool  # whether its ties to others show as well in its numbers as in its levels

    @property
    def levels(self) -> int:
        return len(self.variable.points)

    @property
    def weights(self) -> Singles:
        """Of the design's rows."""
        return self.scorer.design.weights[self.scorer.regime[self.position]]

    @property
    def charge(self) -> float:
        return float(self.scorer.charge[self.scorer.regime[self.position]])

    def frequencies(self, outcomes: int) -> Floats:
        return np.bincount(self.scorer.design.codes[self.position], self.weights, outcomes).astype(float) + 0.02


class Entry(NamedTuple):
    """What a family's kernel needs to know of one child."""

    base: float | None = 0.0  # added to the score; None to make it the full table's when there are no parents
    rows: int = 0  # the address of a regression's function of a batch
    variant: int = 0
    start: Floats = np.zeros(0)  # the intercepts, and then the extras
    predictors: int = 1
    outcomes: int = 0  # how many codes the response has, or 0 if it is a count


class Fit(ABC):
    """A fitted family. Values are as the table holds them, and `parents` has a row for each."""

    basis: Basis
    smooth = False  # whether it has a density everywhere, and no value that many rows share

    @abstractmethod
    def log_density(self, values: Floats, parents: Floats) -> Floats:
        """The log of each value's chance or, for a measurement, of its density."""

    def residuals(self, values: Floats, parents: Floats) -> Floats:
        """Some functions of each row that have mean 0 whatever the parents are, if the family is right."""
        levels = np.arange(1, len(self.basis.knots))[:, None]
        return (values == levels) - np.exp(self._log_chances(parents)[1:])

    def sample(self, parents: Floats, random: Generator) -> Floats:
        if not self.basis.levelled:
            return self._draw(parents, random)
        odds = self._log_chances(parents)
        return (odds + random.gumbel(size=odds.shape)).argmax(axis=0).astype(float)

    def _log_chances(self, parents: Floats) -> Floats:
        levels, rows = len(self.basis.knots), parents.shape[1]
        return self.log_density(self.basis.values.repeat(rows), np.tile(parents, levels)).reshape(levels, rows)

    def _draw(self, parents: Floats, random: Generator) -> Floats:
        """Only a family that suits variables without levels needs this."""
        raise NotImplementedError


class Family(ABC):
    """One way to explain a child. Its scores are log chances of the recorded values, less its prices.

    `kernel(scorer, scratch, child, parents, others)` returns the score of `scratch.parents[:parents]`. It also adds
    to `scratch.gains` its screen of what each of `scratch.others[:others]` would bring. If the family is `exact`,
    those gains are differences of scores. Otherwise they are guesses, and it adds such for leaving out each parent
    to `scratch.losses`.
    """

    name: str
    kind: str  # what a column is taken for if this family is chosen
    unit: str  # of an edge's strength
    exact = False
    bends = True  # whether parents may act through curves and products
    kernel: Callable[[Scorer, Scratch, int, int, int], float]

    @abstractmethod
    def suits(self, child: Child) -> bool: ...

    @abstractmethod
    def entry(self, child: Child) -> Entry: ...

    @abstractmethod
    def fit(self, child: Child, parents: Parents, run: "Run") -> Fit:
        """`run(kernel)` scores the parents, and returns the scratch as that left it."""


Run = Callable[[Callable[..., float]], Scratch]


class Regression(Family):
    """A family whose chances depend on the parents through predictors, each a sum of terms.

    `rows(batch, count, predictors, extras)` fills the first `count` rows of a `Batch`, and returns 0.
    """

    kernel = staticmethod(regress)
    rows: Callable[[Batch, int, int, int], float]

    @cached_property
    def address(self) -> int:
        return callback(self.rows, _BATCH).address

    def draw(self, predictors: Floats, extras: Floats, random: Generator) -> Floats:
        """Only a family that suits variables without levels needs this."""
        raise NotImplementedError

    def fit(self, child: Child, parents: Parents, run: Run) -> Fit:
        return Regressed.read(self, self.entry(child), child, parents, run(regress))


@dataclass(frozen=True, eq=False)
class Regressed(Fit):
    family: Regression
    entry: Entry
    basis: Basis
    mean: Predictor
    extras: Floats

    @classmethod
    def read(cls, family: Regression, entry: Entry, child: Child, parents: Parents, scratch: Scratch) -> "Regressed":
        work, flat = scratch.work, len(entry.start)
        parameters, terms = work.vectors[PARAMETERS], work.terms[: work.tally[END]]
        slopes = np.delete(parameters, np.s_[entry.predictors : flat])[: entry.predictors * len(terms)]
        mean = Predictor.read(parents, terms, slopes.reshape(len(terms), -1).T)
        return cls(family, entry, child.basis, mean, parameters[entry.predictors : flat].copy())

    def batch(self, values: Floats, parents: Floats) -> Batch:
        batch = new_batch(len(self.entry.start), len(values))
        batch.response[:] = values if self.entry.outcomes else self.basis.numbers(values)
        batch.predictors[: self.entry.predictors], batch.extras[: len(self.extras)] = self.mean(parents), self.extras
        _fill(self.entry.rows, batch, self.entry.predictors, len(self.extras))
        return batch

    def log_density(self, values: Floats, parents: Floats) -> Floats:
        return self.batch(values, parents).density

    def residuals(self, values: Floats, parents: Floats) -> Floats:
        return self.batch(values, parents).slope[: self.entry.predictors].astype(float)

    def _draw(self, parents: Floats, random: Generator) -> Floats:
        return self.family.draw(self.mean(parents), self.extras, random)


@lean
def _fill(rows: int, batch: Batch, predictors: int, extras: int) -> None:
    call_at(rows, (refer(batch), len(batch.density), predictors, extras))

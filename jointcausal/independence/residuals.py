"""A test of independence that allows for curves: do a family's residuals go with another variable's functions?

Both are first cleared of all that the given variables' functions explain. So the test holds if either the family
or that regression is right, as does the generalised covariance measure of Shah and Peters (2020).
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

import numpy as np

from jointcausal.arrays import Floats
from jointcausal.families.design import PSEUDO_ROWS
from jointcausal.families.model import Model
from jointcausal.independence.batch import OneByOneTest
from jointcausal.independence.tails import log_chi2_tail

_ROWS_A_TERM, _MOST_PAIRED, _MOST_FREEDOM = 8, 6, 100


class Residuals:
    """Of one child given its parents, on the rows in which it was not set."""

    def __init__(self, model: Model, child: int, parents: Sequence[int]) -> None:
        self._model, design, values = model, model.scorer.design, model.table.values
        kept = design.weights[model.scorer.regime[child], PSEUDO_ROWS:] > 0
        self._kept = slice(model.table.rows) if kept.sum() == model.table.rows else np.flatnonzero(kept)
        self.rows, self.family = int(kept.sum()), model.choose(child, parents)
        width = max(self.rows // _ROWS_A_TERM // max(len(parents), 1), 1)
        terms = [np.ones((1, self.rows)), *(self.functions(at, max(width, design.least[at])) for at in parents)]
        if len(parents) <= min(_MOST_PAIRED, width):
            terms += [self.functions(a, 1) * self.functions(b, 1) for a, b in combinations(parents, 2)]
        stacked = np.vstack(terms)
        sizes, turns = np.linalg.eigh(stacked @ stacked.T)
        self._given = (turns[:, sizes > 1e-6] / np.sqrt(sizes[sizes > 1e-6])).T @ stacked
        self.fit = model.fit(child, self.family, parents)
        self.values = self.cleared(self.fit.residuals(values[child, self._kept], values[list(parents)][:, self._kept]))

    def functions(self, variable: int, count: int) -> Floats:
        design = self._model.scorer.design
        first, end = design.start[variable : variable + 2]
        return design.columns[first : min(first + count, end), PSEUDO_ROWS:][:, self._kept].astype(float)

    def cleared(self, rows: Floats) -> Floats:
        return rows - rows @ self._given.T @ self._given

    def test(self, functions: Floats, residuals: Floats | None = None) -> tuple[float, int]:
        """log p and the degrees of freedom. The variance comes from the rows, so it need not be even."""
        residuals, functions = self.values if residuals is None else residuals, self.cleared(functions)
        functions = functions[np.vecdot(functions, functions) > 1e-6 * self.rows]
        freedom = min(_MOST_FREEDOM, (self.rows - len(self._given)) // 3)
        products = (residuals[:, None] * functions).reshape(-1, self.rows)[: max(freedom, 0)]
        if not len(products):
            return math.nan, 0
        sizes, turns = np.linalg.eigh(products @ products.T)
        sound = sizes > 1e-9 * sizes[-1] + 1e-12
        statistic = (products.sum(axis=1) @ turns[:, sound]) ** 2 @ (1 / sizes[sound])
        statistic *= self._model.scorer.unit * (1 - len(self._given) / self.rows)
        return (log_chi2_tail(statistic, int(sound.sum())), int(sound.sum())) if sound.any() else (math.nan, 0)


class NonlinearTest(OneByOneTest):
    """Each of the pair is the child in turn, and the smaller p-value counts, by Šidák's rule."""

    name = "nonlinear"

    def __init__(self, model: Model) -> None:
        super().__init__()
        self._model = model
        self._residuals = lru_cache(max(2_000_000 // model.table.rows, 8))(
            lambda at, given: Residuals(model, at, given)
        )

    def cost(self, given: int) -> float:
        return 2e-4 + 4e-8 * self._model.table.rows * (given + 1)

    def _answer_one(self, x: int, y: int, given: list[int]) -> tuple[float, int, int]:
        answers = []
        for child, other in (x, y), (y, x):
            residuals = self._residuals(child, tuple(given))
            answers.append(residuals.test(residuals.functions(other, self._model.bases[other].probes)))
        log_p, freedom = min((answer for answer in answers if answer[1]), default=(math.nan, 0))
        return log_p + math.log(2 - math.exp(log_p)), freedom, self._model.table.rows

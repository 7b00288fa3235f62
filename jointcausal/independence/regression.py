"""The Connected Neighbors paper's likelihood-ratio test for mixed columns."""

import math
import threading

import numpy as np
from scipy.special import betainc

from jointcausal.arrays import Floats, Ints
from jointcausal.independence.batch import OneByOneTest
from jointcausal.independence.logistic import fit_logistic
from jointcausal.independence.tails import log_chi2_tail
from jointcausal.independence.wilks import Workspace, expand, new_workspace, wilks
from jointcausal.stats.moments import embed
from jointcausal.stats.view import View

_RIDGE, _TOLERANCE = 1e-4, 1e-7
_MOST_FITS = 200_000  # remembered


class RegressionTest(OneByOneTest):
    """The F test of a linear regression if X or Y is continuous, else a multinomial one against χ².

    The column with fewer levels is the response. With equally many, the two statistics are averaged, so the
    answer never depends on which is named first.
    """

    name = "regression"

    def __init__(self, table: View) -> None:
        super().__init__()
        self._table, self._data = table, expand(table)
        self._design = np.vstack([embed(table), np.ones(table.rows)])
        self._workspaces: dict[tuple[int, int], Workspace] = {}
        self._nulls: dict[tuple[int, ...], tuple[float, Floats]] = {}

    def cost(self, given: int) -> float:
        return 2e-5 + 2e-9 * self._table.rows * (given + 3) ** 2

    def _answer_one(self, x: int, y: int, given: list[int]) -> tuple[float, int, int]:
        query = np.array([[x, y, *given]], np.int32)
        gain, of_given, of_x, of_y, rows = wilks(self._data, query, 0, self._workspace(query.size))
        dof, levels = of_x * of_y, self._table.levels
        if not dof or rows - 1 - of_given - of_x - of_y <= 0:
            return math.nan, 0, rows
        if not (levels[x] and levels[y]):
            return _log_f_tail(gain, dof, rows - 1 - of_given - dof), dof, rows
        ways = [(one, other) for one, other in ((x, y), (y, x)) if levels[one] <= levels[other]]
        statistic = sum(2 * self._gain(*way, given) for way in ways) / len(ways)
        return log_chi2_tail(statistic, dof), dof, rows

    def _workspace(self, variables: int) -> Workspace:
        key = threading.get_ident(), variables
        if key not in self._workspaces:
            self._workspaces[key] = new_workspace(self._data, variables)
        return self._workspaces[key]

    def _gain(self, response: int, added: int, given: list[int]) -> float:
        """The log-likelihood that `added` brings to the regression of `response` on `given`."""
        table, gappy = self._table, self._data.gappy
        design, codes = self._design[self._columns([*given, added])], table.values[response]
        if gappy[[response, added, *given]].any():
            complete = self._data.present[[response, added, *given]].all(axis=0)
            design, codes = design.compress(complete, axis=1), codes[complete]
        levels, codes = int(table.levels[response]), codes.astype(np.int64)
        width = len(self._columns(given))
        key = (response, added if gappy[added] else -1, *given)  # the null fit must use the same rows
        null = self._nulls.get(key)
        if null is None:
            weights, counts = np.zeros((levels - 1, width)), np.bincount(codes, minlength=levels) + 0.1
            weights[:, 0] = np.log(counts[1:] / counts[0])
            null = fit_logistic(design[:width], codes, weights, _RIDGE, _TOLERANCE), weights
            if len(self._nulls) < _MOST_FITS:
                self._nulls[key] = null
        weights = np.zeros((levels - 1, len(design)))
        weights[:, :width] = null[1]
        return fit_logistic(design, codes, weights, _RIDGE, _TOLERANCE) - null[0]

    def _columns(self, variables: list[int]) -> Ints:
        start = self._data.start
        return np.array([-1, *(at for variable in variables for at in range(start[variable], start[variable + 1]))])


def _log_f_tail(gain: float, added: int, residual: int) -> float:
    """The F test's log p, where `gain` is the log of the ratio of the two residual sums of squares."""
    p_value = betainc(residual / 2, added / 2, math.exp(-gain))
    return math.log(p_value) if p_value > 0 else log_chi2_tail((residual + added / 2 - 1) * gain, added)

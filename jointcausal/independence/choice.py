"""Choosing an independence test: by name, by the kind of table, or a user's own function."""

import math
from collections.abc import Callable

import numpy as np

from jointcausal.errors import InputError, suggestion
from jointcausal.independence.batch import IndependenceTest, OneByOneTest
from jointcausal.independence.g_squared import CorrectedGSquared, GSquared
from jointcausal.independence.wilks import CovarianceTest, FisherZ
from jointcausal.stats.view import View, view_of
from jointcausal.table.columns import DISCRETE
from jointcausal.table.drafts import MOST_CODES
from jointcausal.table.limits import MAX_LEVELS
from jointcausal.table.model import Table, Variable


def _refuse(column: str, fault: str) -> InputError:
    return InputError(
        f"This test cannot be used, since column {column!r} {fault}. "
        "Leave `test` out, or set the column's type with `types`."
    )


def _as_levels(table: Table) -> Table:
    """To name a test of counts is to say that numbers with few values are levels."""
    if table.levels.all():
        return table
    values, variables = table.values.copy(), list(table.variables)
    for at in np.flatnonzero(table.levels == 0).tolist():
        seen = ~np.isnan(values[at])
        points, values[at, seen] = np.unique(values[at, seen], return_inverse=True)
        if len(points) > (MAX_LEVELS if variables[at].categorical else min(MOST_CODES, seen.sum() / 2)):
            raise _refuse(table.names[at], "is continuous")
        variables[at] = Variable((DISCRETE,), points)
    return Table(table.names, values, tuple(variables))


def _as_lines(view: View) -> View:
    """To name a test of correlations is to say that whatever has an order is a number."""
    ordered = np.array([variable.ordered for variable in view.source.variables])
    if (unfit := (view.levels > 2) & ~ordered).any():
        raise _refuse(view.names[unfit.argmax()], "has more than two categories")
    return view_of(view.source, view.reading._replace(lined=ordered)) if (view.levels > 2).any() else view


def _regression(table: View) -> IndependenceTest:
    from jointcausal.independence.regression import RegressionTest  # the others need no scipy

    return RegressionTest(table)


def _nonlinear(view: View) -> IndependenceTest:
    from jointcausal.families.model import Model
    from jointcausal.independence.residuals import NonlinearTest

    return NonlinearTest(Model(view, {}))


NONLINEAR = "nonlinear"  # the one test that needs a view without gaps
TESTS: dict[str, Callable[[View], IndependenceTest]] = {
    "g2": lambda view: GSquared(_as_levels(view.source)),
    "g2-corrected": lambda view: CorrectedGSquared(_as_levels(view.source)),
    "fisher-z": lambda view: FisherZ(_as_lines(view)),
    "covariance": CovarianceTest,
    "regression": _regression,
    NONLINEAR: _nonlinear,
}


def independence_test(
    table: View, test: str | Callable[[str, str, list[str]], float] | None = None, threads: int = 1
) -> IndependenceTest:
    """The test to run on `table`. A user's function is only ever called from one thread."""
    if callable(test):
        return _UserTest(table, test)
    if test is None:
        test = "g2-corrected" if table.levels.all() else "covariance" if table.levels.any() else "fisher-z"
    if not isinstance(test, str) or test not in TESTS:
        raise InputError(
            f"test must be one of {', '.join(map(repr, TESTS))} or a function, not {test!r}."
            + suggestion(str(test), TESTS)
        )
    chosen = TESTS[test](table)
    chosen.threads = 1 if test == NONLINEAR else threads  # its fits share one workspace
    return chosen


class _UserTest(OneByOneTest):
    name = "user"

    def __init__(self, table: Table, function: Callable[[str, str, list[str]], float]) -> None:
        super().__init__()
        self._table, self._function = table, function

    def cost(self, given: int) -> float:
        return 1e-6  # unknown, and taken to be low so that searches are seldom cut short

    def _answer_one(self, x: int, y: int, given: list[int]) -> tuple[float, int, int]:
        names = self._table.names
        arguments = names[x], names[y], [names[variable] for variable in given]
        answer = self._function(*arguments)
        try:
            p_value = float(answer)
        except (TypeError, ValueError):
            p_value = math.nan
        if not 0 <= p_value <= 1:
            raise InputError(f"test{arguments} returned {answer!r}, which is not a p-value between 0 and 1.")
        rows = self._table.rows
        if self._table.has_gaps:
            rows -= int(np.isnan(self._table.values[[x, y, *given]]).any(axis=0).sum())
        return math.log(max(p_value, 1e-300)), 1, rows

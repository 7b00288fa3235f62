"""Consensus ADMM in rounds. Between rounds the point is measured, and the step sizes are adapted to it."""

import math
import time

import numpy as np

from jointcausal.psl import kernels
from jointcausal.psl.conflict import unsatisfiable
from jointcausal.psl.kernels import CURVATURE, FORCE, LIGHTEST, SLOPE, TYPICAL
from jointcausal.psl.program import SLACK, GroundProgram
from jointcausal.psl.solution import Pull, Solution

_ROUND_WORK = 2e8  # potentials visited in one call of a kernel, so that Ctrl-C is heard within seconds


def minimise(
    program: GroundProgram, pull: Pull, start: Solution | None, tolerance: float, limit: int, deadline: float
) -> Solution:
    state = _State(program, pull, start)
    state.survey()
    while True:
        state.run_round(limit)
        objective, gap, violation, unavoidable = state.survey()
        if unavoidable > SLACK:
            raise unsatisfiable(program, np.flatnonzero(program.hard & (state.force > 0)))
        cost = objective + pull.rho @ (state.values - pull.centre) ** 2 / 2
        converged = bool(
            gap <= tolerance * (cost + state.negligible) and violation <= tolerance and state.dual <= 100 * tolerance
        )
        if converged or state.iterations >= limit or time.monotonic() > deadline:
            return Solution(
                values=state.values,
                forces=state.force,
                objective=objective,
                gap=gap,
                violation=violation,
                primal_residual=state.primal,
                dual_residual=state.dual,
                iterations=state.iterations,
                converged=converged,
                step_size=state.step,
            )


class _State:
    """The arrays of one run. See `kernels` for their layout."""

    def __init__(self, program: GroundProgram, pull: Pull, start: Solution | None) -> None:
        count, size = len(program), program.size
        self.terms = (program.indptr.view(np.uint64), program.variable.view(np.uint32), program.coefficient)
        self.hinges = (program.constant, program.weight, program.squared)
        self.heat = np.zeros(count, np.float32)
        self.nodes = np.zeros((size, kernels.COLUMNS))
        self._set_own_costs(pull)
        self.values, self.force, self.step = np.zeros(size), np.zeros(count), 2.0
        if start is not None:
            self.values[:] = start.values
            self.force[:] = np.minimum(start.forces, np.where(program.squared, np.inf, program.weight))
            self.step = min(max(start.step_size, 0.5), 20.0)
        self.iterations, self.primal, self.dual = 0, math.inf, math.inf
        self.excess, self.scratch = np.empty(count), np.empty((2, size))
        # Room for every potential, of which only the pages that get used take up memory.
        self.working, self.rows = np.empty(count, np.int64), np.empty((count, kernels.COLUMNS))
        self.packed = (
            np.empty_like(self.terms[0]),
            np.empty_like(self.terms[1]),
            np.empty_like(self.terms[2]),
        )

    def _set_own_costs(self, pull: Pull) -> None:
        nodes = self.nodes
        nodes[:, SLOPE], nodes[:, CURVATURE], nodes[:, LIGHTEST] = -pull.rho * pull.centre, pull.rho, np.inf
        kernels.fold(self.terms, self.hinges, nodes, self.heat)
        heaviest = nodes[:, TYPICAL].max(initial=0)
        typical = np.maximum(np.minimum(nodes[:, TYPICAL], 20 * nodes[:, LIGHTEST]), pull.rho / 4)
        lightest = typical[typical > 0].min() if typical.any() else 1.0
        nodes[:, TYPICAL] = np.maximum(typical, lightest)
        self.negligible = 1e-3 * lightest + 1e-7 * heaviest  # gives a relative gap meaning when the cost is 0

    def survey(self) -> tuple[float, float, float, float]:
        return kernels.survey(
            self.terms, self.hinges, self.nodes, self.heat, self.values, self.force, self.excess, self.scratch
        )

    def run_round(self, limit: int) -> None:
        count = kernels.arrange(
            self.terms,
            self.hinges,
            self.nodes,
            self.heat,
            self.force,
            self.excess,
            self.step,
            self.working,
            self.packed,
            self.rows,
        )
        affordable = 30 + _ROUND_WORK / (1 + count + len(self.values))
        most = int(min(16 + 0.3 * self.iterations, affordable, limit - self.iterations))
        done, self.primal, self.dual, imbalance = kernels.iterate(
            self.packed, self.rows[:count], self.nodes, self.values, self.scratch, most
        )
        self.force[self.working[:count]] = self.rows[:count, FORCE]
        self.iterations += done
        self.step = min(max(self.step * min(max(imbalance**0.5, 0.25), 4.0), 0.05), 1e4)

"""The same ground program through cvxpy and OSQP."""

import time
import warnings
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from jointcausal.errors import InputError
from jointcausal.psl.conflict import unsatisfiable
from jointcausal.psl.program import GroundProgram
from jointcausal.psl.solution import Pull, Solution


def minimise(
    program: GroundProgram, pull: Pull, start: Solution | None, tolerance: float, limit: int, deadline: float
) -> Solution:
    """OSQP applies the tolerance to its residuals, and starts afresh each time."""
    # Spare entries keep cvxpy's shapes from being empty.
    values, distances = cp.Variable(program.size + 1), cp.Variable(len(program) + 1)
    shape = (distances.size, values.size)
    indptr = np.append(program.indptr, program.indptr[-1])
    matrix = sparse.csr_array((program.coefficient, program.variable, indptr), shape=shape)
    hard, squared = np.append(program.hard, False), np.append(program.squared, False)
    weight = np.where(hard, 0, np.append(program.weight, 1.0))
    rho, centre = (np.append(part, 0.0) for part in pull)

    hinges = matrix @ values + np.append(program.constant, 0.0) <= cp.multiply(~hard * 1.0, distances)
    cost = (weight * ~squared) @ distances + (weight * squared) @ cp.square(distances)
    cost += rho / 2 @ cp.square(values) - (rho * centre) @ values
    constraints = [hinges, distances[np.flatnonzero(~squared)] >= 0, values >= 0, values <= 1]
    problem = cp.Problem(cp.Minimize(cost), constraints)
    seconds = min(max(deadline - time.monotonic(), 1e-3), 1e9)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")  # `solve` says so, with figures
        try:
            problem.solve(cp.OSQP, eps_abs=tolerance, eps_rel=tolerance, max_iter=limit, time_limit=seconds)
        except cp.SolverError as error:
            raise InputError("OSQP failed on this program; use the solver 'admm'") from error
    if values.value is None:
        raise unsatisfiable(program, np.flatnonzero(program.hard))

    report: Any = problem.solver_stats.extra_stats
    point, info = np.clip(np.asarray(values.value)[:-1], 0, 1), report.info
    return Solution(
        values=point,
        forces=np.maximum(hinges.dual_value[:-1], 0),
        objective=program.objective(point),
        gap=abs(info.duality_gap),
        violation=float(program.distances(point)[program.hard].max(initial=0)),
        primal_residual=info.prim_res,
        dual_residual=info.dual_res,
        iterations=info.iter,
        converged=problem.status == cp.OPTIMAL,
    )

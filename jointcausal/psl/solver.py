"""Find the most probable state of a ground program."""

import math
import warnings
from importlib.util import find_spec

import numpy as np

from jointcausal.errors import ConvergenceWarning, InputError
from jointcausal.psl.conflict import unsatisfiable
from jointcausal.psl.program import GroundProgram
from jointcausal.psl.solution import Pull, Solution

SOLVERS = ("admm", "osqp")
MAX_ITERATIONS = 100_000


def solve(
    program: GroundProgram,
    solver: str = "admm",
    *,
    rho: float | np.ndarray = 0.0,
    centre: float | np.ndarray = 0.0,
    start: Solution | None = None,
    tolerance: float = 1e-6,
    max_iterations: int = MAX_ITERATIONS,
    deadline: float = math.inf,
    warn: bool = True,
) -> Solution:
    """Minimise the program's objective over [0, 1], within its hard rules.

    rho, centre  add `rho / 2 * (value - centre) ** 2` for each variable; numbers, or one for each variable.
    start        an earlier solution of the same program, to continue from.
    tolerance    ADMM stops once it has proved the objective to be this close to the least (relatively),
                 and no hard rule is violated by more than this.
    deadline     stop at this reading of `time.monotonic`.
    warn         whether stopping early gives a `ConvergenceWarning`.

    Hard rules that contradict each other raise `UnsatisfiableError`.
    """
    if solver not in SOLVERS:
        raise InputError(f"unknown solver {solver!r}; choose from {', '.join(SOLVERS)}")
    if not (tolerance > 0 and max_iterations >= 1):
        raise InputError("the tolerance and the number of iterations must be positive")
    if len(program.impossible()):
        raise unsatisfiable(program, program.impossible()[:1])
    pull = Pull(np.zeros(program.size) + rho, np.zeros(program.size) + centre)
    if solver == "admm":
        from jointcausal.psl.admm import minimise
    elif not find_spec("cvxpy"):
        raise InputError("the solver 'osqp' needs cvxpy and osqp, which this Python lacks; install them, or use 'admm'")
    else:
        from jointcausal.psl.convex import minimise
    solution = minimise(program, pull, start, tolerance, max_iterations, deadline)
    if warn and not solution.converged:
        warnings.warn(
            f"the {solver} solver stopped early, after {solution.iterations} iterations: the objective "
            f"{solution.objective:.6g} may be {solution.gap:.2g} above the least, and hard rules are "
            f"violated by up to {solution.violation:.2g}",
            ConvergenceWarning,
            stacklevel=2,
        )
    return solution

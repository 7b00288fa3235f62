"""Name the hard rules that contradict each other."""

import numpy as np

from jointcausal.errors import InputError
from jointcausal.psl.program import GroundProgram

_SHOWN = 8


class UnsatisfiableError(InputError):
    """No values meet all the hard rules. `potentials` are positions of some that cannot hold together."""

    potentials: np.ndarray


def unsatisfiable(program: GroundProgram, suspects: np.ndarray) -> UnsatisfiableError:
    """The error for hard potentials that are known to include a contradiction."""
    potentials = suspects[_culprits(program.subset(suspects))] if len(suspects) > 1 else suspects
    lines = ["the hard rules cannot all hold:"]
    for position in np.unique(program.rule[potentials]):
        own = potentials[program.rule[potentials] == position]
        lines.append(f"  {program.rules[position]}")
        if program.rules[position].variables:
            lines += [f"    as {text}" for text in dict.fromkeys(program.describe(own[:_SHOWN]))]
        if len(own) > _SHOWN:
            lines.append(f"    and {len(own) - _SHOWN:,} more")
    error = UnsatisfiableError("\n".join(lines))
    error.potentials = potentials
    return error


def _culprits(program: GroundProgram) -> np.ndarray:
    """Minimise the worst violation. The multipliers at a vertex pick out a small set that forces it."""
    from scipy import sparse
    from scipy.optimize import linprog

    shape = (len(program), program.size)
    matrix = sparse.csr_array((program.coefficient, program.variable, program.indptr), shape=shape)
    result = linprog(
        np.append(np.zeros(program.size), 1.0),
        A_ub=sparse.hstack([matrix, -np.ones((len(program), 1))]),
        b_ub=-program.constant,
        bounds=[(0, 1)] * program.size + [(0, None)],
        options={"time_limit": 5},
    )
    found = result.success and result.fun > 0
    return np.flatnonzero(result.ineqlin.marginals < -1e-9) if found else np.arange(len(program))

"""What the solvers are given beside the program, and what they give back."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from jointcausal.errors import InputError
from jointcausal.psl.program import GroundProgram

_SHOWN = 8


class Pull(NamedTuple):
    """The extra cost `rho / 2 * (value - centre) ** 2` of each variable."""

    rho: np.ndarray
    centre: np.ndarray


@dataclass(frozen=True, eq=False)
class Solution:
    """Potential j pushes each of its variables up with strength `-coefficient * forces[j]`."""

    values: np.ndarray = field(repr=False)
    forces: np.ndarray = field(repr=False)  # the slope of each potential's cost; a multiplier if it is hard
    objective: float  # of the rules alone, without any pull
    gap: float  # how far the minimised cost can at most be above the least
    violation: float  # the largest distance of a hard potential
    primal_residual: float  # how far local copies are from the consensus
    dual_residual: float  # how far the consensus last moved, times the step size
    iterations: int
    converged: bool
    step_size: float = 1.0


class UnsatisfiableError(InputError):
    """No values meet all the hard rules. `potentials` are positions of some that cannot hold together."""

    potentials: np.ndarray


def unsatisfiable(program: GroundProgram, potentials: np.ndarray) -> UnsatisfiableError:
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

"""What the solvers are given beside the program, and what they give back."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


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
    primal_residual: float  # how far a local copy is from the consensus, at most
    dual_residual: float  # how far a consensus value moved in the last iteration, at most
    iterations: int
    converged: bool
    step_size: float = 1.0

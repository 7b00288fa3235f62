"""Rules speak of columns alone. In an unrolled table, Lagged(A, B) is the sum of the arcs into B from A's lags."""

from dataclasses import replace

import numpy as np

from jointcausal.arrays import Ints
from jointcausal.graph.pairs import distinct, find
from jointcausal.problem import Problem
from jointcausal.psl import GroundProgram
from jointcausal.psl.program import pointers, select_rows


def lagged_atoms(problem: Problem, pairs: Ints) -> Ints:
    """Those that some of the candidate `pairs` stand for."""
    return distinct(_past(problem, pairs)[1])


def lagged_pairs(problem: Problem, atoms: Ints) -> Ints:
    """All the pairs that may stand for these atoms."""
    atom, copy = np.nonzero(atoms[:, :1] == problem.origins)
    return np.column_stack([atoms[atom, 1], copy])


def over_all_pairs(program: GroundProgram, problem: Problem, pairs: Ints) -> GroundProgram:
    """From a program on the pairs of columns and the `lagged_atoms`, to one in the layout of all `pairs`."""
    own, (past, atoms) = np.flatnonzero(pairs[:, 1] < problem.columns), _past(problem, pairs)
    roles, plain = 3 + ("Confounded" in program.offsets), program.offsets.get("Lagged", program.size)
    old, new = np.arange(plain), (np.arange(roles)[:, None] * len(pairs) + own).ravel()
    if "Lagged" in program.offsets:  # the lag is the later of its pair, so its arc runs backward
        old, new = np.append(old, plain + find(atoms, distinct(atoms))), np.append(new, 2 * len(pairs) + past)
    ends, terms = select_rows(pointers(np.bincount(old, minlength=program.size)), program.variable)
    return replace(
        program,
        size=roles * len(pairs),
        indptr=ends[program.indptr],
        variable=new[np.argsort(old, kind="stable")][terms].astype(np.int32),
        coefficient=program.coefficient.repeat(np.diff(ends)),
    )


def _past(problem: Problem, pairs: Ints) -> tuple[Ints, Ints]:
    """The places of the pairs with a lag, and the atom of each."""
    past = np.flatnonzero(problem.origins[pairs[:, 1]] >= 0) if len(problem.origins) else np.zeros(0, np.int64)
    return past, np.column_stack([problem.origins[pairs[past, 1]], pairs[past, 0]])

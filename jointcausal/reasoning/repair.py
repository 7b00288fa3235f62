"""The DAG that meets the hard rules and is nearest to a given one, by integer programming.

Its work is counted, so the outcome does not depend on the machine. The rules must hold even after the run's deadline,
so that only makes it settle for a graph that is less near.
"""

import math
import time
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, OptimizeResult, milp

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import InputError
from jointcausal.psl import GroundProgram
from jointcausal.reasoning.program import VIOLATED, CausalProgram

# Each is divided by the number of terms in the program.
_ROUNDS_WORK, _BRANCHES_WORK = 100_000, 2_000_000
_FEWEST_ROUNDS, _MOST_ROUNDS = 2, 100
_LAST_ROUNDS = 10  # at least, before it gives up
_ROUGH_GAP = 0.2  # how far from the best a rough solution may be
_OUT_OF_TIME, _INFEASIBLE = 1, 2  # scipy's codes
_SHOWN = 5


def repair(causal: CausalProgram, hard: GroundProgram, dag: Ints, values: Floats) -> Ints:
    """The less sure one of the `values` is, the cheaper it is to depart from `dag` there."""
    program = _Program(causal, hard, dag, values)
    for attempt in program.nearest, program.in_order, program.roughly_nearest:
        if (found := attempt()) is not None:
            return causal.layout.arcs[found]
    raise program.refusal("No graph was found that meets")


class _Program:
    """Each attempt gives positions among the layout's arcs, or None."""

    def __init__(self, causal: CausalProgram, hard: GroundProgram, dag: Ints, values: Floats) -> None:
        self._layout, self._hard, self._dag, self._problem = causal.layout, hard, dag, causal.book.problem
        self._state = state = causal.assignment(dag)
        unit = sparse.eye_array(hard.size, format="csr")
        adjacent, forward, backward = (unit[role] for role in self._layout.split(np.arange(hard.size)))
        rules = sparse.csr_array((hard.coefficient, hard.variable, hard.indptr), (len(hard), hard.size))
        self._constraints = [
            LinearConstraint(rules, ub=-hard.constant + VIOLATED / 2),
            LinearConstraint(adjacent - forward - backward, 0, 0),  # an edge has one direction
        ]
        self._cost = (1 - 2 * state) * (1.1 - np.abs(values - state))
        self._layout.split(self._cost).adjacent[:] *= 2  # better to turn an edge round than to lose it
        terms = max(rules.nnz + hard.size, 1)
        self._rounds = min(max(_ROUNDS_WORK // terms, _FEWEST_ROUNDS), _MOST_ROUNDS)
        self._branches = _BRANCHES_WORK // terms

    def nearest(self) -> Ints | None:
        return self._without_cycles(self._rounds, self._problem.deadline)

    def in_order(self) -> Ints | None:
        """With each arc along one causal order of the DAG. No cycle can form, so one round does."""
        rank = np.argsort(list(_sorter(self._dag.tolist(), self._problem.table.size).static_order()))
        tails, heads = rank[self._layout.arcs].T
        most = np.ones(self._hard.size)
        most[self._layout.variables_of(np.flatnonzero(tails > heads))] = 0
        return self._chosen(self._solve(most, mip_rel_gap=_ROUGH_GAP))

    def roughly_nearest(self) -> Ints | None:
        return self._without_cycles(max(self._rounds, _LAST_ROUNDS), math.inf, mip_rel_gap=_ROUGH_GAP)

    def refusal(self, verdict: str) -> InputError:
        hard = self._hard
        broken = np.flatnonzero(hard.distances(self._state) > VIOLATED)[:_SHOWN]
        lines = (
            f"  {text}  ({hard.rules[rule].source}, line {hard.rules[rule].line})"
            for text, rule in zip(hard.describe(broken), hard.rule[broken], strict=True)
        )
        return InputError(f"{verdict} the hard rules. The nearest breaks:\n" + "\n".join(dict.fromkeys(lines)))

    def _without_cycles(self, rounds: int, deadline: float, **options: float) -> Ints | None:
        """Solve, forbid the cycles of the solution, and repeat."""
        for _ in range(rounds):
            if (left := deadline - time.monotonic()) <= 0:
                break
            found = self._solve(1, time_limit=left, **options)
            if found.status == _INFEASIBLE:
                raise self.refusal("No acyclic graph on the candidate pairs can meet")
            # What it has when the clock stops it may be the empty graph.
            if (chosen := self._chosen(found)) is None or found.status == _OUT_OF_TIME:
                break
            if not (cycles := _cycles(self._layout.arcs, chosen)):
                return chosen
            for cycle in cycles:
                row = np.bincount(self._layout.variables_of(np.array(cycle)), minlength=self._hard.size)
                self._constraints.append(LinearConstraint(sparse.csr_array(row[None]), ub=len(cycle) - 1))
        return None

    def _solve(self, most: Floats | int, **options: float) -> OptimizeResult:
        options["node_limit"] = max(self._branches, 1)
        found = milp(self._cost, constraints=self._constraints, integrality=1, bounds=Bounds(0, most), options=options)
        self._branches -= found.mip_node_count or 0
        return found

    def _chosen(self, found: OptimizeResult) -> Ints | None:
        return None if found.x is None else np.flatnonzero(self._layout.split(found.x).causes > 0.5)


def _sorter(arcs: Iterable[Iterable[int]], size: int = 0) -> TopologicalSorter[int]:
    sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(range(size), ()))
    for tail, head in arcs:
        sorter.add(head, tail)
    return sorter


def _cycles(arcs: Ints, chosen: Ints) -> list[list[int]]:
    """Some cycles among the chosen arcs, as positions in `arcs`; none only if there are none."""
    left = {(tail, head): arc for arc, (tail, head) in zip(chosen.tolist(), arcs[chosen].tolist(), strict=True)}
    cycles = []
    while True:
        try:
            _sorter(left).prepare()
        except CycleError as error:
            cycles.append([left.pop(step) for step in pairwise(error.args[1])])
        else:
            return cycles

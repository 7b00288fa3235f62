"""Consensus ADMM with the likelihood as one more factor.

The likelihood's copy x of the atoms is a DAG, so the penalty on its distance from the consensus is linear in it:
its subproblem is the ordering search with a bonus on each arc. The rules' subproblem is the usual convex one,
with a pull towards x. The multipliers put a price on each arc, which lets a group of arcs change together where
no single change would pay.
"""

from dataclasses import replace

import numpy as np

from jointcausal.psl import solve
from jointcausal.reasoning.program import CausalProgram
from jointcausal.reasoning.steering import Steering
from jointcausal.search.ordering import OrderingSearch
from jointcausal.search.ordering.objective import NO_POTENTIALS, arrange
from jointcausal.search.ordering.state import members

_ROUNDS, _RHO, _GROWTH = 12, (3.0, 30.0), 1.5
_SCHEDULE = np.array([4.0, 1.0, 0.05])
_AGREED = 0.05


def reach_consensus(search: OrderingSearch, causal: CausalProgram, steer: Steering, solver: str) -> int:
    """Offer the search each round's DAG, and return how many rounds there were."""
    if not steer.coupled.any():
        return 0
    # Under hard rules a hot run ends so far from any allowed DAG that mending it loses more than it gained.
    # Their prices must also rise to what a whole edge is worth.
    hard = bool(steer.rules.potentials.hard.all())
    schedule = _SCHEDULE[int(hard) :]
    program = causal.program.subset(steer.coupled | causal.program.hard)
    shared = np.zeros(program.size, np.bool_)
    shared[causal.program.variable[steer.coupled[causal.program.owner]]] = True
    chain, solution, rho, scaled = search.best, None, _RHO[hard], np.zeros(program.size)
    x = causal.assignment(search.dag)
    for done in range(_ROUNDS):
        solution = solve(
            program,
            solver,
            rho=rho,
            centre=x + scaled,
            start=solution,
            tolerance=1e-3,
            max_iterations=500,
            deadline=search.crew.deadline,
            warn=False,
        )
        apart = shared * (x - solution.values)
        # At first the DAG may agree with the rules only because they held it there.
        if (done and np.abs(apart).max() < _AGREED) or search.crew.late:
            return done + 1
        scaled += apart
        price = causal.layout.split(shared * rho * (solution.values - scaled - 0.5))
        bonus = steer.rules.bonus + price.causes + np.tile(price.adjacent, 2)
        priced = replace(steer.rules, bonus=bonus, potentials=NO_POTENTIALS)
        (chain,) = search.run([schedule], arrange(search.candidates, search.prior, priced), chain)
        x = causal.assignment(search.candidates.arcs(members(chain.parents)))
        # The priced DAG has the large moves right, and a short run by the rules themselves mends the rest.
        search.take(search.run([schedule], start=chain)[0])
        rho, scaled = rho * _GROWTH, scaled / _GROWTH
    return _ROUNDS

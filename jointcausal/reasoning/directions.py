"""Which arcs of a DAG the knowledge, the interventions and the user's rules keep from being reversed."""

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.graph import MarkedGraph, Reason, equivalence_class
from jointcausal.graph.equivalence import turned_with
from jointcausal.knowledge.roles import are_mute
from jointcausal.problem import Problem
from jointcausal.reasoning.program import VIOLATED, CausalProgram
from jointcausal.reasoning.rounding import held_by_rules
from jointcausal.reasoning.steering import steering
from jointcausal.search.ordering import OrderingSearch


class Directions:
    """Call it with a DAG for its class. Rules that tie pairs together are judged once, at the search's best DAG."""

    def __init__(self, causal: CausalProgram, search: OrderingSearch) -> None:
        problem, seen = causal.book.problem, causal.book.problem.table.size
        best, self._tied = search.dag, search.tied
        self.size = max(search.size, search.tied.max(initial=0) + 1)
        self._mute = are_mute(problem.constraints.role_of_each(self.size))
        self._reasons = np.zeros((self.size, self.size), np.int8)
        steer = steering(causal, best, causal.by_user)
        favoured = steer.rules.arcs[steer.rules.bonus > causal.layout.reverse(steer.rules.bonus) + VIOLATED]
        self._reasons[tuple(favoured.T)] = Reason.RULE
        self._mark_interventions(problem)
        self._reasons[:seen, :seen][problem.constraints.forbidden.T] = self._reasons[seen:] = Reason.KNOWLEDGE
        self._reasons[tuple(problem.constraints.required.T)] = Reason.KNOWLEDGE
        if steer.coupled.any():
            open_arcs = np.isin(self._reasons[tuple(best.T)], (0, Reason.RULE))
            self._reasons[tuple(best[open_arcs].T)] = 0
            self._reasons[tuple(best[open_arcs & self._held(causal, best)].T)] = Reason.RULE

    def fix(self, arcs: Ints, reason: Reason) -> None:
        self._reasons[tuple(arcs.T)] = reason

    def __call__(self, dag: Ints) -> MarkedGraph:
        heard = np.flatnonzero(~self._mute[dag].any(axis=1))
        arcs, graph = (
            np.vstack([dag[heard], self._tied]),
            MarkedGraph.of_arcs(self.size, dag, self._reasons[tuple(dag.T)]),
        )
        found = equivalence_class(self.size, arcs, self._reasons[tuple(arcs.T)])
        graph.marks[heard], graph.reasons[heard] = found.marks[: len(heard)], found.reasons[: len(heard)]
        return graph

    def _mark_interventions(self, problem: Problem) -> None:
        """An edge is identified if in some row just one of its ends was set."""
        regime, numbers = np.zeros(self.size, np.int64), {b"": 0}
        for variable, mask in problem.interventions.items():
            regime[variable] = numbers.setdefault(mask.tobytes(), len(numbers))
        for variable in problem.interventions:
            apart = regime != regime[variable]
            self._reasons[variable, apart] = self._reasons[apart, variable] = Reason.INTERVENTION

    def _held(self, causal: CausalProgram, dag: Ints) -> Bools:
        """The arcs that cost more by the rules when reversed alone, and also with those that must turn with them."""
        potentials, program = np.flatnonzero(causal.by_user), causal.program.subset(causal.by_user)

        def cost(arcs: Ints) -> Floats:
            return causal.loss(potentials, program.distances(causal.assignment(arcs))).sum()

        fixed, free, now = self(dag).directed, ~equivalence_class(self.size, dag).directed, cost(dag)
        held = held_by_rules(causal, dag) & ~fixed
        for arc in np.flatnonzero(held & free).tolist():
            turned = turned_with(dag, free, arc)
            if not (turned & fixed).any():
                held[arc] = cost(np.where(turned[:, None], dag[:, ::-1], dag)) > now + VIOLATED
        return held

"""Which arcs of a DAG the knowledge, the interventions and the user's rules keep from being reversed."""

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.compiled.bits import lowest_bit
from jointcausal.compiled.decorators import as_int, lean
from jointcausal.graph import MarkedGraph, Reason, equivalence_class
from jointcausal.graph.equivalence import label, turned_with
from jointcausal.knowledge.roles import are_mute
from jointcausal.reasoning.program import VIOLATED, CausalProgram
from jointcausal.reasoning.rounding import held_by_rules
from jointcausal.reasoning.steering import steering
from jointcausal.search.ordering import OrderingSearch
from jointcausal.search.ordering.state import SLOTS, as_sets

_KNOWN = int(Reason.KNOWLEDGE)


class Directions:
    """Call it with a DAG of candidates for its class. Rules that tie pairs together are judged at the best DAG."""

    def __init__(self, causal: CausalProgram, search: OrderingSearch) -> None:
        problem, seen, candidates = causal.book.problem, causal.book.problem.table.size, search.candidates
        best, self._tied, self._candidates = search.dag, search.tied, candidates
        self.size = max(search.size, search.tied.max(initial=0) + 1)
        self._mute = are_mute(problem.constraints.role_of_each(self.size))
        numbers = candidates.all_numbers()
        arcs, steer = candidates.arcs(numbers), steering(causal, best, causal.by_user)
        self._reasons = np.zeros(search.size * SLOTS + 1, np.int8)  # by the number of an arc, and last for no candidate
        self.fix(steer.rules.arcs[steer.rules.bonus > causal.layout.reverse(steer.rules.bonus) + VIOLATED], Reason.RULE)
        # An edge is identified if in some row just one of its ends was set.
        self._reasons[numbers[np.diff(search.scorer.regime[arcs])[:, 0] != 0]] = Reason.INTERVENTION
        known = (arcs[:, 0] >= seen) | problem.constraints.forbidden[arcs[:, 1] % seen, arcs[:, 0] % seen]
        self._reasons[numbers[known]] = Reason.KNOWLEDGE
        self.fix(problem.constraints.required, Reason.KNOWLEDGE)
        if steer.coupled.any():
            open_arcs = np.isin(self._reasons[candidates.numbers(best)], (0, Reason.RULE))
            self.fix(best[open_arcs], Reason.UNDIRECTED)
            self.fix(best[open_arcs & self._held(causal, best)], Reason.RULE)

    def fix(self, arcs: Ints, reason: Reason) -> None:
        self._reasons[self._candidates.numbers(arcs)] = reason

    def __call__(self, dag: Ints) -> MarkedGraph:
        numbers = self._candidates.numbers(dag)
        reasons = self._label(as_sets(self._candidates.size, numbers)[None])[1]
        return MarkedGraph.of_arcs(self.size, dag, reasons[numbers])

    def of_sets(self, dags: Ints) -> Ints:
        """For DAGs that have a set of slots for each child, the sets of those that their classes direct."""
        return self._label(dags)[0]

    def _label(self, dags: Ints) -> tuple[Ints, NDArray[np.int8]]:
        """Those, and the reasons of the last."""
        directed, reasons = np.zeros_like(dags), self._reasons.copy()
        most = int(np.bitwise_count(dags.view(np.uint64)).sum(axis=1).max()) + len(self._tied)
        room = np.zeros((most, 2), np.int64), np.zeros((2, most), np.int64), np.zeros(most, np.int8)
        tied, work = self._tied[np.argsort(self._tied[:, 1], kind="stable")], np.zeros((3, self.size + 1), np.int64)
        _label_each(dags, self._candidates.variable, self._mute, tied, reasons, directed, *room, work)
        return directed, reasons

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


@lean
def _label_each(
    dags: Ints,
    variable: Ints,
    mute: Bools,
    tied: Ints,
    reasons: NDArray[np.int8],
    directed: Ints,
    arcs: Ints,
    numbers: Ints,
    found: NDArray[np.int8],
    work: Ints,
) -> None:
    """The arcs of `mute` variables direct no others."""
    for dag in range(len(dags)):
        count = tie = 0
        for child in range(dags.shape[1]):
            rest = dags[dag, child]
            while rest:
                slot = lowest_bit(rest)
                rest &= rest - 1
                number, parent = SLOTS * child + slot, variable[child, slot]
                if mute[parent] or mute[child]:
                    directed[dag, child] |= as_int(reasons[number] != 0) << slot
                else:
                    arcs[count, 0], arcs[count, 1], numbers[0, count], found[count] = (
                        parent,
                        child,
                        number,
                        reasons[number],
                    )
                    count += 1
            while tie < len(tied) and tied[tie, 1] == child:
                arcs[count, 0], arcs[count, 1], numbers[0, count], found[count] = tied[tie, 0], child, -1, _KNOWN
                count, tie = count + 1, tie + 1
        for at in range(count):
            numbers[1, at] = at
        label(arcs[:count], numbers[1], found, work)
        for at in range(count):
            if numbers[0, at] >= 0 and found[at]:
                directed[dag, arcs[at, 1]] |= 1 << numbers[0, at] % SLOTS
                if dag + 1 == len(dags):
                    reasons[numbers[0, at]] = found[at]

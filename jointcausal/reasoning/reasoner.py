"""The rules' side of the default method: ground them on the search's candidates, and bring them to bear on it."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from jointcausal.errors import InputError
from jointcausal.psl import solve
from jointcausal.reasoning.consensus import reach_consensus
from jointcausal.reasoning.program import VIOLATED, Atoms, CausalProgram, candidates, ground_rules
from jointcausal.reasoning.rulebook import Rulebook
from jointcausal.reasoning.screening import Screening
from jointcausal.reasoning.steering import Steering, steering
from jointcausal.search.ordering import OrderingSearch

# The method's own rules below this weight mostly repeat the likelihood, and would triple the search's time. They
# are weighed once, at the end.
_FAINT = 0.5
_REPAIRS = 2


class Reasoner:
    def __init__(self, book: Rulebook, screening: Screening, solver: str) -> None:
        self._book, self._screening, self._solver = book, screening, solver
        self.binding = np.array(book.by_user) | [rule.hard or rule.weight >= _FAINT for rule in book.rules]
        self.rounds = 0  # of consensus

    def guide(self, search: OrderingSearch) -> None:
        """Steer by the user's rules, if there are any, and make candidates of the pairs that they favour."""
        book = self._book
        if any(book.by_user):
            rules, by_user = tuple(compress(book.rules, self.binding)), tuple(compress(book.by_user, self.binding))
            book = replace(book, rules=rules, by_user=by_user)
            self._steer(book, search)
            search.widen(around=False)
            self.rounds += reach_consensus(search, *self._steer(book, search), self._solver)

    def conclude(self, search: OrderingSearch) -> CausalProgram:
        """Weigh all of the rules, and leave the search at a DAG that meets the hard ones."""
        causal, steer = self._steer(self._book, search)
        self.rounds += reach_consensus(search, causal, steer, self._solver)
        search.steer(steering(causal, search.dag, self.binding[causal.program.rule] | ~steer.coupled).rules)
        if any(self._book.by_user):
            search.improve(1)
        hard = causal.program.subset(causal.program.hard)
        for attempt in range(_REPAIRS + 1):
            state = causal.assignment(search.dag)
            broken = np.flatnonzero(hard.distances(state) > VIOLATED)
            if not len(broken):
                return causal
            if attempt < _REPAIRS:
                from jointcausal.reasoning.repair import repair  # scipy is slow to import

                solve(hard, warn=False, tolerance=1e-3)  # refuses rules that contradict each other
                search.adopt(repair(causal, hard, search.dag, state))
                search.improve(2)
        raise InputError(f"No graph was found that meets the hard rule {hard.describe(broken[:1])[0]}")

    def _steer(self, book: Rulebook, search: OrderingSearch) -> tuple[CausalProgram, Steering]:
        pairs = candidates(book, search.pairs)
        facts: Mapping[str, Atoms] = {}
        if any(map(book.uses, ("Independent", "Separated", "InSepSet"))):
            facts = self._screening.facts(pairs, search.dag, book.uses("Separated") or book.uses("InSepSet"))
        causal = ground_rules(book, pairs, facts)
        steer = steering(causal, search.dag)
        search.steer(steer.rules)
        return causal, steer

"""The rules' side of the default method: ground them on the search's candidates, and bring them to bear on it."""

import numpy as np
import pandas as pd

from jointcausal.arrays import Ints
from jointcausal.errors import InputError
from jointcausal.graph.pairs import siblings
from jointcausal.psl import solve
from jointcausal.reasoning.confounding import Confounding
from jointcausal.reasoning.consensus import reach_consensus
from jointcausal.reasoning.predicates import HIDDEN, INFERRED, LAGGED
from jointcausal.reasoning.program import VIOLATED, Atoms, CausalProgram, candidates, ground_rules
from jointcausal.reasoning.rulebook import Rulebook, mentions
from jointcausal.reasoning.screening import Screening
from jointcausal.reasoning.steering import Steering, steering
from jointcausal.reasoning.weighing import has_auto, unweighed, weigh
from jointcausal.search.ordering import OrderingSearch

# The method's own rules below this weight mostly repeat the likelihood, and would triple the search's time. They
# are weighed once, at the end.
_FAINT = 0.5
_REPAIRS = 2


class Reasoner:
    def __init__(self, book: Rulebook, screening: Screening, solver: str) -> None:
        self._given, self._screening, self._solver = book, screening, solver
        self.rounds = 0  # of consensus
        self.verdicts: pd.DataFrame | None = None
        self._follow(unweighed(book))

    def weigh(self, search: OrderingSearch) -> bool:
        """Estimate the weights that say `auto`, and say whether any is not 0."""
        if not has_auto(self._given):
            return False
        search.prior.surcharge = 0.0
        book, search.prior.surcharge, self.verdicts = weigh(self._given, search)
        self._follow(book)
        return bool(self.verdicts.weight.any())

    def _follow(self, book: Rulebook) -> None:
        self._whole = book
        # To the search for DAGs, the hidden causes are given.
        book = self._book = book.only(
            mentions(rule, INFERRED | LAGGED) or not mentions(rule, HIDDEN) for rule in book.rules
        )
        self.binding = np.array(book.by_user) | [rule.hard or rule.weight >= _FAINT for rule in book.rules]
        self.speaks_of_hidden = self._whole.uses("Confounded")

    def guide(self, search: OrderingSearch) -> None:
        """Steer by the user's rules, if there are any, and make candidates of the pairs that they favour."""
        book = self._book
        if any(book.by_user):
            book = book.only(self.binding)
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
                search.adopt(repair(causal, hard, search.seen_dag, state))
                search.improve(2)
        raise InputError(f"No graph was found that meets the hard rule {hard.describe(broken[:1])[0]}")

    def confounding(self, pairs: Ints, dag: Ints, hidden: Ints) -> Confounding | None:
        """Over these pairs, and those that the user's rules ask for, if there are such rules."""
        book = self._whole
        if not any(book.by_user):
            return None
        pairs = candidates(book, pairs)
        return Confounding(book, pairs, self._facts(book, pairs, dag), hidden)

    def _facts(self, book: Rulebook, pairs: Ints, dag: Ints) -> dict[str, Atoms]:
        if not any(map(book.uses, ("Independent", "Separated", "InSepSet"))):
            return {}
        return self._screening.facts(pairs, dag, book.uses("Separated") or book.uses("InSepSet"))

    def _steer(self, book: Rulebook, search: OrderingSearch) -> tuple[CausalProgram, Steering]:
        pairs = candidates(book, search.pairs)
        facts = self._facts(book, pairs, search.seen_dag)
        if book.uses("Confounded"):
            shared = siblings(search.hidden_arcs)
            facts["Confounded"] = Atoms(shared, np.ones(len(shared)))
        causal = ground_rules(book, pairs, facts)
        steer = steering(causal, search.dag)
        search.steer(steer.rules)
        return causal, steer

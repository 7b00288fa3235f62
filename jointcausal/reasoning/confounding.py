"""The user's rules as the search for hidden causes reads them, with Confounded inferred beside Adj and Causes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import InputError
from jointcausal.graph.pairs import NO_PAIRS, is_in, siblings, unordered
from jointcausal.reasoning.predicates import HIDDEN, INFERRED
from jointcausal.reasoning.program import VIOLATED, Atoms, ground_rules
from jointcausal.reasoning.rulebook import Rulebook
from jointcausal.reasoning.steering import pulls_at
from jointcausal.search.hidden.ties import Wishes


class Confounding:
    """Over some `pairs`, given the arcs of the hidden causes so far."""

    def __init__(self, book: Rulebook, pairs: Ints, facts: Mapping[str, Atoms], hidden: Ints) -> None:
        self._causal = ground_rules(book.only(book.by_user), pairs, facts, inferred=INFERRED | HIDDEN)
        self._shared, self._used = is_in(pairs, siblings(hidden)), book.uses("Confounded")

    def wishes(self, dag: Ints) -> Wishes:
        """A tie may take the place of an edge, so it counts for what it brings with edges or without, if more."""
        nats = np.maximum(*(self._nats(self._state(arcs)) for arcs in (dag, NO_PAIRS))) * ~self._shared
        return Wishes(self._causal.pairs[nats != 0], nats[nats != 0], self.loss)

    def loss(self, dag: Ints, ties: Ints) -> float:
        program = self._causal.program
        return float(self._causal.loss(np.arange(len(program)), program.distances(self._state(dag, ties))).sum())

    def pulls(self, dag: Ints) -> pd.DataFrame:
        """Those on Confounded, as in `Findings`. Refuses a graph that breaks a hard rule."""
        program, state = self._causal.program, self._state(dag)
        if len(broken := np.flatnonzero(program.hard & (program.distances(state) > VIOLATED))):
            raise InputError(f"No graph was found that meets the hard rule {program.describe(broken[:1])[0]}")
        return self._causal.pulls(np.where(self._on_ties(), pulls_at(self._causal, state), 0))

    def _state(self, dag: Ints, ties: Ints = NO_PAIRS) -> Floats:
        tied = self._shared | is_in(self._causal.pairs, unordered(ties))
        return np.append(self._causal.assignment(dag), tied if self._used else [])

    def _on_ties(self) -> np.ndarray:
        return self._causal.layout.locate(self._causal.program.variable)[0] == len(INFERRED) + 1

    def _nats(self, state: Floats) -> Floats:
        causal = self._causal
        pulls = np.clip(pulls_at(causal, state), -(most := causal.finite_weights.max(initial=0)), most)
        pair = causal.layout.locate(causal.program.variable)[1]
        return np.bincount(pair, pulls * self._on_ties(), len(causal.pairs)).astype(float)

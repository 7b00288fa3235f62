"""What every independence test shares: queries come in batches, and answers go into a log."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.compiled.decorators import inline

Queries = NDArray[np.int32]  # a row is x, y, then the conditioning set, padded with -1
_WORTH_A_THREAD = 0.004  # seconds


class Log(NamedTuple):
    """Tests and their outcomes. A test with no degrees of freedom says nothing, and its p-value is NaN."""

    queries: Queries
    answers: Floats  # log p, degrees of freedom, rows used; all NaN for a query that was skipped

    @property
    def log_p(self) -> Floats:
        return self.answers[:, 0]

    @property
    def p_value(self) -> Floats:
        return np.exp(self.log_p)

    @property
    def dof(self) -> Floats:
        return self.answers[:, 1]

    @property
    def rows(self) -> Floats:
        return self.answers[:, 2]

    def take(self, chosen: Ints | Bools) -> "Log":
        at = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen
        return Log(self.queries.take(at, axis=0), self.answers.take(at, axis=0))


def join_logs(logs: Sequence[Log]) -> Log:
    width = max((log.queries.shape[1] for log in logs), default=2)
    queries = np.full((sum(len(log.queries) for log in logs), width), -1, np.int32)
    first = 0
    for log in logs:
        queries[first : first + len(log.queries), : log.queries.shape[1]] = log.queries
        first += len(log.queries)
    return Log(queries, np.concatenate([np.zeros((0, 3)), *(log.answers for log in logs)]))


class IndependenceTest(ABC):
    """Takes a table once and answers many queries. `count` is the number of tests computed so far."""

    name: str
    count = 0
    threads = 1
    deadline = math.inf  # on the clock of time.monotonic; after it, searches ask for no more conditional tests

    def run(self, queries: Queries, alpha: float = math.inf) -> Log:
        """Answer the queries. Consecutive ones about the same pair are skipped once one has p > `alpha`."""
        queries = np.ascontiguousarray(queries, np.int32)
        answers = np.full((len(queries), 3), np.nan)
        log_alpha = math.log(alpha)
        if self.threads == 1 or len(queries) * self.cost(queries.shape[1] - 2) <= _WORTH_A_THREAD:
            self.count += self._answer(queries, log_alpha, answers)
            return Log(queries, answers)
        starts = np.flatnonzero(np.diff(queries[:, :2], axis=0, prepend=-1).any(axis=1))
        cuts = [*starts[:: -(-len(starts) // (4 * self.threads))], len(queries)]
        parts = [slice(*ends) for ends in pairwise(cuts)]
        with ThreadPoolExecutor(self.threads) as pool:
            self.count += sum(pool.map(lambda at: self._answer(queries[at], log_alpha, answers[at]), parts))
        return Log(queries, answers)

    def p_value(self, x: int, y: int, given: Sequence[int] = ()) -> float:
        return float(self.run(np.array([[x, y, *given]], np.int32)).p_value[0])

    @abstractmethod
    def cost(self, given: int) -> float:
        """Roughly the seconds a test takes. It is a formula, so budgets are the same on every machine."""

    @abstractmethod
    def _answer(self, queries: Queries, log_alpha: float, answers: Floats) -> int:
        """Fill `answers` as `run` describes, and return how many tests were computed."""


class OneByOneTest(IndependenceTest):
    """A test slow enough to be called from Python, and for its answers to be worth remembering."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, ...], tuple[float, int, int]] = {}

    def _answer(self, queries: Queries, log_alpha: float, answers: Floats) -> int:
        computed, settled = 0, None
        for at, (x, y, *padded) in enumerate(queries.tolist()):
            if (x, y) == settled:
                continue
            given = sorted(variable for variable in padded if variable >= 0)
            key = (min(x, y), max(x, y), *given)
            if key not in self._known:
                fresh = self._answer_one(key[0], key[1], given)
                computed += self._known.setdefault(key, fresh) is fresh  # once, if two threads raced
            answers[at] = answer = self._known[key]
            settled = (x, y) if answer[0] > log_alpha else None
        return computed

    @abstractmethod
    def _answer_one(self, x: int, y: int, given: list[int]) -> tuple[float, int, int]:
        """log p, the degrees of freedom and the rows used."""


@inline
def record(queries: Queries, at: int, log_p: float, dof: int, rows: int, log_alpha: float, answers: Floats) -> int:
    """Store the answer to query `at`, and return the next query that needs one."""
    answers[at, 0], answers[at, 1], answers[at, 2] = log_p, dof, rows
    following = at + 1
    while (
        log_p > log_alpha
        and following < len(queries)
        and queries[following, 0] == queries[at, 0]
        and queries[following, 1] == queries[at, 1]
    ):
        following += 1
    return following

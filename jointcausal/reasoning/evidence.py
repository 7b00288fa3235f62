"""From a log of tests to calibrated facts: Independent, Separated and InSepSet."""

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.graph.pairs import NO_PAIRS, distinct_pairs, find, is_in
from jointcausal.independence.batch import IndependenceTest, Log, join_logs
from jointcausal.independence.calibration import chance_of_independence
from jointcausal.reasoning.program import Atoms
from jointcausal.search.skeleton.summary import tests_frame, weakest_tests
from jointcausal.search.skeleton.triples import SURVEY_DEPTH, separations, survey, triples


class Evidence:
    """What the tests say so far. It starts from a search's log, and grows as new pairs are examined.

    `depth` and `cap` bound those further tests, as in `survey`.
    """

    def __init__(
        self,
        test: IndependenceTest,
        size: int,
        alpha: float,
        log: Log | None = None,
        depth: int = SURVEY_DEPTH,
        cap: int = 10,
    ) -> None:
        self.test, self.size, self.alpha, self.depth, self.cap = test, size, alpha, depth, cap
        self.log = join_logs([]) if log is None else log
        self._examined = NO_PAIRS
        self._index()

    def facts(self, pairs: Ints, edges: Ints) -> dict[str, Atoms]:
        """Independent for the candidate `pairs`; Separated and InSepSet for the open triples of `edges`.

        `edges` is the present guess at the skeleton, which also supplies the conditioning sets. The ends of
        its triples are tested here, as is any untested candidate. Pairs have the smaller position first.
        """
        paths = triples(self.size, edges)
        ends = distinct_pairs(paths[:, ::2])
        self.examine(distinct_pairs(ends, pairs[self._weakest(pairs) < 0]), edges)
        return {"Independent": Atoms(pairs, self.independence(pairs)), **self.of_triples(paths)}

    def examine(self, pairs: Ints, edges: Ints) -> None:
        """Survey those of `pairs` that have not been surveyed yet, given their neighbours in `edges`."""
        pairs = pairs[~is_in(pairs, self._examined)]
        if len(pairs):
            self._examined = np.vstack([self._examined, pairs])
            strength = np.fmax(self._log_p[self._weakest(edges)], -np.inf)
            self.add(survey(self.test, self.size, pairs, edges, strength, self.depth, self.cap))

    def add(self, log: Log) -> None:
        self.log = join_logs([self.log, log])
        self._index()

    def independence(self, pairs: Ints) -> Floats:
        """The probability that each pair can be separated, from its weakest test; 0.5 if nothing is known."""
        return chance_of_independence(self._log_p[self._weakest(pairs)], self.alpha)

    def of_triples(self, paths: Ints) -> dict[str, Atoms]:
        """Separated and InSepSet for `triples`. Ends that no test could judge are not separated."""
        ends = distinct_pairs(paths[:, ::2])
        ends = ends[~np.isnan(self._log_p[self._weakest(ends)])]
        share = separations(paths, self.log).in_separating_set()
        return {
            "Separated": Atoms(ends, self.independence(ends)),
            "InSepSet": Atoms(paths[:, [1, 0, 2]], share),
        }

    def deciding_tests(self, pairs: Ints, arcs: Ints) -> pd.DataFrame:
        """`Findings.tests`: each pair's weakest, and the best with and without each collider of a DAG."""
        paths = triples(self.size, arcs)
        into = is_in(paths[:, :2], arcs) & is_in(paths[:, :0:-1], arcs)
        return tests_frame(self.log, self._weakest(pairs), *separations(paths[into], self.log).best)

    def _index(self) -> None:
        self._tested, weakest = weakest_tests(self.log)
        self._positions = np.append(weakest, -1)
        self._log_p = np.append(self.log.log_p, np.nan)  # so that position -1 is no evidence

    def _weakest(self, pairs: Ints) -> Ints:
        return self._positions[find(pairs, self._tested)]

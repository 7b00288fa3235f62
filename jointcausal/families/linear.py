"""Straight lines and Gaussian noise, from the covariances alone, so that the time does not grow with the rows.

For categories this is the degenerate Gaussian score of Andrews, Ramsey and Cooper (2019). It is no likelihood of
theirs, and only gives the search its start.
"""

from jointcausal.compiled.decorators import as_int, inner
from jointcausal.families.family import Child, Entry, Family, Fit, Run
from jointcausal.families.measurement import OWN, Measured, measure, slopes_cost
from jointcausal.families.predictor import Parents
from jointcausal.families.state import Scorer, Scratch
from jointcausal.stats.moments import append_block, dependence, factorise
from jointcausal.table.columns import CONTINUOUS


@inner
def regressed(scorer: Scorer, scratch: Scratch, child: int, parents: int, others: int) -> float:
    regime = scorer.regime[child]
    covariance, columns, factor, given = scorer.covariances[regime], scratch.columns, scratch.factor, as_int(0)
    for at in range(parents):
        given = append_block(scorer.start, scratch.parents[at], columns, given)
    first = append_block(scorer.start, child, columns, given)
    factorise(covariance, columns, as_int(0), given, factor)
    log_determinant, _ = factorise(covariance, columns, given, first, factor)
    rows, charge, worth, width = scorer.rows[regime], scorer.charge[regime], scorer.worth[child], first - given
    nats = -rows / 2 * log_determinant
    score = min(nats, worth) - slopes_cost(charge, rows, given, width)
    for at in range(others):
        end = append_block(scorer.start, scratch.others[at], columns, first)
        added, _ = dependence(covariance, columns, given, first, end, factor)
        scratch.gains[at] = min(nats + rows / 2 * added, worth) - slopes_cost(charge, rows, end - width, width) - score
    return score


def _kernel(scorer: Scorer, scratch: Scratch, child: int, parents: int, others: int) -> float:
    return regressed(scorer, scratch, child, parents, others)


class Linear(Family):
    name, kind, unit = "regression", CONTINUOUS, "standard deviations"
    exact, bends = True, False
    kernel = staticmethod(_kernel)

    def suits(self, child: Child) -> bool:
        return True

    def entry(self, child: Child) -> Entry:
        return Entry(variant=OWN)

    def fit(self, child: Child, parents: Parents, run: Run) -> Fit:
        return Measured.read(child, parents, run(measure), OWN)

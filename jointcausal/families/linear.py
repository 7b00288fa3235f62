"""Straight lines and Gaussian noise, from the covariances alone, so that the time does not grow with the rows.

For categories this is the degenerate Gaussian score of Andrews, Ramsey and Cooper (2019). It is no likelihood of
theirs, and only gives the search its start.
"""

from jointcausal.compiled.decorators import as_int
from jointcausal.compiled.vectors import log
from jointcausal.families.family import Child, Entry, Family, Fit, Run
from jointcausal.families.lines import ALONE, JOINT, hold, hold_parents, leave
from jointcausal.families.measurement import OWN, Measured, measure, slopes_cost
from jointcausal.families.predictor import Parents
from jointcausal.families.state import PANEL, Scorer, Scratch
from jointcausal.stats.moments import COLLINEAR, dependence, factorise
from jointcausal.table.columns import CONTINUOUS


def _kernel(scorer: Scorer, scratch: Scratch, child: int, parents: int, others: int) -> float:
    regime, start, lanes = scorer.regime[child], scorer.start, scratch.lanes
    given = hold_parents(scorer, scratch, regime, parents)
    first = hold(scorer, scratch, regime, child, given)
    log_determinant, _ = factorise(scratch.local, scratch.columns[1], given, first, scratch.factor)
    rows, charge, worth, width = scorer.rows[regime], scorer.charge[regime], scorer.worth[child], first - given
    nats = -rows / 2 * log_determinant
    score = min(nats, worth) - slopes_cost(charge, rows, given, width)
    count, alone, joint = as_int(0), scratch.panel[ALONE], scratch.panel[JOINT]
    for at in range(others):
        other = scratch.others[at]
        if start[other + 1] - start[other] == 1:  # most are, and many of those go at once
            lanes[0, count], lanes[1, count], count = start[other], at, count + 1
        else:
            end = hold(scorer, scratch, regime, other, first)
            added, _ = dependence(scratch.local, scratch.columns[1], given, first, end, scratch.factor)
            cost = slopes_cost(charge, rows, end - width, width)
            scratch.gains[at] = min(nats + rows / 2 * added, worth) - cost - score
        if count == PANEL or (count and at + 1 == others):
            leave(scorer, scratch, regime, given, first, count)
            for lane in range(count):
                joint[lane] = log(max(alone[lane], COLLINEAR) / max(joint[lane], COLLINEAR))
            cost = slopes_cost(charge, rows, given + 1, width) + score
            for lane in range(count):
                scratch.gains[lanes[1, lane]] = min(nats + rows / 2 * joint[lane], worth) - cost
            count = as_int(0)
    return score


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

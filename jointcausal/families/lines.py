"""What straight lines through a few columns leave of others, from the covariances."""

import numpy as np

from jointcausal.compiled.decorators import as_int, inner, reducing
from jointcausal.families.state import PANEL, Scorer, Scratch
from jointcausal.stats.covariances import gather
from jointcausal.stats.moments import append_block, factorise

ALONE, JOINT = -2, -1  # rows of the panel


@inner
def hold(scorer: Scorer, scratch: Scratch, regime: int, variable: int, low: int) -> int:
    """Make a variable's columns those from `low` on, with their covariances. Returns where they end."""
    columns = scratch.columns[0]
    end = append_block(scorer.start, variable, columns, low)
    for row in range(end):
        gather(scorer.covariances, regime, columns[row], columns, max(low, row), end, scratch.local[row])
    return end


@inner
def hold_parents(scorer: Scorer, scratch: Scratch, regime: int, parents: int) -> int:
    """And factorise them."""
    given = as_int(0)
    for at in range(parents):
        given = hold(scorer, scratch, regime, scratch.parents[at], given)
    factorise(scratch.local, scratch.columns[1], as_int(0), given, scratch.factor)
    return given


@reducing
def leave(scorer: Scorer, scratch: Scratch, regime: int, given: int, end: int, count: int) -> None:
    """For `count` lanes, the variance that the first `given` held columns leave, and that which the first `end` do."""
    panel, factor, lanes, zero = scratch.panel, scratch.factor, scratch.lanes[0], as_int(0)
    alone, joint = panel[ALONE], panel[JOINT]
    for row in range(end):
        gather(scorer.covariances, regime, scratch.columns[0, row], lanes, zero, count, panel[row])
    gather(scorer.covariances, regime, as_int(-1), lanes, zero, count, joint)
    for row in range(end + 1):
        for at in range(count if row == given else 0):
            alone[at] = joint[at]
        if row < end:
            own, pivot = panel[row], factor[row, row]
            for earlier in range(row):
                other, slope = panel[earlier], factor[row, earlier]
                for at in range(count):
                    own[at] -= slope * other[at]
            for at in range(count):
                own[at] *= pivot
                joint[at] -= own[at] * own[at]


@inner
def set_unexplained(scorer: Scorer, scratch: Scratch, parents: int, others: int) -> None:
    zero, start, done = as_int(0), scorer.start, 0
    given = hold_parents(scorer, scratch, zero, parents if others else zero)
    while done < others:
        count, end = zero, done
        while end < others and count + start[scratch.others[end] + 1] - start[scratch.others[end]] <= PANEL:
            count, end = append_block(start, scratch.others[end], scratch.lanes[0], count), end + 1
        leave(scorer, scratch, zero, given, given, count)
        lane = 0
        for at in range(done, end):
            width, left = start[scratch.others[at] + 1] - start[scratch.others[at]], 0.0
            for _ in range(width):
                left, lane = left + scratch.panel[ALONE, np.uint64(lane)], lane + 1
            scratch.unexplained[at] = min(max(left / width, 1e-3), 1.0)
        done = end

"""Moves on a chain: sliding a variable along the order, and redrawing parents within it."""

import math

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Floats, Ints
from jointcausal.compiled.bits import lowest_bit
from jointcausal.compiled.decorators import as_int, inline, inner, lean
from jointcausal.compiled.random import uniform
from jointcausal.compiled.reference import call_at, refer
from jointcausal.families.state import KERNEL, family_score
from jointcausal.search.ordering.memo import fit, gains_of
from jointcausal.search.ordering.parents import climb, confirm, crowded, guess, load, switch, toggle_gain, value
from jointcausal.search.ordering.state import Context

_ALLOWED, _LINE, _THEIRS = range(3)  # rows of the workspace's integers
# A slide turns back once it has lost its reach, plus so many temperatures and its lure. What lies beyond is seldom
# better, and holds the large families that cost most to score.
_REACH_TEMPERATURES = 3.0
_HOPELESS = 12.0  # the log odds against a choice beyond which no number is drawn for it


@lean
def sweep(whole: Context, movers: Ints, temperatures: Floats, drawn: Ints, budget: int) -> None:
    """Fit the parents to the order, then at each temperature slide as many of the `movers` as there are.

    If `drawn` has rows, each gets the parents as redrawn after one of the last sweeps. Sliding ends early once
    the work passes `budget`. With no temperatures, this only brings the chain's values up to date.
    """
    context = refer(whole)
    chain, slots, allowed = context.chain, context.slots, context.workspace.integers[_ALLOWED]
    size = len(chain.parents)
    for at in range(size):
        chain.place[at] = -1.0 if slots.given[at] else chain.place[at]
    for child in range(size):
        allowed[child] = 0
        for slot in range(slots.filled[child]):
            if chain.place[slots.variable[child, slot]] < chain.place[child]:
                allowed[child] |= 1 << slot
        chain.parents[child] = chain.parents[child] & allowed[child] | slots.required[child]
    load(context)
    for child in range(size if len(temperatures) else 0):
        chain.parents[child] = climb(context, child, chain.parents[child], allowed[child])
    for step in range(len(temperatures)):
        for _ in range(len(movers)):
            if context.stop[0] or context.work[0] > budget:
                break
            x = movers[as_int(uniform(context.random) * len(movers))]
            if not slots.given[x]:
                _slide(context, x, temperatures[step])
        row = step + len(drawn) - len(temperatures)
        for child in range(size if row >= 0 else 0):
            drawn[row, child] = chain.parents[child] = _redraw(context, child)
    for child in range(size):
        chain.values[child] = value(context, child, chain.parents[child])


@lean
def measure(whole: Context, first: int, gains: NDArray[np.float32], doubt: float, by_lines: bool) -> None:
    """Where `gains[child - first, y]` is -inf and y is earlier, set it to what y adds to the child's other parents.

    A child without exact scores gets guesses, and fits for those above `doubt`; or else what it gains `by_lines`.
    """
    context = refer(whole)
    scorer, place, scratch = context.scorer, context.chain.place, context.workspace.scratch
    for row in range(len(gains)):
        child, others, count, own, listed = first + row, as_int(0), as_int(0), gains[row], scratch.others
        if context.stop[0]:
            return
        rest = parents = context.chain.parents[child]
        while rest:
            slot = lowest_bit(rest)
            rest &= rest - 1
            own[context.slots.variable[child, slot]] = fit(context, child, parents) - fit(
                context, child, parents ^ 1 << slot
            )
        here, rest = place[child], parents
        for other in range(len(place)):
            listed[np.uint64(others)] = other
            others += (place[other] < here) & (own[other] == -np.inf)
        while rest:
            scratch.parents[count], count = context.slots.variable[child, lowest_bit(rest)], count + 1
            rest &= rest - 1
        quick = by_lines and not scorer.exact[child]
        kernel = scorer.entries[child, 0, KERNEL] if quick else scorer.kernel[child]
        score = call_at(kernel, (scorer, scratch, child, count, others))
        for at in range(others):
            own[np.uint64(listed[at])] = scratch.gains[at]
        for at in range(0 if scorer.exact[child] or quick else others):
            other = scratch.parents[count] = listed[at]
            if own[other] > doubt:
                own[other] = family_score(scorer, scratch, child, count + 1, as_int(0)) - score


@inline
def _slide(context: Context, x: int, temperature: float) -> None:
    """Put x into one of the gaps between the variables related to it, by what the DAG then scores.

    Gaps that give the same DAG share one chance. Otherwise a DAG would be the likelier for fitting many orders.
    """
    chain, related, integers = context.chain, context.slots.related, context.workspace.integers
    allowed, line, theirs, required = (
        integers[_ALLOWED],
        integers[_LINE],
        integers[_THEIRS],
        context.slots.required,
    )
    count, here = _line_up(context, x)
    start, start_loss = climb(context, x, chain.parents[x], allowed[x]), chain.loss[0]
    reach = context.reach + _REACH_TEMPERATURES * temperature + context.objective.lure[x]
    best, best_gap, best_parents = -np.inf, here, start
    home_draw, home_width = _gumbel(context), 0.0
    for step in (-1, 1):
        mine, open_slots, gained, gap = start, allowed[x], 0.0, here
        draw, width, home, changed = home_draw, home_width, True, False
        while True:
            lead = gained + start_loss - chain.loss[0]
            if changed:  # the largest of these draws falls to each DAG with the chance that is its due
                hopeful = lead / temperature + _HOPELESS > best
                draw, width, home = lead / temperature + _gumbel(context) if hopeful else -np.inf, 0.0, False
            if (gap != here or step < 0) and draw >= best:
                low, high = _bounds(context, gap, count)
                width += high - low
                home_width = width if home else home_width
                if high - low > 1e-12 and uniform(context.random) * width < high - low:
                    best, best_gap, best_parents = draw, gap, mine
            at = gap if step > 0 else gap - 1
            if at < 0 or at >= count or lead < -reach:
                break
            y, y_in_x, x_in_y = related[line[at], 0], _bit(related[line[at], 1]), _bit(related[line[at], 2])
            if required[x] & y_in_x or required[y] & x_in_y:
                break
            open_slots, before = open_slots ^ y_in_x, mine
            for turn in (-1, 1):  # whichever loses a parent goes first, so the two are never each other's
                if turn == step:
                    mine, gain = _cross(context, x, mine, open_slots, y_in_x)
                else:
                    theirs[at], gain = _cross(context, y, chain.parents[y], allowed[y] ^ x_in_y, x_in_y)
                gained += gain
            gap, changed = gap + step, mine != before or theirs[at] != chain.parents[y]
        switch(context, x, mine, start)
        for at in range(min(gap, here), max(gap, here)):
            switch(context, related[line[at], 0], theirs[at], chain.parents[related[line[at], 0]])

    chain.parents[x] = switch(context, x, start, best_parents)
    for at in range(min(best_gap, here), max(best_gap, here)):
        y = related[line[at], 0]
        chain.parents[y] = switch(context, y, chain.parents[y], theirs[at])
        allowed[x] ^= _bit(related[line[at], 1])
        allowed[y] ^= _bit(related[line[at], 2])
    low, high = _bounds(context, best_gap, count)
    chain.place[x] = low + (high - low) * (0.01 + 0.98 * uniform(context.random))


@inline
def _line_up(context: Context, x: int) -> tuple[int, int]:
    """Sort the variables related to x by place. Returns how many there are, and how many come before x."""
    place, slots, line = context.chain.place, context.slots, context.workspace.integers[_LINE]
    places, first, before = context.workspace.scratch.gains, slots.first[x], 0
    count = slots.first[x + 1] - first
    for at in range(count):
        places[at] = place[slots.related[first + at, 0]]
        before += places[at] < place[x]
        line[at] = -1
    # Counting the smaller ones has no branch to mispredict, and so beats sorting at these lengths.
    for at in range(count):
        own, rank = places[at], 0
        for other in range(count):
            rank += places[other] < own
        while line[rank] >= 0:  # a tie
            rank += 1
        line[rank] = first + at
    return count, before


@inline
def _bounds(context: Context, gap: int, count: int) -> tuple[float, float]:
    place, related, line = context.chain.place, context.slots.related, context.workspace.integers[_LINE]
    return place[related[line[gap - 1], 0]] if gap else 0.0, place[related[line[gap], 0]] if gap < count else 1.0


@inline
def _gumbel(context: Context) -> float:
    return -math.log(-math.log(uniform(context.random)))


@inline
def _bit(slot: int) -> int:
    return 1 << slot if slot >= 0 else 0


@inner
def _cross(context: Context, child: int, parents: int, allowed: int, passed: int) -> tuple[int, float]:
    """The child's parents, and the value they gain, once the slot `passed` has entered or left `allowed`."""
    if not passed & (parents | allowed):
        return parents, 0.0
    if passed & allowed and not crowded(context, child, parents) and not context.slots.teams[child, 0]:
        row = gains_of(context, child, parents)
        if toggle_gain(context, child, parents, row, lowest_bit(passed), 0.0) <= 0:
            return parents, 0.0
    found = climb(context, child, switch(context, child, parents, parents & allowed), allowed)
    return found, 0.0 if found == parents else value(context, child, found) - value(context, child, parents)


@inline
def _redraw(context: Context, child: int) -> int:
    """Gibbs sampling of each allowed parent in turn."""
    parents = context.chain.parents[child]
    row = gains_of(context, child, parents)
    for _ in range(2):
        free = context.workspace.integers[_ALLOWED, child] & ~context.slots.required[child]
        while free:
            slot = lowest_bit(free)
            free &= free - 1
            gain = guess(context, child, parents, row, slot, -_HOPELESS)
            if gain <= -_HOPELESS:
                continue
            needed = -math.log(1 / uniform(context.random) - 1)
            if confirm(context, child, parents, row, slot, gain, needed) > needed:
                parents = switch(context, child, parents, parents ^ 1 << slot)
                row = gains_of(context, child, parents)
    return parents

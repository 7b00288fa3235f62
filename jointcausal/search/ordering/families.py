"""The best parents of one variable, among those that an order allows."""

import numpy as np

from jointcausal.arrays import Floats
from jointcausal.compiled.bits import count_bits, lowest_bit
from jointcausal.compiled.decorators import as_int, inline, inner
from jointcausal.search.ordering.state import SLOTS, Context
from jointcausal.stats.scores import family_score

TINY = 1e-4  # a smaller gain is rounding error, which must not decide anything
_VIOLATED = 1e-6
_SWAPS, _SWAPS_UNDER_RULES = 2, 5  # the largest families in which they are tried


@inner
def score(context: Context, child: int, parents: int, others: int) -> float:
    """`family_score` of a set of slots."""
    scratch, count = context.workspace.scratch, as_int(0)
    while parents:
        scratch.parents[count] = context.slots.variable[child, lowest_bit(parents)]
        parents &= parents - 1
        count += 1
    return family_score(context.scorer, scratch, child, count, others)


@inner
def fit(context: Context, child: int, parents: int) -> float:
    """The same, remembered."""
    memo, label = context.workspace, context.slots.label[child]
    at = _address(label, parents, len(memo.scores))
    if memo.score_keys[at, 0] != label or memo.score_keys[at, 1] != parents:
        memo.scores[at] = score(context, child, parents, as_int(0))
        memo.score_keys[at, 0], memo.score_keys[at, 1] = label, parents
    return memo.scores[at]


@inner
def value(context: Context, child: int, parents: int) -> float:
    total = fit(context, child, parents)
    while parents:
        total += context.objective.bonus[SLOTS * child + lowest_bit(parents)]
        parents &= parents - 1
    return total


@inner
def gains_of(context: Context, child: int, parents: int) -> int:
    """The row of the memo's `gains` with what each slot adds to the score of the family's other members."""
    memo, label, count = context.workspace, context.slots.label[child], context.slots.filled[child]
    context.work[0] += (count_bits(parents) + 2) ** 3
    at = _address(label, parents, len(memo.gains))
    known = memo.gain_keys[at, 2] if memo.gain_keys[at, 0] == label and memo.gain_keys[at, 1] == parents else 0
    if known < count:
        others = as_int(0)
        for slot in range(known, count):
            if not parents >> slot & 1:
                memo.scratch.others[others] = context.slots.variable[child, slot]
                others += 1
        whole, others = score(context, child, parents, others), 0
        for slot in range(known, count):
            if parents >> slot & 1:
                memo.gains[at, slot] = whole - fit(context, child, parents ^ 1 << slot)
            else:
                memo.gains[at, slot] = memo.scratch.gains[others]
                others += 1
        memo.gain_keys[at, 0], memo.gain_keys[at, 1], memo.gain_keys[at, 2] = label, parents, count
    return at


@inline
def toggle_gain(context: Context, child: int, parents: int, row: int, slot: int, floor: float) -> float:
    """What adding or removing one parent would gain in all, unless that is below `floor`. `row` is from `gains_of`."""
    sign = -1.0 if parents >> slot & 1 else 1.0
    gain = sign * (context.workspace.gains[row, slot] + context.objective.bonus[SLOTS * child + slot])
    if context.objective.tied[child] >> slot & 1:
        if gain + context.objective.relief[SLOTS * child + slot, parents >> slot & 1] < floor:
            return -np.inf
        gain -= _shift(context, SLOTS * child + slot, sign, 0.0)
    return gain


@inner
def switch(context: Context, child: int, old: int, new: int) -> int:
    """Bring the potentials, and the chain's loss, from one set of parents to another. Returns the latter."""
    changed = (old ^ new) & context.objective.tied[child]
    while changed:
        slot = lowest_bit(changed)
        changed &= changed - 1
        context.chain.loss[0] += _shift(context, SLOTS * child + slot, 1.0 if new >> slot & 1 else -1.0, 1.0)
    return new


@inner
def load(context: Context) -> None:
    """Set the potentials to the chain's DAG."""
    chain = context.chain
    chain.loss[0] = 0.0
    for potential in range(len(context.levels)):
        context.levels[potential] = context.objective.constant[potential]
        chain.loss[0] += _loss(context, potential, context.levels[potential])
    for child in range(len(chain.parents)):
        switch(context, child, as_int(0), chain.parents[child])


@inner
def climb(context: Context, child: int, parents: int, allowed: int) -> int:
    """Add, remove or swap the parent that gains most, until none gains. The potentials follow."""
    free = allowed & ~context.slots.required[child]
    for _ in range(4 * SLOTS):  # collinear columns can make gains disagree, and so go round in circles
        change, _gain = _best_toggle(context, child, parents, free, 0.0)
        if not change and crowded(context, child, parents):
            change = _best_swap(context, child, parents, free)
        if not change:
            break
        parents = switch(context, child, parents, parents ^ change)
    return parents


@inline
def crowded(context: Context, child: int, parents: int) -> bool:
    """Whether a better parent may be kept out until a worse one leaves: by the cost of a larger table, or a rule."""
    most = _SWAPS_UNDER_RULES if context.objective.blocking[child] & parents else _SWAPS * context.scorer.counted
    return 0 < count_bits(parents) <= most


@inner
def _best_toggle(context: Context, child: int, parents: int, free: int, floor: float) -> tuple[int, float]:
    row, best = gains_of(context, child, parents), 0
    while free:
        slot = lowest_bit(free)
        free &= free - 1
        gain = toggle_gain(context, child, parents, row, slot, floor)
        if gain > floor + TINY:
            floor, best = gain, 1 << slot
    return best, floor


@inline
def _best_swap(context: Context, child: int, parents: int, free: int) -> int:
    best, top, leaving = 0, 0.0, parents & free
    while leaving:
        slot = lowest_bit(leaving)
        leaving &= leaving - 1
        lost = -toggle_gain(context, child, parents, gains_of(context, child, parents), slot, -np.inf)
        rest = switch(context, child, parents, parents ^ 1 << slot)
        entering, gain = _best_toggle(context, child, rest, free & ~parents, lost + top)
        switch(context, child, rest, parents)
        if entering:
            best, top = entering | 1 << slot, gain - lost
    return best


@inner
def _shift(context: Context, arc: int, sign: float, keep: float) -> float:
    """The change in loss when an arc comes or goes. The potentials take it on if `keep` is 1."""
    objective, change = context.objective, 0.0
    levels: Floats = context.levels
    for term in range(objective.first[arc], objective.first[arc + 1]):
        potential, step = objective.potential[term], sign * objective.coefficient[term]
        change += _loss(context, potential, levels[potential] + step) - _loss(context, potential, levels[potential])
        levels[potential] += keep * step
    context.work[0] += 4 * (objective.first[arc + 1] - objective.first[arc])
    return change


@inline
def _loss(context: Context, potential: int, level: float) -> float:
    objective = context.objective
    if level <= _VIOLATED:
        return 0.0
    if objective.hard[potential]:
        level = 1 + round(level * 1024) / 1024  # in binary fractions, so that large weights cancel exactly
    return objective.weight[potential] * (level * level if objective.squared[potential] else level)


@inline
def _address(label: int, parents: int, entries: int) -> int:
    mixed = np.uint64(parents) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(label) * np.uint64(0xD1B54A32D192ED03)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    return as_int(mixed >> np.uint64(36)) & entries - 1

"""The best parents of one variable, among those that an order allows."""

import numpy as np

from jointcausal.arrays import Floats
from jointcausal.compiled.bits import count_bits, lowest_bit
from jointcausal.compiled.decorators import as_int, inline, inner
from jointcausal.search.ordering.memo import fit, gains_of
from jointcausal.search.ordering.state import SLOTS, Context
from jointcausal.tuning import SLACK

TINY = 1e-4  # a smaller gain is rounding error, which must not decide anything
_VIOLATED = 1e-6
_SWAPS, _SWAPS_UNDER_RULES = 2, 5  # the largest families in which they are tried


@inner
def value(context: Context, child: int, parents: int) -> float:
    total = fit(context, child, parents)
    while parents:
        total += context.objective.bonus[SLOTS * child + lowest_bit(parents)]
        parents &= parents - 1
    return total


@inline
def guess(context: Context, child: int, parents: int, row: int, slot: int, floor: float) -> float:
    """What adding or removing one parent seems to gain in all, unless that is below `floor`. See `gains_of`."""
    sign = -1.0 if parents >> slot & 1 else 1.0
    gain = sign * (context.workspace.gains[row, slot] + context.objective.bonus[SLOTS * child + slot])
    if context.objective.tied[child] >> slot & 1:
        if gain + context.objective.relief[SLOTS * child + slot, parents >> slot & 1] < floor:
            return -np.inf
        gain -= _shift(context, SLOTS * child + slot, sign, 0.0)
    return gain


@inline
def slack(context: Context, child: int) -> float:
    return 0.0 if context.scorer.exact[child] else SLACK


@inline
def confirm(context: Context, child: int, parents: int, row: int, slot: int, gain: float, floor: float) -> float:
    """From a `guess` to the true gain, unless that is too far below `floor` to be worth a fit."""
    if context.scorer.exact[child] or gain + SLACK <= floor:
        return gain
    gain -= (-1.0 if parents >> slot & 1 else 1.0) * context.workspace.gains[row, slot]
    return gain + fit(context, child, parents ^ 1 << slot) - fit(context, child, parents)


@inline
def toggle_gain(context: Context, child: int, parents: int, row: int, slot: int, floor: float) -> float:
    gain = guess(context, child, parents, row, slot, floor - slack(context, child))
    return confirm(context, child, parents, row, slot, gain, floor)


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
            change = _best_team(context, child, parents, free)
        if not change:
            break
        parents = switch(context, child, parents, parents ^ change)
    return parents


@inline
def crowded(context: Context, child: int, parents: int) -> bool:
    """Whether a better parent may be kept out until a worse one leaves: by the cost of a larger table, or a rule."""
    most = _SWAPS_UNDER_RULES if context.objective.blocking[child] & parents else _SWAPS * context.scorer.swaps[child]
    return 0 < count_bits(parents) <= most


@inner
def _best_toggle(context: Context, child: int, parents: int, free: int, floor: float) -> tuple[int, float]:
    row, lowest = gains_of(context, child, parents), floor - slack(context, child)
    while True:  # the best guess that proves true
        best, top, rest = -1, lowest, free
        while rest:
            slot = lowest_bit(rest)
            rest &= rest - 1
            gain = guess(context, child, parents, row, slot, top)
            if gain > top + TINY:
                best, top = slot, gain
        if best < 0:
            return 0, floor
        top = confirm(context, child, parents, row, best, top, floor)
        if top > floor + TINY:
            return 1 << best, top
        free ^= 1 << best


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
def _best_team(context: Context, child: int, parents: int, free: int) -> int:
    for at in range(context.slots.teams.shape[1]):
        joining = context.slots.teams[child, at] & ~parents
        if joining and not joining & ~free:
            gain = value(context, child, parents | joining) - value(context, child, parents) + context.chain.loss[0]
            switch(context, child, parents, parents | joining)
            gain -= context.chain.loss[0]
            switch(context, child, parents | joining, parents)
            if gain > TINY:
                return joining
    return 0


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

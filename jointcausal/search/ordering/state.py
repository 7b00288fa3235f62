"""The arrays that the search's kernels share.

Each variable has up to 64 candidate parents, in numbered slots, so a set of parents is one integer with a bit
for each slot. The arc into `child` from its slot s has the number `64 * child + s`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.families.state import Scorer, Scratch, new_scratch
from jointcausal.table.limits import MOST_PARENTS

SLOTS = MOST_PARENTS


class Chain(NamedTuple):
    """A DAG with a causal order, which sorts the variables by `place`."""

    parents: Ints
    place: Floats  # in (0, 1)
    values: Floats  # each family's score and bonuses
    loss: Floats  # one number: that of the potentials

    def copy(self) -> "Chain":
        return Chain(self.parents.copy(), self.place.copy(), self.values.copy(), self.loss.copy())

    def total(self) -> float:
        return float(self.values.sum() - self.loss[0])


class Slots(NamedTuple):
    variable: Ints  # [child, slot]
    filled: Ints  # how many slots of each child
    label: Ints  # renewed when a child's slots change meaning, so that the memo forgets it
    required: Ints  # a set for each child
    teams: Ints  # [child, few]: sets of slots that may matter only together
    given: Bools  # the variables that can only be parents. They stay before all others, and are related to none
    # For x, the rows `first[x]:first[x + 1]` of `related`: y, y's slot in x, x's slot in y; -1 for no slot.
    first: Ints
    related: Ints


class Potentials(NamedTuple):
    """Hinge losses that tie several pairs together. Term i adds `coefficient[i]` to one if `arcs[i]` is there."""

    arcs: Ints
    potential: Ints
    coefficient: Floats
    constant: Floats  # by potential, as are the rest
    weight: Floats
    squared: Bools
    hard: Bools  # costs its weight at the least violation


class Objective(NamedTuple):
    """What counts beside the scores: a bonus for each arc, and the potentials with their terms sorted by arc."""

    bonus: Floats
    lure: Floats  # for each variable, the most that rules could give for one of its arcs
    tied: Ints  # for each child, the set of slots that have terms
    blocking: Ints  # and the set of those whose arcs a strong potential counts against others
    relief: Floats  # [arc, whether it is there]: the most loss that changing that could spare
    first: Ints
    potential: Ints
    coefficient: Floats
    constant: Floats
    weight: Floats
    squared: Bools
    hard: Bools


class Workspace(NamedTuple):
    """One thread's. The memo overwrites on collision: what it holds changes the speed and never the result."""

    scratch: Scratch
    score_keys: Ints  # label, parents
    scores: Floats
    gain_keys: Ints  # label, parents, slots filled
    gains: NDArray[np.float32]
    integers: Ints  # [6, variable]
    fits: Ints  # shared by all threads: a check, a score, and a guess for each slot
    fetched: Ints  # one of those
    fetched_gains: NDArray[np.float32]  # and its guesses, in the same memory
    fitted: Ints  # one number: how many this thread has made


class Context(NamedTuple):
    scorer: Scorer
    slots: Slots
    objective: Objective
    workspace: Workspace
    chain: Chain
    levels: Floats  # each potential's linear part, under the chain's DAG
    random: NDArray[np.uint64]  # the state of the generator
    work: Ints  # one number, which grows as the time would without the memo
    reach: float  # the nats that a slide may lose before it turns back
    stop: Bools  # one flag, raised from another thread


def new_fits(size: int) -> Ints:
    return np.zeros((1 << min((size * 192).bit_length(), 18), 2 + SLOTS // 2), np.int64)


def new_workspace(scorer: Scorer, fits: Ints, threads: int) -> Workspace:
    size, fetched = len(scorer.regime), np.zeros(fits.shape[1], np.int64)
    entries = 1 << min((size * 768).bit_length(), 19, 20 - (threads - 1).bit_length())
    return Workspace(
        new_scratch(scorer),
        np.zeros((2 * entries, 2), np.int64),
        np.zeros(2 * entries),
        np.zeros((entries, 3), np.int64),
        np.zeros((entries, SLOTS), np.float32),
        np.zeros((6, size), np.int64),
        fits,
        fetched,
        fetched[2:].view(np.float32),
        np.zeros(1, np.int64),
    )


def members(sets: Ints) -> Ints:
    """The numbers of the arcs in one set for each child."""
    return np.flatnonzero(np.unpackbits(sets.astype("<i8").view(np.uint8), bitorder="little").view(np.bool_))


def as_sets(size: int, arcs: Ints) -> Ints:
    """The inverse of `members`."""
    bits = np.zeros(size * SLOTS, np.bool_)
    bits[arcs] = True
    return np.packbits(bits, bitorder="little").view("<i8")

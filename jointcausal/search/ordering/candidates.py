"""Which variables may be the parents of which."""

import numpy as np

from jointcausal.arrays import Bools, Ints
from jointcausal.compiled.decorators import lean
from jointcausal.errors import InputError
from jointcausal.graph.pairs import distinct, keys_of, with_reverses
from jointcausal.search.ordering.state import SLOTS, Slots, as_sets, members

_ROOMY = 44  # the slots beyond these are kept for arcs that the data or the rules ask for
_MOST_SIBLINGS = 5
TEAMS = 2  # for each child


class Candidates:
    """Arcs are (parent, child). Slots keep their meaning as more arrive, until a child has none left."""

    def __init__(self, names: tuple[str, ...], forbidden: Bools, required: Ints, given: Bools) -> None:
        self.size, self._forbidden, self.given = len(names), forbidden, given
        self.variable = np.zeros((self.size, SLOTS), np.int64)
        self.count = np.zeros(self.size, np.int64)
        self._label = np.arange(1, self.size + 1)
        self._required = np.zeros(self.size, np.int64)
        self._pinned = np.zeros(self.size, np.bool_)
        self._teams: dict[int, list[Ints]] = {}
        if (demand := np.bincount(required[:, 1], minlength=self.size)).max() > SLOTS:
            raise InputError(f"{names[demand.argmax()]!r} is required to have more than {SLOTS} parents.")
        self.admit(required, self._required)
        self._required = as_sets(self.size, self.numbers(required))

    def numbers(self, arcs: Ints) -> Ints:
        """The number of each arc, or -1 if it is no candidate."""
        numbers = np.empty(len(arcs), np.int64)
        _look_up(self.variable, self.count, np.array(arcs, np.int64, order="C"), numbers)
        return numbers

    def arcs(self, numbers: Ints) -> Ints:
        return np.column_stack([self.variable.ravel()[numbers], numbers // SLOTS])

    def all_numbers(self) -> Ints:
        return np.flatnonzero(np.arange(SLOTS) < self.count[:, None])

    def lacks(self, pairs: Ints) -> Bools:
        """Whether some direction of each is neither ruled out nor a candidate."""
        arcs = with_reverses(pairs)
        return np.logical_or(*((self.numbers(arcs) < 0) & self._are_allowed(arcs)).reshape(2, -1))

    def barred(self, first: int, end: int) -> Bools:
        """[child - first, parent]: whether the knowledge rules the arc out."""
        return np.ascontiguousarray(self._forbidden[:, first:end].T) | self._pinned[first:end, None]

    def admit(self, arcs: Ints, parents: Ints | None = None) -> None:
        """Give slots to arcs, the first ones first.

        Given the present `parents`, they may use every slot, and take those of other arcs if none is free.
        """
        arcs = arcs[(arcs[:, 0] != arcs[:, 1]) & self._are_allowed(arcs)]
        known = self.numbers(arcs)
        fresh = arcs[known < 0]
        fresh = fresh[np.sort(np.unique(keys_of(fresh), return_index=True)[1])]
        parent, child = fresh[np.argsort(fresh[:, 1], kind="stable")].T
        slot = self.count[child] + np.arange(len(child)) - np.searchsorted(child, child)
        fits = slot < (_ROOMY if parents is None else SLOTS)
        self.variable[child[fits], slot[fits]] = parent[fits]
        self.count += np.bincount(child[fits], minlength=self.size)
        if parents is None or fits.all():
            return
        spare = np.ones((self.size, SLOTS), np.bool_)
        spare.ravel()[np.concatenate([members(parents | self._required), known[known >= 0]])] = False
        spare[child[fits], slot[fits]] = False
        for full in np.unique(child[~fits]):
            # Starting further on each time gives every newcomer a few rounds to prove itself.
            turn = np.roll(np.arange(SLOTS), -8 * (self._label[full] // self.size))
            waiting = parent[slice(*np.searchsorted(child, [full, full + 1]))][np.count_nonzero(child[fits] == full) :]
            taken = turn[spare[full, turn]][: len(waiting)]
            self.variable[full, taken] = waiting[: len(taken)]
            self._label[full] += self.size

    def pin(self, children: Ints, dag: Ints) -> None:
        """From now on, these children have just the parents that they have in `dag`."""
        arcs = dag[np.isin(dag[:, 1], children)]
        self.count[children] = self._required[children] = self._pinned[children] = 0
        self.admit(arcs, self._required)
        self._pinned[children] = True
        self._required |= as_sets(self.size, self.numbers(arcs))
        self.forget(children)

    def team_up(self, child: int, members: Ints, parents: Ints) -> None:
        """Have the search try these parents together."""
        arcs = np.column_stack([members, np.full(len(members), child)])
        self.admit(both_ways(arcs), parents)
        self._teams[child] = [arcs, *self._teams.get(child, [])][:TEAMS]

    def forget(self, children: Ints) -> None:
        """Make the memo forget these, whose scores have changed."""
        self._label[children] += self.size

    def slots(self) -> Slots:
        arcs = self.arcs(self.all_numbers())
        pairs = distinct(with_reverses(arcs[~self.given[arcs[:, 0]]]))
        related = np.column_stack(
            [pairs[:, 1], *(np.fmod(self.numbers(way), SLOTS) for way in (pairs[:, ::-1], pairs))]
        )
        first = np.searchsorted(pairs[:, 0], np.arange(self.size + 1))
        return Slots(
            self.variable, self.count, self._label, self._required, self._team_sets(), self.given, first, related
        )

    def _team_sets(self) -> Ints:
        sets = np.zeros((self.size, TEAMS), np.int64)
        for child, teams in self._teams.items():
            for at, numbers in enumerate(map(self.numbers, teams)):
                sets[child, at] = np.bitwise_or.reduce(1 << numbers % SLOTS) if (numbers >= 0).all() else 0
        return sets

    def _are_allowed(self, arcs: Ints) -> Bools:
        return ~(self._forbidden[arcs[:, 0], arcs[:, 1]] | self._pinned[arcs[:, 1]])


@lean
def _look_up(variable: Ints, count: Ints, arcs: Ints, numbers: Ints) -> None:
    for at in range(len(arcs)):
        child, found = arcs[at, 1], -1
        for slot in range(count[child]):
            found = SLOTS * child + slot if variable[child, slot] == arcs[at, 0] else found
        numbers[at] = found


def both_ways(pairs: Ints) -> Ints:
    """Each pair as two arcs, in the same order."""
    return np.hstack([pairs, pairs[:, ::-1]]).reshape(-1, 2)


def two_steps(size: int, arcs: Ints) -> Ints:
    """Spouses, then grandparents, then siblings: the pairs that reversing an arc may have to join."""
    few = np.bincount(arcs[:, 0], minlength=size)[arcs[:, 0]] <= _MOST_SIBLINGS
    parents, children = arcs[:, ::-1], arcs
    return np.vstack([_meet(parents, parents), _meet(children, parents), _meet(children[few], children[few])])


def _meet(left: Ints, right: Ints) -> Ints:
    """The pairs (a, b) for which some (m, a) is in `left` and (m, b) in `right`."""
    right = right[np.argsort(right[:, 0], kind="stable")]
    low, high = (np.searchsorted(right[:, 0], left[:, 0], side) for side in ("left", "right"))
    matches = high - low
    at = np.arange(matches.sum()) + np.repeat(high - matches.cumsum(), matches)
    return np.column_stack([np.repeat(left[:, 1], matches), right[at, 1]])

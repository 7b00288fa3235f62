"""Knowledge checked against a table and against itself, and put into positions."""

import re
import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import product
from typing import Any

import numpy as np

from jointcausal.arrays import Bools, Ints
from jointcausal.errors import DataWarning, InputError
from jointcausal.graph.pairs import NO_PAIRS, distinct_pairs, is_in, unordered, with_reverses
from jointcausal.knowledge.stated import Knowledge, as_knowledge
from jointcausal.table import Column, Table
from jointcausal.table.columns import known_name, listing, name_of

Matcher = Callable[[Hashable], list[str]]  # the names of the columns that a label stands for
_FEWEST_SHARED = 4


@dataclass(frozen=True, eq=False)
class Constraints:
    """Knowledge in terms of positions in `Table.names`."""

    forbidden: Bools  # [a, b]: a -> b is not allowed, whether by name or by the tiers. It may be read-only
    required: Ints  # (m, 2) arcs
    tiers: Ints  # of each variable, from 0, or -1 for none
    untestable: Ints = field(default_factory=lambda: NO_PAIRS)  # pairs that are forbidden since they share no rows
    unconfounded: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # variables that have no hidden cause
    roles: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # of each variable, if the table is unrolled
    inherent: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # those that the table itself constrains

    def role_of_each(self, size: int) -> Ints:
        return np.pad(self.roles, (0, size - len(self.roles)))

    @classmethod
    def none(cls, size: int) -> "Constraints":
        return cls(np.broadcast_to(False, (size, size)), NO_PAIRS, np.full(size, -1, np.int64))

    @property
    def forbids(self) -> bool:
        return any(self.forbidden.strides) and bool(self.forbidden.any())

    def among(self, kept: Ints, owner: Ints) -> "Constraints":
        """On the `kept` variables. `owner` is the new position of each old one, or -1."""

        def moved(old: Ints) -> Ints:
            return owner[old][(owner[old] >= 0).reshape(len(old), old.ndim).all(axis=1)]

        forbidden = self.forbidden[kept].take(kept, axis=1) if self.forbids else Constraints.none(len(kept)).forbidden
        required, untestable = moved(self.required), distinct_pairs(moved(self.untestable))
        return Constraints(
            forbidden, required, self.tiers[kept], untestable, moved(self.unconfounded), inherent=moved(self.inherent)
        )

    def with_hidden(self, count: int) -> "Constraints":
        """For so many more variables, which have no causes."""
        if not count:
            return self
        forbidden = np.pad(self.forbidden, (0, count))
        forbidden[:, -count:] = forbidden[-count:, self.unconfounded] = True
        return replace(self, forbidden=forbidden, tiers=np.append(self.tiers, np.full(count, -1)))


def constrain(given: Any, table: Table, columns: Sequence[Column]) -> Constraints:
    """Check knowledge against the columns and against itself, and put it into positions."""
    knowledge = as_knowledge(given)
    by_name = {column.name: column for column in columns}
    position = {name: index for index, name in enumerate(table.names)}

    @cache
    def matching(name: str) -> list[str]:
        return _matching(name, by_name, knowledge._origins.get(name, "Knowledge"))

    def names(label: Hashable) -> list[str]:
        return matching(name_of(label))

    def places(label: Hashable) -> list[int]:
        return [position[name] for name in names(label) if name in position]

    tier_of = _tier_of(knowledge.tiers, names)
    tiers = np.array([tier_of.get(name, -1) for name in table.names], np.int64)
    barred = tier_order(tiers, knowledge.no_edges_within)
    for tier in knowledge.only_next_tier:
        barred[np.ix_(tiers == tier, tiers > tier + 1)] = True
    exogenous = np.array([at for label in knowledge.exogenous for at in places(label)], np.int64)
    barred[:, exogenous] = True
    for cause, effect in knowledge.forbidden:
        barred[np.ix_(places(cause), places(effect))] = True
    _clear_diagonal(barred)

    required = _required(knowledge, names, by_name)
    for a, b in required:
        if a == b or a not in position or b not in position or barred[position[a], position[b]]:
            obstacle = _obstacle(a, b, by_name, knowledge, names, tier_of)
            raise InputError(f"Knowledge: the edge {a!r} -> {b!r} is required, but {obstacle}.")
    _refuse_cycles(required, tier_of)
    arcs = np.array([(position[a], position[b]) for a, b in required], np.int64).reshape(-1, 2)
    timed = np.flatnonzero([variable.ends is not None for variable in table.variables])
    for at in timed:
        barred[at] |= (tiers <= tiers[at]) | (
            tiers[at] < 0
        )  # a censored time causes only what the knowledge puts later
        barred[at, [at, *arcs[arcs[:, 0] == at, 1]]] = False
    apart = _never_together(table, barred, arcs)
    barred[tuple(with_reverses(apart).T)] = True
    forbidden = barred if barred.any() else Constraints.none(table.size).forbidden  # which takes no memory
    return Constraints(forbidden, arcs, tiers, apart, exogenous, inherent=timed)


def _never_together(table: Table, barred: Bools, required: Ints) -> Ints:
    """The pairs of which the table says nothing, unless the knowledge has settled them."""
    if not table.has_gaps:
        return NO_PAIRS
    pairs = np.argwhere(table.seen_together < (_FEWEST_SHARED - 0.5) / table.rows)
    a, b = pairs.T
    pairs = pairs[(a < b) & ~(barred[a, b] & barred[b, a]) & ~is_in(pairs, unordered(required))]
    if len(pairs):
        named = listing((f"{table.names[a]!r} and {table.names[b]!r}" for a, b in pairs[:1000].tolist()), 8)
        message = f"Untestable, since fewer than {_FEWEST_SHARED} rows have both, and left without an edge: {named}."
        warnings.warn(message if len(pairs) <= 1000 else f"{message} In all, {len(pairs):,} pairs.", DataWarning, 4)
    return pairs


def tier_order(tiers: Ints, no_edges_within: Sequence[int]) -> Bools:
    """The arcs that tiers forbid."""
    barred = np.zeros((len(tiers), len(tiers)), bool)
    for tier in set(tiers.tolist()) - {-1}:
        barred[tiers == tier] = (tiers >= 0) & (tiers < tier + (tier in no_edges_within))
    _clear_diagonal(barred)
    return barred


def _clear_diagonal(barred: Bools) -> None:
    """Pages that are never written take no memory."""
    barred[(np.flatnonzero(barred.diagonal()),) * 2] = False


def _matching(name: str, columns: dict[str, Column], where: str) -> list[str]:
    """A * is a wildcard, unless a column has that very name."""
    if "*" not in name or name in columns:
        return [known_name(name, columns, where)]
    pattern = re.compile(".*".join(map(re.escape, re.split(r"\*+", name))), re.DOTALL)
    found = list(filter(pattern.fullmatch, columns))
    if not found:
        raise InputError(f"{where}: {name!r} matches no column of the table.")
    return found


def _tier_of(tiers: Sequence[Sequence[Hashable]], names: Matcher) -> dict[str, int]:
    """A column that a tier names outright stays there, whatever wildcard matches it too."""
    outright = {name_of(label) for labels in tiers for label in labels}
    tier_of: dict[str, int] = {}
    for tier, labels in enumerate(tiers):
        for label in labels:
            for name in names(label):
                if (name == name_of(label) or name not in outright) and tier_of.setdefault(name, tier) != tier:
                    raise InputError(f"Knowledge: {name!r} is in two tiers.")
    return tier_of


def _required(knowledge: Knowledge, names: Matcher, columns: dict[str, Column]) -> list[tuple[str, str]]:
    """A wildcard passes over the columns that are set aside, and over an edge from a column to itself."""

    def usable(label: Hashable) -> list[str]:
        return [name for name in names(label) if name == name_of(label) or not columns[name].reason]

    return sorted(
        {
            (a, b)
            for cause, effect in knowledge.required
            for a, b in product(usable(cause), usable(effect))
            if a != b or a == name_of(cause) == name_of(effect)
        }
    )


def _obstacle(
    a: str, b: str, columns: dict[str, Column], knowledge: Knowledge, names: Matcher, tier_of: dict[str, int]
) -> str:
    """Why the edge a -> b cannot be."""
    if a == b:
        return "a column cannot cause itself"
    if any(a in names(cause) and b in names(effect) for cause, effect in knowledge.forbidden):
        return "it is also forbidden"
    for name in a, b:
        if columns[name].reason:
            return f"{name!r} is set aside ({columns[name].reason})"
    if any(b in names(label) for label in knowledge.exogenous):
        return f"{b!r} is exogenous"
    if tier_of[a] > tier_of[b]:
        return f"{a!r} is in a later tier than {b!r}"
    if tier_of[a] == tier_of[b]:
        return "their tier allows no edges within it"
    return f"the tier of {a!r} may cause only the next tier"


def _refuse_cycles(required: list[tuple[str, str]], tier_of: dict[str, int]) -> None:
    """Refuse required edges that form a cycle, or a path from a later tier to an earlier one."""
    if not required:
        return
    order: TopologicalSorter[str | int] = TopologicalSorter()
    for a, b in required:
        order.add(b, a)
    for name, tier in tier_of.items():  # the number k stands for the moment at which tier k begins
        order.add(name, tier)
        order.add(tier + 1, name)
    for tier in range(max(tier_of.values(), default=0)):
        order.add(tier + 1, tier)
    try:
        order.prepare()
    except CycleError as error:
        cycle = error.args[1]
        moments = [index for index, node in enumerate(cycle) if isinstance(node, int)]
        if not moments:
            path = " -> ".join(map(repr, cycle))
            raise InputError(f"Knowledge: the required edges form a cycle: {path}.") from None
        cycle = cycle[moments[0] : -1] + cycle[: moments[0]]
        path = " -> ".join(repr(node) for node in cycle if isinstance(node, str))
        raise InputError(f"Knowledge: required edges lead from a later tier to an earlier: {path}.") from None

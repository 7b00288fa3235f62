"""What the user knows for certain: time order, and edges that cannot or must be there."""

import os
import shlex
import warnings
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from jointcausal.arrays import Bools, Ints
from jointcausal.errors import DataWarning, InputError, suggestion
from jointcausal.graph.pairs import NO_PAIRS, is_in, unordered, with_reverses
from jointcausal.table import Column, Table
from jointcausal.table.columns import known_name, listing, name_of
from jointcausal.table.reading import open_text

Arc = tuple[Hashable, Hashable]
_FEWEST_SHARED = 4
_SECTIONS = ("addtemporal", "forbiddirect", "requiredirect")


@dataclass(frozen=True)
class Knowledge:
    """Constraints that every method obeys. Columns go by their labels.

    tiers           groups of columns, earliest first. No column is a direct cause of one in an earlier tier.
                    Columns in no tier are free.
    forbidden       pairs (a, b) for which there is no edge a -> b. The edge b -> a stays possible.
    required        pairs (a, b) for which there is an edge a -> b.
    no_edges_within positions in `tiers`, from 0, of the tiers whose columns are not adjacent to each other.
    """

    tiers: Sequence[Sequence[Hashable]] = ()
    forbidden: Sequence[Arc] = ()
    required: Sequence[Arc] = ()
    no_edges_within: Sequence[int] = ()
    _origins: dict[str, str] = field(default_factory=dict, repr=False, compare=False)  # each name's line

    def __post_init__(self) -> None:
        tiers = tuple(_items(tier, "each tier") for tier in _items(self.tiers, "tiers"))
        object.__setattr__(self, "tiers", tiers)
        object.__setattr__(self, "no_edges_within", _items(self.no_edges_within, "no_edges_within"))
        for option in ("forbidden", "required"):
            arcs = tuple(_items(arc, f"each {option} edge") for arc in _items(getattr(self, option), option))
            for arc in arcs:
                if len(arc) != 2:
                    raise InputError(f"Knowledge: a {option} edge is a pair (cause, effect), not {arc!r}.")
            object.__setattr__(self, option, arcs)
        for position in self.no_edges_within:
            if position not in range(len(tiers)):
                raise InputError(
                    f"Knowledge: no_edges_within has {position!r}, but holds positions, from 0, "
                    f"among the {len(tiers)} tiers."
                )

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Knowledge":
        """Read a knowledge file in Tetrad's format. Names with spaces go in double quotes."""
        with open_text(path) as file:
            lines = [(f"{path}, line {number}", line) for number, line in enumerate(file, 1)]
        return _parse(lines, str(path))


@dataclass(frozen=True, eq=False)
class Constraints:
    """Knowledge in terms of positions in `Table.names`."""

    forbidden: Bools  # [a, b]: a -> b is not allowed, whether by name or by the tiers
    required: Ints  # (m, 2) arcs
    tiers: Ints  # of each variable, from 0, or -1 for none
    untestable: Ints = field(default_factory=lambda: NO_PAIRS)  # pairs that are forbidden since they share no rows

    @classmethod
    def none(cls, size: int) -> "Constraints":
        return cls(np.zeros((size, size), bool), np.empty((0, 2), np.int64), np.full(size, -1, np.int64))


def as_knowledge(given: Any) -> Knowledge:
    """Take a `Knowledge`, a path to a Tetrad file, pgmpy's `ExpertKnowledge` or None."""
    if given is None:
        return Knowledge()
    if isinstance(given, Knowledge):
        return given
    if isinstance(given, str | os.PathLike):
        return Knowledge.read(given)
    if not hasattr(given, "temporal_order"):
        raise InputError(
            "knowledge must be a jc.Knowledge, the path of a Tetrad knowledge file or pgmpy's "
            f"ExpertKnowledge, not a {type(given).__name__}."
        )
    if given.search_space:
        raise InputError("ExpertKnowledge.search_space is not supported: list the other edges as forbidden.")
    forbidden, required = (sorted(arcs, key=str) for arcs in (given.forbidden_edges, given.required_edges))
    return Knowledge([tier for tier in given.temporal_order or () if tier], forbidden, required)


def constrain(given: Any, table: Table, columns: Sequence[Column]) -> Constraints:
    """Check knowledge against the columns and against itself, and put it into positions."""
    knowledge = as_knowledge(given)
    by_name = {column.name: column for column in columns}

    def names(labels: Iterable[Hashable]) -> tuple[str, ...]:
        origins = knowledge._origins
        return tuple(known_name(label, by_name, origins.get(name_of(label), "Knowledge")) for label in labels)

    tier_of = _tier_of([names(tier) for tier in knowledge.tiers])
    forbidden = {names(arc) for arc in knowledge.forbidden}
    required = sorted({names(arc) for arc in knowledge.required})
    for arc in required:
        obstacle = _obstacle(arc, by_name, forbidden, tier_of, knowledge.no_edges_within)
        if obstacle:
            raise InputError(f"Knowledge: the edge {arc[0]!r} -> {arc[1]!r} is required, but {obstacle}.")
    _refuse_cycles(required, tier_of)

    position = {name: index for index, name in enumerate(table.names)}
    tiers = np.array([tier_of.get(name, -1) for name in table.names], np.int64)
    barred = tier_order(tiers, knowledge.no_edges_within)
    for a, b in forbidden:
        if a in position and b in position:
            barred[position[a], position[b]] = True
    np.fill_diagonal(barred, False)
    arcs = np.array([(position[a], position[b]) for a, b in required], np.int64).reshape(-1, 2)
    apart = _never_together(table, barred, arcs)
    barred[tuple(with_reverses(apart).T)] = True
    return Constraints(barred, arcs, tiers, apart)


def _never_together(table: Table, barred: Bools, required: Ints) -> Ints:
    """The pairs of which the table says nothing, unless the knowledge has settled them."""
    if not table.has_gaps:
        return NO_PAIRS
    pairs = np.argwhere(np.triu(table.seen_together * table.rows < _FEWEST_SHARED - 0.5, 1) & ~(barred & barred.T))
    pairs = pairs[~is_in(pairs, unordered(required))]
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
    np.fill_diagonal(barred, False)
    return barred


def _items(given: Any, what: str) -> tuple[Any, ...]:
    if given is None:
        return ()
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(
            f"Knowledge: {what} must be a list, not {given!r}. For example: "
            "Knowledge(tiers=[['age'], ['dose', 'weight']], forbidden=[('dose', 'weight')])."
        )
    return tuple(given)


def _tier_of(tiers: list[tuple[str, ...]]) -> dict[str, int]:
    tier_of: dict[str, int] = {}
    for tier, names in enumerate(tiers):
        for name in names:
            if tier_of.setdefault(name, tier) != tier:
                raise InputError(f"Knowledge: {name!r} is in two tiers.")
    return tier_of


def _obstacle(
    arc: tuple[str, ...],
    columns: dict[str, Column],
    forbidden: set[tuple[str, ...]],
    tier_of: dict[str, int],
    closed: Sequence[int],
) -> str:
    """What stands against a required edge, if anything."""
    a, b = arc
    if a == b:
        return "a column cannot cause itself"
    if arc in forbidden:
        return "it is also forbidden"
    for name in arc:
        if columns[name].reason:
            return f"{name!r} is set aside ({columns[name].reason})"
    if a in tier_of and b in tier_of:
        if tier_of[a] > tier_of[b]:
            return f"{a!r} is in a later tier than {b!r}"
        if tier_of[a] == tier_of[b] and tier_of[a] in closed:
            return "their tier allows no edges within it"
    return ""


def _refuse_cycles(required: list[tuple[str, ...]], tier_of: dict[str, int]) -> None:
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


def _words(line: str, where: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace, lexer.quotes, lexer.commenters = " \t\r\n\u00a0,;", '"', ""
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        raise InputError(f"{where}: a quotation mark is not closed.") from None


def _parse(lines: list[tuple[str, str]], source: str) -> Knowledge:
    entries: dict[str, list[tuple[str, list[str]]]] = {section: [] for section in _SECTIONS}
    titles: list[tuple[str, str]] = []
    section = ""
    for where, line in lines:
        words = [] if line.lstrip().startswith(("#", "//")) else _words(line, where)
        heading = " ".join(words).casefold()
        if heading in _SECTIONS:
            section = heading
        elif heading == "/knowledge":
            titles.clear()  # whatever stands above this line is not knowledge
        elif words and section:
            entries[section].append((where, words))
        elif words:
            titles.append((where, heading))
    if titles or not section:
        where, heading = titles[0] if titles else (source, "")
        raise InputError(
            f"{where}: expected a section of a Tetrad knowledge file ({', '.join(_SECTIONS)})."
            + suggestion(heading, _SECTIONS)
        )

    tiers: dict[int, list[str]] = {}
    closed = set()
    for where, (number, *names) in entries["addtemporal"]:
        if not number.rstrip("*").isdecimal():
            raise InputError(
                f"{where}: a tier starts with its number, as in '1 age sex' or '1* age sex', not {number!r}."
                + suggestion(number, _SECTIONS)
            )
        tiers.setdefault(int(number.rstrip("*")), []).extend(names)
        if number.endswith("*"):
            closed.add(int(number.rstrip("*")))
    origins = {word: where for found in entries.values() for where, words in found for word in words}
    return Knowledge(
        [tiers[number] for number in sorted(tiers)],
        [_arc(*entry) for entry in entries["forbiddirect"]],
        [_arc(*entry) for entry in entries["requiredirect"]],
        [position for position, number in enumerate(sorted(tiers)) if number in closed],
        origins,
    )


def _arc(where: str, words: list[str]) -> Arc:
    if len(words) != 2:
        raise InputError(
            f"{where}: expected a cause and an effect, not {' '.join(words)!r}. "
            f"Names with spaces go in double quotes.{suggestion(' '.join(words), _SECTIONS)}"
        )
    return words[0], words[1]

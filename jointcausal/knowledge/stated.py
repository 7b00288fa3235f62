"""Knowledge as users state it, by the labels of their columns."""

import os
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from jointcausal.errors import InputError
from jointcausal.knowledge.tetrad import read_fields

Arc = tuple[Hashable, Hashable]


@dataclass(frozen=True)
class Knowledge:
    """Constraints that every method obeys. Columns go by their labels, in which * stands for any text.

    tiers           groups of columns, earliest first. No column is a direct cause of one in an earlier tier.
                    Columns in no tier are free.
    forbidden       pairs (a, b) for which there is no edge a -> b. The edge b -> a stays possible.
    required        pairs (a, b) for which there is an edge a -> b.
    no_edges_within positions in `tiers`, from 0, of the tiers whose columns are not adjacent to each other.
    exogenous       columns that no other column causes, such as age, sex or a randomised treatment.
    only_next_tier  positions in `tiers` of the tiers whose columns are no direct cause of any beyond the next tier.
    """

    tiers: Sequence[Sequence[Hashable]] = ()
    forbidden: Sequence[Arc] = ()
    required: Sequence[Arc] = ()
    no_edges_within: Sequence[int] = ()
    exogenous: Sequence[Hashable] = ()
    only_next_tier: Sequence[int] = ()
    _origins: dict[str, str] = field(default_factory=dict, repr=False, compare=False)  # each name's line

    def __post_init__(self) -> None:
        tiers = tuple(_items(tier, "each tier") for tier in _items(self.tiers, "tiers"))
        object.__setattr__(self, "tiers", tiers)
        object.__setattr__(self, "exogenous", _items(self.exogenous, "exogenous"))
        for option in ("forbidden", "required"):
            arcs = tuple(_items(arc, f"each {option} edge") for arc in _items(getattr(self, option), option))
            for arc in arcs:
                if len(arc) != 2:
                    raise InputError(f"Knowledge: a {option} edge is a pair (cause, effect), not {arc!r}.")
            object.__setattr__(self, option, arcs)
        for option in ("no_edges_within", "only_next_tier"):
            object.__setattr__(self, option, _items(getattr(self, option), option))
            for position in getattr(self, option):
                if position not in range(len(tiers)):
                    raise InputError(
                        f"Knowledge: {option} has {position!r}, but holds positions, from 0, "
                        f"among the {len(tiers)} tiers."
                    )

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Knowledge":
        """Read a knowledge file in Tetrad's format. Names with spaces go in double quotes."""
        return cls(**read_fields(path))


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
    tiers = (_items(tier, "each tier") for tier in _items(given.temporal_order, "temporal_order"))
    return Knowledge(list(filter(None, tiers)), forbidden, required)


def _items(given: Any, what: str) -> tuple[Any, ...]:
    if given is None:
        return ()
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(
            f"Knowledge: {what} must be a list, not {given!r}. For example: "
            "Knowledge(tiers=[['age'], ['dose', 'weight']], forbidden=[('dose', 'weight')])."
        )
    return tuple(given)

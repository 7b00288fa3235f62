"""Parsed rules. Logical or arithmetic, each says that a weighted sum of atoms is at most, or exactly, 0."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jointcausal.errors import InputError

MAX_NUMBER = 1e30
_SHOWN = 100  # characters of a long line on either side of the caret


class RuleError(InputError):
    """A fault in rule text. The message gives the file, line and column, and a caret under the spot."""


@dataclass(frozen=True)
class Place:
    """A position in rule text."""

    source: str
    document: str = field(repr=False)
    offset: int

    @property
    def line(self) -> int:
        return self.document.count("\n", 0, self.offset) + 1

    def error(self, message: str) -> RuleError:
        before = self.document[: self.offset].rpartition("\n")[2]
        after = self.document[self.offset :].partition("\n")[0].rstrip()
        shown = "".join(c if c.isprintable() else " " for c in before[-_SHOWN:] + after[:_SHOWN])
        caret = " " * min(len(before), _SHOWN) + "^"
        return RuleError(
            f"{self.source}, line {self.line}, column {len(before) + 1}: {message}\n    {shown}\n    {caret}"
        )


@dataclass(frozen=True)
class Variable:
    name: str
    summed: bool = False


Term = Variable | str  # a string is a constant


@dataclass(frozen=True)
class Count:
    """`|X|`: how many summands the summation variable X has."""

    variable: str


@dataclass(frozen=True)
class Operation:
    """Arithmetic that has to wait for a count."""

    function: np.ufunc
    left: "Coefficient"
    right: "Coefficient"
    depth: int


Coefficient = float | Count | Operation


def evaluate(coefficient: Coefficient, counts: Mapping[str, np.ndarray]) -> Any:
    """A number, or one for each grounding."""
    if isinstance(coefficient, Count):
        return counts[coefficient.variable]
    if isinstance(coefficient, Operation):
        return coefficient.function(evaluate(coefficient.left, counts), evaluate(coefficient.right, counts))
    return coefficient


@dataclass(frozen=True)
class Atom:
    """A predicate, spelt as in the rule (case is ignored), applied to terms."""

    predicate: str
    arguments: tuple[Term, ...]
    place: Place = field(compare=False, repr=False)
    coefficient: Coefficient = 1.0
    sign: int = 0  # +1 if the rule pushes it up (a plain head atom), -1 if down, 0 if it may do either

    @property
    def arity(self) -> int:
        return len(self.arguments)

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the ordinary variables, once each."""
        return tuple(dict.fromkeys(t.name for t in self.arguments if isinstance(t, Variable) and not t.summed))

    @property
    def summed(self) -> tuple[str, ...]:
        return tuple(t.name for t in self.arguments if isinstance(t, Variable) and t.summed)


@dataclass(frozen=True)
class Comparison:
    """Two terms compared by "==", "!=", "<" or ">="."""

    operator: str
    arguments: tuple[Term, Term]
    place: Place = field(compare=False, repr=False)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(t.name for t in self.arguments if isinstance(t, Variable))

    def opposite(self) -> "Comparison":
        operator = {"==": "!=", "!=": "==", "<": ">=", ">=": "<"}[self.operator]
        return Comparison(operator, self.arguments, self.place)


@dataclass(frozen=True)
class Connective:
    """Formulas joined by "&" or "|", or one formula under "!"."""

    operator: str
    parts: tuple["Formula", ...]
    place: Place = field(compare=False, repr=False)


Formula = Atom | Comparison | Connective


def leaves(formula: Formula) -> Iterator[Atom | Comparison]:
    if isinstance(formula, Connective):
        for part in formula.parts:
            yield from leaves(part)
    else:
        yield formula


@dataclass(frozen=True, eq=False)
class Rule:
    """`constant` plus the sum of `terms` times their coefficients is at most 0, or 0 for an `equality`."""

    text: str  # on one line, without comments
    place: Place = field(repr=False)
    weight: float  # infinite for a hard rule
    squared: bool
    logical: bool
    terms: tuple[Atom, ...]
    constant: Coefficient
    equality: bool = False
    conditions: tuple[Comparison, ...] = ()  # a grounding counts only where all of them hold
    filters: Mapping[str, Formula] = field(default_factory=dict)  # by summation variable
    counted: frozenset[str] = frozenset()  # the summation variables that appear as |X|

    @property
    def source(self) -> str:
        return self.place.source

    @property
    def line(self) -> int:
        return self.place.line

    @property
    def hard(self) -> bool:
        return math.isinf(self.weight)

    @property
    def atoms(self) -> tuple[Atom, ...]:
        """Every atom that the rule uses, those in filters included."""
        in_filters = (leaf for formula in self.filters.values() for leaf in leaves(formula))
        return (*self.terms, *(leaf for leaf in in_filters if isinstance(leaf, Atom)))

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for atom in self.terms for name in atom.variables))

    @property
    def constants(self) -> tuple[str, ...]:
        """The quoted constants in its atoms, comparisons and filters."""
        parts = (*self.terms, *self.conditions, *self.filters.values())
        terms = (term for part in parts for leaf in leaves(part) for term in leaf.arguments)
        return tuple(dict.fromkeys(term for term in terms if isinstance(term, str)))

    def __str__(self) -> str:
        return f"{self.text}  ({self.source}, line {self.line})"

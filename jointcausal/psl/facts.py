"""Predicates as callers declare them, and the same in integer codes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from jointcausal.errors import InputError, suggestion
from jointcausal.psl.index import Index
from jointcausal.psl.syntax import Atom, Rule
from jointcausal.psl.tokens import quote


@dataclass(frozen=True, eq=False)
class Predicate:
    """A predicate and its listed atoms. It is open if it has `targets`, even an empty frame, else closed.

    observed       `arity` columns of arguments, then optionally one of values in [0, 1] (default 1).
    targets        `arity` columns of arguments: the atoms to infer. A value after them is ignored.
    symmetric      the last two arguments commute: list each unordered pair once, in either order.
    unlisted_zero  an unlisted atom is 0, in arithmetic rules too, where it would otherwise be an error (open
                   predicates) or yield no grounding. The rules that use it also keep their violated
                   groundings that hold no target. A variable that only its sums bind ranges over the
                   categories of its targets' column, or failing those over the constants listed there.
    integers       positions of the arguments that `%` orders as whole numbers rather than as text.
    natural        `%` orders all constants as people do: 2 before 10, and "visit 2" before "visit 10".

    Arguments are compared as text. Categorical columns that share one dtype are the fastest input.
    """

    name: str
    arity: int
    observed: pd.DataFrame | None = None
    targets: pd.DataFrame | None = None
    symmetric: bool = False
    unlisted_zero: bool = False
    integers: tuple[int, ...] = ()
    natural: bool = False

    @property
    def zero_if_unlisted(self) -> bool:
        return self.targets is None or self.unlisted_zero


class Relation:
    """A predicate's listed atoms, in both orders if it is symmetric.

    `value` is 0 for a target and `variable` is -1 for an observation. Both end with an extra entry that
    stands for any unlisted atom, so that row -1 can be read like the others.
    """

    def __init__(self, columns: Sequence[np.ndarray], value: np.ndarray, variable: np.ndarray, constants: int) -> None:
        self.columns = columns
        self.value = np.append(value, 0.0)
        self.variable = np.append(variable, -1).astype(np.int32)
        self.constants = constants
        self._indexes: dict[tuple[int, ...], Index] = {}

    def __len__(self) -> int:
        return len(self.value) - 1

    def index(self, positions: tuple[int, ...]) -> Index:
        if positions not in self._indexes:
            self._indexes[positions] = Index([self.columns[i] for i in positions], len(self), self.constants)
        return self._indexes[positions]

    def find(self, arguments: Sequence[np.ndarray]) -> np.ndarray:
        """The row of each atom, or -1."""
        return self.index(tuple(range(len(self.columns)))).find(arguments)

    def take(self, rows: np.ndarray) -> "Relation":
        columns = [column[rows] for column in self.columns]
        return Relation(columns, self.value[rows], self.variable[rows], self.constants)

    @cached_property
    def nonzero(self) -> "Relation":
        """Without the atoms observed to be 0."""
        rows = np.flatnonzero((self.value > 0) | (self.variable >= 0))
        return self if len(rows) == len(self) else self.take(rows)


class Database:
    """Every predicate as a relation over one numbering of the constants, those in the rules included."""

    def __init__(self, predicates: Sequence[Predicate], rules: Sequence[Rule]) -> None:
        self.predicates: dict[str, Predicate] = {}
        self.relations: dict[str, Relation] = {}
        self.offsets: dict[str, int] = {}
        self.size = 0
        self.codes: dict[str, int] = {}
        self._recodings: dict[int, tuple[object, np.ndarray]] = {}
        for predicate in predicates:
            _check_shape(predicate)
            if self.predicates.setdefault(predicate.name.upper(), predicate) is not predicate:
                raise InputError(f"predicate {predicate.name} is declared twice (case is ignored)")
        encoded = [(self._encode(p, p.observed), self._encode(p, p.targets)) for p in predicates]
        for rule in rules:
            self._admit(rule)
        self.constants = list(self.codes)
        for predicate, (observed, targets) in zip(predicates, encoded, strict=True):
            self.relations[predicate.name.upper()] = self._relate(predicate, observed, targets)

    def predicate(self, atom: Atom) -> Predicate:
        return self.predicates[atom.predicate.upper()]

    def relation(self, atom: Atom) -> Relation:
        return self.relations[atom.predicate.upper()]

    def spell(self, name: str, codes: Sequence[int]) -> str:
        return f"{name}({', '.join(quote(self.constants[code]) for code in codes)})"

    def categories(self, atom: Atom, position: int) -> np.ndarray:
        """The constants declared, by a categorical column, for an open `unlisted_zero` predicate."""
        predicate = self.predicate(atom)
        if predicate.unlisted_zero and predicate.targets is not None:
            dtype = predicate.targets.dtypes.iloc[position]
            if isinstance(dtype, pd.CategoricalDtype):
                return self._recode(dtype.categories)
        return np.empty(0, np.int32)

    @cached_property
    def text_ranks(self) -> np.ndarray:
        natural = any(predicate.natural for predicate in self.predicates.values())
        keys: Any = list(map(_natural, self.constants, self.numbers)) if natural else self.constants
        return np.argsort(sorted(range(len(keys)), key=keys.__getitem__))

    @cached_property
    def numbers(self) -> np.ndarray:
        return pd.to_numeric(pd.Series(self.constants), errors="coerce").to_numpy(float)

    def _admit(self, rule: Rule) -> None:
        """Check a rule's atoms against the declarations, and number its constants."""
        for atom in rule.atoms:
            if atom.predicate.upper() not in self.predicates:
                names = [p.name for p in self.predicates.values()]
                hint = suggestion(atom.predicate, names) or f" There are: {', '.join(names[:30])}."
                raise atom.place.error(f"unknown predicate {atom.predicate}.{hint}")
            arity = self.predicate(atom).arity
            if atom.arity != arity:
                raise atom.place.error(f"{atom.predicate} takes {arity} argument{'s' * (arity != 1)}, not {atom.arity}")
        for atom in rule.atoms[len(rule.terms) :]:
            if self.predicate(atom).targets is not None:
                raise atom.place.error(f"a filter may use only closed predicates, and {atom.predicate} is open")
        for constant in rule.constants:
            self.codes.setdefault(constant, len(self.codes))

    def _recode(self, distinct: pd.Index | ExtensionArray) -> np.ndarray:
        if id(distinct) not in self._recodings:
            codes = [self.codes.setdefault(_as_text(value), len(self.codes)) for value in distinct.tolist()]
            self._recodings[id(distinct)] = (
                distinct,
                np.array(codes, np.int32),
            )  # held, so its id stays its own
        return self._recodings[id(distinct)][1]

    def _encode(self, predicate: Predicate, frame: pd.DataFrame | None) -> list[np.ndarray]:
        if frame is None:
            return [np.empty(0, np.int32)] * predicate.arity
        columns = []
        for _, (_, column) in zip(range(predicate.arity), frame.items(), strict=False):
            if isinstance(values := column.array, pd.Categorical):
                codes, distinct = values.codes, values.categories
            else:
                codes, distinct = values.factorize()
            if len(codes) and codes.min() < 0:
                raise InputError(f"{predicate.name}: row {codes.argmin() + 1} lacks an argument")
            columns.append(self._recode(distinct)[codes])
        return columns

    def _relate(self, predicate: Predicate, observed: list[np.ndarray], targets: list[np.ndarray]) -> Relation:
        count = len(targets[0])
        columns = [np.concatenate(pair) for pair in zip(observed, targets, strict=True)]
        value = np.concatenate([truth_values(predicate, predicate.observed), np.zeros(count)])
        variable = np.concatenate([np.full(len(observed[0]), -1), self.size + np.arange(count)])
        if predicate.targets is not None:
            self.offsets[predicate.name] = self.size
        self.size += count
        relation = Relation(columns, value, variable, len(self.codes))
        self._refuse_repeats(predicate, relation, relation.find(columns), np.arange(len(value)))
        return self._mirror(predicate, relation) if predicate.symmetric else relation

    def _mirror(self, predicate: Predicate, relation: Relation) -> Relation:
        swapped = [*relation.columns[:-2], relation.columns[-1], relation.columns[-2]]
        twins = relation.find(swapped)
        listed, new = np.flatnonzero(twins >= 0), np.flatnonzero(twins < 0)
        same = (relation.value[twins[listed]] == relation.value[listed]) & (
            relation.variable[twins[listed]] == relation.variable[listed]
        )
        self._refuse_repeats(predicate, relation, twins[listed[~same]], listed[~same])
        rows = np.concatenate([np.arange(len(relation)), new])
        columns = [np.concatenate([a, b[new]]) for a, b in zip(relation.columns, swapped, strict=True)]
        return Relation(columns, relation.value[rows], relation.variable[rows], relation.constants)

    def _refuse_repeats(self, predicate: Predicate, relation: Relation, found: np.ndarray, rows: np.ndarray) -> None:
        for at in np.flatnonzero(found != rows)[:1]:
            atom = self.spell(predicate.name, [column[rows[at]] for column in relation.columns])
            mixed = (relation.variable[rows[at]] < 0) != (relation.variable[found[at]] < 0)
            how = "both as an observation and as a target" if mixed else "twice"
            raise InputError(f"{atom} is listed {how}" + ", counting either order" * predicate.symmetric)


def truth_values(predicate: Predicate, frame: pd.DataFrame | None) -> np.ndarray:
    """The column after the arguments, or ones if there is none."""
    if frame is None or frame.shape[1] == predicate.arity:
        return np.ones(0 if frame is None else len(frame))
    given = frame.iloc[:, predicate.arity]
    numeric = given if given.dtype == float else pd.to_numeric(given.astype(object), errors="coerce")
    values = numeric.to_numpy(float, na_value=np.nan)
    for row in np.flatnonzero(~((values >= 0) & (values <= 1)))[:1]:
        raise InputError(f"{predicate.name}: row {row + 1} has the value {given.iloc[row]}, not a number in [0, 1]")
    return values


def _as_text(constant: object) -> str:
    """Whole numbers read alike in a column of floats and in one of integers."""
    return str(int(constant) if isinstance(constant, float) and constant.is_integer() else constant)


def _check_shape(predicate: Predicate) -> None:
    if not isinstance(predicate, Predicate):
        raise InputError(f"predicates must be a list of Predicate, and it holds a {type(predicate).__name__}")
    name, arity = predicate.name, predicate.arity
    if arity < 1 + predicate.symmetric:
        raise InputError(f"{name} needs at least {'two arguments' if predicate.symmetric else 'one argument'}")
    for role, frame in (("observed", predicate.observed), ("targets", predicate.targets)):
        if frame is not None and not isinstance(frame, pd.DataFrame):
            raise InputError(f"{name}: {role} must be a DataFrame, not {type(frame).__name__}")
        if frame is not None and not arity <= frame.shape[1] <= arity + 1:
            raise InputError(f"{name}: {role} has {frame.shape[1]} columns, not {arity} arguments and perhaps a value")


def natural_key(text: str) -> tuple[list[Any], str]:
    """Sorts X2 before X10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d{1,18})", text.casefold()))], text


def _natural(text: str, number: float) -> tuple[bool, float, Any]:
    """Numbers by their value, and then words."""
    return bool(np.isnan(number)), float(np.nan_to_num(number)), natural_key(text)

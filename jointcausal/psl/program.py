"""A ground program: hinge-loss potentials in flat arrays, each traceable to its rule and constants."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from jointcausal.psl.syntax import Rule
from jointcausal.psl.tokens import quote, template

SLACK = 1e-9  # rounding error in a sum of truth values


@dataclass(frozen=True, eq=False, repr=False)
class GroundProgram:
    """Potential j holds the terms `indptr[j]:indptr[j + 1]`, each variable at most once. Its distance is

        max(0, constant[j] + sum(coefficient * values[variable]))

    and it costs `weight[j]` times that, or times its square. An infinite weight demands a distance of 0.
    An equality is two opposite potentials. Potentials that no values can violate are left out. One that
    has no term is a violated grounding of a rule over an `unlisted_zero` predicate.
    """

    size: int  # variables, numbered by predicate and then in the order of its targets
    offsets: Mapping[str, int]  # the first variable of each open predicate
    indptr: np.ndarray
    variable: np.ndarray
    coefficient: np.ndarray
    constant: np.ndarray
    weight: np.ndarray
    squared: np.ndarray
    rule: np.ndarray  # positions in `rules`
    rules: Sequence[Rule]
    grounding: np.ndarray  # rows in the rule's entry of `substitutions`
    substitutions: Sequence[np.ndarray]  # for each rule, positions in `constants` by grounding and variable
    constants: Sequence[str]

    def __len__(self) -> int:
        return len(self.constant)

    def __repr__(self) -> str:
        return f"<GroundProgram: {len(self):,} potentials over {self.size:,} variables>"

    @cached_property
    def hard(self) -> np.ndarray:
        return np.isinf(self.weight)

    @cached_property
    def owner(self) -> np.ndarray:
        """The potential of each term."""
        return np.repeat(np.arange(len(self)), np.diff(self.indptr))

    def distances(self, values: ArrayLike) -> np.ndarray:
        """How far each potential is from being satisfied."""
        terms = self.coefficient * np.asarray(values, float)[self.variable]
        return np.maximum(self.constant + row_sums(self.indptr, terms), 0)

    def losses(self, values: ArrayLike) -> np.ndarray:
        """What each potential costs. Hard ones cost nothing here: see `distances`."""
        distances = self.distances(values)
        return np.where(self.hard, 0, self.weight) * np.where(self.squared, distances**2, distances)

    def objective(self, values: ArrayLike) -> float:
        return float(self.losses(values).sum())

    def impossible(self) -> np.ndarray:
        """The hard potentials that no values can satisfy, even when taken alone."""
        return self._impossible

    @cached_property
    def _impossible(self) -> np.ndarray:
        suspects = np.flatnonzero(self.hard & (self.constant > SLACK))
        indptr, terms = select_rows(self.indptr, suspects)
        return suspects[self.constant[suspects] + row_sums(indptr, np.minimum(self.coefficient[terms], 0)) > SLACK]

    def subset(self, potentials: ArrayLike) -> "GroundProgram":
        """The program of some potentials, given as positions or a mask, over the same variables."""
        kept = np.asarray(potentials)
        kept = np.flatnonzero(kept) if kept.dtype == bool else kept.astype(np.int64)
        indptr, terms = select_rows(self.indptr, kept)
        return replace(
            self,
            indptr=indptr,
            variable=self.variable[terms],
            coefficient=self.coefficient[terms],
            constant=self.constant[kept],
            weight=self.weight[kept],
            squared=self.squared[kept],
            rule=self.rule[kept],
            grounding=self.grounding[kept],
        )

    def describe(self, potentials: ArrayLike) -> list[str]:
        """The rule text of the potentials at these positions, with constants in place of the variables."""
        potentials = np.asarray(potentials, np.int64)
        rules = self.rule[potentials]
        texts = np.empty(len(potentials), object)
        for position in np.unique(rules):
            rule, chosen = self.rules[position], rules == position
            fill = template(rule.text, {name: i for i, name in enumerate(rule.variables)}).format
            codes = self.substitutions[position][self.grounding[potentials[chosen]]]
            used, inverse = np.unique(codes, return_inverse=True)
            quoted = np.array([quote(self.constants[code]) for code in used], object)
            texts[chosen] = [fill(*row) for row in quoted[inverse.reshape(codes.shape)].tolist()]
        return texts.tolist()


def row_sums(indptr: np.ndarray, terms: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(indptr) - 1)
    filled = indptr[1:] > indptr[:-1]
    sums[filled] = np.add.reduceat(terms, indptr[:-1][filled])
    return sums


def pointers(lengths: np.ndarray) -> np.ndarray:
    indptr = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=indptr[1:])
    return indptr


def select_rows(indptr: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pointers of some rows on their own, and where their terms were."""
    lengths = indptr[rows + 1] - indptr[rows]
    selected = pointers(lengths)
    return selected, np.arange(selected[-1]) + np.repeat(indptr[rows] - selected[:-1], lengths)

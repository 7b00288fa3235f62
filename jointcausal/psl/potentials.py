"""Turn a batch of a rule's substitutions into hinge potentials."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from jointcausal.psl.join import Bindings
from jointcausal.psl.program import SLACK
from jointcausal.psl.query import Query
from jointcausal.psl.syntax import Atom, evaluate


class Block(NamedTuple):
    """Potentials of one rule: a length, constant and substitution for each, and their terms end to end."""

    lengths: np.ndarray
    constant: np.ndarray
    substitution: np.ndarray  # int32
    variable: np.ndarray  # int32
    coefficient: np.ndarray


class Batch:
    """The linear form of a rule under each of some substitutions, with observed atoms in the `constant`."""

    def __init__(self, query: Query, bindings: Bindings) -> None:
        self.query, self.bindings = query, bindings
        rule, count = query.rule, bindings.count
        summands = {atom: query.summands(atom, bindings) for atom in query.sums}
        sizes = {atom: np.bincount(owners, minlength=count) for atom, (owners, _) in summands.items()}
        counts = {
            name: query.count(atom, bindings) if query.counts_unlisted(atom) else size.astype(float)
            for atom, size in sizes.items()
            for name in rule.counted.intersection(atom.summed)
        }
        with np.errstate(all="ignore"):
            constant = evaluate(rule.constant, counts)
            scales = [evaluate(atom.coefficient, counts) for atom in rule.terms]
        # An empty sum is 0 whatever multiplies it. Elsewhere, dividing by a count of 0 voids the grounding.
        self.scales = [
            np.where(sizes[atom] > 0, scale, np.nan_to_num(np.sign(scale))) if atom.summed else scale
            for atom, scale in zip(rule.terms, scales, strict=True)
        ]
        defined = np.isfinite(constant + sum(self.scales) + np.zeros(count))
        if not defined.all():
            constant, *self.scales = (np.where(defined, part, 0) for part in (constant, *self.scales))
        self.constant = constant + np.zeros(count)
        self.rows = [None if atom.summed else query.rows(atom, bindings) for atom in rule.terms]
        self.owner, self.variable, self.coefficient = self._summed_terms(summands) if summands else self._plain_terms()

    def blocks(self) -> Iterator[Block]:
        """The potentials that some values would violate."""
        query, count = self.query, self.bindings.count
        lengths = np.bincount(self.owner, minlength=count)
        keeps_empty = any(query.database.predicate(atom).unlisted_zero for atom in query.rule.terms)
        for side in self._sides():
            kept = self._violable(side) & (keeps_empty | (lengths > 0))
            terms = kept[self.owner]
            rows = np.flatnonzero(kept)
            substitution = np.empty((len(rows), len(query.rule.variables)), np.int32)
            for position, name in enumerate(query.rule.variables):
                substitution[:, position] = self.bindings.columns[name][rows]
            yield Block(
                lengths[rows],
                side * self.constant[rows],
                substitution,
                self.variable[terms],
                side * self.coefficient[terms],
            )

    def wanted(self, position: int) -> Bindings:
        """The substitutions under which raising the unlisted atoms of one term could lower a distance.

        A sum wants its unlisted summands only if the listed ones cannot satisfy the grounding.
        """
        rows = self.rows[position]
        wanting = np.zeros(self.bindings.count, bool)
        for side in self._sides():
            short = self._extreme(side, np.minimum) > SLACK if rows is None else self._violable(side) & (rows < 0)
            wanting |= short & (side * self.scales[position] < 0)
        return self.bindings.take(np.flatnonzero(wanting))

    def _sides(self) -> tuple[float, ...]:
        return (1.0, -1.0) if self.query.rule.equality else (1.0,)

    def _extreme(self, side: float, pick: np.ufunc) -> np.ndarray:
        reach = np.bincount(self.owner, pick(side * self.coefficient, 0), self.bindings.count)
        return side * self.constant + reach

    def _violable(self, side: float) -> np.ndarray:
        return self._extreme(side, np.maximum) > SLACK

    def _plain_terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Without sums the terms fill a matrix, in which a repeated target is found column against column."""
        database = self.query.database
        columns = []
        for atom, scale, rows in zip(self.query.rule.terms, self.scales, self.rows, strict=True):
            relation = database.relation(atom)
            self.constant += scale * relation.value[rows]
            if database.predicate(atom).targets is not None:
                variable = relation.variable[rows]
                columns.append((relation, variable, np.where(variable >= 0, scale, 0.0)))
        for (relation, variable, scale), (other, again, extra) in combinations(columns, 2):
            if relation is other:
                same = np.flatnonzero(variable == again)
                scale[same] += extra[same]
                extra[same] = 0
        variables = np.empty((self.bindings.count, len(columns)), np.int32)
        coefficients = np.empty(variables.shape)
        for position, (_, variable, scale) in enumerate(columns):
            variables[:, position], coefficients[:, position] = variable, scale
        present = np.flatnonzero(coefficients.ravel() != 0)
        return present // max(len(columns), 1), variables.ravel()[present], coefficients.ravel()[present]

    def _summed_terms(
        self, summands: dict[Atom, tuple[np.ndarray, np.ndarray]]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        database, count = self.query.database, self.bindings.count
        keys, coefficients = [], []
        for atom, scale, rows in zip(self.query.rule.terms, self.scales, self.rows, strict=True):
            relation = self.query.sums[atom].relation if atom.summed else database.relation(atom)
            owners, rows = summands[atom] if rows is None else (np.arange(count), rows)
            scale = np.broadcast_to(scale, count)[owners]
            self.constant += np.bincount(owners, scale * relation.value[rows], count)
            variable = relation.variable[rows]
            keys.append((owners * database.size + variable)[variable >= 0])
            coefficients.append(scale[variable >= 0])
        distinct, inverse = np.unique(np.concatenate(keys), return_inverse=True)
        merged = np.bincount(inverse, np.concatenate(coefficients), len(distinct)).astype(float)
        present = np.abs(merged) > 1e-12 * np.bincount(inverse, np.abs(np.concatenate(coefficients)))
        owner, variable = np.divmod(distinct[present], max(database.size, 1))
        return owner, variable.astype(np.int32), merged[present]

"""Which substitutions a rule has, and the atoms that each of them reaches."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from jointcausal.psl.facts import Database, Relation
from jointcausal.psl.join import Bindings, Condition, Join, Pattern
from jointcausal.psl.syntax import Atom, Comparison, Formula, Rule, Term, Variable

_COMPARE = {"==": np.equal, "!=": np.not_equal, "<": np.less, ">=": np.greater_equal}


class Query:
    """One rule against the database. Its `joins` yield each substitution of the ordinary variables once."""

    def __init__(self, rule: Rule, database: Database) -> None:
        self.rule, self.database = rule, database
        self._domains: dict[str, Pattern] = {}
        self.sums = {atom: self._pattern(atom, database.relation(atom)) for atom in rule.terms if atom.summed}
        self.joins = [self._clause_join()] if rule.logical else self._arithmetic_joins()

    def arguments(self, terms: Sequence[Term], bindings: Bindings) -> list[np.ndarray]:
        return [
            bindings.columns[term.name]
            if isinstance(term, Variable)
            else np.full(bindings.count, self.database.codes[term], np.int32)
            for term in terms
        ]

    def rows(self, atom: Atom, bindings: Bindings) -> np.ndarray:
        """The atom's row in its relation under each substitution, or -1 where it is unlisted."""
        return self.database.relation(atom).find(self.arguments(atom.arguments, bindings))

    def summands(self, atom: Atom, bindings: Bindings) -> tuple[np.ndarray, np.ndarray]:
        """The listed summands that pass their filters, as (substitution, row of the sum's pattern)."""
        pattern = self.sums[atom]
        index, groups = pattern.probe(bindings)
        owners, rows = index.members(groups)
        if any(name in self.rule.filters for name in atom.summed):
            kept = self.passes(atom, pattern.extend(bindings, owners, rows))
            owners, rows = owners[kept], rows[kept]
        return owners, rows

    def passes(self, atom: Atom, bindings: Bindings) -> np.ndarray:
        filters = (self.holds(self.rule.filters[name], bindings) for name in atom.summed if name in self.rule.filters)
        return reduce(np.logical_and, filters, np.ones(bindings.count, bool))

    def breadth(self, bindings: Bindings) -> np.ndarray:
        """How many atoms each substitution reaches before filtering."""
        total = np.full(bindings.count, len(self.rule.terms) - len(self.sums))
        for atom, pattern in self.sums.items():
            index, groups = pattern.probe(bindings)
            total += index.sizes[groups]
            if self.counts_unlisted(atom):
                total += sum(len(self.domain(name).relation) for name in atom.summed if name in self.rule.filters)
        return total

    def holds(self, formula: Formula, bindings: Bindings) -> np.ndarray:
        if isinstance(formula, Atom):
            return self.database.relation(formula).value[self.rows(formula, bindings)] > 0
        if isinstance(formula, Comparison):
            left, right = self.arguments(formula.arguments, bindings)
            if formula.operator in ("<", ">="):
                order = self.database.numbers if self._is_numeric(formula) else self.database.text_ranks
                left, right = order[left], order[right]
            return _COMPARE[formula.operator](left, right)
        parts = [self.holds(part, bindings) for part in formula.parts]
        if formula.operator == "!":
            return ~parts[0]
        return reduce(np.logical_and if formula.operator == "&" else np.logical_or, parts)

    def domain(self, name: str) -> Pattern:
        """Every constant that a variable can take in any atom that has it."""
        if name not in self._domains:
            pieces = []
            for atom in self.rule.terms:
                names = [term.name if isinstance(term, Variable) else None for term in atom.arguments]
                if name in names:
                    pattern = self._pattern(atom, self.database.relation(atom))
                    pieces.append(pattern.relation.columns[pattern.variables.index(name)])
                    pieces.append(self.database.categories(atom, names.index(name)))
            self._domains[name] = Pattern(self._plain([np.unique(np.concatenate(pieces))]), (name,))
        return self._domains[name]

    def count(self, atom: Atom, bindings: Bindings) -> np.ndarray:
        """How many summands, listed or not, pass the filters of a sum in which unlisted atoms are 0."""
        total = np.ones(bindings.count)
        for name in atom.summed:
            domain = self.domain(name)
            if name in self.rule.filters:
                index, groups = domain.probe(bindings)
                owners, rows = index.members(groups)
                passing = self.holds(self.rule.filters[name], domain.extend(bindings, owners, rows))
                total *= np.bincount(owners[passing], minlength=bindings.count)
            else:
                total *= len(domain.relation)
        return total

    def counts_unlisted(self, atom: Atom) -> bool:
        counted = not self.rule.counted.isdisjoint(atom.summed)
        return counted and self.database.predicate(atom).zero_if_unlisted

    def _is_numeric(self, comparison: Comparison) -> bool:
        terms = (
            atom.arguments[position] for atom in self.rule.terms for position in self.database.predicate(atom).integers
        )
        return any(isinstance(term, Variable) and term.name in comparison.variables for term in terms)

    def _clause_join(self) -> Join:
        conditions = [Condition(c.variables, partial(self.holds, c)) for c in self.rule.conditions]
        # As a relation, an equality spares the join a product of its two sides.
        equal = [c.variables for c in self.rule.conditions if c.operator == "==" and len(set(c.variables)) == 2]
        patterns = [
            Pattern(self._plain([np.arange(len(self.database.constants), dtype=np.int32)] * 2), pair) for pair in equal
        ]
        for atom in self.rule.terms:
            relation = self.database.relation(atom)
            if atom.sign < 0:
                patterns.append(self._pattern(atom, relation.nonzero))
            elif relation.value.max() == 1:
                conditions.append(Condition(atom.variables, partial(self._below_one, atom)))
        return Join(patterns, conditions)

    def _below_one(self, atom: Atom, bindings: Bindings) -> np.ndarray:
        return self.database.relation(atom).value[self.rows(atom, bindings)] < 1

    def _arithmetic_joins(self) -> list[Join]:
        """Join all atoms but those that are 0 where unlisted, of which any one may supply the variables."""
        optional = [atom for atom in self.rule.terms if self.database.predicate(atom).unlisted_zero]
        required = [self._ordinary_pattern(atom) for atom in self.rule.terms if atom not in optional]
        bound = {name for pattern in required for name in pattern.variables}
        drivers = [atom for atom in optional if not atom.summed and not bound >= set(atom.variables)]
        if not drivers:
            return [Join(self._completed(required))]
        return [
            Join(
                self._completed([*required, self._ordinary_pattern(driver)]),
                [Condition(atom.variables, partial(self._unlisted, atom)) for atom in drivers[:earlier]],
            )
            for earlier, driver in enumerate(drivers)
        ]

    def _unlisted(self, atom: Atom, bindings: Bindings) -> np.ndarray:
        return self.rows(atom, bindings) < 0

    def _completed(self, patterns: list[Pattern]) -> list[Pattern]:
        bound = {name for pattern in patterns for name in pattern.variables}
        return patterns + [self.domain(name) for name in self.rule.variables if name not in bound]

    def _ordinary_pattern(self, atom: Atom) -> Pattern:
        """The distinct values that an atom's listed rows give to its ordinary variables."""
        if not atom.summed:
            return self._pattern(atom, self.database.relation(atom))
        pattern = self.sums[atom]
        kept = tuple(pattern.variables.index(name) for name in atom.variables)
        index = pattern.relation.index(kept)
        distinct = pattern.relation.take(index.order[index.starts[index.sizes > 0]])
        distinct.columns = [distinct.columns[position] for position in kept]
        return Pattern(distinct, atom.variables)

    def _pattern(self, atom: Atom, relation: Relation) -> Pattern:
        """The rows that agree with the atom's constants and repeated variables."""
        first: dict[str, int] = {}
        tests = []
        for position, (term, column) in enumerate(zip(atom.arguments, relation.columns, strict=True)):
            if isinstance(term, str):
                tests.append(column == self.database.codes[term])
            elif first.setdefault(term.name, position) != position:
                tests.append(column == relation.columns[first[term.name]])
        if tests:
            relation = relation.take(np.flatnonzero(reduce(np.logical_and, tests)))
            relation.columns = [relation.columns[position] for position in first.values()]
        return Pattern(relation, tuple(first))

    def _plain(self, columns: list[np.ndarray]) -> Relation:
        count = len(columns[0])
        return Relation(columns, np.ones(count), np.full(count, -1), len(self.database.constants))

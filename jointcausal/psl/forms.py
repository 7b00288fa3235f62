"""Bring both kinds of rule into the one linear form of `Rule`, and check their variables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from jointcausal.errors import suggestion
from jointcausal.psl.syntax import (
    MAX_NUMBER,
    Atom,
    Coefficient,
    Comparison,
    Connective,
    Formula,
    Operation,
    Place,
    Rule,
    leaves,
)

MAX_DEPTH = 50
MAX_ATOMS = 100


def bounded(number: float, place: Place) -> float:
    if not abs(number) <= MAX_NUMBER:
        raise place.error(f"a number may be at most {MAX_NUMBER:g} in size")
    return number


def combine(function: np.ufunc, left: Coefficient, right: Coefficient, place: Place) -> Coefficient:
    if function is np.divide and right == 0:
        raise place.error("division by zero")
    if isinstance(left, float) and isinstance(right, float):
        with np.errstate(over="ignore"):
            return bounded(float(function(left, right)), place)
    depth = 1 + max(getattr(left, "depth", 0), getattr(right, "depth", 0))
    if depth > 4 * MAX_DEPTH:
        raise place.error("too many operations in one coefficient")
    return Operation(function, left, right, depth)


@dataclass(frozen=True)
class Linear:
    """A constant plus atoms with coefficients."""

    constant: Coefficient
    atoms: tuple[Atom, ...] = ()

    def plus(self, other: "Linear", place: Place) -> "Linear":
        return Linear(combine(np.add, self.constant, other.constant, place), self.atoms + other.atoms)

    def times(self, other: "Linear", place: Place) -> "Linear":
        if self.atoms and other.atoms:
            raise place.error("atoms cannot be multiplied together")
        scaled, factor = (other, self) if other.atoms else (self, other)
        return scaled._scale(np.multiply, factor.constant, place)

    def over(self, other: "Linear", place: Place) -> "Linear":
        if other.atoms:
            raise place.error("cannot divide by an atom")
        return self._scale(np.divide, other.constant, place)

    def _scale(self, function: np.ufunc, by: Coefficient, place: Place) -> "Linear":
        atoms = (replace(a, coefficient=combine(function, a.coefficient, by, place)) for a in self.atoms)
        constant = 0.0 if self.atoms and self.constant == 0 else combine(function, self.constant, by, place)
        return Linear(constant, tuple(atoms))


def inequality(rule: Rule, left: Linear, relation: str, right: Linear) -> Rule:
    smaller, larger = (right, left) if relation == ">=" else (left, right)
    excess = smaller.plus(larger.times(Linear(-1.0), rule.place), rule.place)
    if not excess.atoms:
        raise rule.place.error("the rule has no atom")
    terms = tuple(
        replace(atom, sign=-int(np.sign(atom.coefficient)))
        if isinstance(atom.coefficient, float) and relation != "="
        else atom
        for atom in excess.atoms
    )
    return replace(rule, terms=terms, constant=excess.constant, equality=relation == "=")


def clause(rule: Rule, body: Formula | None, head: Formula) -> Rule:
    """The Lukasiewicz distance of `body -> head`: 1 - |N| + sum(N) - sum(P)."""
    # A grounding is violated when its body literals are true and its head literals false.
    violating = [*_literals(body, "&")] if body else []
    violating += [(leaf, not plain) for leaf, plain in _literals(head, "|")]
    terms = tuple(
        replace(leaf, coefficient=1.0 if true else -1.0, sign=-1 if true else 1)
        for leaf, true in violating
        if isinstance(leaf, Atom)
    )
    conditions = (leaf if true else leaf.opposite() for leaf, true in violating if isinstance(leaf, Comparison))
    constant = 1.0 - sum(atom.sign < 0 for atom in terms)
    return replace(rule, logical=True, terms=terms, constant=constant, conditions=tuple(conditions))


def _literals(formula: Formula, joiner: str, plain: bool = True) -> Iterator[tuple[Atom | Comparison, bool]]:
    if not isinstance(formula, Connective):
        yield formula, plain
    elif formula.operator == "!":
        if len(list(leaves(formula))) > 1:
            raise formula.place.error("negation applies to one atom, not to a group")
        yield from _literals(formula.parts[0], joiner, not plain)
    elif formula.operator == joiner:
        for part in formula.parts:
            yield from _literals(part, joiner)
    else:
        side = "body" if joiner == "&" else "head"
        raise formula.place.error(f"a rule's {side} joins atoms with {joiner} only; write two rules")


def check_variables(rule: Rule, counted: Mapping[str, Place]) -> None:
    if not 0 < len(rule.atoms) <= MAX_ATOMS:
        raise rule.place.error(f"a rule has 1 to {MAX_ATOMS} atoms, and this one has {len(rule.atoms)}")
    summed: list[str] = []
    for atom in rule.terms:
        for name in atom.summed:
            if rule.logical:
                raise atom.place.error(f"+{name} sums, which only an arithmetic rule can do")
            if name in summed or name in rule.variables:
                raise atom.place.error(f"the summation variable {name} may appear only once")
            summed.append(name)
    for name, place in counted.items():
        if name not in summed:
            raise place.error(f"|{name}| counts summands, but no atom sums over +{name}")
    if rule.logical:
        _check_clause(rule)
    for name, formula in rule.filters.items():
        for leaf in leaves(formula):
            if isinstance(leaf, Atom) and leaf.summed:
                raise leaf.place.error("a filter cannot sum")
            _check_bound(leaf, [name, *rule.variables], f"a filter may use {name} and the rule's ordinary variables")


def _check_clause(rule: Rule) -> None:
    bound = [name for atom in rule.terms if atom.sign < 0 for name in atom.variables]
    advice = "it must occur in a plain atom of the body or a negated atom of the head"
    if len(rule.terms) == 1:
        advice += ", and a prior in favour of an atom is written as `weight: Name(X) = 1`"
    literals: tuple[Atom | Comparison, ...] = (*rule.terms, *rule.conditions)
    for leaf in literals:
        _check_bound(leaf, bound, advice)


def _check_bound(leaf: Atom | Comparison, bound: list[str], advice: str) -> None:
    for name in leaf.variables:
        if name not in bound:
            raise leaf.place.error(f"unbound variable {name}: {advice}.{suggestion(name, bound)}")

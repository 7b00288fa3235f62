"""A run's rules and facts, checked against each other and against the table before any heavy work."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress

import pandas as pd

from jointcausal.errors import InputError, suggestion
from jointcausal.problem import Problem
from jointcausal.psl import Predicate, Rule, parse
from jointcausal.psl.facts import Database
from jointcausal.psl.syntax import Atom, Comparison, Variable, leaves
from jointcausal.reasoning.predicates import HIDDEN, INFERRED, LAGGED, OBSERVED, Builtin, inferred_by, rule_file
from jointcausal.shipped import shipped
from jointcausal.table import clean_facts

_KNOWLEDGE = """
KnowledgeRequires(A, B) -> Causes(A, B) .
KnowledgeForbids(A, B) -> !Causes(A, B) .
"""
_NO_ATOMS = pd.DataFrame(columns=range(2))
Slot = tuple[str, int]  # a predicate in upper case, and the position of an argument


@dataclass(frozen=True, eq=False)
class Rulebook:
    """The rules are the method's (or those that replace them), the extra ones, and two for the knowledge."""

    problem: Problem
    builtins: Mapping[str, Builtin]
    rules: tuple[Rule, ...]
    by_user: tuple[bool, ...]  # false for the knowledge and the method's own rules, also if copied or reweighted
    facts: tuple[Predicate, ...]

    def uses(self, predicate: str) -> bool:
        return any(mentions(rule, [predicate]) for rule in self.rules)

    def only(self, kept: Iterable[object]) -> "Rulebook":
        """With the rules for which `kept` is true."""
        flags = list(kept)
        return replace(self, rules=tuple(compress(self.rules, flags)), by_user=tuple(compress(self.by_user, flags)))


def mentions(rule: Rule, predicates: Iterable[str]) -> bool:
    return not {atom.predicate.upper() for atom in rule.atoms}.isdisjoint(map(str.upper, predicates))


def read_rules(problem: Problem, method: str) -> Rulebook:
    """Parse and check everything that the user wrote. Faults are `InputError`s with a place."""
    own = _parsed(shipped(rule_file(method)).read_text(encoding="utf-8"), rule_file(method))
    knowledge, auto = _parsed(_KNOWLEDGE, "the knowledge"), method != "pc-psl"
    rules = own if problem.rules is None else _parsed(problem.rules.text, problem.rules.source, auto)
    if problem.rules is not None and not rules:
        raise InputError(f"{problem.rules.source} holds no rule.")
    if problem.extra_rules is not None:
        rules += _parsed(problem.extra_rules.text, problem.extra_rules.source, auto)
    rules += knowledge

    builtins = inferred_by(method) | OBSERVED[method]
    arities = _arities(problem, rules, builtins)
    _check_atoms(rules, builtins, arities)
    names = (*problem.table.names[: problem.columns], *problem.set_aside)
    slots = _column_slots(rules, builtins)
    for rule in rules:
        _check_constants(rule, slots, names)
        _check_variables(rule, slots, names)
    facts = []
    for name, arity in arities.items():
        positions = [position for position in range(arity) if (name.upper(), position) in slots]
        atoms = clean_facts(problem.facts[name], name, arity, names, positions)
        facts.append(Predicate(name, arity, atoms, unlisted_zero=True, natural=True))
    if problem.timeless:
        rules = tuple(rule for rule in rules if not mentions(rule, LAGGED))
    timed = [rule for rule in rules if "Lagged" in builtins and mentions(rule, LAGGED)]
    if timed and problem.sampling.steps is None:
        raise timed[0].place.error("Lagged needs rows in time. Name the time, or pass time=True.")
    known = {_clause(rule) for rule in own + knowledge}
    return Rulebook(
        problem,
        builtins,
        rules,
        tuple(_clause(rule) not in known or math.isnan(rule.weight) for rule in rules),
        tuple(facts),
    )


@lru_cache(maxsize=16)
def _parsed(text: str, source: str, auto: bool = False) -> tuple[Rule, ...]:
    return tuple(parse(text, source, auto))


def _clause(rule: Rule) -> tuple[object, ...]:
    return rule.terms, rule.constant, rule.conditions, rule.hard


def _arities(problem: Problem, rules: Sequence[Rule], builtins: Mapping[str, Builtin]) -> dict[str, int]:
    """The number of arguments of each of the user's predicates, as the rules first use it."""
    used = {atom.predicate.upper(): atom for rule in reversed(rules) for atom in reversed(rule.atoms)}
    taken = {name.upper() for name in builtins}
    for name in problem.facts:
        if name.upper() in taken:
            raise InputError(f"facts: {name} is a built-in predicate, so give these facts another name.")
        if name.upper() not in used:
            free = [atom.predicate for key, atom in used.items() if key not in taken]
            hint = suggestion(name, free) or f" Add one with extra_rules, such as '5: {name}(A, B) -> Causes(A, B)'."
            raise InputError(f"facts: no rule uses {name}.{hint}")
    return {name: used[name.upper()].arity for name in problem.facts}


def _check_atoms(rules: Sequence[Rule], builtins: Mapping[str, Builtin], arities: Mapping[str, int]) -> None:
    declared = [Predicate(name, arity) for name, arity in arities.items()]
    for name, builtin in builtins.items():
        targets = _NO_ATOMS if name in INFERRED | HIDDEN | LAGGED else None
        declared.append(Predicate(name, builtin.arity, targets=targets))
    names = {predicate.name.upper(): predicate.name for predicate in declared}
    for atom in (atom for rule in rules for atom in rule.atoms):
        if atom.predicate.upper() not in names:
            raise atom.place.error(
                f"unknown predicate {atom.predicate}.{suggestion(atom.predicate, names.values())} "
                f"There are {', '.join(names.values())}; any other needs facts."
            )
    Database(declared, rules)  # checks the arities, and that filters use no inferred predicate


def _arguments(rule: Rule) -> Iterator[tuple[Slot, Variable | str, Atom]]:
    for atom in rule.atoms:
        for position, term in enumerate(atom.arguments):
            yield (atom.predicate.upper(), position), term, atom


def _column_variables(rule: Rule, slots: set[Slot]) -> set[str]:
    return {term.name for slot, term, _ in _arguments(rule) if slot in slots and isinstance(term, Variable)}


def _column_slots(rules: Sequence[Rule], builtins: Mapping[str, Builtin]) -> set[Slot]:
    """The arguments that hold column names: the built-in ones, and any that share a variable with such."""
    slots = {
        (name.upper(), position)
        for name, builtin in builtins.items()
        for position, letter in enumerate(builtin.arguments.split(", "))
        if letter != "S"
    }
    before = 0
    while len(slots) > before:
        before = len(slots)
        for rule in rules:
            columns = _column_variables(rule, slots)
            slots |= {slot for slot, term, _ in _arguments(rule) if isinstance(term, Variable) and term.name in columns}
    return slots


def _check_constants(rule: Rule, slots: set[Slot], names: Sequence[str]) -> None:
    columns = _column_variables(rule, slots)
    named = [(term, atom.place) for slot, term, atom in _arguments(rule) if slot in slots]
    for part in (*rule.conditions, *rule.filters.values()):
        for leaf in leaves(part):
            if isinstance(leaf, Comparison) and leaf.operator in ("==", "!=") and columns & set(leaf.variables):
                named += [(term, leaf.place) for term in leaf.arguments]
    for term, place in named:
        if isinstance(term, str) and term not in names:
            raise place.error(f"there is no column {term!r}.{suggestion(term, names)}")


def _check_variables(rule: Rule, slots: set[Slot], names: Sequence[str]) -> None:
    """A column's name without quotes would stand for every column."""
    parts: list[Atom | Comparison] = [*rule.atoms, *rule.conditions]
    uses = Counter(term.name for part in parts for term in part.arguments if isinstance(term, Variable))
    spelt = {name.casefold(): name for name in names}
    for slot, term, atom in _arguments(rule):
        word = term.name if isinstance(term, Variable) and slot in slots else ""
        if len(word) > 1 and uses[word] == 1 and (name := spelt.get(word.casefold())):
            raise atom.place.error(f"{word} without quotes stands for any column. For that column, write '{name}'")

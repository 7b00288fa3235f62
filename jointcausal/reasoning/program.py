"""The rules, grounded over candidate pairs of columns.

book = read_rules(problem, "cn-psl")
pairs = candidates(book, screened_pairs)
causal = ground_rules(book, pairs, evidence)
solution = solve(causal.program)
adjacent, forward, backward = causal.layout.split(solution.values)
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.graph.pairs import (
    NO_PAIRS,
    distinct_pairs,
    with_reverses,
)
from jointcausal.psl import GroundProgram, Predicate, Rule, ground, wanted_atoms
from jointcausal.reasoning.lagged import lagged_atoms, lagged_pairs, over_all_pairs
from jointcausal.reasoning.layout import Layout, Roles
from jointcausal.reasoning.predicates import HIDDEN, INFERRED, LAGGED
from jointcausal.reasoning.rulebook import Rulebook

_ROLES = np.array(["Adj", "forward", "backward", *HIDDEN], object)
VIOLATED = 1e-6  # a smaller distance from satisfaction is rounding error
_FAINT = 1e-4  # a pull below this is rounding error


class Atoms(NamedTuple):
    """Observed atoms whose arguments are positions of columns, or in the last place positions in `labels`."""

    arguments: Ints
    values: Floats
    labels: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class CausalProgram:
    book: Rulebook
    layout: Layout
    program: GroundProgram

    @property
    def pairs(self) -> Ints:
        return self.layout.pairs

    @property
    def by_user(self) -> Bools:
        """For each potential, whether it comes from one of the user's rules."""
        theirs = {id(rule) for rule, flag in zip(self.book.rules, self.book.by_user, strict=True) if flag}
        return np.array([id(rule) in theirs for rule in self.program.rules], np.bool_)[self.program.rule]

    @cached_property
    def finite_weights(self) -> Floats:
        """The potentials' weights, with that of a hard one beyond what any data could pay."""
        return np.minimum(self.program.weight, float(1 << (256 * self.book.problem.table.rows).bit_length()))

    def loss(self, potentials: Ints, levels: Floats) -> Floats:
        """What potentials cost with their linear parts at these levels. A hard one costs its weight at once."""
        distance = np.where(levels > VIOLATED, levels, 0)
        linear = distance + self.program.hard[potentials] * (distance > 0)
        return self.finite_weights[potentials] * np.where(self.program.squared[potentials], distance**2, linear)

    def assignment(self, arcs: Ints) -> Floats:
        """The values, 0 or 1, that stand for a DAG. Arcs between pairs that are no candidates are ignored."""
        return self.layout.of_dag(arcs).joined()

    def values(self, roles: Roles) -> dict[str, pd.DataFrame]:
        """`Findings.values`."""
        a, b = self.layout.arcs.T
        return {
            "Adj": pd.DataFrame({"a": a, "b": b, "value": np.tile(roles.adjacent, 2)}),
            "Causes": pd.DataFrame({"a": a, "b": b, "value": roles.causes}),
        }

    def pulls(self, pull: Floats, most: int = 3) -> pd.DataFrame:
        """`Findings.pulls`, from the pull of each term: for each atom the `most` strongest for and against.

        The user's rules and the others are ranked apart, so that neither crowds the other out.
        """
        program = self.program
        terms = np.flatnonzero(np.abs(pull) > _FAINT)
        by_user = self.by_user[program.owner[terms]]
        groups = 4 * program.variable[terms].astype(np.int64) + 2 * (pull[terms] > 0) + by_user
        order = np.lexsort((-np.abs(pull[terms]).round(6), groups))
        rank = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
        terms = terms[order[rank < most]]
        potentials, inverse = np.unique(program.owner[terms], return_inverse=True)
        role, pair = self.layout.locate(program.variable[terms])
        a, b = self.pairs[pair].T
        rule = np.array(program.describe(potentials), object)[inverse]
        by_user = self.by_user[program.owner[terms]]
        return pd.DataFrame(
            {"a": a, "b": b, "rule": rule, "atom": _ROLES[role], "pull": pull[terms], "by_user": by_user}
        )


def ground_rules(
    book: Rulebook,
    pairs: Ints,
    evidence: Mapping[str, Atoms],
    rules: Sequence[Rule] | None = None,
    inferred: Container[str] = INFERRED,
) -> CausalProgram:
    """Ground the book's rules, or only some `rules`, over distinct `pairs` with the smaller position first.

    A built-in predicate that is neither `inferred` nor in `evidence` is 0 everywhere.
    """
    rules = book.rules if rules is None else rules
    program = ground(rules, _predicates(book, pairs, evidence, rules, inferred))
    is_unrolled = book.problem.columns < book.problem.table.size
    return CausalProgram(book, Layout(pairs), over_all_pairs(program, book.problem, pairs) if is_unrolled else program)


def candidates(book: Rulebook, pairs: Ints) -> Ints:
    """`pairs`, the required edges and those that the user's rules favour, less any that knowledge bars."""
    table, constraints = book.problem.table, book.problem.constraints
    own = {predicate.name.upper() for predicate in book.facts}
    found, position = [pairs, constraints.required], pd.Index(table.names)
    # A rule about no column or fact in particular, such as one of Meek's, must not make a candidate of every
    # pair at the ends of a path. It is asked what it wants of the empty graph.
    asked: dict[bool, list[Rule]] = {}
    for rule in (rule for rule, by_user in zip(book.rules, book.by_user, strict=True) if by_user):
        particular = bool(rule.constants) or any(atom.predicate.upper() in own for atom in rule.atoms)
        asked.setdefault(particular, []).append(rule)
    for particular, rules in asked.items():
        predicates = _predicates(book, pairs if particular else NO_PAIRS, {}, rules, INFERRED | HIDDEN)
        for name, atoms in wanted_atoms(rules, predicates).items():
            wanted = np.column_stack([position.get_indexer(atoms[column]) for column in atoms])
            wanted = wanted[(wanted >= 0).all(axis=1)]
            found.append(lagged_pairs(book.problem, wanted) if name in LAGGED else wanted[np.diff(wanted)[:, 0] != 0])
    pairs = distinct_pairs(*found)
    a, b = pairs.T
    # Knowledge that bars an edge leaves a hidden cause possible.
    return pairs[~(constraints.forbidden[a, b] & constraints.forbidden[b, a]) | book.uses("Confounded")]


def _predicates(
    book: Rulebook, pairs: Ints, evidence: Mapping[str, Atoms], rules: Sequence[Rule], inferred: Container[str]
) -> list[Predicate]:
    problem, constraints, size = book.problem, book.problem.constraints, book.problem.columns
    past, pairs = lagged_atoms(problem, pairs), pairs[pairs[:, 1] < size]
    columns, arcs = pd.CategoricalDtype(list(problem.table.names[:size])), with_reverses(pairs)
    listed = {
        "Adj": pairs,
        "Causes": arcs,
        "Confounded": pairs if "Confounded" in inferred else NO_PAIRS,
        "Lagged": past,
        "Variable": np.arange(size)[:, None],
        "Candidate": pairs,
        "KnowledgeRequires": constraints.required,
        "KnowledgeForbids": arcs[constraints.forbidden[arcs[:, 0], arcs[:, 1]]],
    }
    used = {atom.predicate.upper() for rule in rules for atom in rule.atoms}
    predicates = []
    for name, builtin in book.builtins.items():
        if name in INFERRED or name.upper() in used:
            arguments = listed.get(name, np.zeros((0, builtin.arity), np.int64))
            frame = _frame(evidence.get(name, Atoms(arguments, np.ones(len(arguments)))), columns)
            observed, targets = (None, frame) if name in inferred or name in LAGGED else (frame, None)
            predicates.append(Predicate(name, builtin.arity, observed, targets, builtin.symmetric, True))
    return predicates + [predicate for predicate in book.facts if predicate.name.upper() in used]


def _frame(atoms: Atoms, columns: pd.CategoricalDtype) -> pd.DataFrame:
    dtypes = [columns] * atoms.arguments.shape[1]
    if not (
        kept := (atoms.arguments[:, : len(dtypes) - bool(atoms.labels)] < len(columns.categories)).all(axis=1)
    ).all():
        atoms = Atoms(atoms.arguments[kept], atoms.values[kept], atoms.labels)
    if atoms.labels:
        dtypes[-1] = pd.CategoricalDtype(list(atoms.labels))
    cells = [
        pd.Categorical.from_codes(codes, dtype=dtype, validate=False)
        for codes, dtype in zip(atoms.arguments.T, dtypes, strict=True)
    ]
    return pd.DataFrame(dict(enumerate([*cells, atoms.values])), copy=False)

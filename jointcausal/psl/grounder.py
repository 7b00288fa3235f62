"""Rules and predicates in, a ground program out."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from jointcausal.errors import InputError
from jointcausal.psl.facts import Database, Predicate, Relation
from jointcausal.psl.join import BATCH, Bindings, Join, Pattern, spans
from jointcausal.psl.potentials import Batch, Block
from jointcausal.psl.program import GroundProgram
from jointcausal.psl.query import Query
from jointcausal.psl.syntax import Atom, Rule

MAX_BYTES = 8e9  # to hold and solve a program: about 30 million ground rules of three atoms
MAX_WORK = 5e9  # rows that the joins visit, a few minutes' worth
_POTENTIAL_BYTES, _TERM_BYTES = 170, 32


class TooLargeError(InputError):
    """The grounding would not fit in memory, or would not finish."""


def ground(rules: Sequence[Rule], predicates: Sequence[Predicate], *, skip_missing: bool = False) -> GroundProgram:
    """Substitute constants for the rules' variables in every way that the listed atoms allow.

    A grounding that needs an unlisted atom of an open predicate is an error, unless the predicate is
    `unlisted_zero`, or `skip_missing` says to drop such groundings.
    """
    database = Database(predicates, rules)
    # Byte arrays grow in place, where joining a list of blocks would hold the program twice.
    indptr = bytearray(8)
    variable, coefficient, constant, grounding = (bytearray() for _ in range(4))
    substitutions = []
    for query in _queries(rules, database):
        codes, count = bytearray(), 0
        for block in _blocks(query, skip_missing):
            indptr += (len(variable) // 4 + np.cumsum(block.lengths, dtype=np.int64)).tobytes()
            variable += block.variable.tobytes()
            coefficient += block.coefficient.tobytes()
            constant += block.constant.tobytes()
            codes += block.substitution.tobytes()
            grounding += np.arange(count, count + len(block.lengths), dtype=np.int32).tobytes()
            count += len(block.lengths)
        substitutions.append(np.frombuffer(codes, np.int32).reshape(count, len(query.rule.variables)))
    counts = np.array([len(codes) for codes in substitutions], np.int64)
    return GroundProgram(
        size=database.size,
        offsets=database.offsets,
        indptr=np.frombuffer(indptr, np.int64),
        variable=np.frombuffer(variable, np.int32),
        coefficient=np.frombuffer(coefficient),
        constant=np.frombuffer(constant),
        weight=np.repeat(np.array([rule.weight for rule in rules], float), counts),
        squared=np.repeat(np.array([rule.squared for rule in rules], bool), counts),
        rule=np.repeat(np.arange(len(rules), dtype=np.int32), counts),
        rules=tuple(rules),
        grounding=np.frombuffer(grounding, np.int32),
        substitutions=substitutions,
        constants=database.constants,
    )


def wanted_atoms(rules: Sequence[Rule], predicates: Sequence[Predicate]) -> dict[str, pd.DataFrame]:
    """For each open `unlisted_zero` predicate, the unlisted atoms that some grounding would like to raise.

    These are head atoms of groundings that can be violated, and the summands missing from a sum that cannot
    otherwise reach its bound. The columns 0, 1, ... are categorical; a symmetric pair appears once.
    """
    database = Database(predicates, rules)
    found = {
        p.name: [np.empty((0, p.arity), np.int32)] for p in predicates if p.unlisted_zero and p.targets is not None
    }

    def may_want(atom: Atom) -> bool:
        return atom.sign >= 0 and database.predicate(atom).name in found

    for query in _queries([rule for rule in rules if any(map(may_want, rule.terms))], database):
        for batch in _batches(query):
            for position, atom in enumerate(query.rule.terms):
                if may_want(atom):
                    found[database.predicate(atom).name] += _unlisted(query, atom, batch.wanted(position))
    dtype = pd.CategoricalDtype(database.constants)
    frames = {}
    for name, pieces in found.items():
        codes = np.concatenate(pieces)
        if database.predicates[name.upper()].symmetric:
            codes[:, -2:].sort(axis=1)
        columns = {i: pd.Categorical.from_codes(column, dtype=dtype) for i, column in enumerate(codes.T)}
        frames[name] = pd.DataFrame(columns).drop_duplicates(ignore_index=True)
    return frames


def _unlisted(query: Query, atom: Atom, bindings: Bindings) -> Iterator[np.ndarray]:
    """The atom's arguments under each substitution, and for a sum under each summand that it lacks."""
    if not atom.summed:
        yield np.column_stack(query.arguments(atom.arguments, bindings))
        return
    ones = np.ones(bindings.count)
    given = Relation(list(bindings.columns.values()), ones, ones, len(query.database.constants))
    join = Join([Pattern(given, tuple(bindings.columns)), *map(query.domain, atom.summed)])
    if join.work * _POTENTIAL_BYTES > MAX_BYTES:
        raise TooLargeError(f"about {join.work:,.0f} unlisted atoms could fill a sum in {query.rule}.")
    for summands in join.batches():
        lacking = query.passes(atom, summands) & (query.rows(atom, summands) < 0)
        yield np.column_stack(query.arguments(atom.arguments, summands))[lacking]


def _queries(rules: Sequence[Rule], database: Database) -> list[Query]:
    """Plan every rule, and refuse before the real work if the estimates are too large."""
    queries = [Query(rule, database) for rule in rules]
    sizes = np.array([_estimate(query) for query in queries]).reshape(-1, 3)
    potentials, memory, work = sizes.T
    if memory.sum() > MAX_BYTES:
        worst = memory.argmax()
        raise TooLargeError(
            f"the rules would ground to about {potentials.sum():,.0f} potentials and need "
            f"{memory.sum() / 1e9:,.0f} GB, past the limit of {MAX_BYTES / 1e9:.0f} GB. "
            f"The largest is {rules[worst]}."
        )
    if work.sum() > MAX_WORK:
        raise TooLargeError(
            f"grounding would visit about {work.sum():.0e} combinations of atoms, past the limit of "
            f"{MAX_WORK:.0e}. Most come from {rules[work.argmax()]}."
        )
    return queries


def _estimate(query: Query) -> np.ndarray:
    """A rule's potentials, their bytes, and the rows to visit."""
    total = np.zeros(3)
    for join in query.joins:
        sample, scale = join.sample, join.scale
        reach = float(query.breadth(sample).sum())
        potentials, terms, work = sample.count * scale, reach * scale, join.work + reach * scale
        if terms > 16 * BATCH:  # large enough to ask how many of them can be violated
            step = int(reach // (4 * BATCH)) + 1
            thinned = sample.take(np.arange(0, sample.count, step))
            blocks = list(Batch(query, thinned).blocks())
            scale *= sample.count / thinned.count
            potentials = scale * sum(len(block.lengths) for block in blocks)
            terms = scale * sum(len(block.variable) for block in blocks)
        total += potentials, potentials * _POTENTIAL_BYTES + terms * _TERM_BYTES, work
    return total


def _batches(query: Query) -> Iterator[Batch]:
    for join in query.joins:
        for bindings in join.batches():
            if query.sums:
                for start, stop in spans(query.breadth(bindings)):
                    yield Batch(query, bindings.take(np.arange(start, stop)))
            elif bindings.count:
                yield Batch(query, bindings)


def _blocks(query: Query, skip_missing: bool) -> Iterator[Block]:
    needed = [  # head atoms that have no value unless they are listed
        (position, atom)
        for position, atom in enumerate(query.rule.terms)
        if query.rule.logical and atom.sign > 0 and not query.database.predicate(atom).zero_if_unlisted
    ]
    for batch in _batches(query):
        for position, atom in needed:
            if skip_missing:
                listed = np.flatnonzero(query.rows(atom, batch.bindings) >= 0)
                batch = Batch(query, batch.bindings.take(listed))
            elif (missing := batch.wanted(position)).count:
                codes = [column[0] for column in query.arguments(atom.arguments, missing)]
                spelt = query.database.spell(atom.predicate, codes)
                raise atom.place.error(f"the rule needs {spelt}, which is neither a target nor an observation")
        yield from batch.blocks()

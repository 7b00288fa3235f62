"""PC-PSL (Sridhar and Getoor): every pair is tested given every small set, and the p-values are the facts."""

import math

import numpy as np

from jointcausal.arrays import Ints
from jointcausal.errors import InputError
from jointcausal.graph.pairs import keys_of
from jointcausal.independence.batch import Log, join_logs
from jointcausal.methods.constraint import chosen_test
from jointcausal.problem import Findings, Problem
from jointcausal.psl import SOLVERS, TooLargeError
from jointcausal.reasoning.evidence import Evidence
from jointcausal.reasoning.inference import Inference, choice, findings, infer
from jointcausal.reasoning.program import Atoms, candidates
from jointcausal.reasoning.rulebook import read_rules
from jointcausal.search.skeleton.levels import Level, new_proposer
from jointcausal.search.skeleton.summary import weakest_tests
from jointcausal.search.skeleton.triples import triples

# On Adj, and on the lead of one direction over the other. Rule 1 leaves Adj near one minus the highest
# p-value, hence the high bar. A pair that no test parts needs 0.5: a quarrel over direction lowers Adj too.
THRESHOLDS = 0.85, 0.05
_DEPTH = 3
_LOUDEST = 200  # so many hold Adj below one minus any lower p-value, to within a thousandth
_MOST_TESTS, _MOST_COLUMNS = 2_000_000, 45
_ADVICE = "method='cn-psl' reads only the tests that matter, and copes with thousands of columns."


def pc_psl(problem: Problem) -> Findings:
    return findings(*last_inference(problem, _LOUDEST))


def last_inference(problem: Problem, loudest: int | None = None) -> tuple[Inference, Evidence]:
    """If only the method's own rule reads the p-values, it gets each pair's `loudest` highest."""
    size, solver = problem.table.size, choice(problem, "solver", SOLVERS)
    book = read_rules(problem, "pc-psl")
    depth = min(_DEPTH if problem.max_depth is None else problem.max_depth, max(size - 2, 0))
    _refuse_if_too_large(size, depth)

    problem.progress("testing pairs")
    paper_test = "g2" if problem.table.levels.all() else None
    test = chosen_test(problem, paper_test)
    pairs = np.column_stack(np.triu_indices(size, 1))
    everyone, chosen = new_proposer(size, pairs, np.zeros(len(pairs))), np.arange(len(pairs))
    levels = (Level(test, everyone, pairs, chosen, members, _MOST_TESTS) for members in range(depth + 1))
    log = join_logs([log for level in levels for _, log, _ in level.run()])

    evidence = Evidence(test, size, problem.alpha, log)
    facts = evidence.of_triples(triples(size, pairs, shields=pairs[:0]))
    heard = log.take(log.dof > 0)
    if loudest and problem.rules is None and not book.only(book.by_user).uses("Independent"):
        heard = heard.take(_highest(heard, loudest))
    facts["Independent"] = _p_values(problem.table.names, heard)
    # Columns that are never seen to vary together give no reason for an edge.
    tested, weakest = weakest_tests(log)
    pairs = candidates(book, tested[log.dof[weakest] > 0])
    adjacent = np.where(evidence.independence(pairs) > 0.5, THRESHOLDS[0], 0.5)
    try:
        return infer(book, pairs, facts, solver, adjacent, THRESHOLDS[1]), evidence
    except TooLargeError as error:
        raise InputError(f"{error} {_ADVICE}") from None


def _refuse_if_too_large(size: int, depth: int) -> None:
    tests = math.comb(size, 2) * sum(math.comb(max(size - 2, 0), members) for members in range(depth + 1))
    if tests > _MOST_TESTS or size > _MOST_COLUMNS:
        raise InputError(
            f"pc-psl on {size} columns would run {tests:,} tests and ground about "
            f"{2 * tests + math.perm(size, 4) // 2:,} rules. Its limits are {_MOST_TESTS:,} tests, which a "
            f"lower max_depth helps with, and {_MOST_COLUMNS} columns. {_ADVICE}"
        )


def _highest(log: Log, count: int) -> Ints:
    pairs = np.unique(keys_of(log.queries), return_inverse=True)[1]
    order = np.argsort(2.0 * pairs - log.p_value)
    return np.sort(order[np.arange(len(order)) - pairs[order].searchsorted(pairs[order]) < count])


def _p_values(names: tuple[str, ...], log: Log) -> Atoms:
    """Independent(A, B, S) in both orders, with S spelt as {x, y}."""
    given = np.sort(log.queries[:, 2:], axis=1)
    keys = np.where(given >= 0, 1 << given.clip(0).astype(np.int64), 0).sum(axis=1)
    _, first, sets = np.unique(keys, return_index=True, return_inverse=True)
    # A comma in a name is doubled, so that different sets are never spelt alike.
    spelt = [name.replace(",", ",,") for name in names]
    labels = ["{" + ", ".join(spelt[at] for at in row if at >= 0) + "}" for row in given[first].tolist()]
    arguments = np.column_stack([log.queries[:, :2], sets])
    return Atoms(np.vstack([arguments, arguments[:, [1, 0, 2]]]), np.tile(log.p_value, 2), labels)

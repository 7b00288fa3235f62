"""Probabilistic soft logic: weighted rules over atoms in [0, 1], grounded and solved as a convex program.

`infer` and `learn` take rules and DataFrames. The stages of `infer` can also be run one by one:

    rules = parse("2: Near(A, B) & Wet(A) -> Wet(B) ^2", source="my rules")
    program = ground(rules, [Predicate("Near", 2, observed=near), Predicate("Wet", 1, known, unknown)])
    solution = solve(program)
    solution.values[program.offsets["Wet"] :][: len(unknown)]      # in the order of the targets
    program.describe(solution.forces.argsort()[-3:])                # the ground rules that push hardest

Programs that are symmetric in two variables give them the same value, up to rounding error.
"""

from jointcausal.psl.api import Inference, infer, learn
from jointcausal.psl.conflict import UnsatisfiableError
from jointcausal.psl.facts import Predicate
from jointcausal.psl.grounder import TooLargeError, ground, wanted_atoms
from jointcausal.psl.parser import parse
from jointcausal.psl.program import GroundProgram
from jointcausal.psl.solution import Solution
from jointcausal.psl.solver import SOLVERS, solve
from jointcausal.psl.syntax import Atom, Rule, RuleError

__all__ = [
    "SOLVERS",
    "Atom",
    "GroundProgram",
    "Inference",
    "Predicate",
    "Rule",
    "RuleError",
    "Solution",
    "TooLargeError",
    "UnsatisfiableError",
    "ground",
    "infer",
    "learn",
    "parse",
    "solve",
    "wanted_atoms",
]

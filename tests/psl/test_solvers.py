from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from psl.random_programs import RandomProgram, agree

from jointcausal import InputError, psl
from jointcausal.errors import ConvergenceWarning
from jointcausal.psl import Predicate


def ground(rules, names="abc"):
    pairs = pd.DataFrame(permutations(names, 2))
    predicates = [Predicate("P", 1, targets=pd.DataFrame(list(names))), Predicate("L", 2, targets=pairs)]
    return psl.ground(psl.parse(rules), predicates)


def random_program(seed):
    made = RandomProgram(seed)
    return psl.ground([rule for rule in psl.parse(made.text) if not rule.hard], made.predicates())


@pytest.mark.parametrize("solver", psl.SOLVERS)
def test_forces_are_the_slopes_and_multipliers(solver):
    solution = psl.solve(ground("3: P('a') >= 1 ^2\n0.5: !P('a')\n2 * P('a') <= 1 ."), solver)
    assert solution.values[0] == pytest.approx(0.5, abs=1e-4)
    assert solution.forces == pytest.approx([3, 0.5, 1.25], abs=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_a_pull_gives_the_same_point_from_any_start_and_solver(seed):
    program, rng = random_program(seed), np.random.default_rng(seed)
    pull = {
        "rho": rng.uniform(1, 6, program.size),
        "centre": rng.uniform(-0.5, 1.5, program.size),
        "tolerance": 1e-8,
    }
    cold, warm = psl.solve(program, **pull), psl.solve(program, start=psl.solve(program), **pull)
    assert cold.values == pytest.approx(psl.solve(program, "osqp", **pull).values, abs=1e-3)
    assert cold.values == pytest.approx(warm.values, abs=1e-3)
    assert psl.solve(program, start=cold, **pull).iterations <= cold.iterations


@pytest.mark.parametrize("exponent", ["", "^2"])
def test_ties_stay_ties(exponent):
    rules = f"""
        1: L(A, B) = 1
        0.7: L(A, B) & L(B, C) & A != C -> !L(A, C) {exponent}
        0.3: P(A) & L(A, B) -> P(B) {exponent}
        2: P('a') = 1
        L(A, B) + L(B, A) <= 1 .
        P(+A) <= 2 .
    """
    values = psl.solve(ground(rules, "abcdef")).values
    assert np.ptp(values[1:6]) < 1e-9 and values[1] > 0.01
    assert np.ptp(values[6:11]) < 1e-9 and values[6] > 0.01  # the links out of a


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_scale_of_the_weights_does_not_matter(scale):
    solution = psl.solve(ground(f"{3 * scale}: P(A) >= 1 ^2\n{scale}: P(A) <= L(A, B) ^2\n{scale}: !L(A, B) ^2"))
    assert solution.converged and solution.values[0] == pytest.approx(0.75, abs=1e-3)


def test_a_huge_weight_acts_as_a_hard_rule_without_stalling_the_rest():
    soft = "1: L(A, B) = 1 ^2\n2: P(A) = 0.25 ^2\n"
    heavy, hard = (psl.solve(ground(soft + rule)) for rule in ("1e8: L(A, B) -> P(A)", "L(A, B) -> P(A) ."))
    assert heavy.converged and heavy.iterations < 2000 and agree(heavy.objective, hard.objective)


@pytest.mark.parametrize("solver", psl.SOLVERS)
def test_contradictory_hard_rules_are_named_and_the_innocent_are_not(solver):
    rules = "P('a') .\n1: L(A, B) = 1\nL(A, +B) <= 1 .\nP(A) & A % B & P(B) -> !P(A) .\nP('a') -> P('b') ."
    with pytest.raises(psl.UnsatisfiableError) as caught:
        psl.solve(ground(rules), solver)
    message = str(caught.value)
    assert "line 1" in message and "line 4" in message and "L(" not in message


@pytest.mark.parametrize("solver", psl.SOLVERS)
def test_a_solver_that_stops_early_says_so(solver):
    with pytest.warns(ConvergenceWarning, match="stopped early, after 3 iterations"):
        solution = psl.solve(random_program(0), solver, max_iterations=3)
    assert not solution.converged and solution.primal_residual + solution.dual_residual > 0


def test_the_gap_bounds_the_error_of_an_early_stop():
    for seed in range(20):
        program = random_program(seed)
        early = psl.solve(program, deadline=0, warn=False)
        assert early.iterations <= 16
        assert early.objective - early.gap <= psl.solve(program).objective + 1e-9


@pytest.mark.parametrize("solver", psl.SOLVERS)
def test_programs_without_potentials_or_variables_solve(solver):
    assert psl.solve(ground(""), solver).objective == 0
    assert psl.solve(psl.ground([], []), solver).values.size == 0


def test_an_unknown_solver_is_refused():
    with pytest.raises(InputError, match="admm, osqp"):
        psl.solve(ground(""), "gurobi")

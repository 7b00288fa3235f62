import math

import numpy as np
import pytest
from psl.random_programs import RandomProgram, agree

from jointcausal import psl
from jointcausal.psl import grounder, join


def grounded(made):
    return psl.ground(psl.parse(made.text), made.predicates())


@pytest.mark.parametrize("block", range(10))
def test_admm_reaches_the_optimum_of_a_brute_force_grounding(block):
    solved = 0
    for seed in range(30 * block, 30 * block + 30):
        made = RandomProgram(seed, portable=seed % 3 == 0)
        program, expected = grounded(made), made.optimum()
        anywhere = np.random.default_rng(seed).random(program.size)
        assert agree(program.objective(anywhere), made.measure(anywhere)[0], 1e-9), made.text
        if math.isinf(expected):
            with pytest.raises(psl.UnsatisfiableError):
                psl.solve(program)
            continue
        solution = psl.solve(program)
        objective, violation = made.measure(solution.values)
        assert solution.converged and violation < 2e-6, made.text
        assert agree(objective, expected) and agree(solution.objective, expected), made.text
        solved += 1
    assert solved >= 20


def test_osqp_reaches_the_same_optimum():
    for seed in range(20):
        made = RandomProgram(seed)
        if math.isinf(expected := made.optimum()):
            with pytest.raises(psl.UnsatisfiableError):
                psl.solve(grounded(made), "osqp")
        else:
            assert agree(psl.solve(grounded(made), "osqp").objective, expected), made.text


def test_batches_and_sampled_plans_change_nothing(monkeypatch):
    for module in (join, grounder):
        monkeypatch.setattr(module, "BATCH", 4)
    monkeypatch.setattr(join, "_SAMPLE", 3)
    for seed in range(40):
        made = RandomProgram(seed)
        program = grounded(made)
        anywhere = np.random.default_rng(seed).random(program.size)
        objective, violation = made.measure(anywhere)
        assert agree(program.objective(anywhere), objective, 1e-9), made.text
        assert agree(program.distances(anywhere)[program.hard].max(initial=0), violation, 1e-9)

"""Learn rule weights by the structured perceptron."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from jointcausal.errors import DataWarning, InputError
from jointcausal.psl.program import GroundProgram, pointers, row_sums
from jointcausal.psl.solution import Solution
from jointcausal.psl.solver import solve
from jointcausal.psl.syntax import Rule
from jointcausal.psl.tokens import tokenize

STEPS = 25
_TOLERANCE = 1e-4
_FLOOR = 1e-4  # of the mean weight; a weight of 0 could never grow again


class Example:
    """A ground program and the true value of each variable, NaN where it is not known."""

    def __init__(self, program: GroundProgram, truth: np.ndarray) -> None:
        self.program, self.truth, self.known = program, truth, ~np.isnan(truth)
        self._latent = _given(program, truth)
        self._free: Solution | None = None
        self._clamped: Solution | None = None

    def states(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The most probable values, and the most probable of those that agree with the truth."""
        self._free = _solve_with(self.program, weights, self._free)
        self._clamped = _solve_with(self._latent, weights, self._clamped)
        return self._free.values, np.where(self.known, self.truth, self._clamped.values)

    def features(self, values: np.ndarray) -> np.ndarray:
        """Each rule's total cost per unit of weight."""
        distances = self.program.distances(values)
        costs = np.where(self.program.squared, distances**2, distances)
        return np.bincount(self.program.rule, costs, len(self.program.rules))


def perceptron(
    examples: Sequence[Example],
    steps: int = STEPS,
    error: Callable[[int, np.ndarray], float] | None = None,
) -> np.ndarray:
    """A weight for each of the rules that all the examples were grounded from.

    A rule gains weight if the most probable state violates it more than the truth does, on average over
    its groundings, and loses weight if less. Only ratios of weights matter, so the steps multiply and the
    sum of the weights is held, which also keeps them from all sliding to 0. Of the weights visited, the
    first included, those with the least `error(example number, values)` are returned; by default that is
    the squared error.
    """
    weights = np.array([rule.weight for rule in examples[0].program.rules], float)
    groundings = sum(np.bincount(example.program.rule, minlength=len(weights)) for example in examples)
    learnt = np.isfinite(weights) & (groundings > 0)
    if not isinstance(steps, int) or steps < 1:
        raise InputError(f"steps must be a positive whole number, not {steps!r}")
    if not any(example.known.any() for example in examples):
        raise InputError("no target has a true value, so there is nothing to learn from")
    if not learnt.any():
        raise InputError("no weighted rule has a grounding, so there is no weight to learn")
    total = weights[learnt].sum() or float(learnt.sum())
    given = best = weights.copy()
    least = np.inf
    for step in range(steps + 1):
        inferred, true, loss = np.zeros(len(weights)), np.zeros(len(weights)), 0.0
        for number, example in enumerate(examples):
            free, clamped = example.states(weights)
            inferred += example.features(free)
            true += example.features(clamped)
            loss += error(number, free) if error else np.sum((free - clamped)[example.known] ** 2)
        if loss < least * (1 - _TOLERANCE):
            best, least = weights.copy(), loss
        surplus = ((inferred - true) / np.maximum(groundings, 1))[learnt]
        surplus -= surplus.mean()
        surplus /= max(np.abs(surplus).max(), _TOLERANCE)
        moved = np.maximum(weights[learnt], _FLOOR * total / learnt.sum()) * np.exp(surplus / np.sqrt(1 + step))
        weights[learnt] = moved * total / moved.sum()
    if np.array_equal(best, given):
        warnings.warn("no weights did better than the given ones, so they are kept", DataWarning, stacklevel=2)
    return best


def rewrite(text: str, rules: Sequence[Rule], weights: Sequence[float] | np.ndarray) -> str:
    """`text`, from which the `rules` were parsed, with new weights and nothing else changed."""
    changed = {rule.place.offset: weight for rule, weight in zip(rules, weights, strict=True) if weight != rule.weight}
    pieces, end = [], 0
    for token in tokenize(text, ""):
        if token.start in changed:
            pieces += [text[end : token.start], f"{changed[token.start]:.4g}".replace("e+", "e")]
            end = token.end
    return "".join(pieces) + text[end:]


def _solve_with(program: GroundProgram, weights: np.ndarray, start: Solution | None) -> Solution:
    return solve(replace(program, weight=weights[program.rule]), start=start, tolerance=_TOLERANCE)


def _given(program: GroundProgram, truth: np.ndarray) -> GroundProgram:
    """The potentials that still hold a variable once the known ones are fixed."""
    fixed = truth[program.variable]
    free = np.isnan(fixed)
    lengths = np.bincount(program.owner[free], minlength=len(program))
    reduced = replace(
        program,
        indptr=pointers(lengths),
        variable=program.variable[free],
        coefficient=program.coefficient[free],
        constant=program.constant + row_sums(program.indptr, program.coefficient * np.nan_to_num(fixed)),
    )
    return reduced.subset(lengths > 0)

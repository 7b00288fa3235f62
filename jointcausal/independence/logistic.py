"""Multinomial logistic regression by Newton's method."""

import math

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.compiled.decorators import allocating, as_int
from jointcausal.stats.moments import factorise, solve_lower, solve_upper

_BLOCK = 256  # rows whose predictors stay in the first-level cache


@allocating
def fit_logistic(design: Floats, response: Ints, weights: Floats, ridge: float, tolerance: float) -> float:
    """Fit in place, starting from `weights`, and return the log-likelihood.

    `design` has one predictor to a row, with a row of ones for the intercept. `weights[k]` gives the log odds
    of level k + 1 against level 0. The penalty `ridge / 2 * sum(weights ** 2)` keeps them finite when the
    levels separate perfectly. The fit stops when about `tolerance` nats are left to gain.
    """
    classes, width = weights.shape
    count, flat = classes * width, weights.reshape(-1)
    chances, hessian, factor = (
        np.zeros((classes, len(response))),
        np.zeros((count, count)),
        np.zeros((count, count)),
    )
    gradient, step, order = np.zeros(count), np.zeros(count), np.arange(count)
    best, likelihood, expected, fresh = -math.inf, 0.0, math.inf, True
    for _ in range(200):
        trial = _evaluate(design, response, weights, chances, gradient)
        objective = trial
        for i in range(count):
            objective -= ridge / 2 * flat[i] ** 2
            gradient[i] -= ridge * flat[i]
        if not objective >= best - tolerance:  # overshot: go half the way back
            for i in range(count):
                step[i] /= 2
                flat[i] -= step[i]
            fresh = True
            continue
        best, likelihood = objective, trial
        if fresh:
            _curvature(design, chances, ridge, hessian)
            factorise(hessian, order, as_int(0), count, factor)
        for i in range(count):
            step[i] = gradient[i]
        previous, expected = expected, solve_lower(factor, step, count) / 2
        solve_upper(factor, step, count)
        if expected < tolerance:
            break
        fresh = expected > 5 or expected > previous / 20  # the old curvature serves while progress is quick
        for i in range(count):
            flat[i] += step[i]
    return likelihood


@allocating
def _evaluate(design: Floats, response: Ints, weights: Floats, chances: Floats, gradient: Floats) -> float:
    """The log-likelihood, with each row's chances of the levels and the gradient."""
    classes, width = weights.shape
    rows = len(response)
    for k in range(classes):
        odds = chances[k]
        for row in range(rows):
            odds[row] = 0.0
        for i in range(width):
            weight, column = weights[k, i], design[i]
            for row in range(rows):
                odds[row] += weight * column[row]
    likelihood, product = 0.0, 1.0
    for row in range(rows):
        top = 0.0
        for k in range(classes):
            top = max(top, chances[k, row])
        top = top if top > 100 else 0.0  # shift only where exp could overflow
        likelihood += (chances[response[row] - 1, row] if response[row] else 0.0) - top
        total = math.exp(-top) if top else 1.0
        for k in range(classes):
            chances[k, row] = math.exp(chances[k, row] - top)
            total += chances[k, row]
        for k in range(classes):
            chances[k, row] /= total
        product *= total
        if product > 1e200:
            likelihood, product = likelihood - math.log(product), 1.0
    for k in range(classes):
        for i in range(width):
            total, column, odds = 0.0, design[i], chances[k]
            for row in range(rows):
                total += ((response[row] == k + 1) - odds[row]) * column[row]
            gradient[k * width + i] = total
    return likelihood - math.log(product)


@allocating
def _curvature(design: Floats, chances: Floats, ridge: float, hessian: Floats) -> None:
    """The upper triangle of the penalised information matrix, which is all that `factorise` reads."""
    (classes, rows), width = chances.shape, len(design)
    for i in range(len(hessian)):
        for j in range(len(hessian)):
            hessian[i, j] = ridge * (i == j)
    scaled = np.zeros(_BLOCK)
    for first in range(0, rows, _BLOCK):
        end = min(first + _BLOCK, rows)
        for k in range(classes):
            for m in range(k, classes):
                own, other, same = chances[k, first:end], chances[m, first:end], 1.0 * (k == m)
                for i in range(width):
                    column = design[i, first:end]
                    for row in range(end - first):
                        scaled[row] = own[row] * (same - other[row]) * column[row]
                    for j in range(i, width):
                        total, column = 0.0, design[j, first:end]
                        for row in range(end - first):
                            total += scaled[row] * column[row]
                        hessian[k * width + i, m * width + j] += total
                        if i != j and k != m:
                            hessian[k * width + j, m * width + i] += total

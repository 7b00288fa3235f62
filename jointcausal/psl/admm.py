"""Consensus ADMM."""

import time

import numpy as np

from jointcausal.psl.kernels import iterate
from jointcausal.psl.program import GroundProgram, row_sums
from jointcausal.psl.solution import Pull, Solution, unsatisfiable


def minimise(
    program: GroundProgram, pull: Pull, start: Solution | None, tolerance: float, limit: int, deadline: float
) -> Solution:
    p = program
    hard, squared = p.hard, p.squared & (p.weight > 0)
    cap = np.where(squared, np.inf, p.weight)
    give = np.where(squared, 0.5 / np.where(squared, p.weight, 1), 0)
    soft = p.weight[~hard & (p.weight > 0)]
    unit = soft.mean() if len(soft) else 1.0
    base = np.where(hard | (p.weight == 0), unit, p.weight)
    norms = np.maximum(row_sums(p.indptr, p.coefficient**2), 1e-12)
    degree = np.bincount(p.variable, base[p.owner], p.size) + 1e-6 * unit
    values = np.zeros(p.size) if start is None else start.values.copy()
    force = np.zeros(len(p)) if start is None else start.forces.copy()
    step, total = 1.0, 0
    while True:
        sigma = step * base / norms
        rows = np.column_stack([p.constant, sigma, 1 / (1 + sigma * give), cap, force, force])
        state = np.column_stack([step * degree, -pull.rho * pull.centre, pull.rho, values, values, values])
        push = np.bincount(p.variable, p.coefficient * force[p.owner], p.size).astype(float)
        count = min(50 + total // 4, limit - total)
        primal, dual, _ = iterate(
            p.indptr, p.variable, p.coefficient, rows, state, values.copy(), push, force, 0, count
        )
        total += count
        values = state[:, 5].copy()
        distances = p.distances(values)
        force = np.where(
            np.diff(p.indptr) == 0, np.where(squared, 2 * distances, 1) * np.where(hard, 0, p.weight), force
        )
        objective = p.objective(values)
        push = np.bincount(p.variable, p.coefficient * force[p.owner], p.size)
        best = np.where(
            pull.rho > 0, np.clip(pull.centre - push / np.maximum(pull.rho, 1e-300), 0, 1), push < 0
        )
        bound = (
            force @ (p.constant - 0.5 * give * force) + push @ best + pull.rho @ (best - pull.centre) ** 2 / 2
        )
        cost = objective + pull.rho @ (values - pull.centre) ** 2 / 2
        violation = distances[hard].max(initial=0)
        converged = abs(cost - bound) <= tolerance * (cost + 1e-3 * unit) and violation <= tolerance
        if converged or total >= limit or time.monotonic() > deadline:
            return Solution(
                values,
                force,
                objective,
                abs(cost - bound),
                violation,
                dual**0.5,
                primal**0.5,
                total,
                bool(converged),
            )
        ray = np.where(hard, force, 0)
        if (
            ray @ p.constant
            + np.minimum(np.bincount(p.variable, p.coefficient * ray[p.owner], p.size), 0).sum()
            > 1e-7 * ray.sum()
        ):
            raise unsatisfiable(p, np.flatnonzero(ray > 0))

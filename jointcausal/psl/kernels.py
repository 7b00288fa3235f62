"""The compiled loops of consensus ADMM.

A potential's local copy differs from the consensus only along its coefficients, so the copy and its
multipliers collapse into one number, the potential's force. An iteration is then one pass over the terms.
A potential is described by `cap`, the largest force it can exert, and `give`, its distance per unit of
force: (w, 0) for a linear hinge, (inf, 1 / 2w) for a squared one and (inf, 0) for a hard one.
"""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def iterate(
    indptr: np.ndarray,
    variable: np.ndarray,
    coefficient: np.ndarray,
    rows: np.ndarray,
    state: np.ndarray,
    ahead: np.ndarray,
    push: np.ndarray,
    force: np.ndarray,
    done: int,
    count: int,
) -> tuple[float, float, float]:
    """Run `count` reflected iterations, averaged with the anchor as in Halpern's scheme.

    `rows[j]` is a potential's constant, step, shrinkage, cap, running force and anchor. `state[i]` is a
    variable's stiffness, slope, curvature, running value, anchor, and latest consensus value. `push` is the
    sum of running forces on each variable. Returns the squared primal and dual moves of the last iteration
    and their product, in the metric of the steps.
    """
    primal = dual = 0.0
    for k in range(done, done + count):
        keep = (k + 1.0) / (k + 2.0)
        primal = dual = 0.0
        for i in range(len(ahead)):
            stiffness, old = state[i, 0], state[i, 3]
            new = min(max((stiffness * old - push[i] - state[i, 1]) / (stiffness + state[i, 2]), 0.0), 1.0)
            primal += stiffness * (new - old) ** 2
            ahead[i] = 2 * new - old
            state[i, 3] = keep * ahead[i] + (1 - keep) * state[i, 4]
            state[i, 5] = new
            push[i] = 0.0
        for j in range(len(force)):
            distance, old = rows[j, 0], rows[j, 4]
            for t in range(indptr[j], indptr[j + 1]):
                distance += coefficient[t] * ahead[variable[t]]
            new = min(max((old + rows[j, 1] * distance) * rows[j, 2], 0.0), rows[j, 3])
            dual += (new - old) ** 2 / rows[j, 1]
            running = keep * (2 * new - old) + (1 - keep) * rows[j, 5]
            rows[j, 4] = running
            force[j] = new
            for t in range(indptr[j], indptr[j + 1]):
                push[variable[t]] += coefficient[t] * running
    return primal, dual, 0.0

"""The compiled loops of consensus ADMM.

A potential's local copy differs from the consensus only along its coefficients, so the copy and its
multipliers collapse into one number, the potential's force. An iteration is then one pass over the terms.

`terms` is (indptr, variable, coefficient) and `hinges` is (constant, weight, squared). Indices are unsigned,
which spares a test for negative ones at each step.
"""

import numpy as np

from jointcausal.compiled.decorators import lean

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]

# Columns of `nodes`, a row for each variable. Its own cost is SLOPE * y + CURVATURE / 2 * y^2.
SLOPE, CURVATURE, TYPICAL, FIXED, STIFFNESS, RUNNING, ANCHOR = range(7)
LIGHTEST = FIXED  # until the first round
# Columns of `rows`, a row for each working potential. RUNNING and ANCHOR are the same.
CONSTANT, STEP, SHRINK, CAP, FORCE = range(5)
COLUMNS = 7

FOLDED = -1.0  # the heat of a potential that has become part of its variable's own cost
_COOLING, _COLD = 0.3, 0.04
_ROUNDING = 1e-12  # so that rounding error does not treat two tied potentials differently


@lean
def fold(terms: Arrays, hinges: Arrays, nodes: np.ndarray, heat: np.ndarray) -> None:
    """Move priors into the variables' own costs, and find the heaviest and lightest weight on each variable.

    A prior is a soft potential of one variable, or none, whose hinge is never flat within [0, 1].
    """
    (indptr, variable, coefficient), (constant, weight, squared) = terms, hinges
    for j in range(len(constant)):
        first, stop, w = indptr[j], indptr[j + 1], weight[j]
        if w == 0 or first == stop:
            heat[j] = FOLDED
        elif w < np.inf:
            for t in range(first, stop):
                i, strength = variable[t], w * abs(coefficient[t])
                nodes[i, TYPICAL] = max(nodes[i, TYPICAL], strength)
                nodes[i, LIGHTEST] = min(nodes[i, LIGHTEST], strength)
            i, a = variable[first], coefficient[first]
            if stop - first == 1 and constant[j] + min(a, 0.0) >= 0:
                heat[j] = FOLDED
                nodes[i, SLOPE] += 2 * w * a * constant[j] if squared[j] else w * a
                nodes[i, CURVATURE] += 2 * w * a * a if squared[j] else 0.0


@lean
def survey(
    terms: Arrays,
    hinges: Arrays,
    nodes: np.ndarray,
    heat: np.ndarray,
    values: np.ndarray,
    force: np.ndarray,
    excess: np.ndarray,
    scratch: np.ndarray,
) -> tuple[float, float, float, float]:
    """Measure a point against every potential, and fill in `excess`, the distances before their hinges.

    Returns the objective, the duality gap, the worst violation of a hard potential, and a violation that the
    hard forces prove no point can avoid, if it is positive.
    """
    (indptr, variable, coefficient), (constant, weight, squared) = terms, hinges
    objective = gap = violation = proof = hard_force = 0.0
    for i in range(len(values)):
        scratch[0, i] = scratch[1, i] = 0.0  # the push of the soft potentials, and of the hard
    for j in range(len(constant)):
        d, w, f = constant[j], weight[j], force[j]
        for t in range(indptr[j], indptr[j + 1]):
            d += coefficient[t] * values[variable[t]]
        excess[j] = d
        if d < 0 and f == 0:
            continue
        distance, hard = max(d, 0.0), w == np.inf
        cost = 0.0 if hard else w * distance * (distance if squared[j] else 1.0)
        objective += cost
        if heat[j] == FOLDED:
            force[j] = 0.0 if hard else 2 * w * distance if squared[j] else w
            continue
        gap += abs(cost - f * d + (f * f / (4 * w) if squared[j] else 0.0))
        if hard:
            violation, proof, hard_force = max(violation, d), proof + f * constant[j], hard_force + f
        for t in range(indptr[j], indptr[j + 1]):
            scratch[1 if hard else 0, variable[t]] += coefficient[t] * f
    for i in range(len(values)):
        slope, curvature, y = nodes[i, SLOPE] + scratch[0, i] + scratch[1, i], nodes[i, CURVATURE], values[i]
        best = 0.0 if slope >= 0 else min(-slope / curvature, 1.0)
        gap += (y - best) * (slope + curvature * (y + best) / 2)
        proof += min(scratch[1, i], 0.0)
    return objective, gap, violation, proof / hard_force if hard_force > 0 else 0.0


@lean
def arrange(
    terms: Arrays,
    hinges: Arrays,
    nodes: np.ndarray,
    heat: np.ndarray,
    force: np.ndarray,
    excess: np.ndarray,
    step: float,
    working: np.ndarray,
    packed: Arrays,
    rows: np.ndarray,
) -> int:
    """Choose the working potentials and their step sizes, pack their terms, and return their number.

    A potential whose force is free to change has heat 1. One that is slack, or linear and at full force,
    cools with each round, which lowers its step size so that it no longer holds its variables back. Once cold
    it is left out, with its force fixed.
    """
    (indptr, variable, coefficient), (constant, weight, squared) = terms, hinges
    starts, packed_variable, packed_coefficient = packed
    for i in range(len(nodes)):
        nodes[i, FIXED] = nodes[i, SLOPE]
        nodes[i, STIFFNESS] = 0.03 * step * nodes[i, TYPICAL]
    count = filled = starts[0] = 0
    for j in range(len(constant)):
        if heat[j] == FOLDED:
            continue
        d, w, f = excess[j], weight[j], force[j]
        cap = np.inf if squared[j] else w
        slack = d < _ROUNDING and f <= _ROUNDING * min(w, 1.0)
        settled = slack or (d > -_ROUNDING and f >= cap * (1 - _ROUNDING))
        warmth = heat[j] * _COOLING if settled else 1.0
        if warmth < _COLD:
            heat[j], force[j] = 0.0, 0.0 if slack else cap
            if not slack:
                for t in range(indptr[j], indptr[j + 1]):
                    nodes[variable[t], FIXED] += coefficient[t] * cap
            continue
        norm = largest = typical = 0.0
        for t in range(indptr[j], indptr[j + 1]):
            i, a = variable[t], coefficient[t]
            norm, largest, typical = norm + abs(a), max(largest, abs(a)), max(typical, nodes[i, TYPICAL])
            packed_variable[filled], packed_coefficient[filled] = i, a
            filled += 1
        # The step follows the force that the potential is likely to exert, which a huge weight overstates.
        rho = step * warmth * min(w * largest if squared[j] else w, max(typical / largest, 8 * f))
        for t in range(indptr[j], indptr[j + 1]):
            nodes[variable[t], STIFFNESS] += rho * abs(coefficient[t])
        rows[count, CONSTANT], rows[count, STEP], rows[count, CAP] = constant[j], rho / norm, cap
        rows[count, SHRINK] = 1 / (1 + rho / norm / (2 * w)) if squared[j] else 1.0
        rows[count, FORCE] = rows[count, RUNNING] = rows[count, ANCHOR] = f
        heat[j], working[count] = warmth, j
        count += 1
        starts[count] = filled
    return count


@lean
def iterate(
    packed: Arrays, rows: np.ndarray, nodes: np.ndarray, values: np.ndarray, scratch: np.ndarray, most: int
) -> tuple[int, float, float, float]:
    """Run one round: reflected ADMM iterations, each averaged with the round's start (Halpern's scheme).

    It ends when the moves have shrunk about sevenfold. Returns the iterations, the last primal and dual
    residuals, and how much further the forces travelled than the values, which a balanced step size makes 1.
    """
    starts, variable, coefficient = packed
    ahead, push = scratch[0], scratch[1]
    for i in range(len(values)):
        nodes[i, RUNNING] = nodes[i, ANCHOR] = values[i]
        push[i] = 0.0
    for j in range(len(rows)):
        for t in range(starts[j], starts[j + 1]):
            push[variable[t]] += coefficient[t] * rows[j, RUNNING]
    done = 0
    first = move = primal = dual = 0.0
    while done < most and (done < 12 or move > 0.02 * first):
        keep = (done + 1.0) / (done + 2.0)
        move = primal = dual = 0.0
        for i in range(len(values)):
            stiffness, old = nodes[i, STIFFNESS], nodes[i, RUNNING]
            new = (stiffness * old - push[i] - nodes[i, FIXED]) / (stiffness + nodes[i, CURVATURE])
            values[i] = new = min(max(new, 0.0), 1.0)
            move, dual = move + stiffness * (new - old) * (new - old), max(dual, abs(new - old))
            ahead[i] = 2 * new - old
            nodes[i, RUNNING] = keep * ahead[i] + (1 - keep) * nodes[i, ANCHOR]
            push[i] = 0.0
        for j in range(len(rows)):
            d, old = rows[j, CONSTANT], rows[j, RUNNING]
            for t in range(starts[j], starts[j + 1]):
                d += coefficient[t] * ahead[variable[t]]
            new = min(max((old + rows[j, STEP] * d) * rows[j, SHRINK], 0.0), rows[j, CAP])
            apart = (new - old) / rows[j, STEP]
            move, primal = move + apart * (new - old), max(primal, abs(apart))
            running = keep * (2 * new - old) + (1 - keep) * rows[j, ANCHOR]
            rows[j, FORCE], rows[j, RUNNING] = new, running
            for t in range(starts[j], starts[j + 1]):
                push[variable[t]] += coefficient[t] * running
        if done == 0:
            first = move
        done += 1
    by_values = by_forces = 1e-100
    for i in range(len(values)):
        travel = values[i] - nodes[i, ANCHOR]
        by_values += nodes[i, STIFFNESS] * travel * travel
    for j in range(len(rows)):
        travel = rows[j, FORCE] - rows[j, ANCHOR]
        by_forces += travel * travel / rows[j, STEP]
    return done, primal, dual, (by_forces / by_values) ** 0.5

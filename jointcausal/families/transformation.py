"""A measurement's own monotone scale: the sum of its first functions that its parents explain best."""

from jointcausal.arrays import Floats
from jointcausal.compiled.decorators import as_int, inner, reducing
from jointcausal.compiled.vectors import log
from jointcausal.families.state import Scratch
from jointcausal.stats.moments import factorise, solve_lower, solve_upper
from jointcausal.tuning import CURVE_PRICE

MIX, _STEP, _RISE = 3, 4, 5  # rows of the work's vectors


@inner
def transform(
    scratch: Scratch, left: Floats, rises: Floats, occupancy: Floats, count: int, charge: float
) -> tuple[float, float]:
    """Set the mix of `count` functions, given the covariance that is `left` of them by the parents.

    Under Gaussian noise that is a concave problem. Returns the log of the Jacobian by stretches, and the price.
    """
    work = scratch.work
    mix, step, factor, price = work.vectors[MIX], work.vectors[_STEP], work.matrices[3], 0.0
    for at in range(count):
        mix[at] = (at == 0) / left[0, 0] ** 0.5
    jacobian = _jacobian(scratch, rises, occupancy, count)
    for turn in range(20):
        if count == 1:
            break
        _derivatives(scratch, left, rises, occupancy, count)
        factorise(work.matrices[2], work.order[0], as_int(0), count, factor)
        expected = solve_lower(factor, step, count) / 2
        if not turn:
            gain, top, chosen = -CURVE_PRICE, 0.0, as_int(1)
            for at in range(1, count):
                gain += step[at] ** 2 / 2 - charge
                if gain > top:
                    top, chosen, price = gain, at + 1, CURVE_PRICE + at * charge
            count = chosen
        if expected < 0.05 or count == 1:
            break
        solve_upper(factor, step, count)
        longest = 1.0  # of the step, such that the scale keeps rising everywhere
        for stretch in range(len(occupancy)):
            fall = 0.0
            for at in range(count):
                fall -= step[at] * rises[at, stretch]
            if rises[0, stretch] > 0 and fall > 0:
                longest = min(longest, 0.7 * work.vectors[_RISE, stretch] / fall)
        for at in range(count):
            mix[at] += longest * step[at]
        jacobian = _jacobian(scratch, rises, occupancy, count)
        if longest * expected < 0.05:
            break
    return jacobian, price


@reducing
def _jacobian(scratch: Scratch, rises: Floats, occupancy: Floats, count: int) -> float:
    mix, rise, total = scratch.work.vectors[MIX], scratch.work.vectors[_RISE], 0.0
    for stretch in range(len(occupancy)):
        rise[stretch] = 1e-30
    for at in range(count):
        for stretch in range(len(occupancy)):
            rise[stretch] += mix[at] * rises[at, stretch]
    for stretch in range(len(occupancy)):
        total += occupancy[stretch] * log(rise[stretch])
    return total


@reducing
def _derivatives(scratch: Scratch, left: Floats, rises: Floats, occupancy: Floats, count: int) -> None:
    work, rows = scratch.work, 0.0
    mix, gradient, rise = work.vectors[MIX], work.vectors[_STEP], work.vectors[_RISE]
    for stretch in range(len(occupancy)):
        rows += occupancy[stretch]
    for i in range(count):
        pull = 0.0
        for stretch in range(len(occupancy)):
            pull += (occupancy[stretch] + 0.1) * rises[i, stretch] / rise[stretch]
        for j in range(count):
            pull -= rows * left[i, j] * mix[j]
            stiffness = rows * left[i, j]
            for stretch in range(len(occupancy)):
                stiffness += (occupancy[stretch] + 0.1) * rises[i, stretch] * rises[j, stretch] / rise[stretch] ** 2
            work.matrices[2, i, j] = stiffness
        gradient[i] = pull

"""Logarithms of tail probabilities, for kernels. They stay finite where the p-value itself would be 0."""

import math

from jointcausal.compiled.decorators import lean_inline


@lean_inline
def log_chi2_tail(statistic: float, dof: int) -> float:
    """log P(X > statistic) for X ~ χ²(dof), with dof ≥ 1."""
    half, shape = statistic / 2, dof / 2
    if half <= 0:
        return 0.0
    if dof == 1 and half < 600:
        return math.log(math.erfc(math.sqrt(half)))
    log_front = shape * math.log(half) - half - math.lgamma(shape)
    if half < shape + 1:  # the lower tail, by its power series
        term = total = 1 / shape
        while term > 1e-16 * total:
            shape += 1
            term *= half / shape
            total += term
        return math.log1p(-total * math.exp(log_front))
    # The upper tail, by Legendre's continued fraction, evaluated forwards.
    offset = half + 1 - shape
    above, below = math.inf, 1 / offset
    fraction = below
    for step in range(1, 100_000):
        numerator = step * (shape - step)
        offset += 2
        above, below = offset + numerator / above, 1 / (offset + numerator * below)
        fraction *= above * below
        if abs(above * below - 1) < 1e-14:
            break
    return log_front + math.log(fraction)

"""Values so far from the rest of their column that they must be slips, or codes for a gap."""

import math
import re

import numpy as np

from jointcausal.arrays import Floats

_NINES = re.compile(r"-?9{3,}")
_CODE = re.compile(r"-?([789])\1+(\.9+)?")  # as people write gaps
_JUMP = 1.5  # empty space before an outlier, in widths of the rest; about 6 SD beyond a Gaussian's extreme
_TIED_JUMP = 3.0  # enough in any tail if the value repeats exactly, which measurements out there do not
_GAUSSIAN_WIDTH = 3.5  # of the rest, in interquartile ranges


def plausible_codes(ordered: Floats) -> slice:
    """The part of a sorted column of few values that is left without a rare, far 999, -9999 or the like."""
    start, stop = 0, len(ordered)
    if _NINES.fullmatch(f"{ordered[0]:.15g}") and ordered[0] < 0:
        start = int(ordered.searchsorted(ordered[0], "right"))
    if _NINES.fullmatch(f"{ordered[-1]:.15g}") and ordered[-1] > 0:
        stop = int(ordered.searchsorted(ordered[-1]))
    rest = ordered[start:stop]
    is_slip = 0.8 * len(ordered) < len(rest) < len(ordered) and max(-rest[0], rest[-1]) < 100
    return slice(start, stop) if is_slip else slice(0, len(ordered))


def plausible_measurements(ordered: Floats, widest_step: float) -> slice:
    """The part of a sorted column that is left without its gross outliers."""
    size = len(ordered)
    if widest_step <= _JUMP * (ordered[size - 1 - size // 3] - ordered[size // 3]):
        return slice(0, size)
    return slice(_count_high(-ordered[::-1]), size - _count_high(ordered))


def _count_high(ordered: Floats) -> int:
    size = len(ordered)
    first = size - 1 - size // 3
    widths = ordered[first:-1] - ordered[size // 10]
    steps = np.diff(ordered[first:])
    for at in np.flatnonzero((steps > _JUMP * widths) & (widths > 0)).tolist():
        rest, far = ordered[: first + at + 1], ordered[first + at + 1 :]
        distinct = np.unique(far)
        if len(distinct) > 5 + size // 500:
            continue  # a subgroup, not slips
        if len(far) > max(5, size // 20) and not all(_CODE.fullmatch(f"{value:.15g}") for value in distinct):
            continue  # a state of its own, such as a knock-out
        # A long tail, or a short column, has wide steps of its own.
        quartiles = rest[3 * len(rest) // 4] - rest[len(rest) // 4]
        tail = widths[at] / quartiles / _GAUSSIAN_WIDTH if quartiles else math.inf
        needed = _JUMP * max(1, tail**2, 50 / size)
        if steps[at] > widths[at] * (min(needed, _TIED_JUMP) if len(distinct) < len(far) else needed):
            return len(far)
    return 0

"""The values at the ends of one column that may be slips, or codes for a gap."""

import math
import re

import numpy as np

from jointcausal.arrays import Floats

FEW_DISTINCT = 12  # with no more values than this, a column has no tail by which to judge a distance
_CODE = re.compile(r"-[1-9]|[789]|-?(([6789])\2+(\.9+)?|9+[5-8]|99+[0-4])")  # as people write gaps
_MOST_CODES = 6  # at one end
_JUMP = 1.5  # empty space before an outlier, in widths of the rest; about 6 SD beyond a Gaussian's extreme
_TIED_JUMP = 3.0  # enough in any tail if the value repeats exactly, which measurements out there do not
_GAUSSIAN_WIDTH = 3.5  # of the rest, in interquartile ranges


def ordinary(ordered: Floats, widest_step: float, distinct: int) -> slice:
    """The part of a sorted column that is left without its codes and far values."""
    start, stop = 0, len(ordered)
    if looks_like_code(ordered[0]) or looks_like_code(ordered[-1]):
        stop -= _count_codes(ordered, 1)
        start = _count_codes(-ordered[:stop][::-1], -1)
    rest, third = ordered[start:stop], (stop - start) // 3
    if distinct > FEW_DISTINCT and widest_step > _JUMP * (rest[-1 - third] - rest[third]):
        start, stop = start + _count_far(-rest[::-1]), stop - _count_far(rest)
    return slice(start, stop)


def looks_like_code(value: float) -> bool:
    return value == 0 or bool(_CODE.fullmatch(f"{value:.15g}"))


def is_code(value: float, low: float, high: float) -> bool:
    """Whether it can be nothing else, beside ordinary values from `low` to `high`."""
    foreign = abs(value) >= 2 * max(-low, high) or value < 0 <= low
    return foreign and (value <= -7 or value > 9) and looks_like_code(value)


def _count_codes(ordered: Floats, sign: int) -> int:
    """The cells at the upper end whose values, times `sign`, look like codes and stand apart from the rest."""
    size, found, most = len(ordered), 0, 0
    firsts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    for taken in range(1, min(_MOST_CODES, len(firsts) - 2) + 1):
        first, below = firsts[-taken], ordered[firsts[-taken - 6 : -taken]]
        value, gap = sign * ordered[first], ordered[first] - below[-1]
        if not looks_like_code(value):
            break
        most = max(most, ordered.searchsorted(ordered[first], "right") - first)
        step, quartiles = np.sort(np.diff(below))[len(below) // 2 - 1], ordered[3 * first // 4] - ordered[first // 4]
        # The other end may have codes of its own.
        low, high = sorted(sign * np.array([below[-1], ordered[first // 4]]))
        if value == 0:
            apart = sign < 0 and len(firsts) > FEW_DISTINCT and gap > 0.75 * quartiles and 3 * first > 2 * size
        elif value < 0:
            apart = sign < 0 and (low >= 0 or gap > quartiles / 2)
        else:
            apart = sign > 0 and (value > 9 or (step <= 1 and (ordered[-1] >= 9 or gap >= 3)))
        if apart and gap >= 2 * step and (is_code(value, low, high) or (most >= 3 and 2 * first >= size)):
            found = size - first
    return int(found)


def _count_far(ordered: Floats) -> int:
    size = len(ordered)
    first = size - 1 - size // 3
    widths = ordered[first:-1] - ordered[size // 10]
    steps = np.diff(ordered[first:])
    for at in np.flatnonzero((steps > _JUMP * widths) & (widths > 0)).tolist():
        rest, far = ordered[: first + at + 1], ordered[first + at + 1 :]
        distinct = np.unique(far)
        if len(distinct) > 5 + size // 500:
            continue  # a subgroup, not slips
        # A long tail, or a short column, has wide steps of its own.
        quartiles = rest[3 * len(rest) // 4] - rest[len(rest) // 4]
        tail = widths[at] / quartiles / _GAUSSIAN_WIDTH if quartiles else math.inf
        needed = _JUMP * max(1, tail**2, 50 / size)
        if steps[at] > widths[at] * (min(needed, _TIED_JUMP) if len(distinct) < len(far) else needed):
            return len(far)
    return 0

"""The functions of a variable through which it may act: its line first, and then ever rougher curves.

Each is linear between the variable's knots, so one small table holds it, for any value.
"""

from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Floats, Singles
from jointcausal.compiled.decorators import summing
from jointcausal.stats.moments import contrasts
from jointcausal.stats.scales import quantiles
from jointcausal.stats.view import View

_PROBES = 3  # a line, a U and an S show most of any curve


class Basis(NamedTuple):
    knots: Floats  # numbers as recorded; for categories without an order, their codes
    heights: Floats  # [function, knot]; about orthonormal over the rows
    weights: Floats  # about the share of the rows that is nearest to each knot
    least: int  # how many of them a parent always brings
    probes: int  # how many a screen tries
    levelled: bool  # whether the table holds the places of the knots, and not numbers
    raw: Floats = np.zeros(0)  # the knots, standardised
    atom: int = -1  # as in `Quantiles`

    @property
    def straight(self) -> bool:
        """Whether its first function is the recorded number itself, and not on another scale."""
        return len(self.raw) > 0 and abs(self.heights[0] - self.raw).max() < 1e-6

    @property
    def values(self) -> Floats:
        """The knots, as the table holds them."""
        return np.arange(float(len(self.knots))) if self.levelled else self.knots

    def deviation(self, heights: Floats) -> float:
        """The standard deviation of a function over the rows, or the root mean square of those of several."""
        centred = heights - (heights @ self.weights)[..., None]
        return float(np.sqrt(np.mean(centred**2 @ self.weights)))

    def places(self, numbers: Floats) -> Floats:
        """Where numbers lie, with knot k at k. The outer stretches go on for ever."""
        knots = self.knots
        below, above = np.minimum(numbers - knots[0], 0), np.maximum(numbers - knots[-1], 0)
        inside = np.interp(numbers, knots, np.arange(len(knots), dtype=float))
        return inside + below / (knots[1] - knots[0]) + above / (knots[-1] - knots[-2])

    def numbers(self, values: Floats) -> Floats:
        """From values as the table holds them."""
        return self.knots[values.astype(np.intp)] if self.levelled else values


def basis_of(view: View, at: int, ordered: Floats, width: int) -> Basis:
    """`ordered` is the variable's numbers, sorted, unless it has levels. A measurement gets `width` functions."""
    table, reading = view.source, view.reading
    variable, levels = table.variables[at], int(table.levels[at])
    if not variable.ordered:
        shares = np.bincount(table.codes(at), minlength=levels) / table.rows
        return Basis(
            np.arange(float(levels)), contrasts(table, at)[:, :-1].copy(), shares, levels - 1, levels - 1, True
        )
    if levels:
        knots, atom, width = variable.points, -1, levels - 1
        weights, along = np.bincount(table.codes(at), minlength=levels) + 1e-3, (np.arange(levels) + 0.5) / levels
    else:
        knots, ranks, atom = quantiles(ordered)
        if len(knots) < 2:
            return Basis(
                knots[0] + np.arange(2.0), np.array([[0.0, 1.0]]), np.array([1.0, 0.0]), 1, 1, False, np.arange(2.0)
            )
        weights = np.diff(np.concatenate([[0], ranks[1:] + ranks[:-1], [2]]))
        # Halfway between the ranks and their normal scores, so that both the middle and the tails can bend.
        along = ranks / 2 + np.clip(np.log(ranks / (1 - ranks)) / 20, -0.25, 0.25) + 0.25
    weights, raw, scale = weights / weights.sum(), knots / (knots[-1] - knots[0]), reading.scales[at]
    raw -= weights @ raw
    raw /= np.sqrt(weights @ raw**2)
    gaussian = scale(knots) if scale else raw
    lines = [raw] if not scale else [gaussian, raw] if reading.scaled[at] else [raw, gaussian]
    lines[1:1] = [np.arange(len(knots)) == atom] * (atom >= 0)
    # These three are smooth, since a child's own scale is made of them: the slope of the ranks would fit any noise.
    z = gaussian - weights @ gaussian
    z /= np.sqrt(weights @ z**2)
    waves = np.cos(np.pi * np.arange(1 if levels else 3, width + 2)[:, None] * along)
    heights = np.vstack([np.ones(len(knots)), *lines, z**2, np.tanh(z), np.exp(-(z**2) / 2), waves])
    count = _orthonormalise(heights, weights, width + 1) - 1
    probes = count if not reading.lined[at] else min(count, _PROBES + len(lines) - 1)
    return Basis(knots, heights[1 : count + 1], weights, 1, probes, levels > 0, raw, atom)


@summing
def interpolate(heights: Floats, places: Floats, out: Singles, first: int) -> None:
    """Each function at the places, into its row of `out` from `first` on."""
    last = heights.shape[1] - 2
    for function in range(len(heights)):
        row, target = heights[function], out[function, first:]
        for at in range(len(places)):
            knot = np.uint32(min(places[at], last) if places[at] > 0 else 0)
            target[at] = row[knot] + (places[at] - knot) * (row[knot + np.uint32(1)] - row[knot])


@summing
def _orthonormalise(rows: Floats, weights: Floats, most: int) -> int:
    """Gram and Schmidt's method, in place. Rows that add nothing are dropped. Returns how many are left."""
    kept = 0
    for source in range(len(rows)):
        before = after = 0.0
        for knot in range(len(weights)):
            rows[kept, knot] = rows[source, knot]
        for earlier in range(kept):
            shared = 0.0
            for knot in range(len(weights)):
                shared += weights[knot] * rows[kept, knot] * rows[earlier, knot]
            for knot in range(len(weights)):
                rows[kept, knot] -= shared * rows[earlier, knot]
            before += shared * shared * (earlier > 0)
        for knot in range(len(weights)):
            after += weights[knot] * rows[kept, knot] ** 2
        if after > 1e-5 * before + 1e-24:
            for knot in range(len(weights)):
                rows[kept, knot] /= after**0.5
            kept += 1
            if kept == most:
                break
    return kept

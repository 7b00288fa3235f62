"""Smooth monotone scales on which a measurement looks Gaussian: Johnson's (1949) logarithms, logits and arcsinh."""

from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Floats

KNOTS = 48
_ATOM_SHARE, _ATOM_LEAD = 0.05, 3.0  # of all rows; and times as common as any other value
_BY_CHANCE = 8.0  # n (1 - r²) on a normal quantile plot is about 2 for Gaussian data
_STRAIGHT = 1e6  # a bound this far off bends nothing


class Quantiles(NamedTuple):
    """A column in brief: distinct values of it that are dense in the tails, from its lowest to its highest."""

    knots: Floats
    ranks: Floats  # the share of rows below each knot, and half of those at it
    atom: int  # the knot that very many rows have, such as 0 among costs, or -1


class Scale(NamedTuple):
    """log(x - low) - log(high - x), or with a `width` arcsinh((x - low) / width). It is level beyond the `ends`."""

    low: float
    high: float
    width: float
    ends: tuple[float, float]

    def __call__(self, values: Floats) -> Floats:
        inside = np.clip(values, *self.ends)
        if self.width:
            return np.arcsinh((inside - self.low) / self.width)
        return np.log((inside - self.low) / (self.high - inside))


def standardise(block: Floats) -> Floats:
    """Give each row mean 0 and standard deviation 1, in place. Gaps stay, and a constant row becomes 0."""
    gaps = np.isnan(block)
    count = np.maximum(block.shape[1] - np.count_nonzero(gaps, axis=1), 1)
    block[gaps] = 0
    block /= np.maximum(np.abs(block).max(axis=1), 1e-300)[:, None]  # so that squares stay finite
    block -= (block.sum(axis=1) / count)[:, None]
    block[gaps] = 0
    spread = np.sqrt(np.vecdot(block, block) / count)
    block /= np.where(spread > 1e-15, spread, np.inf)[:, None]
    block[gaps] = np.nan
    return block


def quantiles(ordered: Floats) -> Quantiles:
    """Of a sorted column without gaps."""
    rows = len(ordered)
    reach = np.arcsinh(np.log(2 * rows) / 2)
    shares = 1 / (1 + np.exp(-2 * np.sinh(reach * np.linspace(-1, 1, KNOTS - 2))))
    knots = np.unique(ordered[(shares * rows).astype(np.intp)])
    below, upto = ordered.searchsorted(knots), ordered.searchsorted(knots, "right")
    atom = int((upto - below).argmax())
    most, others = upto[atom] - below[atom], np.delete(upto - below, atom).max(initial=0)
    if most < max(_ATOM_SHARE * rows, _ATOM_LEAD * others, 5) or not others:
        return Quantiles(knots, (below + upto) / (2 * rows), -1)
    # The atom's neighbours are knots too, so that no other value shares a stretch with it.
    knots = np.union1d(knots, ordered[np.clip([below[atom] - 1, upto[atom]], 0, rows - 1)])
    ranks = (ordered.searchsorted(knots) + ordered.searchsorted(knots, "right")) / (2 * rows)
    return Quantiles(knots, ranks, int(knots.searchsorted(ordered[below[atom]])))


def fit_scale(ordered: Floats) -> Scale | None:
    """The scale that makes a sorted column's normal quantile plot straightest, unless it is as straight without.

    An atom plays no part in the choice, and lies just beyond the other values if it is at an end.
    """
    from scipy.special import ndtri

    knots, ranks, atom = quantiles(ordered)
    if atom >= 0:
        ordered = ordered[ordered != knots[atom]]
        knots, ranks, _ = quantiles(ordered)
    if len(knots) < 4:
        return None
    weights, normal = np.diff(np.concatenate([[0], ranks[1:] + ranks[:-1], [2]])) / 2, ndtri(ranks)
    normal -= weights @ normal
    normal *= weights / np.sqrt(weights @ normal**2)

    def misfit(heights: Floats) -> Floats:
        heights = heights - (heights @ weights)[:, None]
        return 1 - (heights @ normal) ** 2 / (heights**2 @ weights)

    middle, span = float(np.interp(0.5, ranks, knots)), knots[-1] - knots[0]
    places = (knots - middle) / span
    room = np.maximum([-places[0], places[-1]], np.diff(places).min())
    centre, steps = np.array([-2.0, -2.0]), np.arange(-3.0, 4)
    for stride in 2.2, 0.6, 0.15:  # the logarithms of the distances to both bounds, on ever finer grids
        logs = centre[:, None] + stride * steps
        gaps = room[:, None] * np.where(logs > 4, _STRAIGHT, np.exp(logs))
        rises, falls = np.log(places - places[0] + gaps[0, :, None]), np.log(places[-1] - places + gaps[1, :, None])
        misfits = misfit((rises[:, None] - falls).reshape(-1, len(places)))
        best = (0, 1), divmod(int(misfits.argmin()), len(steps))
        centre, (below, above) = logs[best], gaps[best] * span
    widths = np.ptp(np.interp([0.25, 0.75], ranks, places)) * np.geomspace(0.1, 5, 12) + 1e-12
    tailed = misfit(np.arcsinh(places / widths[:, None]))
    if len(ordered) * (misfit(places[None])[0] - min(misfits.min(), tailed.min())) < _BY_CHANCE:
        return None
    if tailed.min() < misfits.min():
        return Scale(middle, 0.0, widths[tailed.argmin()] * span, (-np.inf, np.inf))
    return Scale(knots[0] - below, knots[-1] + above, 0.0, (knots[0] - below / 2, knots[-1] + above / 2))

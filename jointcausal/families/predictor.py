"""The fitted sums of terms, as functions of the parents' values."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.compiled.decorators import summing
from jointcausal.families.basis import Basis
from jointcausal.families.terms import LEFT, ONE, OTHER, RIGHT


class Parents(NamedTuple):
    positions: Ints
    bases: list[Basis]
    start: Ints  # each one's first column in the design


class Curve(NamedTuple):
    """Functions of one parent that are linear between its knots, and beyond the outer ones."""

    parent: int
    knots: Floats  # in the table's values; none if those are the knots' places
    heights: Floats  # [function, knot]

    @classmethod
    def of(cls, parent: int, basis: Basis, heights: Floats, straight: bool = False) -> "Curve":
        if basis.levelled:
            return cls(parent, np.zeros(0), np.ascontiguousarray(heights))
        kept = [0, -1] if straight else slice(None)
        return cls(parent, basis.knots[kept], np.ascontiguousarray(heights[:, kept]))

    def __call__(self, values: Floats, onto: Floats | None = None) -> Floats:
        out = np.zeros((len(self.heights), len(values))) if onto is None else onto
        _add(self.knots, self.heights, np.ascontiguousarray(values), out)
        return out


@dataclass(frozen=True, eq=False)
class Predictor:
    intercepts: Floats
    curves: list[Curve]  # of each parent that acts by itself
    products: list[tuple[Curve, Curve]]  # the first has a function for each predictor, and the second just one

    @classmethod
    def read(cls, parents: Parents, terms: Ints, slopes: Floats, bound: float = np.inf) -> "Predictor":
        """From the kernels' terms, which start with the intercept, and `slopes[predictor, term]`."""
        bases, start, single = parents.bases, parents.start, terms[:, OTHER] < 0
        curves, products = [], []
        for at, basis in enumerate(bases):
            own = np.flatnonzero(single & (terms[:, ONE] == at))
            if len(own):
                heights = slopes[:, own] @ basis.heights[terms[own, LEFT] - start[at]].clip(-bound, bound)
                curves.append(Curve.of(at, basis, heights, len(own) == 1 and basis.straight and bound == np.inf))
        for term in np.flatnonzero(~single):
            one, other = terms[term, ONE], terms[term, OTHER]
            left = slopes[:, term, None] * bases[one].heights[terms[term, LEFT] - start[one]]
            right = bases[other].heights[None, terms[term, RIGHT] - start[other]]
            products.append((Curve.of(one, bases[one], left), Curve.of(other, bases[other], right)))
        return cls(slopes[:, 0].copy(), curves, products)

    def __call__(self, parents: Floats) -> Floats:
        total = np.repeat(self.intercepts[:, None], parents.shape[1], axis=1)
        for curve in self.curves:
            curve(parents[curve.parent], total)
        for left, right in self.products:
            total += left(parents[left.parent]) * right(parents[right.parent])
        return total


@summing
def _add(knots: Floats, heights: Floats, values: Floats, out: Floats) -> None:
    for row in range(len(values)):
        value = values[row]
        if not len(knots):
            for function in range(len(heights)):
                out[function, row] += heights[function, np.uint32(value)]
            continue
        low, span = 0, len(knots) - 1
        while span > 1:
            low += (knots[low + span // 2] <= value) * (span // 2)
            span -= span // 2
        share = (value - knots[low]) / (knots[low + 1] - knots[low])
        if len(knots) > 2:  # a curve is not to be trusted far from the data
            share = min(max(share, -1.0), 2.0)
        for function in range(len(heights)):
            out[function, row] += heights[function, low] * (1 - share) + heights[function, low + 1] * share

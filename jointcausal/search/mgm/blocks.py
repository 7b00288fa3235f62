"""The parameters of a set of edges, and sparse products with them."""

from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Floats, Ints, Singles
from jointcausal.compiled.decorators import summing


class Blocks(NamedTuple):
    """Each edge has a parameter for every column of one end with every column of the other.

    A parameter is used twice, once in the regression of each end. Column c is regressed on the columns
    `other[first[c]:first[c + 1]]`, with the parameters numbered by the same slice of `parameter`.
    """

    edges: Ints
    edge: Ints  # of each parameter
    first: Ints
    other: Ints
    parameter: Ints

    @classmethod
    def of(cls, edges: Ints, start: Ints) -> "Blocks":
        widths = np.diff(start)[edges]
        sizes = widths[:, 0] * widths[:, 1]
        edge = np.repeat(np.arange(len(edges)), sizes)
        down, across = np.divmod(np.arange(len(edge)) - (np.cumsum(sizes) - sizes)[edge], widths[edge, 1])
        left, right = start[edges[edge, 0]] + down, start[edges[edge, 1]] + across
        own, other = np.concatenate([left, right]), np.concatenate([right, left])
        order = np.argsort(own * start[-1] + other)
        first = np.searchsorted(own[order], np.arange(start[-1] + 1))
        return cls(edges, edge, first, other[order], order % max(len(edge), 1))

    def norms(self, parameters: Floats) -> Floats:
        return np.sqrt(np.bincount(self.edge, parameters * parameters, len(self.edges)))


@summing
def combine(first: Ints, other: Ints, slopes: Floats, source: Singles, out: Singles) -> None:
    """Each row of `out` becomes the sum of its rows of `source`, times their slopes."""
    for column in range(len(out)):
        for k in range(out.shape[1]):
            out[column, k] = 0
        for i in range(first[column], first[column + 1]):
            slope, row = np.float32(slopes[i]), other[i]
            if slope:
                for k in range(out.shape[1]):
                    out[column, k] += slope * source[row, k]


@summing
def correlate(first: Ints, other: Ints, residuals: Singles, source: Singles, out: Floats) -> None:
    """The product of each row of `residuals` with each of its rows of `source`."""
    for column in range(len(residuals)):
        for i in range(first[column], first[column + 1]):
            total, row = np.float32(0), other[i]
            for k in range(residuals.shape[1]):
                total += residuals[column, k] * source[row, k]
            out[i] = total

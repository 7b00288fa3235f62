"""The covariances in the rows where a variable was not set: those of all rows, less what the set rows brought.

So any number of interventions needs one matrix, and their own rows.
"""

from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints, Singles
from jointcausal.compiled.decorators import reducing
from jointcausal.stats.moments import embed
from jointcausal.stats.view import View


class Covariances(NamedTuple):
    """Under the regime r they are `scale[r] * whole - part @ part.T`, with `part = removed[:, ends[r]:ends[r + 1]]`."""

    fine: Floats  # one of these two is empty
    coarse: Singles
    variances: Floats
    scale: Floats
    removed: Floats
    ends: Ints

    @classmethod
    def of_all_rows(cls, whole: np.ndarray) -> "Covariances":
        fine, coarse = (whole if whole.dtype == kind else np.zeros((0, 0), kind) for kind in (np.float64, np.float32))
        variances, nothing = whole.diagonal().astype(float), np.zeros((len(whole), 0))
        return cls(fine, coarse, variances, np.ones(1), nothing, np.zeros(2, np.int64))

    @classmethod
    def of(cls, view: View, masks: Bools) -> "Covariances":
        """`masks` has the rows of each regime, and the first has all."""
        found, kept = cls.of_all_rows(view.moments.covariance), np.maximum(masks.sum(axis=1), 1)
        if len(masks) == 1:
            return found
        columns, parts = embed(view), [found.removed]
        columns -= columns.mean(axis=1, keepdims=True)
        for mask, rows in zip(masks[1:], kept[1:], strict=True):
            part = columns[:, ~mask]
            part = np.column_stack([part / rows**0.5, part.sum(axis=1) / rows])
            parts.append(np.transpose(np.linalg.qr(part.T, mode="r")) if part.shape[1] > len(part) else part)
        ends = np.cumsum([0, *(part.shape[1] for part in parts)])
        return found._replace(scale=view.rows / kept, removed=np.ascontiguousarray(np.hstack(parts)), ends=ends)

    @property
    def whole(self) -> np.ndarray:
        return self.fine if len(self.fine) else self.coarse


@reducing
def gather(source: Covariances, regime: int, row: int, columns: Ints, low: int, end: int, out: Floats) -> None:
    """Those of the column `row` with `columns[low:end]`, into the same places. With a negative `row`, the variances."""
    if row < 0 or len(source.fine):
        fine = source.variances if row < 0 else source.fine[row]
        for at in range(np.uint64(low), np.uint64(end)):
            out[at] = fine[np.uint64(columns[at])]
    else:
        coarse = source.coarse[row]
        for at in range(np.uint64(low), np.uint64(end)):
            out[at] = coarse[np.uint64(columns[at])]
    for at in range(low, end if regime else low):
        one, other, shared = source.removed[row if row >= 0 else columns[at]], source.removed[columns[at]], 0.0
        for place in range(np.uint64(source.ends[regime]), np.uint64(source.ends[regime + 1])):
            shared += one[place] * other[place]
        out[at] = source.scale[regime] * out[at] - shared

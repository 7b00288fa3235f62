"""Values beyond a limit of detection, such as "<0.1", drawn from what the rest of their row says of them.

This is stochastic EM for Tobit's regression, on normal scores. The limit itself in their place would leave a part
of the column unseen, and its causes would then seem to act past it.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from jointcausal.arrays import Floats
from jointcausal.table.copies import row_keys
from jointcausal.table.drafts import Draft

_ROUNDS, _MOST_REGRESSORS, _MOST_LEVELS = 15, 30, 12
_CLEAR = 3.3  # the draws would bear out a slope that is there by chance


def draw_beyond(usable: Sequence[Draft]) -> None:
    """In place, for drafts that are encoded."""
    order = np.argsort(row_keys([draft.values for draft in usable]), kind="stable")
    blocks, random = [_scores(draft)[:, order] for draft in usable], np.random.default_rng(0)
    scores, first = np.vstack(blocks), np.cumsum([0, *map(len, blocks)])
    limited = [(at, d, d.beyond[order]) for at, d in zip(first, usable, strict=False) if d.beyond is not None]
    limits = {at: _limits(draft, beyond, draft.values[order]) for at, draft, beyond in limited}
    for _ in range(_ROUNDS):
        for at, draft, beyond in limited:
            scores[at, beyond != 0] = _drawn(scores, at, ~np.isnan(draft.values[order]), beyond, limits[at], random)
    for at, draft, beyond in limited:
        values, exact = draft.values[order], (beyond == 0) & ~np.isnan(draft.values[order])
        cut = beyond != 0
        draft.values[order[cut]] = _extended(
            values[exact], scores[at, exact], values[cut], scores[at, cut] - limits[at]
        )


def _nudged(draft: Draft) -> Floats:
    """A value beyond a limit ranks just beyond it."""
    if draft.beyond is None:
        return draft.values
    return np.where(draft.beyond == 0, draft.values, np.nextafter(draft.values, np.copysign(np.inf, draft.beyond)))


def _scores(draft: Draft) -> Floats:
    if not draft.variable.ordered:
        rows = (draft.values == np.arange(1, min(draft.distinct, _MOST_LEVELS))[:, None]).astype(float)
        return (rows - rows.mean(axis=1, keepdims=True)) / (rows.std(axis=1, keepdims=True) + 1e-12)
    return np.nan_to_num(ndtri((pd.Series(_nudged(draft)).rank().to_numpy() - 0.5) / draft.present))[None]


def _limits(draft: Draft, beyond: Floats, values: Floats) -> Floats:
    """As normal scores."""
    below = np.sort(_nudged(draft)).searchsorted(values[beyond != 0])
    return ndtri(np.clip(below, 0.5, draft.present - 0.5) / draft.present)


def _drawn(scores: Floats, at: int, seen: np.ndarray, beyond: Floats, limits: Floats, random: Generator) -> Floats:
    target, rows = scores[at] * seen, int(seen.sum())
    likeness = np.abs(scores @ target)
    likeness[at] = -1
    chosen = np.argsort(-likeness)[: min(_MOST_REGRESSORS, rows // 10, len(scores) - 1)]
    terms = np.vstack([np.ones(len(seen)), scores[chosen]]) * seen
    gram, products, kept = terms @ terms.T + 1e-6 * np.eye(len(terms)), terms @ target, list(range(len(terms)))
    exact = 1 - np.count_nonzero(beyond) / rows / 2  # about the share of the information that is not drawn
    while True:
        inverse = np.linalg.inv(gram[np.ix_(kept, kept)])
        slopes = inverse @ products[kept]
        variance = max(target @ target - slopes @ products[kept], 1e-6) / (rows - len(kept))
        squares = exact * slopes[1:] ** 2 / (variance * inverse.diagonal()[1:])
        if squares.min(initial=np.inf) > _CLEAR**2:
            break
        kept.pop(1 + int(squares.argmin()))
    mean, side, spread = slopes @ terms[kept][:, beyond != 0], beyond[beyond != 0], np.sqrt(variance)
    tail = ndtr(side * (mean - limits) / spread) * random.random(len(mean))
    drawn = mean - side * spread * ndtri(np.maximum(tail, 1e-300))
    return limits + side * np.clip(side * (drawn - limits), 1e-6, 6)


def _extended(values: Floats, scores: Floats, limits: Floats, excess: Floats) -> Floats:
    """Go on from the limits as the exact values go with their scores: in a line, or in a line of their logs."""
    forms = [values, np.log(values)] if min(values.min(), limits.min()) > 0 else [values]
    straightest = int(np.argmax([np.corrcoef(form, scores)[0, 1] for form in forms]))
    shift = excess * forms[straightest].std() / scores.std()
    return limits * np.exp(shift) if straightest else limits + shift

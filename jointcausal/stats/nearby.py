"""The columns that may lie within two steps of some others, found without any table of all pairs."""

import math

import numpy as np

from jointcausal import tuning
from jointcausal.arrays import Ints, Singles
from jointcausal.stats.moments import blocks, embed
from jointcausal.stats.scales import standardise
from jointcausal.stats.view import view_as_recorded
from jointcausal.table.model import Table

_STEPS = (24, 10)  # of forward selection, for a centre and for a column beside it
_MOST_TIED, _AT_ONCE = 400, 128


def nearby(table: Table, centres: Ints) -> Ints:
    """The centres, all that may be joined to them, and whatever helps to predict any of those."""
    features, owner = _features(table)
    own, bar = np.flatnonzero(np.isin(owner, centres)), math.log(table.size) - 1
    chosen = _forward(features, own, owner, _STEPS[0], bar)
    # A few of a hub's children predict it so well that no selection takes the rest.
    tied = [
        _unscreened(features, row, picked[picked >= 0], bar) for row, picked in zip(own.tolist(), chosen, strict=True)
    ]
    beside = np.unique(owner[np.concatenate([chosen[chosen >= 0], *tied])])
    further = _forward(features, np.flatnonzero(np.isin(owner, beside)), owner, _STEPS[1], bar + 1)
    return np.unique(np.concatenate([centres, beside, owner[further[further >= 0]]]))


def _features(table: Table) -> tuple[Singles, Ints]:
    """Rows of length 1, and the variable of each: a category's contrasts, or a number's ranks and their square."""
    from scipy.stats import rankdata

    view = view_as_recorded(table, tuning.ENOUGH_ROWS)
    lines, owner = embed(view), np.repeat(np.arange(table.size), np.diff(blocks(view)))
    graded = np.flatnonzero(((view.levels == 0) & (table.levels != 2))[owner])
    gaps, parts = np.isnan(lines[graded]), [lines.astype(np.float32)]
    ranks = rankdata(np.where(gaps, np.inf, parts[0][graded]), axis=1).astype(np.float32)
    ranks[gaps] = np.nan
    parts[0][graded] = ranks = standardise(ranks)
    features = np.nan_to_num(np.vstack([*parts, standardise(ranks**2)]), copy=False)
    features /= np.sqrt(np.vecdot(features, features) + np.float32(1e-12))[:, None]
    return features, np.append(owner, owner[graded])


def _forward(features: Singles, responses: Ints, owner: Ints, steps: int, bar: float) -> Ints:
    """[response, step]: the feature of another variable that adds most to a regression, or -1 if none gains `bar`."""
    rows, found = features.shape[1], np.full((len(responses), steps), -1)
    for live in np.array_split(np.arange(len(responses)), 1 + len(responses) // _AT_ONCE):
        residuals = features[responses[live]]
        shared = (residuals @ features.T) * (owner[responses[live], None] != owner)
        left, axes = (
            np.where(shared == 0, np.float32(np.inf), np.float32(1)),
            np.zeros((len(live), 0, rows), np.float32),
        )
        for step in range(min(steps, rows // 4)):
            shares = shared**2 / np.maximum(left, 1e-3)
            best, variances = shares.argmax(axis=1), np.vecdot(residuals, residuals)
            going = (rows / 2 * shares[np.arange(len(live)), best] > bar * variances) & (variances > 1e-4)
            live, best, residuals, shared, left, axes = (x[going] for x in (live, best, residuals, shared, left, axes))
            if not len(live):
                break
            found[live, step], axis = best, features[best]
            axis -= np.einsum("lk,lkr->lr", np.vecdot(axes, axis[:, None]), axes)
            axis /= np.sqrt(np.vecdot(axis, axis) + np.float32(1e-12))[:, None]
            slopes, along = np.vecdot(axis, residuals)[:, None], axis @ features.T
            residuals, shared, left = residuals - slopes * axis, shared - slopes * along, left - along**2
            axes = np.concatenate([axes, axis[:, None]], axis=1)
    return found


def _unscreened(features: Singles, response: int, chosen: Ints, bar: float) -> Ints:
    """The features that go with a response, also given any one of those `chosen`."""
    rows, plain = features.shape[1], features @ features[response]
    tied = np.flatnonzero(rows / 2 * plain**2 > bar + 1)
    between, given = features[chosen] @ features[tied].T, plain[chosen, None]
    partial = (plain[tied] - given * between) ** 2 / np.maximum((1 - given**2) * (1 - between**2), 1e-6)
    nats = rows / 2 * partial.min(axis=0, initial=1)
    return tied[np.argsort(-nats)[: min(np.count_nonzero(nats > bar / 2), _MOST_TIED)]]

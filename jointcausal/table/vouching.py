"""Whether the rest of a table bears out a column's suspect values. Those that it does are data."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.table.drafts import Draft
from jointcausal.table.outliers import FEW_DISTINCT, is_code, looks_like_code

_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")
_CLEAR = 5.0  # nats, beyond what the number of columns accounts for
_CLEAR_Z = 4.0
_HANDFUL = 10  # so few rows can all be garbled, also in columns where that does not quite show
_EXTREME = 3.5  # interquartile ranges from the median
_MOST_ROWS, _MOST_PARTNERS, _SURVEYED_ROWS = 1000, 8, 20_000


def settle_suspects(drafts: list[Draft], set_rows: Mapping[str, Bools]) -> None:
    """Make gaps of the suspect values that are codes, or that nothing explains."""
    if not any(draft.ordinary for draft in drafts):
        return
    witnesses = _Witnesses(drafts, set_rows)
    verdicts = [(draft, *witnesses.judge(at)) for at, draft in enumerate(drafts) if draft.ordinary]
    for draft, blanked, doubtful in verdicts:
        draft.doubtful = tuple(np.unique(draft.values[doubtful]).tolist())
        draft.blank(blanked)


class _Witnesses:
    def __init__(self, drafts: list[Draft], set_rows: Mapping[str, Bools]) -> None:
        self._drafts, self._set_rows, self._rows = drafts, set_rows, len(drafts[0].values)
        self._bounds = np.array([draft.ordinary or (-np.inf, np.inf) for draft in drafts])
        self._measured = np.array([draft.categories is None and draft.distinct > FEW_DISTINCT for draft in drafts])
        self._is_word = np.array([draft.categories is not None and not draft.ordered for draft in drafts])

    def judge(self, at: int) -> tuple[Ints, Ints]:
        """The rows of a column that become gaps, and those that stay although they look like codes."""
        draft, (low, high) = self._drafts[at], self._bounds[at]
        blanked, doubtful = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for rows in self._sides(at):
            distinct, place = np.unique(draft.values[rows], return_inverse=True)
            coded = np.array([is_code(value, low, high) for value in distinct])[place]
            blanked.append(rows[coded])
            if len(rows := rows[~coded]):
                values = draft.values[rows]
                borne_out = values[self._explained(at, rows)]
                stays = (values >= borne_out.min(initial=np.inf)) & (values <= borne_out.max(initial=-np.inf))
                stays |= not stays.any() and self._is_harmless(at, rows)
                blanked.append(rows[~stays])
                doubtful += [rows[stays & (values == value)] for value in distinct if looks_like_code(value)]
        return np.concatenate(blanked), np.concatenate(doubtful)

    def _sides(self, at: int) -> Iterator[Ints]:
        """A value that was set is what it is."""
        draft, (low, high) = self._drafts[at], self._bounds[at]
        for beyond in draft.values < low, draft.values > high:
            if len(rows := np.flatnonzero(beyond & ~self._set_rows.get(draft.name, np.False_))):
                yield rows

    def _explained(self, at: int, rows: Ints) -> Ints:
        """Places among the rows."""
        places = np.arange(0, len(rows), 1 + len(rows) // _MOST_ROWS)
        cells, suspect = self._cells(rows[places])
        own, cells[at] = cells[at].copy(), np.nan
        quartiles = self._survey[1]
        extreme = self._measured[:, None] & (abs(cells - quartiles[1]) > _EXTREME * (quartiles[2] - quartiles[0]))
        extreme &= quartiles[2] > quartiles[0]
        found = self._by_intervention(rows)[places] | self._along_a_line(at, own, cells, suspect | extreme)
        garbled = (len(rows) < _HANDFUL) & (extreme | (suspect.sum(axis=0) > 1))
        cells[suspect | (self._measured[:, None] & (garbled | (cells == own)))] = np.nan
        return places[found | self._by_company(cells)]

    def _cells(self, rows: Ints) -> tuple[Floats, Bools]:
        cells = np.array([draft.values[rows] for draft in self._drafts])
        return cells, (cells < self._bounds[:, :1]) | (cells > self._bounds[:, 1:])

    @cached_property
    def _survey(self) -> tuple[Floats, Floats, Floats]:
        """Of the ordinary values in a sample of the rows: those, their quartiles, and each column sorted."""
        cells, suspect = self._cells(np.arange(0, self._rows, 1 + self._rows // _SURVEYED_ROWS))
        cells[suspect] = np.nan
        ordered, counts = np.sort(cells), np.count_nonzero(~np.isnan(cells), axis=1)
        return cells, ordered[np.arange(len(cells)), np.outer([1, 2, 3], counts) // 4][..., None], ordered

    @cached_property
    def _regimes(self) -> Ints:
        """For each row a number for what was set in it, which is 0 for nothing."""
        masks = np.array([np.zeros(self._rows, np.bool_), *self._set_rows.values()])
        return (np.unique(np.packbits(masks, axis=0), axis=1, return_inverse=True)[1].ravel() + 1) * masks.any(axis=0)

    def _by_intervention(self, rows: Ints) -> Bools:
        """Those in which something was set that mostly has this effect."""
        if not self._set_rows:
            return np.zeros(len(rows), np.bool_)
        regimes = self._regimes[rows]
        return (regimes > 0) & (2 * np.bincount(regimes)[regimes] >= np.bincount(self._regimes)[regimes])

    def _along_a_line(self, at: int, own: Floats, cells: Floats, far: Bools) -> Bools:
        """Those where another column is far too, as the line through the ordinary rows foretells."""
        found, counts = np.zeros(len(own), np.bool_), (far & ~np.isnan(cells)).sum(axis=1)
        for other in np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_PARTNERS)]:
            pair = self._survey[0][[at, other]]
            pair = pair[:, ~np.isnan(pair).any(axis=0)]
            if pair.shape[1] < _HANDFUL or not pair.std(axis=1).all():
                continue
            r, count = np.corrcoef(pair).flat[1], pair.shape[1]
            z = (np.array([own, cells[other]]) - pair.mean(axis=1, keepdims=True)) / pair.std(axis=1, keepdims=True)
            room = _CLEAR_Z * np.sqrt((1 - r * r + 1e-6) * (1 + np.minimum(z**2, 900) / count))
            found |= (abs(r) * count**0.5 > _CLEAR_Z) & far[other] & (abs(z[::-1] - r * z) < room).any(axis=0)
        return found

    def _by_company(self, cells: Floats) -> Bools:
        """Those that crowd into one tail or level of another column, far beyond chance."""
        ordered, seen = self._survey[2], ~np.isnan(cells)
        below, upto = (
            np.array([column.searchsorted(own, side) for column, own in zip(ordered, cells, strict=True)])
            for side in _SIDES
        )
        totals = np.count_nonzero(~np.isnan(ordered), axis=1)[:, None] + 1
        # Among the rows, how many lie at or beyond each, in the same terms.
        keys = below + (ordered.shape[1] + 1) * np.arange(len(cells))[:, None]
        lower, higher = (np.searchsorted(np.sort(keys, axis=None), keys, side) for side in _SIDES)
        first, count = cells.shape[1] * np.arange(len(cells))[:, None], seen.sum(axis=1, keepdims=True)
        inside = np.array([higher - first, count + first - lower, higher - lower])
        shares = np.maximum([upto, totals - 1 - below, upto - below], 1) / totals
        usable = np.array([~self._is_word, ~self._is_word, ~self._measured])[..., None] & seen
        nats = np.where(usable, _surprise(inside, count, shares), 0)
        way, other, row = np.unravel_index(nats.argmax(), nats.shape)
        if nats.max() < _CLEAR + math.log(3 * len(cells) * cells.shape[1] ** 0.5):
            return np.zeros(cells.shape[1], np.bool_)
        return (np.less_equal, np.greater_equal, np.equal)[way](cells[other], cells[other, row])

    def _is_harmless(self, at: int, rows: Ints) -> bool:
        """Whether these may be a state of the column's own: many, not shared, and against no tie of the others."""
        if len(rows) <= max(5, self._rows // 20):
            return False
        cells = self._survey[0]
        suspect = np.delete(self._cells(rows[:_MOST_ROWS])[1], at, axis=0)
        overall = np.delete([draft.suspects / self._rows for draft in self._drafts], at)
        if (_surprise(suspect.sum(axis=1), suspect.shape[1], overall) > _CLEAR + math.log(len(cells))).any():
            return False
        centred = np.nan_to_num(cells - self._survey[1][1])
        centred -= centred.mean(axis=1, keepdims=True)
        squares = (centred @ centred[at]) ** 2 / (centred**2 @ centred[at] ** 2 + 1e-300)
        return bool(np.delete(squares, at).max(initial=0) / 2 < _CLEAR + math.log(len(cells)))


def _surprise(hits: Ints, tries: Ints | int, chance: Floats) -> Floats:
    """Chernoff's bound, in nats, on at least so many hits."""
    chance = np.clip(chance, 1e-12, 1 - 1e-12)
    share = np.clip(hits / np.maximum(tries, 1), chance, 1 - 1e-12)
    return tries * (share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance)))

"""The 0/1 columns that stand for the levels of one category."""

import re
from collections import defaultdict

import numpy as np

from jointcausal.arrays import Bools
from jointcausal.table.drafts import Draft
from jointcausal.table.limits import MAX_LEVELS

_SWITCHES = (("0", "1"), ("false", "true"), ("no", "yes"))
_STEM = re.compile(r".+?[_.=:\[ -]")
_OVERLAP = 5  # rows that chance would have given to two of them, where none has
_MOST_UNNAMED, _SURVEYED_ROWS = 2000, 20_000


def is_switch(levels: tuple[str, ...]) -> bool:
    """Whether a column with these levels is off at its first and on at its second."""
    return tuple(level.casefold() for level in levels) in _SWITCHES


def dummy_sets(drafts: list[Draft]) -> list[list[Draft]]:
    """Columns that are never on together: all that share a stem, or else three or more.

    Two may exclude each other by cause, as do `male` and `pregnant`.
    """
    switches = [draft for draft in drafts if len(draft.levels) == 2 and is_switch(draft.levels)]
    by_stem: dict[str, list[Draft]] = defaultdict(list)
    for draft in switches:
        end = 0
        while part := _STEM.match(draft.name, end):
            end = part.end()
            by_stem[draft.name[:end]].append(draft)
    found: list[list[Draft]] = []
    taken: set[str] = set()
    for stem in sorted(by_stem, key=len):
        if by_stem[stem][0].name not in taken and _exclude_each_other(by_stem[stem]):
            found.append(by_stem[stem])
            taken.update(draft.name for draft in by_stem[stem])
    rest = [draft for draft in switches if draft.name not in taken]
    if 3 <= len(rest) <= _MOST_UNNAMED:
        step = 1 + len(rest[0].values) // _SURVEYED_ROWS
        unnamed = ([rest[at] for at in members] for members in _apart(np.array([d.values[::step] == 1 for d in rest])))
        found += filter(_exclude_each_other, unnamed)
    return found


def _exclude_each_other(drafts: list[Draft]) -> bool:
    if not 2 <= len(drafts) < MAX_LEVELS:
        return False
    on = np.array([draft.values == 1 for draft in drafts])
    counts, seen = on.sum(axis=1), np.count_nonzero(~np.isnan(sum(draft.values for draft in drafts)))
    shares = counts / [draft.present for draft in drafts]
    return on.sum(axis=0).max() == 1 and seen * (shares.sum() ** 2 - shares @ shares) / 2 >= _OVERLAP


def _apart(on: Bools) -> list[list[int]]:
    """Greedily, from the commonest: a column joins those that it never meets, if it should have."""
    cells = on.astype(np.float32)
    together = cells @ cells.T
    counts, free, found = together.diagonal(), np.ones(len(on), np.bool_), []
    order = np.argsort(-counts, kind="stable")
    for first in order[(together[order] == 0).sum(axis=1) >= 2].tolist():
        members, others = [first], free & (together[first] == 0) & free[first]
        while len(joining := order[(others & (counts * counts[members].sum() >= _OVERLAP * on.shape[1]))[order]]):
            members.append(int(joining[0]))
            others &= together[joining[0]] == 0
        # One common column may rule out several rare ones by cause, so the rare ones must show it among themselves.
        if len(members) >= 3 and np.sort(counts[members])[-3:-1].prod() >= _OVERLAP * on.shape[1]:
            found.append(sorted(members))
            free[members] = False
    return found

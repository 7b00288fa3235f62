"""Give each column a type, set aside those that cannot be used, and put the rest into numbers."""

import os
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import DataWarning, InputError, suggestion
from jointcausal.table.columns import CONTINUOUS, DISCRETE, SET_ASIDE, Column, known_name, listing, name_of
from jointcausal.table.decoding import FEW_VALUES, decode, place
from jointcausal.table.limits import MAX_LEVELS, MIN_ROWS, check_size
from jointcausal.table.model import Table
from jointcausal.table.reading import as_text, read_table

Types = str | Mapping[Any, str] | None

TYPES = (DISCRETE, CONTINUOUS, "raw", "ignore")
_MOST_CODES = 30  # distinct values of a column in a table that holds nothing but codes
_ID_NAME = re.compile(r"(?i:unnamed: 0|index|(.*[ _.-])?id)|.*[a-z](ID|Id)")


@dataclass
class _Draft:
    """A column on its way into the table. `values` is changed in place."""

    label: Hashable
    name: str
    wanted: str | None
    values: Floats
    categories: list[str] | None = None
    reason: str = ""
    present: int = 0
    distinct: int = 0
    levels: tuple[str, ...] = ()
    transform: str = ""
    outliers: tuple[float, ...] = ()
    few: Floats = field(default_factory=lambda: np.empty(0))  # the distinct values, if they could be levels

    def column(self) -> Column:
        kind = SET_ASIDE if self.reason else DISCRETE if self.levels else CONTINUOUS
        gaps = len(self.values) - self.present
        return Column(
            self.label, self.name, kind, self.levels, gaps, self.reason, self.transform, self.outliers
        )


def prepare(data: Any, types: Types = None) -> tuple[Table, tuple[Column, ...]]:
    """The table for the methods, and every column in the user's order. Rows keep their positions."""
    frame = _as_frame(data)
    drafts, values = _drafts(frame, types)
    for draft in drafts:
        _survey(draft, frame.index)
    used = [draft for draft in drafts if not draft.reason]
    most_codes = _most_codes(used)
    for draft in used:
        if _is_discrete(draft, most_codes):
            _encode(draft)
        else:
            draft.values -= np.nanmean(draft.values)
            draft.values /= np.nanstd(draft.values)
    columns = tuple(draft.column() for draft in drafts)
    _report(columns)
    order = sorted(
        (at for at, draft in enumerate(drafts) if not draft.reason), key=lambda at: drafts[at].name
    )
    levels: Ints = np.array([len(drafts[at].levels) for at in order], np.int64)
    return Table(tuple(drafts[at].name for at in order), values[order], levels), columns


def _as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, str | os.PathLike):
        data = read_table(data)
    elif isinstance(data, np.ndarray | list) and np.ndim(data) == 2:
        data = pd.DataFrame(data, copy=False)
    elif not isinstance(data, pd.DataFrame):
        shape = f" of shape {data.shape}" if hasattr(data, "shape") else ""
        raise InputError(
            f"data must be a DataFrame, a 2-D array or a path, not a {type(data).__name__}{shape}."
        )
    check_size(*data.shape)
    if len(data) < MIN_ROWS:
        raise InputError(f"The table has too few rows: {len(data)}, where at least {MIN_ROWS} are needed.")
    return data


def _wanted_types(types: Types, names: list[str]) -> dict[str, str]:
    if types is None:
        return {}
    if not isinstance(types, str | Mapping):
        raise InputError(f"types must be one word or a dict such as {{'origin': 'discrete'}}, not {types!r}.")
    known = set(names)
    given = dict.fromkeys(names, types) if isinstance(types, str) else types
    for word in given.values():
        if word not in TYPES:
            raise InputError(
                f"types: {word!r} is not one of {', '.join(TYPES)}.{suggestion(str(word), TYPES)}"
            )
    return {known_name(label, known, "types"): word for label, word in given.items()}


def _drafts(frame: pd.DataFrame, types: Types) -> tuple[list[_Draft], Floats]:
    labels = frame.columns.tolist()
    names = [name_of(label) for label in labels]
    repeated = [repr(name) for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"Duplicate column names: {listing(repeated)}. Give each column its own.")
    wanted = _wanted_types(types, names)
    values = np.empty(frame.shape[::-1])
    drafts = []
    for label, name, row, (_, column) in zip(labels, names, values, frame.items(), strict=True):
        draft = _Draft(label, name, wanted.get(name), row)
        if draft.wanted == "ignore":
            row[:], draft.reason = np.where(column.isna(), np.nan, 0), "ignored on request"
        elif column.dtype.kind in "iuf":
            row[:] = column.to_numpy(float, na_value=np.nan)
        else:
            row[:], draft.categories, draft.reason = decode(
                column, name, draft.wanted, frame.attrs.get("decimal")
            )
        drafts.append(draft)
    return drafts, values


def _survey(draft: _Draft, index: pd.Index) -> None:
    """Count a column's values, and see whether it can be used."""
    ordered = np.sort(draft.values)
    draft.present = int(ordered.searchsorted(np.nan))
    ordered = ordered[: draft.present]
    if draft.reason or not draft.present:
        draft.reason = draft.reason or "empty"
        return
    if ordered[0] == -np.inf or ordered[-1] == np.inf:
        where = place(index, int(np.isinf(draft.values).argmax()))
        raise InputError(
            f"Column {draft.name!r} has an infinite value in {where}. Make it a number or a gap."
        )
    steps = ordered[1:] != ordered[:-1]
    draft.distinct = int(np.count_nonzero(steps)) + 1
    if draft.distinct <= MAX_LEVELS:
        draft.few = np.append(ordered[:-1][steps], ordered[-1])
    if draft.distinct == 1:
        draft.reason = "constant"
    elif draft.present < MIN_ROWS:
        draft.reason = f"only {draft.present} values"
    elif draft.wanted is None and draft.categories is None and _is_id(draft, ordered):
        draft.reason = "a row number or ID"


def _is_id(draft: _Draft, ordered: Floats) -> bool:
    if draft.distinct <= _MOST_CODES and draft.distinct < draft.present:
        return False
    named = _ID_NAME.fullmatch(draft.name) is not None
    dense = draft.distinct == draft.present == len(draft.values) and ordered[-1] - ordered[0] < 1.5 * len(
        ordered
    )
    return (named or dense) and ordered[0] % 1 == 0 and not (ordered % 1).any()


def _most_codes(drafts: list[_Draft]) -> int:
    """How many distinct numbers still count as codes: more if the whole table looks coded."""
    counts = [draft.distinct for draft in drafts if draft.categories is None and draft.wanted is None]
    coded = counts and max(counts) <= _MOST_CODES and 2 * sum(count <= 5 for count in counts) >= len(counts)
    return _MOST_CODES if coded else FEW_VALUES


def _is_discrete(draft: _Draft, most_codes: int) -> bool:
    if draft.wanted:
        return draft.wanted == DISCRETE
    return draft.categories is not None or draft.distinct <= min(most_codes, draft.present / 3)


def _encode(draft: _Draft) -> None:
    """Replace values by codes, commonest first."""
    if draft.distinct > MAX_LEVELS:
        raise InputError(
            f"Column {draft.name!r} has {draft.distinct:,} levels, and the limit for a discrete column is "
            f"{MAX_LEVELS}. Group its values, or make it continuous."
        )
    positions = draft.few.searchsorted(draft.values)  # a gap comes after them all
    order = (-np.bincount(positions)[: draft.distinct]).argsort(kind="stable")
    codes = np.full(draft.distinct + 1, np.nan)
    codes[order] = np.arange(draft.distinct)
    draft.values[:] = codes[positions]
    found = draft.few[order].tolist()
    draft.levels = tuple(
        draft.categories[int(value)] if draft.categories else as_text(value) for value in found
    )


def _report(columns: tuple[Column, ...]) -> None:
    set_aside = defaultdict(list)
    for column in columns:
        if column.reason:
            set_aside[column.reason].append(repr(column.name))
    reasons = [f"{listing(names, 20)} ({reason})" for reason, names in set_aside.items()]
    usable = sum(not column.reason for column in columns)
    if usable < 2:
        detail = f" Set aside: {'; '.join(reasons)}." if reasons else ""
        raise InputError(f"A graph needs at least 2 usable columns, and the table has {usable}.{detail}")
    for reason, text in zip(set_aside, reasons, strict=True):
        if reason != "ignored on request":
            warnings.warn(f"Set aside, and left without edges: {text}.", DataWarning, stacklevel=4)

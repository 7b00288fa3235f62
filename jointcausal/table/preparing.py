"""Give each column a type, set aside those that cannot be used, and put the rest into numbers."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jointcausal.arrays import Bools, Floats
from jointcausal.errors import DataWarning, InputError, suggestion
from jointcausal.table.arranging import Arrangement
from jointcausal.table.columns import (
    CONTINUOUS,
    COUNT,
    DISCRETE,
    EVENT,
    GROUPS,
    MERGED,
    ORDINAL,
    TIME,
    WEIGHTS,
    Column,
    known_name,
    listing,
    name_of,
)
from jointcausal.table.decoding import decode
from jointcausal.table.drafts import Draft
from jointcausal.table.dummies import dummy_sets
from jointcausal.table.formulas import relations
from jointcausal.table.interventions import intervention_masks, split_interventions
from jointcausal.table.limits import MIN_ROWS, MOST_PARENTS
from jointcausal.table.missing import Missing, marks_by_column, numbers_among, without_marks
from jointcausal.table.model import Table
from jointcausal.table.redundancy import duplicates
from jointcausal.table.sampling import RowOptions, Sampling
from jointcausal.table.sources import as_frame
from jointcausal.table.survival import join_event, survival_hint, survival_pairs
from jointcausal.table.vouching import settle_suspects

Types = str | Mapping[Any, str] | None

TYPES = (DISCRETE, ORDINAL, COUNT, CONTINUOUS, "raw", "ignore")
_IGNORED = "ignored on request"
_NAMED = 20  # columns named in one warning; `Result.types` has them all


class Prepared(NamedTuple):
    table: Table
    columns: tuple[Column, ...]  # all of them, in the user's order
    interventions: dict[int, Bools]  # the rows in which each variable was set
    sampling: Sampling
    warnings: tuple[str, ...]
    source: str  # the name of its file, if it has one


def prepare(data: Any, types: Types = None, missing: Missing = None) -> tuple[Table, tuple[Column, ...]]:
    """For the methods that take the rows as independent, and as observed."""
    return prepare_experiment(data, types, missing, None, RowOptions(), 4)[:2]


def prepare_experiment(
    data: Any, types: Types, missing: Missing, interventions: Any, options: RowOptions, stacklevel: int = 3
) -> Prepared:
    """`interventions` is masks, or a column's label."""
    frame = as_frame(data, MIN_ROWS if options.weights is None else 2)
    if not frame.shape[1]:
        raise InputError("The table has no columns.")
    source = Path(data).name if isinstance(data, str | PathLike) else ""
    if isinstance(interventions, str | int):
        frame, interventions = split_interventions(frame, interventions)
    masks = intervention_masks(
        interventions, list(map(name_of, frame.columns)), frame.index if frame is data else len(frame)
    )
    in_users_order, values = _drafts(frame, types, missing)
    drafts = sorted(in_users_order, key=lambda draft: draft.name)  # as are the rows of `values`
    timed = survival_pairs(options.censored, {draft.name: draft for draft in drafts}, frame.index)
    for draft in in_users_order:
        draft.named = options.is_named(draft.name)
        draft.survey(frame.index)
    arranged = Arrangement(frame, drafts, options)
    masks = {name: mask[arranged.rows] for name, mask in masks.items()}
    for time, event in timed:
        join_event(time, event)
    settle_suspects(_usable(drafts), masks)
    notes = arranged.notes + survival_hint(_usable(drafts))
    for draft in _usable(in_users_order):
        draft.encode()
    if any(draft.beyond is not None for draft in _usable(drafts)):
        from jointcausal.table.bounds import draw_beyond  # scipy is slow to import

        draw_beyond(_usable(drafts))
    notes += _find_duplicates(drafts)
    notes += _find_derived([draft for draft in _usable(in_users_order) if draft.name not in masks])

    columns = tuple(draft.column() for draft in in_users_order)
    for note in (notes := _changes(columns) + notes):
        warnings.warn(note, DataWarning, stacklevel=stacklevel)
    usable = _usable(drafts)
    if not np.shares_memory(values[-1], drafts[-1].values):
        values = np.array([draft.values for draft in usable])
    elif len(usable) < len(drafts):
        for row, draft in enumerate(usable):  # close the ranks in place, since a copy doubles the memory
            values[row] = draft.values
    names, variables = zip(*((draft.name, draft.variable) for draft in usable), strict=True)
    were_set = {at: masks[name] for at, name in enumerate(names) if name in masks}
    table = Table(names, values[: len(usable)], variables)
    return Prepared(table, columns, were_set, arranged.sampling, tuple(notes), source)


def _usable(drafts: list[Draft]) -> list[Draft]:
    return [draft for draft in drafts if not draft.reason]


def _wanted_types(types: Types, names: list[str]) -> dict[str, str]:
    if types is None:
        return {}
    if not isinstance(types, str | Mapping):
        raise InputError(f"types must be one word or a dict such as {{'origin': 'discrete'}}, not {types!r}.")
    known = set(names)
    given = dict.fromkeys(names, types) if isinstance(types, str) else types
    for word in given.values():
        if word not in TYPES:
            raise InputError(f"types: {word!r} is not one of {', '.join(TYPES)}.{suggestion(str(word), TYPES)}")
    return {known_name(label, known, "types"): word for label, word in given.items()}


def _drafts(frame: pd.DataFrame, types: Types, missing: Missing) -> tuple[list[Draft], Floats]:
    """A draft of each column, and the array that holds their values in order of name."""
    labels = frame.columns.tolist()
    names = [name_of(label) for label in labels]
    repeated = [repr(name) for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"Duplicate column names: {listing(repeated)}. Give each column its own.")
    wanted, marks = _wanted_types(types, names), marks_by_column(missing, names)
    rows = np.argsort(sorted(range(len(names)), key=names.__getitem__))
    values = np.empty(frame.shape[::-1])
    drafts = [
        Draft(label, name, wanted.get(name), values[row]) for label, name, row in zip(labels, names, rows, strict=True)
    ]
    if frame.size < 1e7 and all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in set(frame.dtypes)):
        values[rows] = frame.to_numpy(float).T  # much quicker than column by column, at the price of a copy
    else:
        for draft, (_, column) in zip(drafts, frame.items(), strict=True):
            if column.dtype.kind in "iuf":
                draft.values[:] = column.to_numpy(float, na_value=np.nan)
            elif draft.wanted == "ignore":
                draft.values[:] = np.where(column.isna(), np.nan, 0)
            else:
                column = without_marks(column, marks[draft.name]) if draft.name in marks else column
                decoded = decode(column, draft.name, draft.wanted, frame.attrs.get("decimal"))
                draft.values[:], draft.categories, draft.reason, draft.transform, draft.ordered, draft.beyond = decoded
    for draft in drafts:
        if draft.wanted == "ignore":
            draft.reason = _IGNORED
        elif draft.name in marks and draft.categories is None:
            draft.values[np.isin(draft.values, numbers_among(marks[draft.name]))] = np.nan
    return drafts, values


def _find_duplicates(drafts: list[Draft]) -> list[str]:
    """Set aside copies of a measurement. Categories can agree by cause, so those are only named."""
    kept = []
    for copy, original in duplicates(_usable(drafts)):
        if copy.measured:
            copy.reason = f"duplicate of {original.name!r}"
        else:
            kept.append(f"{original.name!r} and {copy.name!r}")
    note = f"Duplicate columns: {listing(kept, _NAMED)}. An edge of one may belong to the other."
    return [note] if kept else []


def _find_derived(drafts: list[Draft]) -> list[str]:
    """Mark the 0/1 columns of one category, and the columns that were computed from others."""
    categories, computed, tied = [], [], []
    for members in dummy_sets(drafts):
        categories.append(f"({listing(repr(member.name) for member in members)})")
        for member in members:
            member.category = min(member.name for member in members)
    for members, outcome in relations(drafts):
        if outcome and len(members) <= MOST_PARENTS + 1:
            outcome.inputs = tuple(member.name for member in members if member is not outcome)
            computed.append(f"{outcome.name!r} (from {listing(map(repr, outcome.inputs))})")
        elif any(member.measured for member in members):
            tied += [repr(member.name) for member in members]
    found = {
        "These 0/1 columns are the levels of one category, and share its edges: {}.": categories,
        "Computed from other columns, and so no cause of them: {}. "
        "If that is the wrong way round, say so in the knowledge.": computed,
        "Exactly collinear columns: {}. Their edges are unreliable: leave one of them out.": sorted(set(tied)),
    }
    return [note.format(listing(items, _NAMED)) for note, items in found.items() if items]


def _changes(columns: tuple[Column, ...]) -> list[str]:
    """What was set aside or changed, as sentences."""
    set_aside = defaultdict(list)
    for column in columns:
        if column.reason:
            set_aside[column.reason].append(repr(column.name))
    reasons = {reason: f"{listing(names, _NAMED)} ({reason})" for reason, names in set_aside.items()}
    usable = [column for column in columns if not column.reason]
    if len(usable) < 2:
        detail = f" Set aside: {'; '.join(reasons.values())}." if reasons else ""
        raise InputError(f"A graph needs at least 2 usable columns, and the table has {len(usable)}.{detail}")
    asked = (_IGNORED, GROUPS, TIME, WEIGHTS, EVENT)
    reasons = {reason: names for reason, names in reasons.items() if not reason.startswith(asked)}
    found = {
        "Set aside, and left without edges": list(reasons.values()),
        "Codes, and far values that nothing explains, were read as gaps (the type 'raw' keeps them)": [
            _with_values(column, column.outliers) for column in columns if column.outliers
        ],
        "These values were kept, but may be codes for gaps (if so, name them in `missing`)": [
            _with_values(column, column.doubtful) for column in usable if column.doubtful
        ],
    }
    merged = "Categories that differ only in case or spacing were merged (the type 'discrete' prevents this)"
    found[merged] = [repr(column.name) for column in usable if column.transform == MERGED]
    return [f"{what}: {listing(items, _NAMED)}." for what, items in found.items() if items]


def _with_values(column: Column, values: tuple[float, ...]) -> str:
    return f"{column.name!r} ({listing((f'{value:g}' for value in values), 4)})"

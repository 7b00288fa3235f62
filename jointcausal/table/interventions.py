"""The rows in which columns were set, from masks or from a column of the table."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jointcausal.arrays import Bools
from jointcausal.errors import InputError
from jointcausal.table.cells import GAPS
from jointcausal.table.columns import known_name, name_of
from jointcausal.table.decoding import place
from jointcausal.table.reading import as_text

_NOTHING = frozenset({"0", "-", "none", "control", "observational"})


def split_interventions(frame: pd.DataFrame, label: Hashable) -> tuple[pd.DataFrame, dict[str, Bools]]:
    """The table without the column `label`, and the rows in which each column that it names was set.

    A cell holds names joined by "+" or ";", or column numbers counted from 1, or 0 or a gap for none.
    """
    names = [name_of(other) for other in frame.columns]
    own = names.index(known_name(label, names, "interventions"))
    codes, cells = pd.factorize(frame.iloc[:, own])
    masks: dict[str, Bools] = {}
    for code, text in enumerate(map(as_text, cells)):
        rows = codes == code
        where = f"Column {names[own]!r}, {place(frame.index, int(rows.argmax()))}"
        for word in [text] if text in names else map(str.strip, re.split("[+;]", text)):
            if word not in names and (word in GAPS or word.casefold() in _NOTHING):
                continue
            if word not in names and word.isdecimal():
                if int(word) > own:
                    raise InputError(
                        f"{where}: {word} is not the number, from 1, of a column to the left of this one. "
                        "Write the names of the columns that were set instead."
                    )
                word = names[int(word) - 1]
            masks[word] = masks.get(known_name(word, names, where), False) | rows
    if not masks:
        raise InputError(f"Column {names[own]!r} names no column that was set.")
    return frame.iloc[:, np.arange(len(names)) != own], masks


def intervention_masks(interventions: Any, names: Sequence[str], rows: pd.Index | int) -> dict[str, Bools]:
    """By the name of each column that was set. Given the table's index, a Series is matched to it."""
    if interventions is None:
        return {}
    if not isinstance(interventions, Mapping):
        raise InputError("interventions must map each column that was set to a mask of the rows, or name a column.")
    found, known, count = {}, set(names), rows if isinstance(rows, int) else len(rows)
    for label, given in interventions.items():
        name = known_name(label, known, "interventions")
        if isinstance(given, pd.Series) and isinstance(rows, pd.Index):
            given = _aligned(given, rows, name)
        mask = np.asarray(given)
        if mask.shape != (count,) or not pd.Series(mask).isin([0, 1, False, True]).all():
            raise InputError(
                f"interventions: the mask of {name!r} must hold True or False for each of the {count} rows."
            )
        if mask.any():
            found[name] = mask.astype(np.bool_)
    return found


def _aligned(mask: pd.Series, index: pd.Index, name: str) -> pd.Series:
    if mask.index.equals(index):
        return mask
    if not (mask.index.is_unique and index.isin(mask.index).all()):
        raise InputError(
            f"interventions: the index of the mask of {name!r} is not the table's. Pass an array to match by position."
        )
    return mask.reindex(index)

"""Interventions that a column of the table records."""

import re

import numpy as np
import pandas as pd

from jointcausal.arrays import Bools
from jointcausal.errors import InputError
from jointcausal.table.cells import GAPS
from jointcausal.table.columns import known_name, name_of
from jointcausal.table.decoding import place
from jointcausal.table.reading import as_text

_NOTHING = frozenset({"0", "-", "none", "control", "observational"})


def split_interventions(frame: pd.DataFrame, label: str) -> tuple[pd.DataFrame, dict[str, Bools]]:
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

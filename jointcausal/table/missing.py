"""The values that a user says stand for gaps."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jointcausal.errors import InputError
from jointcausal.table.cells import number
from jointcausal.table.columns import known_name
from jointcausal.table.reading import as_text

Missing = Hashable | Iterable[Hashable] | Mapping[Any, Any]


def marks_by_column(missing: Missing, names: list[str]) -> dict[str, frozenset[str]]:
    """As text, which is how a number and its spelling compare."""
    if missing is None:
        return {}
    if isinstance(missing, Mapping):
        known = set(names)
        return {known_name(label, known, "missing"): _marks(given) for label, given in missing.items()}
    return dict.fromkeys(names, _marks(missing))


def numbers_among(marks: frozenset[str]) -> list[float]:
    return [value for value in map(number, marks) if value is not None]


def without_marks(column: pd.Series, marks: frozenset[str]) -> pd.Series:
    """For a column of text or categories."""
    try:
        codes, distinct = column.array.factorize()
    except (TypeError, NotImplementedError):
        return column
    folded, numbers = {mark.casefold() for mark in marks}, numbers_among(marks)
    texts = [as_text(cell) for cell in distinct.tolist()]
    marked = np.array([*(text.casefold() in folded or number(text) in numbers for text in texts), False])
    return column.mask(marked[codes]) if marked.any() else column


def _marks(given: Any) -> frozenset[str]:
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for item in items:
        if isinstance(item, bool) or not isinstance(item, str | int | float | np.number):
            raise InputError(
                f"missing must be numbers or words, as in [-9, 'Refused'] or {{'glucose': [0]}}, not {item!r}."
            )
    return frozenset(map(as_text, items))

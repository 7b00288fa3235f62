"""A DataFrame column of any dtype into numbers: measurements, or codes of categories."""

import math
import shlex
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import DataWarning, InputError
from jointcausal.table import cells
from jointcausal.table.cells import as_text
from jointcausal.table.columns import DISCRETE, LIMITED, MERGED, ORDINAL
from jointcausal.table.labelled import IN_ORDER_OF_CODES
from jointcausal.table.limits import MAX_LEVELS

DATES = "dates"
FEW_VALUES = 10  # numbers with no more distinct values than this may be codes


class Decoded(NamedTuple):
    values: Floats  # NaN for a gap
    categories: list[str] | None = None  # what the values index, unless they are measurements
    reason: str = ""  # why the column cannot be used
    transform: str = ""
    ordered: bool = False  # whether the categories are in their own order
    beyond: Floats | None = None  # -1 where a value is only known to be below the one given, and 1 where above


def decode(column: pd.Series, name: str, wanted: str | None, point: str | None) -> Decoded:
    """Read a column whose dtype is not a plain number. `wanted` is the type that the user gave it."""
    kind = column.dtype.kind
    if kind == "c":
        raise InputError(f"Column {name!r} holds complex numbers.")
    if kind == "b" and wanted not in (None, DISCRETE):
        return Decoded(column.to_numpy(float, na_value=np.nan))
    if kind == "m" or (kind == "M" and wanted):
        origin = pd.Timedelta(0) if kind == "m" else column.min()
        return Decoded(((column - origin) / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan))
    if kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return Decoded(np.where(column.isna(), np.nan, pd.factorize(column)[0]), reason=DATES)
    if isinstance(column.dtype, pd.CategoricalDtype) and wanted in (None, ORDINAL):
        can_be_ordered = wanted == ORDINAL and column.attrs.get(IN_ORDER_OF_CODES)
        if column.cat.ordered or can_be_ordered:
            return _ordered(column, name)
    try:
        codes, distinct = column.array.factorize()
    except (TypeError, NotImplementedError):
        return Decoded(np.zeros(len(column)), reason="lists or other objects")
    found = distinct.tolist()
    texts = [as_text(cell) for cell in found]
    present = [text for text in texts if text not in cells.GAPS]
    sample = sorted(present)[:: len(present) // 50 + 1]
    if wanted is None and sum(map(cells.is_date, sample)) > 0.8 * len(sample):
        return Decoded(
            _spread(codes, [math.nan if text in cells.GAPS else at for at, text in enumerate(texts)]), None, DATES
        )
    declared = wanted == DISCRETE or (wanted is None and isinstance(column.dtype, pd.CategoricalDtype))
    if not declared and (wanted or any(mark.isdigit() for text in sample for mark in text[:4])):
        numbers = _numbers(found, texts, name, point)
        strays = [at for at, value in enumerate(numbers) if value is None]
        measured = sum(value is not None and not math.isnan(value) for value in numbers)
        if not strays and (measured > 1 or wanted or measured == len(present)):
            return Decoded(_spread(codes, numbers))
        is_unit = strays == [codes[0]] and measured > 1 and np.count_nonzero(codes == codes[0]) == 1
        # Whole numbers beside ">3" may be classes, as of children. Fractions beside "<0.1" are measurements.
        has_fractions = measured > 2 and any(value is not None and value % 1 > 0 for value in numbers)
        limits = [at for at in strays if cells.is_censored(texts[at])]
        is_measured = wanted or measured > max(FEW_VALUES, len(strays) - len(limits))
        if strays and strays == limits and measured > 2 and wanted != ORDINAL and (has_fractions or is_measured):
            sides = [(text[0] in ">≥") - (text[0] in "<≤") for text in texts]
            bare = [text.lstrip("<>=≤≥").strip() for text in texts]
            values = _numbers(
                [b if side else cell for cell, b, side in zip(found, bare, sides, strict=True)], bare, name, point
            )
            return Decoded(_spread(codes, values), transform=LIMITED, beyond=np.nan_to_num(_spread(codes, sides)))
        strays = [at for at in strays if at not in limits] or strays
        if strays and (is_measured or is_unit):
            where = place(column.index, int((codes == strays[0]).argmax()))
            raise InputError(_about_stray(name, texts[strays[0]], where, wanted))
    return _categories(codes, texts, _gaps_among(texts, name), wanted, declared)


def place(index: pd.Index, row: int) -> str:
    """Where a row is, for a message: its line if it came from a file."""
    return f"{'line' if index.name == 'line' else 'row'} {index[row]}"


def _about_stray(name: str, text: str, where: str, wanted: str | None) -> str:
    if wanted == ORDINAL:
        return (
            f"Column {name!r} is ordinal, but the order of {text!r} in {where} is not known. "
            "Number its levels, or make it an ordered pandas category."
        )
    fault = f"Column {name!r} should hold numbers, but {where} has {text!r}."
    return (
        f"{fault} Write a number there. If the text stands for a gap, name it in `missing` (--missing). If the column "
        f"is an ID, set it aside with types={{{name!r}: 'ignore'}} (--types {shlex.quote(f'{name}=ignore')})."
    )


def _gaps_among(texts: list[str], name: str) -> frozenset[str]:
    if "NA" not in texts or not cells.na_is_a_code(texts):
        return cells.GAPS
    peer = min(text for text in texts if text not in cells.GAPS)
    message = f'Column {name!r}: NA was read as a level, like {peer}. missing=["NA"] (--missing NA) makes it a gap.'
    warnings.warn(message, DataWarning, stacklevel=6)
    return cells.GAPS - {"NA"}


def _ordered(column: pd.Series, name: str) -> Decoded:
    texts = [as_text(category) for category in column.cat.categories]
    gaps = _gaps_among([as_text(category) for category in column.dropna().unique()], name)
    places = [math.nan if text in gaps else at for at, text in enumerate(texts)]
    return Decoded(_spread(column.cat.codes.to_numpy(np.int64), places), texts, ordered=True)


def _spread(codes: Ints, values: list[Any]) -> Floats:
    return np.array([*values, math.nan], float)[codes]  # a gap has the code -1


def _numbers(found: list[Any], texts: list[str], name: str, point: str | None) -> list[float | None]:
    """The number in each distinct cell: NaN for a gap, None for other text."""
    present = [text for text in texts if text not in cells.GAPS]
    if len(present) > FEW_VALUES and (unit := cells.shared_unit(present)):
        texts = [text if text in cells.GAPS else text.removesuffix(unit) for text in texts]
    spelled = [text for cell, text in zip(found, texts, strict=True) if isinstance(cell, str)]
    point = cells.decimal_mark(spelled) or point
    if point is None:
        cells.refuse_ambiguous(spelled, ",", name)

    def read(cell: Any, text: str) -> float | None:
        if text in cells.GAPS or text.casefold() in cells.GAPS_AMONG_NUMBERS:
            return math.nan
        return cells.number(text, point or "." if isinstance(cell, str) else ".")

    return [read(cell, text) for cell, text in zip(found, texts, strict=True)]


def _categories(codes: Ints, texts: list[str], gaps: frozenset[str], wanted: str | None, declared: bool) -> Decoded:
    present = sorted({text for text in texts if text not in gaps})
    if {text.casefold() for text in present} in ({"y", "n"}, {"m", "f"}):
        keys = [text.casefold() for text in present]
    else:
        keys = present if declared or len(present) > 4 * MAX_LEVELS else list(map(cells.spelling, present))
    shown = dict(zip(keys, present, strict=True))
    categories, code_of_key = list(shown.values()), {key: code for code, key in enumerate(shown)}
    code_of = {text: code_of_key[key] for text, key in zip(present, keys, strict=True)}
    values = _spread(codes, [code_of.get(text, math.nan) for text in texts])
    reason = ""
    if wanted is None and len(categories) > FEW_VALUES // 2:
        rows = np.count_nonzero(values >= 0)
        if len(categories) == rows:
            reason = "a different text in every row, like an ID"
        elif len(categories) > MAX_LEVELS or (len(categories) > rows / 2 and not declared):
            reason = f"{len(categories)} different texts, like an ID or free text"
    return Decoded(values, categories, reason, MERGED if len(categories) < len(present) and not reason else "")

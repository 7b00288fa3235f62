"""A file of any format into a DataFrame."""

import os
import re
import warnings
from collections.abc import Iterable
from itertools import islice
from numbers import Integral
from typing import Any, Literal

import pandas as pd

from jointcausal.errors import DataWarning, InputError
from jointcausal.table.cells import Row, as_text, decimal_mark, na_is_a_code, refuse_ambiguous, text_rows
from jointcausal.table.delimited import HEAD, TextTable
from jointcausal.table.formats import COLUMNAR, WORKBOOKS, read_columnar, read_sheet
from jointcausal.table.header import find_header
from jointcausal.table.labelled import LABELLED, read_labelled
from jointcausal.table.limits import MIN_ROWS
from jointcausal.table.opening import WINDOWS, FilePath, format_of, open_text

__all__ = ["FilePath", "as_text", "open_text", "read_table"]

Header = int | Literal["auto", False] | None

_TOTALS = re.compile(r"(grand |sub)?totals?:?|sum|mean|average", re.IGNORECASE)
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def read_table(
    path: FilePath,
    *,
    sheet: str | int | None = None,
    header: Header = "auto",
    skip_lines: Iterable[int] = (),
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    labels: bool = True,
) -> pd.DataFrame:
    """Read a file as `discover` does. The index holds the line of each row in a text file or workbook.

    sheet       of a workbook, by name or by number from 1
    header      the line of the names, from 1, with the data right below it; False or None if there are no names
    skip_lines  the numbers of lines to leave out, as in [2, 3]
    encoding    of a text, Stata, SPSS or SAS file, as in "cp1250"
    separator   the one character between cells, or "tab" or "space"
    decimal     "." or ",", the other mark then grouping thousands
    labels      False keeps the codes of a Stata, SPSS or SAS file in place of their labels
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"read_table takes the path of a file, not a {type(path).__name__}.")
    suffix, skipped = format_of(path), _line_numbers(skip_lines)
    layout = {"header": header != "auto", "skip_lines": bool(skipped), "decimal": decimal is not None}
    _refuse_unless(suffix in WORKBOOKS, path, sheet=sheet is not None)
    _refuse_unless(suffix not in (*COLUMNAR, *LABELLED), path, **layout)
    _refuse_unless(suffix not in (*COLUMNAR, *WORKBOOKS), path, encoding=encoding is not None)
    _refuse_unless(suffix not in (*COLUMNAR, *LABELLED, *WORKBOOKS), path, separator=separator is not None)
    if suffix in COLUMNAR:
        return read_columnar(path)
    if suffix in LABELLED:
        return read_labelled(path, encoding, labels)
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    start = _first_line(header)
    if suffix in WORKBOOKS:
        cells = read_sheet(path, sheet, MIN_ROWS)
        cells = cells[(cells.index >= start) & ~cells.index.isin(skipped)]
        line, names = _names(text_rows(cells.dropna(how="all").head(HEAD)), header, path)
        frame = _named(_without_notes(cells.loc[line + 1 :], names, path), names).infer_objects()
    else:
        text = TextTable(path, encoding, _separator(separator), start, skipped)
        if text.encoding == WINDOWS and encoding is None:
            _warn(f"{path} was read as {WINDOWS}. If names look wrong, use --encoding or read_table(encoding=...).")
        head = list(islice(text.rows(), HEAD))
        line, names = _names(head, header, path)
        stated, sample = decimal, [cells[:HEAD] for at, cells in head if at > line]
        decimal = stated or _find_decimal(sample, names, text.separator)
        point = decimal if stated or text.separator != "," else None  # else each column of quoted cells decides
        body = _without_notes(text.body(line, len(names), point or "."), names, path)
        if coded := _may_hold_na(body):
            body = body.copy()
            body[coded] = text.with_na(line, len(names), coded)
        frame = _named(body, names)
    frame.attrs["decimal"] = decimal
    return frame


def _warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=4)


def _refuse_unless(applies: bool, path: FilePath, **given: bool) -> None:
    for option, is_given in given.items():
        if is_given and not applies:
            raise InputError(f"The option {option} does not apply to a file such as {path}.")


def _is_line(given: Any) -> bool:
    return isinstance(given, Integral) and int(given) >= 1


def _line_numbers(given: Any) -> frozenset[int]:
    lines: list[Any] = list(given) if isinstance(given, Iterable) else [None]
    if not all(map(_is_line, lines)):
        raise InputError(f"skip_lines must be a list of line numbers, from 1, such as [2, 3], not {given!r}.")
    return frozenset(lines)


def _first_line(header: Any) -> int:
    if header is None or header is False or header == "auto":
        return 1
    if not _is_line(header):
        raise InputError(f"header must be the number of a line, from 1, or False for none, not {header!r}.")
    return int(header)


def _separator(given: Any) -> str | None:
    separator = _SEPARATOR_NAMES.get(str(given), given)
    if separator is not None and not (isinstance(separator, str) and re.fullmatch(r"[\x01-\t -!#-~]", separator)):
        raise InputError(f"separator must be one ASCII character such as ';', or 'tab' or 'space', not {given!r}.")
    return separator


def _names(head: list[Row], header: Header, path: FilePath) -> tuple[int, list[str]]:
    if _is_line(header) and (not head or head[0][0] != header):
        raise InputError(f"{path}: line {header}, which is to hold the names, is empty or skipped.")
    return find_header(head, path, None if header == "auto" else bool(header))


def _find_decimal(sample: list[list[str]], names: list[str], separator: str) -> str | None:
    point = decimal_mark([cell for cells in sample for cell in cells])
    if point is None and separator == ";":  # the separator of countries that write 1.250 for 1250
        for name, column in zip(names, zip(*sample, strict=False), strict=False):
            refuse_ambiguous(list(column), ".", name)
    return point


def _may_hold_na(body: pd.DataFrame) -> list[int]:
    """The columns in which a gap may have been the code NA. The parser blanks it, to read numbers quickly."""
    texts = (at for at, dtype in body.dtypes.items() if dtype.kind == "O")
    return [at for at in texts if body[at].hasnans and na_is_a_code(map(as_text, body[at].unique()))]


def _refuse_repeated_header(body: pd.DataFrame, names: list[str], path: FilePath) -> None:
    lines = None
    # The first name is left out, since files that were joined leave a byte-order mark before it.
    for at in reversed(range(min(1, len(names) - 1), len(names))):
        if names[at] and body.iloc[:, at].dtype.kind != "O":
            return
        if names[at]:
            column = body.iloc[:, at] if lines is None else body.iloc[:, at].loc[lines]
            lines = column.index[column.isin([names[at]])]
    if lines is not None and len(lines):
        raise InputError(f"{path}: line {lines[0]} repeats the header. Remove it.")


def _without_notes(body: pd.DataFrame, names: list[str], path: FilePath) -> pd.DataFrame:
    """Drop empty rows, and notes or totals below the table."""
    _refuse_repeated_header(body, names, path)
    present = body.notna().to_numpy()
    filled = present.sum(axis=1)
    keep = filled > 0
    for row in reversed(keep.nonzero()[0].tolist()):
        first = body.iat[row, present[row].argmax()]
        if isinstance(first, str) and _TOTALS.fullmatch(first.strip()):
            if body.iloc[:, present[row].argmax()].isin([first]).sum() > 1:
                break
        elif filled[row] > 1 or not isinstance(first, str) or (body == first).to_numpy().sum() > 1:
            break
        keep[row] = False
        _warn(f"{path}: skipped line {body.index[row]}, below the table: {first[:60]!r}.")
    return body if keep.all() else body[keep]


def _named(body: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Without the columns that have neither a name nor a value."""
    used = [at for at, name in enumerate(names) if name or body.iloc[:, at].notna().any()]
    if len(used) < len(names):
        body = body.iloc[:, used]
    return body.set_axis([names[at] or f"Unnamed: {at}" for at in used], axis=1).rename_axis("line")

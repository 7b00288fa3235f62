"""Facts for the rules: argument columns, then an optional truth value."""

import re
import warnings
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from jointcausal.errors import DataWarning, InputError
from jointcausal.table import reading
from jointcausal.table.cells import number
from jointcausal.table.columns import known_name
from jointcausal.table.reading import FilePath, Row

_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
# What people call a column of variables. Only these tell a header from a first fact with wrong names.
_HEADING = re.compile(
    r"(a|b|x|y|from|to|source|target|cause|effect|parent|child|variable|var|node|name|column|gene|feature"
    r"|earlier|later|before|after|first|second|regulator|tf)[_ ]?\d?",
    re.IGNORECASE,
)


def read_facts(source: pd.DataFrame | FilePath, predicate: str = "facts") -> pd.DataFrame:
    """The cells as text. Whether a file starts with a header is left to `clean_facts`."""
    if isinstance(source, pd.DataFrame) and "origin" in source.attrs:
        return source
    suffix = Path(source).suffix.lower() if isinstance(source, str | Path) else None
    if isinstance(source, pd.DataFrame) or suffix in reading.PARQUET:
        frame = source if isinstance(source, pd.DataFrame) else reading.read_parquet(source)
        rows, origin = reading.text_rows(frame), f"facts for {predicate}, row"
    elif suffix is None:
        raise InputError(
            f"Facts for {predicate} must be a DataFrame or a path, not a {type(source).__name__}."
        )
    elif suffix in reading.WORKBOOKS:
        rows, origin = reading.text_rows(reading.read_sheet(source)), f"{source}, line"
    else:
        rows, origin = list(reading.read_rows(source, reading.find_separator(source))), f"{source}, line"
    cells = [[cell.strip() for cell in row] for _, row in rows]
    frame = pd.DataFrame(cells, [line for line, _ in rows], dtype=object).fillna("")
    frame.attrs["origin"] = origin
    return frame


def clean_facts(
    source: pd.DataFrame | FilePath,
    predicate: str,
    arity: int,
    names: Collection[str],
    name_positions: Collection[int] | None = None,
) -> pd.DataFrame:
    """One row an atom, sorted: text columns 0 .. arity - 1, and "value" in [0, 1].

    Arguments at `name_positions` (by default all) must be among `names`, the columns of the table.
    """
    raw = read_facts(source, predicate)
    origin, known = raw.attrs["origin"], set(names)
    positions = range(arity) if name_positions is None else name_positions
    rows = list(zip(raw.index, raw.to_numpy().tolist(), strict=True))
    if origin.endswith("line"):
        rows = _below_header(_without_margins(rows, known), arity, known, positions, origin)
    atoms: dict[tuple[str, ...], float] = {}
    for line, cells in rows:
        where = f"{origin} {line}"
        arguments = tuple(cells[:arity])
        if len(arguments) < arity or not all(arguments) or any(cells[arity + 1 :]):
            raise InputError(
                f"{where}: {predicate} takes {arity} arguments and an optional truth value, but the row has "
                f"{sum(map(bool, cells))} cells: {[cell for cell in cells if cell]}."
            )
        for position in positions:
            known_name(arguments[position], known, where)
        value = _truth(cells[arity]) if len(cells) > arity else 1.0
        if value is None or not 0 <= value <= 1:
            raise InputError(f"{where}: a truth value is a number from 0 to 1, not {cells[arity]!r}.")
        if atoms.setdefault(arguments, value) != value:
            raise InputError(f"{where}: {predicate}({', '.join(arguments)}) is listed with two truth values.")
    listed = sorted(atoms)
    frame = pd.DataFrame(listed, columns=range(arity), dtype=object)
    return frame.assign(value=np.array([atoms[arguments] for arguments in listed], float))


def _truth(text: str) -> float | None:
    if not text:
        return 1.0
    value = _TRUTH.get(text.casefold(), number(text, "," if "," in text else "."))
    return value / 100 if value is not None and "%" in text else value


def _without_margins(rows: list[Row], names: set[str]) -> list[Row]:
    """Drop empty columns on the left, and a saved index: row numbers under an empty heading."""
    while rows and not any(cells[0] for _, cells in rows):
        rows = [(line, cells[1:]) for line, cells in rows]
    if len(rows) > 1 and not rows[0][1][0] and all(cells[0].isdecimal() for _, cells in rows[1:]):
        return [(line, cells[1:]) for line, cells in rows]
    return rows


def _below_header(
    rows: list[Row], arity: int, names: set[str], positions: Collection[int], origin: str
) -> list[Row]:
    """Drop a title and a header. A first row that may be a mistyped fact stays, and so gets its error."""
    while len(rows) > 1 and sum(map(bool, rows[0][1])) == 1 < arity and names.isdisjoint(rows[0][1]):
        warnings.warn(f"{origin} {rows[0][0]} was skipped as a title.", DataWarning, stacklevel=3)
        rows = _without_margins(rows[1:], names)
    if not rows or len(rows[0][1]) < arity:
        return rows
    line, first = rows[0]
    if len(first) > arity and first[arity]:
        is_header = _truth(first[arity]) is None or first == [str(at) for at in range(len(first))]
        return rows[1:] if is_header else rows
    heads = [first[position] for position in positions]
    if heads and names.issuperset(heads):
        return rows
    if heads and all(_HEADING.fullmatch(head) for head in heads):
        return rows[1:]
    folded = Counter(name.casefold() for name in names)
    if not heads or any(head.casefold() in folded for head in heads):
        return rows
    warnings.warn(f"{origin} {line} names no column, so it was read as a header.", DataWarning, stacklevel=3)
    return rows[1:]

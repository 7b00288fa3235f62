"""Facts for the rules: argument columns, then an optional truth value."""

import re
import warnings
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jointcausal.errors import DataWarning, InputError, suggestion
from jointcausal.table import formats
from jointcausal.table.cells import Row, number, text_rows
from jointcausal.table.columns import listing, name_of
from jointcausal.table.delimited import TextTable
from jointcausal.table.opening import FilePath, format_of

_ORIGIN = "jointcausal.origin"  # the key under which a frame's `attrs` say where its rows came from
_HEADINGS = "jointcausal.headings"
_CAUSE = re.compile(r"(cause|source|from|parent|regulator|tf|earlier|before)s?([_ ].*)?", re.IGNORECASE)
_EFFECT = re.compile(r"(effect|target|to|child|outcome|later|after)s?([_ ].*)?", re.IGNORECASE)
_VALUE = re.compile(r"\d*|.*(value|truth|trust|weight|confidence|prob|score|belief|strength).*|p", re.IGNORECASE)
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
# What people call a column of variables. Only these tell a header from a first fact with wrong names.
_HEADING = re.compile(
    r"(a|b|x|y|from|to|source|target|cause|effect|parent|child|variable|var|node|name|column|gene|feature"
    r"|earlier|later|before|after|first|second|regulator|tf)[_ ]?\d?",
    re.IGNORECASE,
)


def read_facts(source: Any, predicate: str = "facts") -> pd.DataFrame:
    """The cells as text. Whether a file starts with a header is left to `clean_facts`."""
    if isinstance(source, pd.DataFrame) and _ORIGIN in source.attrs:
        return source
    if isinstance(source, pd.Series):  # with names for an index, it maps each to its value
        source = source.to_frame() if source.index.dtype.kind in "iu" else source.reset_index()
    elif isinstance(source, Mapping):
        source = pd.DataFrame(list(source.items()))
    elif isinstance(source, list | tuple | set | frozenset | pd.Index | np.ndarray):
        source = pd.DataFrame([tuple(fact) if np.ndim(fact) else (fact,) for fact in source], dtype=object)
    suffix = format_of(source) if isinstance(source, str | Path) else None
    headings: list[str] = []
    if isinstance(source, pd.DataFrame) or suffix in formats.COLUMNAR:
        frame = source if isinstance(source, pd.DataFrame) else formats.read_columnar(source)
        rows, origin, headings = text_rows(frame), f"facts for {predicate}, row", list(map(str, frame.columns))
    elif suffix is None:
        raise InputError(
            f"Facts for {predicate} must be a DataFrame, a list, a Series or a path, not a {type(source).__name__}."
        )
    elif suffix in formats.WORKBOOKS:
        rows, origin = text_rows(formats.read_sheet(source)), f"{source}, line"
    else:
        rows, origin = list(TextTable(source).rows()), f"{source}, line"
    width = max((len(row) for _, row in rows), default=0)
    cells = [[cell.strip() for cell in row] + [""] * (width - len(row)) for _, row in rows]
    frame = pd.DataFrame(cells, [line for line, _ in rows], dtype=object)
    frame.attrs[_ORIGIN], frame.attrs[_HEADINGS] = origin, headings
    return frame


def clean_facts(
    source: pd.DataFrame | FilePath,
    predicate: str,
    arity: int,
    names: Collection[str],
    name_positions: Collection[int] | None = None,
) -> pd.DataFrame:
    """One row an atom, sorted: text columns 0 .. arity - 1, and "value" in [0, 1].

    Arguments at `name_positions` (by default all) name columns. A fact about one that is not among `names` is skipped.
    """
    raw = read_facts(source, predicate)
    origin, known = raw.attrs[_ORIGIN], set(names)
    positions = range(arity) if name_positions is None else name_positions
    rows = list(zip(raw.index, raw.to_numpy().tolist(), strict=True))
    has_header, headings = not origin.endswith("line"), raw.attrs.get(_HEADINGS, [])
    if not has_header:
        if arity == 1:  # in a plain list of names, a space is no separator
            joined = ((line, cells, " ".join(cells).strip()) for line, cells in rows)
            rows = [(line, [whole] if whole in known else cells) for line, cells, whole in joined]
        rows = _below_title(_without_margins(rows), arity, known, origin)
        has_header = bool(rows) and _is_header(rows[0], arity, known, positions, origin)
        headings, rows = rows[0][1] if has_header else [], rows[has_header:]
    if not rows:
        raise InputError(f"{origin.rpartition(',')[0]}: {predicate} has no facts.")
    rows = _by_headings(rows, headings, arity, origin)
    needs_values = has_header and (
        any(any(cells[arity:]) for _, cells in rows) or any(map(_VALUE.fullmatch, headings[arity:]))
    )
    atoms: dict[tuple[str, ...], float] = {}
    unknown: dict[str, str] = {}
    for line, cells in rows:
        where = f"{origin} {line}"
        if len(cells) < arity or not all(cells[:arity]) or any(cells[arity + 1 :]):
            raise InputError(
                f"{where}: {predicate} takes {arity} argument{'s' * (arity != 1)} and an optional truth "
                f"value, but the row has {cells}."
            )
        arguments = tuple(name_of(cell) if at in positions else cell for at, cell in enumerate(cells[:arity]))
        text = "".join(cells[arity:])
        value = _truth(text) if text or needs_values else 1.0
        if value is None or not 0 <= value <= 1:
            raise InputError(f"{where}: a truth value is a number from 0 to 1, not {text!r}.")
        if strangers := {arguments[at]: where for at in positions if arguments[at] not in known}:
            unknown = strangers | unknown
        elif atoms.setdefault(arguments, value) != value:
            raise InputError(f"{where}: {predicate}({', '.join(arguments)}) is listed with two truth values.")
    if unknown:
        said = _about_unknown(unknown, known)
        if not atoms:
            raise InputError(f"{unknown[min(unknown)]}: no fact of {predicate} is about columns of the table. {said}")
        warnings.warn(f"Facts of {predicate} were skipped. {said}", DataWarning, stacklevel=2)
    listed = sorted(atoms)
    frame = pd.DataFrame(listed, columns=range(arity), dtype=object)
    return frame.assign(value=np.array([atoms[arguments] for arguments in listed], float))


def _about_unknown(unknown: Collection[str], known: set[str]) -> str:
    hints = [f"{name!r}:{hint}" for name in sorted(unknown)[:200] if (hint := suggestion(name, known))]
    count = f"{len(unknown):,} names are" if len(unknown) > 1 else "1 name is"
    return " ".join([f"{count} not in the table: {listing(map(repr, sorted(unknown)))}.", *hints[:5]])


def _by_headings(rows: list[Row], headings: list[str], arity: int, origin: str) -> list[Row]:
    """The arguments, with the cause before the effect, and then any truth value. Other headed columns are notes."""
    if len(headings) < max(arity, 2):
        return rows
    causes, effects = ([at for at, text in enumerate(headings) if kind.fullmatch(text)] for kind in (_CAUSE, _EFFECT))
    order = causes[:1] + effects[:1] if arity == 2 and causes and effects else list(range(arity))
    rest = [at for at in range(len(headings)) if at not in order and any(cells[at] for _, cells in rows)]
    values = [at for at in rest if _VALUE.fullmatch(headings[at]) or not headings[at]]
    if len(rest) == 1 and all(_is_truth(cells[rest[0]]) for _, cells in rows):
        values = rest
    if notes := [repr(headings[at]) for at in rest if at not in values]:
        warnings.warn(f"{origin.rpartition(',')[0]}: these columns were not read: {listing(notes)}.", DataWarning, 3)
    return [(line, [cells[at] for at in order + values]) for line, cells in rows]


def _is_truth(text: str) -> bool:
    value = _truth(text or "0")
    return value is not None and 0 <= value <= 1


def _truth(text: str) -> float | None:
    value = _TRUTH.get(text.casefold(), number(text, "," if "," in text else "."))
    return value / 100 if value is not None and "%" in text else value


def _without_margins(rows: list[Row]) -> list[Row]:
    """Drop empty columns on the left, and a saved index: row numbers under an empty heading."""
    while rows and not any(cells[0] for _, cells in rows):
        rows = [(line, cells[1:]) for line, cells in rows]
    if len(rows) > 1 and not rows[0][1][0] and all(cells[0].isdecimal() for _, cells in rows[1:]):
        return [(line, cells[1:]) for line, cells in rows]
    return rows


def _below_title(rows: list[Row], arity: int, names: set[str], origin: str) -> list[Row]:
    while len(rows) > 1 and sum(map(bool, rows[0][1])) == 1 < arity and names.isdisjoint(rows[0][1]):
        warnings.warn(f"{origin} {rows[0][0]} was skipped as a title.", DataWarning, stacklevel=3)
        rows = _without_margins(rows[1:])
    return rows


def _is_header(row: Row, arity: int, names: set[str], positions: Collection[int], origin: str) -> bool:
    """A first row that may be a mistyped fact is no header, and so gets its error."""
    line, cells = row
    if not all(cells[:arity]) or len(cells) < arity:
        return False
    heads = [cells[position] for position in positions or range(arity)]
    are_headings = all(map(_HEADING.fullmatch, heads))
    names_columns = not {name.casefold() for name in names}.isdisjoint(head.casefold() for head in heads)
    if text := "".join(cells[arity : arity + 1]):
        is_numbered = cells == [str(at) for at in range(len(cells))] and (len(cells) > 2 or not names_columns)
        return is_numbered or (_truth(text) is None and (are_headings or not names_columns))
    if names_columns or not positions:
        return are_headings and names.isdisjoint(heads)
    if not are_headings:
        message = f"{origin} {line} names no column, so it was read as a header: {heads}."
        warnings.warn(message, DataWarning, stacklevel=3)
    return True

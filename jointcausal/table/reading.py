"""Files into DataFrames: which character separates the cells, and which lines are the table."""

import csv
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from jointcausal.errors import DataWarning, InputError
from jointcausal.table.cells import GAPS, decimal_mark, number, refuse_ambiguous
from jointcausal.table.limits import check_size, most_rows

FilePath = str | os.PathLike[str]
Row = tuple[int, list[str]]  # a line number and the cells that start on that line

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
_SEPARATORS = "\t;|, "  # the first wins a tie, since commas and spaces also occur inside cells
_HEAD = 60  # lines from which the layout is read
_TOTALS = re.compile(r"(grand |sub)?totals?:?|sum|mean|average", re.IGNORECASE)


def read_table(path: FilePath) -> pd.DataFrame:
    """Read a delimited text, Excel or Parquet file. The index holds the line of each row in the file."""
    suffix = Path(path).suffix.lower()
    if suffix in PARQUET:
        return read_parquet(path)
    if suffix in WORKBOOKS:
        sheet = read_sheet(path)
        line, names = _header(text_rows(sheet.head(_HEAD)), path)
        body = sheet.loc[line + 1 :].infer_objects()
    else:
        separator = find_separator(path)
        head = list(islice(read_rows(path, separator), _HEAD))
        line, names = _header(head, path)
        sample = [cells[:_HEAD] for at, cells in head if at > line]
        point = decimal_mark([cell for cells in sample for cell in cells])
        if point is None and separator == ";":  # the separator of countries that write 1.250 for 1250
            for name, column in zip(names, zip(*sample, strict=False), strict=False):
                refuse_ambiguous(list(column), ".", name)
        body = _read_body(path, separator, line, len(names), point)
    return _trim(body, names, path)


@contextmanager
def open_text(path: FilePath) -> Iterator[TextIO]:
    try:
        with open(_existing(path), encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in Excel).") from None


def read_rows(path: FilePath, separator: str) -> Iterator[Row]:
    """The rows that are not empty."""
    with open_text(path) as file:
        try:
            yield from _split(file, separator)
        except csv.Error as error:
            raise InputError(f"{path} is not a readable table ({error}). Is a quote left open?") from None


def find_separator(path: FilePath) -> str:
    """The character that splits most of the first lines into one number of cells."""
    with open_text(path) as file:
        lines = list(islice((line for line in file if line.strip()), _HEAD))

    def agreement(separator: str) -> float:
        if not any(separator in line for line in lines):
            return 0
        try:
            rows = [cells for _, cells in _split(lines, separator)]
        except csv.Error:
            return 0
        if separator == " ":  # spaces next to another separator are only padding
            rows = [[] if re.search(r"\t|[,;|] | [,;|]", " ".join(cells)) else cells for cells in rows]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        return max(widths.values(), default=0) / max(len(rows), 1)

    return max(_SEPARATORS, key=agreement)


def read_parquet(path: FilePath) -> pd.DataFrame:
    from pyarrow import ArrowException, parquet

    try:
        metadata = parquet.read_metadata(_existing(path))
        check_size(metadata.num_rows, metadata.num_columns)
        return pd.read_parquet(_existing(path))
    except ArrowException as error:
        raise InputError(f"{path} is not a readable Parquet file: {error}") from None


def read_sheet(path: FilePath) -> pd.DataFrame:
    """The cells of the first sheet that has any, indexed by row number."""
    from python_calamine import CalamineError

    options = {"header": None, "dtype": object, "keep_default_na": False, "na_values": [""]}
    try:
        book = pd.read_excel(_existing(path), sheet_name=None, engine="calamine", **options)
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from None
    filled = [name for name, sheet in book.items() if sheet.size]
    if len(filled) > 1:
        _warn(f"{path} has several sheets. Only the first, {filled[0]!r}, was read.")
    cells = book[filled[0]] if filled else pd.DataFrame()
    return cells.set_axis(cells.index + 1)


def text_rows(frame: pd.DataFrame) -> list[Row]:
    rows = ((line, [as_text(cell) for cell in cells]) for line, *cells in frame.itertuples())
    return [(line, cells) for line, cells in rows if any(cells)]


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer():  # spreadsheets and gaps turn 7 into 7.0
        return str(int(cell))
    return "" if pd.isna(cell) is True else str(cell)


def _existing(path: FilePath) -> Path:
    found = Path(path).expanduser()
    if not found.is_file():
        raise InputError(f"{path} is not a file." if found.exists() else f"There is no file {path}.")
    return found


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    for cells in reader:
        if any(map(str.strip, cells)):
            yield line, cells
        line = reader.line_num + 1


def _warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=4)


def _header(head: list[Row], path: FilePath) -> tuple[int, list[str]]:
    """The line after which the data start, and a name for each cell of a row."""
    if not head:
        raise InputError(f"{path} is empty.")
    rows = [[cell.strip() for cell in cells] for _, cells in head]
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    check_size(0, width)
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = sorted(filled)[len(filled) // 2]
    first = next(index for index, count in enumerate(filled) if count >= min(max(2, usual / 2), usual))
    while first + 2 < len(rows) and _names_columns(rows[first + 1 :]):
        if len(rows[first]) == width and filled[first] >= filled[first + 1]:
            if any(map(_is_number, rows[first + 2])) and filled[first + 1] > 1:
                raise InputError(
                    f"{path}: lines {head[first][0]} and {head[first + 1][0]} both look like headings. "
                    "Keep one line of names."
                )
            break
        first += 1  # a title with separators in it
    if first:
        _warn(f"{path}: skipped the title above line {head[first][0]}: {rows[0][0][:60]!r}.")
    line, names = head[first][0], rows[first]
    if _holds_data(rows[first:]):
        _warn(f"{path}: line {line} holds data, not names, so the columns are named 0 to {width - 1}.")
        return line - 1, [str(position) for position in range(width)]
    if 2 * sum(map(_is_number, names)) >= width and names[-1] not in (str(width - 1), str(width - 2)):
        _warn(f"{path}: the numbers on line {line} were taken as the names of the columns.")
    if len(names) == width - 1 and not any(cells[-1] for cells in rows[first + 1 :]):
        names = [*names, ""]  # data lines end in a separator
    elif len(names) == width - 1 and _are_row_names([cells[0] for cells in rows[first + 1 :]]):
        names = ["", *names]  # R gives them no heading
    while len(names) > width and not names[-1]:
        names = names[:-1]
    if len(names) != width:
        raise InputError(f"{path}, line {line}: {len(names)} names, but the rows below have {width} cells.")
    return line + sum(cell.count("\n") for cell in head[first][1]), names


def _names_columns(rows: list[list[str]]) -> bool:
    """Whether the first row holds words that are found nowhere below."""
    below = {cell for row in rows[1:] for cell in row}
    return not any(cell in below or cell in GAPS or _is_number(cell) for cell in rows[0] if cell)


def _is_number(cell: str) -> bool:
    return number(cell) is not None or number(cell, ",") is not None


def _holds_data(rows: list[list[str]]) -> bool:
    """Whether the first row is like those below it, so that the file has no header."""
    if rows[0] in ([str(at + first) for at in range(len(rows[0]))] for first in (0, 1)):
        return False
    alike = False
    for at, cell in enumerate(rows[0]):
        below = [row[at] for row in rows[1:] if at < len(row) and row[at] not in GAPS]
        if _is_number(cell):
            alike |= cell in below or not cell.isdecimal()
        elif below.count(cell) > 1:
            alike = True
        elif cell not in GAPS and (len(set(below)) < len(below) or any(map(_is_number, below))):
            return False
    measures = [number(cell) or 0 for cell in rows[0]]
    return alike and not (len(measures) > 8 and all(a < b for a, b in pairwise(measures)))  # as wavelengths do


def _are_row_names(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and all(cell.isdecimal() or number(cell) is None for cell in cells)


def _read_body(path: FilePath, separator: str, skip: int, width: int, point: str | None) -> pd.DataFrame:
    with open_text(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # mixed cells are sorted out later
        warnings.simplefilter("error", pd.errors.ParserWarning)
        for _ in range(skip):
            file.readline()
        try:
            body = pd.read_csv(
                file,
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=list(GAPS),
                decimal="," if point == "," and separator != "," else ".",
                nrows=most_rows(width) + 1,
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            _refuse_ragged(path, separator, skip, width)
            raise InputError(f"{path} is not a readable table. Is a quote left open? {error}") from None
    check_size(len(body), width)
    if body[width - 1].isna().any():  # pandas pads a short row, though any of its cells may be the lost one
        _refuse_ragged(path, separator, skip, width)
    body.attrs["decimal"] = point
    return body.set_axis(body.index + skip + 1)


def _refuse_ragged(path: FilePath, separator: str, skip: int, width: int) -> None:
    note = None  # lines of one cell are notes, unless data follow them
    for line, cells in read_rows(path, separator):
        if line <= skip or (len(cells) == width and note is None):
            continue
        if len(cells) == 1 and number(cells[0]) is None:
            note = note or (line, cells)
            continue
        line, cells = note or (line, cells)
        raise InputError(
            f"{path}, line {line}: {len(cells)} cells where the table has {width} columns. Mark each gap, "
            f"and put quotes around a cell that holds {separator!r}."
        )


def _trim(body: pd.DataFrame, names: list[str], path: FilePath) -> pd.DataFrame:
    """Name the columns, and drop empty rows, notes below the table and unnamed empty columns."""
    if body.dtypes.iloc[-1].kind == "O" and (again := body.iloc[:, -2:] == names[-2:]).all(axis=1).any():
        raise InputError(f"{path}: line {again.all(axis=1).idxmax()} repeats the header. Remove it.")
    present = body.notna().to_numpy()
    filled = present.sum(axis=1)
    keep = filled > 0
    for row in reversed(keep.nonzero()[0].tolist()):
        first = body.iat[row, present[row].argmax()]
        if isinstance(first, str) and _TOTALS.fullmatch(first.strip()):
            if (body.iloc[:, present[row].argmax()] == first).sum() > 1:
                break
        elif filled[row] > 1 or not isinstance(first, str) or (body == first).sum(axis=None) > 1:
            break
        keep[row] = False
        _warn(f"{path}: skipped line {body.index[row]}, below the table: {first[:60]!r}.")
    used = [at for at, name in enumerate(names) if name or present[:, at].any()]
    if not keep.all() or len(used) < len(names):
        body = body.iloc[keep, used]
    return body.set_axis([names[at] or f"Unnamed: {at}" for at in used], axis=1).rename_axis("line")

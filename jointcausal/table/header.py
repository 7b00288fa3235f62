"""Which of the first lines of a file name the columns, and where the data start."""

import re
import warnings
from collections import Counter
from itertools import pairwise, zip_longest

from jointcausal.errors import DataWarning, InputError
from jointcausal.table.cells import GAPS, GAPS_AMONG_NUMBERS, Row, is_censored, is_number, number
from jointcausal.table.limits import check_size
from jointcausal.table.opening import FilePath

_MOST_SUBHEADINGS = 3
_TOO_UNLIKELY = 0.005  # for a row of data to share no value with the rows below it
_LINE_END = re.compile(r"\r\n?|\n")


def find_header(head: list[Row], path: FilePath, has_names: bool | None) -> tuple[int, list[str]]:
    """The line after which the data start, and a name for each cell of a row.

    `has_names` is what the user says of the first row. Only if they do not say is anything guessed.
    """
    if not head:
        raise InputError(f"{path} is empty.")
    rows = [[cell.strip() for cell in cells] for _, cells in head]
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    check_size(0, width)
    first = _title_rows(rows, width) if has_names is None else 0
    line, names = head[first][0], rows[first]
    if first:
        _warn(f"{path}: skipped the title above line {line}: {rows[0][0][:60]!r}.")
    if has_names is False or (has_names is None and _holds_data(rows[first:], line, path)):
        return line - 1, [str(position) for position in range(width)]
    last = first + (_subheadings(rows[first + 1 :]) if has_names is None else 0)
    if last > first:
        lines = " and ".join(f"line {at}" for at, _ in head[first + 1 : last + 1])
        _warn(
            f"{path}: the names are on line {line}. Skipped as further headings: {lines}. "
            "To choose the one line of names, use --header or read_table(header=...)."
        )
        names = [name or below for name, below in zip_longest(names, rows[first + 1], fillvalue="")]
    end = head[last][0] + sum(len(_LINE_END.findall(cell)) for cell in head[last][1])
    return end, _fitted(names, rows[last + 1 :], width, f"{path}, line {line}")


def _warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=4)


def _title_rows(rows: list[list[str]], width: int) -> int:
    filled = [sum(map(bool, cells)) for cells in rows]
    usual = sorted(filled)[len(filled) // 2]
    first = next(index for index, count in enumerate(filled) if count >= min(max(2, usual / 2), usual))
    while first + 2 < len(rows) and _names_columns(rows[first + 1 :]):
        if len(rows[first]) == width and filled[first] >= filled[first + 1]:
            break
        first += 1  # a title with separators in it
    return first


def _names_columns(rows: list[list[str]]) -> bool:
    """Whether the first row holds distinct words that are found nowhere below."""
    words, below = list(filter(None, rows[0])), {cell for row in rows[1:] for cell in row}
    are_distinct = len(set(words)) == len(words)
    return are_distinct and not any(cell in below or cell in GAPS or is_number(cell) for cell in words)


def _values(rows: list[list[str]], at: int) -> list[str]:
    return [row[at] for row in rows if at < len(row) and row[at] not in GAPS]


def _subheadings(rows: list[list[str]]) -> int:
    """How many of the first rows are questions, units or the like."""
    count = 0
    while count < min(_MOST_SUBHEADINGS, len(rows)) and _is_unlike(rows[count], rows[count + 1 :]):
        count += 1
    return count


def _is_unlike(row: list[str], below: list[list[str]]) -> bool:
    """Whether its cells are all new to their columns, and too many of those seldom show anything new."""

    def form(cell: str) -> str:
        return "0" if is_number(cell) or is_censored(cell) or cell.casefold() in GAPS_AMONG_NUMBERS else cell

    chance = 1.0
    for at, cell in enumerate(row):
        if cell in GAPS:
            continue
        if form(cell) == "0":
            return False
        seen = Counter(map(form, _values(below, at)))
        if cell not in seen:  # Good and Turing's estimate: new values are as common as those seen once
            chance *= (1 + list(seen.values()).count(1)) / (1 + seen.total())
        elif len(seen) > 1:  # a tick box is headed by its one answer
            return False
    return chance < _TOO_UNLIKELY


def _holds_data(rows: list[list[str]], line: int, path: FilePath) -> bool:
    """Whether the first row is like those below it, so that the file has no header. Warns if so, and if in doubt."""
    named = rows[0] if rows[0][0] else rows[0][1:]  # a saved index has no name
    if len(named) > 1 and named in ([str(at + first) for at in range(len(named))] for first in (0, 1)):
        return False
    alike = unlike = doubtful = above_numbers = 0
    for at, cell in enumerate(rows[0]):
        below = _values(rows[1:], at)
        if is_number(cell):
            alike += cell in below or not cell.isdecimal()
            doubtful += 1
        elif cell in below:
            alike += below.count(cell) > 1
            doubtful += 1
        elif cell in GAPS or cell.casefold() in GAPS_AMONG_NUMBERS or is_censored(cell):
            continue
        elif 2 * sum(map(is_number, below)) > len(below):
            above_numbers += 1
        else:
            unlike += len(set(below)) < len(below)
    measures = [number(cell) or 0 for cell in rows[0]]
    rises = len(measures) > 8 and all(a < b for a, b in pairwise(measures))  # as wavelengths do
    if alike > unlike and not (above_numbers or rises):
        _warn(
            f"{path}: line {line} holds data, not names, so the columns are numbered from 0. "
            f"If it holds names, say --header {line} or read_table(header={line})."
        )
        return True
    if doubtful > above_numbers:
        _warn(
            f"{path}: line {line} was taken as the names of the columns, though it may be data. "
            "If it is, say --no-header or read_table(header=False)."
        )
    return False


def _fitted(names: list[str], below: list[list[str]], width: int, where: str) -> list[str]:
    """One name for each cell of a row."""
    if len(names) == width - 1 and not any(cells[-1] for cells in below):
        names = [*names, ""]  # data lines end in a separator
    elif len(names) == width - 1 and _are_row_names([cells[0] for cells in below]):
        names = ["", *names]  # R gives them no heading
    while len(names) > width and not names[-1]:
        names = names[:-1]
    if len(names) != width:
        raise InputError(f"{where}: {len(names)} names, but the rows below have {width} cells.")
    return names


def _are_row_names(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) and all(cell.isdecimal() or number(cell) is None for cell in cells)

"""Text files of cells: which character separates them, and the rows that they make."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import pandas as pd

from jointcausal.errors import InputError
from jointcausal.table import limits
from jointcausal.table.cells import GAPS, Row, number
from jointcausal.table.opening import FilePath, blocks, encoding_of, is_compressed, open_text

HEAD = 60  # lines from which the layout is read
_SEPARATORS = "\t;|, "  # the first wins a tie, since commas and spaces also occur inside cells


class TextTable:
    """Lines before `start`, and those in `skipped`, read as empty, so that the others keep their numbers."""

    def __init__(
        self,
        path: FilePath,
        encoding: str | None = None,
        separator: str | None = None,
        start: int = 1,
        skipped: Collection[int] = (),
    ) -> None:
        self.path, self._start, self._skipped = path, start, skipped
        self._packed_lines = _count_lines(path) if is_compressed(path) else 0
        self.encoding = encoding or encoding_of(path)
        self.separator = separator or self._find_separator()

    def rows(self) -> Iterator[Row]:
        """The rows that are not empty."""
        with self._lines() as lines:
            try:
                yield from _split(lines, self.separator)
            except csv.Error as error:
                raise InputError(f"{self.path} is not a readable table ({error}). Is a quote left open?") from None

    def body(self, skip: int, width: int, decimal: str) -> pd.DataFrame:
        """The rows after line `skip`, indexed by line."""
        limits.check_size(self._packed_lines - skip, width)
        body = self._parse(skip, width, na_values=list(GAPS), decimal=decimal)
        limits.check_size(len(body), width)
        if body[width - 1].isna().any():  # pandas pads a short row, though any of its cells may be the lost one
            self._refuse_ragged(skip, width)
        return body

    def with_na(self, skip: int, width: int, columns: list[int]) -> pd.DataFrame:
        """These columns of the body, with NA as a text like any other."""
        return self._parse(skip, width, na_values=list(GAPS - {"NA"}), usecols=columns, dtype=str)

    @contextmanager
    def _lines(self) -> Iterator[Iterator[str]]:
        with open_text(self.path, self.encoding) as file:
            yield self._blanked(file, 1)

    def _blanked(self, lines: Iterable[str], first: int) -> Iterator[str]:
        return ("\r\n" if at < self._start or at in self._skipped else line for at, line in enumerate(lines, first))

    def _find_separator(self) -> str:
        """The character that splits most of the first lines into one number of cells."""
        with self._lines() as every:
            lines = list(islice((line for line in every if line.strip()), HEAD))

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

    def _parse(self, skip: int, width: int, **options: Any) -> pd.DataFrame:
        with open_text(self.path, self.encoding) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # mixed cells are sorted out later
            warnings.simplefilter("error", pd.errors.ParserWarning)
            for _ in range(skip):
                file.readline()
            try:
                body = pd.read_csv(
                    _Joined(self._blanked(file, skip + 1)) if self._skipped else file,
                    sep=r"\s+" if self.separator == " " else self.separator,
                    names=range(width),
                    index_col=False,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    keep_default_na=False,
                    nrows=limits.most_rows(width) + 1,
                    **options,
                )
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                self._refuse_ragged(skip, width)
                raise InputError(f"{self.path} is not a readable table. Is a quote left open? {error}") from None
        return body.set_axis(body.index + skip + 1)

    def _refuse_ragged(self, skip: int, width: int) -> None:
        note = None  # lines of one cell are notes, unless data follow them
        for line, cells in self.rows():
            if line <= skip or (len(cells) == width and note is None):
                continue
            if len(cells) == 1 and number(cells[0]) is None:
                note = note or (line, cells)
                continue
            line, cells = note or (line, cells)
            raise InputError(
                f"{self.path}, line {line}: {len(cells)} cells where the table has {width} columns. Mark each gap, "
                f"and put quotes around a cell that holds {self.separator!r}. If the line is not data, "
                f"leave it out with --skip-lines {line} or read_table(skip_lines=[{line}])."
            )


class _Joined(io.TextIOBase):
    """Lines as a file for pandas, whose own `skiprows` counts rows and not lines."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines

    def read(self, size: int | None = -1, /) -> str:
        return "".join(islice(self._lines, HEAD))


def _count_lines(path: FilePath) -> int:
    """Stops at the limits, so that a small file that unpacks to a huge table never reaches the parser."""
    lines = length = 0
    for block in blocks(path):
        ends = block.count(b"\n") or block.count(b"\r")
        lines, length = lines + ends, 0 if ends else length + len(block)
        if length > limits.MAX_LINE:
            raise InputError(f"{path}, line {lines + 1}: longer than the limit of {limits.MAX_LINE:,} bytes.")
        if lines > limits.MAX_ROWS + HEAD:
            raise InputError(f"{path} has more than {limits.MAX_ROWS:,} rows, the limit. Use a random sample of them.")
    return lines


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    for cells in reader:
        if any(map(str.strip, cells)):
            yield line, cells
        line = reader.line_num + 1

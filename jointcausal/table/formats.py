"""Workbooks, Parquet and Feather."""

import warnings

import pandas as pd

from jointcausal.errors import DataWarning, InputError, suggestion
from jointcausal.table.columns import listing
from jointcausal.table.limits import check_size
from jointcausal.table.opening import FilePath, format_of, open_seekable

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
COLUMNAR = {".parquet": "Parquet", ".pq": "Parquet", ".feather": "Feather", ".arrow": "Feather"}


def read_columnar(path: FilePath) -> pd.DataFrame:
    from pyarrow import ArrowException, dataset

    kind = COLUMNAR[format_of(path)]
    layout = dataset.ParquetFileFormat() if kind == "Parquet" else dataset.IpcFileFormat()
    with open_seekable(path) as file:
        try:
            stored = layout.make_fragment(file)
            check_size(stored.count_rows(), len(stored.physical_schema))
            return pd.read_parquet(file) if kind == "Parquet" else stored.to_table().to_pandas()
        except (ArrowException, OSError) as error:
            raise InputError(f"{path} is not a readable {kind} file: {error}") from None


def read_sheet(path: FilePath, wanted: str | int | None = None, fewest_rows: int = 0) -> pd.DataFrame:
    """The cells of a sheet, indexed by row number. By default it is the first with a table of `fewest_rows`."""
    from python_calamine import CalamineError

    options = {"header": None, "dtype": object, "keep_default_na": False, "na_values": [""]}
    try:
        with open_seekable(path) as file, pd.ExcelFile(file, engine="calamine") as book:
            names = book.sheet_names if wanted is None else [_sheet_name(wanted, book.sheet_names, path)]
            sheets = {name: cells for name, cells in pd.read_excel(book, names, **options).items() if cells.size}
    except CalamineError as error:
        raise InputError(f"{path} is not a readable workbook: {error}") from None
    if not sheets:
        return pd.DataFrame()
    tables = (name for name, cells in sheets.items() if (cells.count(axis=1) > 1).sum() >= fewest_rows)
    chosen = next(tables, next(iter(sheets)))
    if len(sheets) > 1:
        message = (
            f"{path} has several sheets: {listing(map(repr, sheets), 20)}. Only {chosen!r} was read. "
            "Choose another with --sheet or read_table(sheet=...)."
        )
        warnings.warn(message, DataWarning, stacklevel=3)
    return sheets[chosen].set_axis(sheets[chosen].index + 1)


def _sheet_name(wanted: str | int, names: list[str], path: FilePath) -> str:
    known = {str(place): name for place, name in enumerate(names, 1)}
    if isinstance(wanted, str):
        known |= {name: name for name in names}
    if str(wanted) not in known:
        raise InputError(
            f"{path} has no sheet {wanted!r}. Its sheets, counted from 1, are {listing(map(repr, names), 20)}."
            + suggestion(str(wanted), names)
        )
    return known[str(wanted)]

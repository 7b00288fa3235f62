"""The sizes of table that are accepted."""

from jointcausal.errors import InputError

MIN_ROWS = 10
MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000
MOST_PARENTS = 64  # the default method keeps a set of them in one integer
MOST_FACTORS = 20  # hidden causes of many columns, each of which takes the place of a parent
MOST_LAGS = 60
MAX_LEVELS = 250  # the counting kernels keep a code in one byte
MAX_UNPACKED = 2_000_000_000  # bytes, of a compressed file
MAX_LINE = 4_000_000  # bytes in one of its lines


def most_rows(columns: int) -> int:
    return min(MAX_ROWS, MAX_CELLS // max(columns, 1))


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Select the columns of "
            "interest, or transpose it if its variables are in rows."
        )
    if rows > most_rows(columns):
        raise InputError(
            f"The table has more than {most_rows(columns):,} rows, the limit for {columns:,} columns. "
            "Use a random sample of the rows."
        )


def check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED:
        raise InputError(
            f"The file unpacks to more than {MAX_UNPACKED:,} bytes, the limit for a compressed file. "
            "Unpack it first, or use a random sample of the rows."
        )

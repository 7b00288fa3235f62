"""Whatever holds a user's table, as a DataFrame."""

import os
from typing import Any

import numpy as np
import pandas as pd

from jointcausal.errors import InputError
from jointcausal.table.limits import MIN_ROWS, check_size
from jointcausal.table.reading import read_table

# How polars and Arrow, AnnData, and scipy's sparse arrays convert themselves. So none of them has to be imported.
_CONVERTERS = ("to_pandas", "to_df", "toarray")


def as_frame(data: Any, fewest: int = MIN_ROWS) -> pd.DataFrame:
    if isinstance(data, str | os.PathLike):
        data = read_table(data)
    elif (isinstance(data, np.ndarray) and data.ndim == 2) or (
        isinstance(data, list) and np.array(data, object).ndim == 2
    ):
        data = pd.DataFrame(data, copy=False)
    elif not isinstance(data, pd.DataFrame):
        data = _converted(data)
    check_size(*data.shape)
    if len(data) < fewest:
        raise InputError(f"The table has too few rows: {len(data)}, where at least {MIN_ROWS} are needed.")
    return data


def _converted(data: Any) -> pd.DataFrame:
    kind, shape = type(data).__name__, getattr(data, "shape", ())
    converter = next((name for name in _CONVERTERS if hasattr(data, name)), None)
    if converter is None or len(shape) != 2:
        raise InputError(
            "data must be a DataFrame, a 2-D array or a path, or else a polars, Arrow or AnnData table, "
            f"not a {kind}{f' of shape {shape}' if shape else ''}."
        )
    check_size(*shape)  # while it is still sparse
    try:
        return pd.DataFrame(getattr(data, converter)(), copy=False)
    except (ValueError, TypeError, NotImplementedError) as error:
        raise InputError(f"The {kind} cannot be made into a DataFrame: {error}") from None

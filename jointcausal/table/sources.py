"""Whatever holds a user's table, as a DataFrame."""

import os
from typing import Any

import numpy as np
import pandas as pd

from jointcausal.errors import InputError
from jointcausal.table.limits import MIN_ROWS, check_size
from jointcausal.table.reading import read_table


def as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, str | os.PathLike):
        data = read_table(data)
    elif (isinstance(data, np.ndarray) and data.ndim == 2) or (
        isinstance(data, list) and np.array(data, object).ndim == 2
    ):
        data = pd.DataFrame(data, copy=False)
    elif not isinstance(data, pd.DataFrame):
        shape = f" of shape {data.shape}" if hasattr(data, "shape") else ""
        raise InputError(f"data must be a DataFrame, a 2-D array or a path, not a {type(data).__name__}{shape}.")
    check_size(*data.shape)
    if len(data) < MIN_ROWS:
        raise InputError(f"The table has too few rows: {len(data)}, where at least {MIN_ROWS} are needed.")
    return data

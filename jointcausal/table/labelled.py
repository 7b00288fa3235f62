"""Stata, SPSS and SAS files, whose codes come with labels."""

import warnings
from collections import Counter
from typing import Any

import pandas as pd

from jointcausal.errors import DataWarning, InputError
from jointcausal.table.cells import as_text
from jointcausal.table.columns import listing
from jointcausal.table.limits import check_size, most_rows
from jointcausal.table.opening import FilePath, existing, format_of, open_seekable

LABELLED = {  # the program, and pyreadstat's reader
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".por": ("SPSS", "read_por"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}
IN_ORDER_OF_CODES = "jointcausal.in_order_of_codes"  # in a frame's `attrs`: its categories may be declared ordinal

Labels = dict[Any, str]


def read_labelled(path: FilePath, encoding: str | None, labels: bool) -> pd.DataFrame:
    """The codes that the file declares as missing are gaps."""
    import pyreadstat

    program, reader = LABELLED[format_of(path)]
    read, options = getattr(pyreadstat, reader), {"encoding": encoding} if encoding else {}
    try:
        with open_seekable(path) as file:
            _, about = read(file, metadataonly=True, **options)
            check_size(about.number_rows or 0, about.number_columns)
            file.seek(0)
            # Not every file states its length, and the reader sets memory aside for the limit that it is given.
            limit = 0 if about.number_rows else most_rows(about.number_columns) + 1
            frame, about = read(file, row_limit=limit, **options)
        label_sets = about.value_labels | (_catalogue(path, encoding) if labels and program == "SAS" else {})
    except InputError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is not a readable {program} file: {error}") from None
    check_size(*frame.shape)
    if labels:
        by_column = {name: label_sets.get(key, {}) for name, key in about.variable_to_label.items()}
        _apply(frame, by_column, about.variable_measure, path)
    return frame.set_axis(frame.index + 1)  # as those programs number their rows


def _catalogue(path: FilePath, encoding: str | None) -> dict[str, Labels]:
    """SAS keeps its labels in a file of their own."""
    import pyreadstat

    table = existing(path)
    for catalogue in table.with_suffix(".sas7bcat"), table.with_name("formats.sas7bcat"):
        if catalogue.is_file():
            return dict(pyreadstat.read_sas7bcat(catalogue, encoding)[1].value_labels)
    return {}


def _apply(frame: pd.DataFrame, by_column: dict[str, Labels], measures: dict[str, str], path: FilePath) -> None:
    """Make a category of each column whose codes all have labels. Others, such as ages with a top code, stay."""
    partly = []
    for name, labels in by_column.items():
        codes = sorted(frame[name].dropna().unique())
        named = [code for code in codes if code in labels]
        if named and (len(named) == len(codes) or isinstance(codes[0], str)):
            texts = [labels.get(code) or as_text(code) for code in codes]
            uses = Counter(texts)
            texts = [t if uses[t] == 1 else f"{t} ({as_text(code)})" for code, t in zip(codes, texts, strict=True)]
            places = pd.Index(codes).get_indexer(frame[name])
            frame[name] = pd.Categorical.from_codes(places, texts, ordered=measures.get(name) == "ordinal")
        elif named:
            partly.append(f"{name!r} ({listing((f'{as_text(code)} = {labels[code]}' for code in named), 4)})")
    frame.attrs[IN_ORDER_OF_CODES] = True
    if partly:
        message = (
            f"{path}: only some values have labels, so these columns stay numbers: {listing(partly, 20)}. "
            "If a value stands for a gap, name it in `missing`."
        )
        warnings.warn(message, DataWarning, stacklevel=4)

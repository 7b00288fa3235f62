"""A whole result as versioned JSON. It holds the evidence, but none of the table's rows."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd

from jointcausal import __version__
from jointcausal.arrays import Bools, Ints
from jointcausal.errors import InputError
from jointcausal.graph import Mark, MarkedGraph, Reason
from jointcausal.knowledge import Constraints, tier_order
from jointcausal.problem import Findings
from jointcausal.result.record import Record
from jointcausal.table import Column
from jointcausal.table.reading import FilePath, open_text

FORMAT, VERSION = "jointcausal-result", 2
_DTYPES = {"a": np.int64, "b": np.int64, "rows": np.int64, "given": object, "rule": str, "atom": str}
_DTYPES |= {"unit": str, "form": str, "spread": bool, "partner": np.int64}


def dumps(result: Record) -> str:
    findings, graph = result.findings, result.findings.graph
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"jointcausal {__version__}",
        "settings": result.settings,
        "rows": result.rows,
        "report": findings.report,
        "columns": [asdict(column) for column in result.columns],
        "edges": result.edges.to_dict("records"),  # for other programs; `read` takes "graph"
        "variables": [result.columns[place].name for place in result.places],  # what the numbers below mean
        "graph": {"edges": graph.edges, "marks": _names(Mark, graph.marks), "reasons": _names(Reason, graph.reasons)},
        "dag": findings.dag,
        "knowledge": _knowledge(result.constraints),
        "pairs": findings.pairs,
        "tests": findings.tests,
        "pulls": findings.pulls,
        "values": findings.values,
        "effects": findings.effects,
    }
    parts = (f'"{key}": {json.dumps(plain(part), ensure_ascii=False)}' for key, part in document.items())
    return "{\n" + ",\n".join(parts) + "\n}\n"


def read(path: FilePath) -> Record:
    with open_text(path) as file:
        text = file.read()
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a result saved as JSON (--out result.json): {error}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is JSON, but not a result of jointcausal.")
    if document.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"{path} has format version {document.get('version')!r}, and this jointcausal reads versions "
            f"1 to {VERSION}. Upgrade jointcausal."
        )
    try:
        return _result(_from_version_1(document) if document["version"] == 1 else document)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is damaged ({type(error).__name__}: {error}).") from None


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON: NaN becomes null, and a frame an object of columns."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "iubf" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, pd.DataFrame):
        return {name: plain(column.to_numpy()) for name, column in value.items()}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return str(value)


def _names(kind: type[IntEnum], ends: np.ndarray) -> list[list[str]]:
    return [[kind(value).name for value in edge] for edge in ends.tolist()]


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """An edge had one reason, and was directed unless that was "UNDIRECTED"."""
    graph = document["graph"]
    marks = [["CIRCLE", "CIRCLE"] if name == "UNDIRECTED" else ["TAIL", "ARROW"] for name in graph["reasons"]]
    return document | {
        "effects": None,
        "graph": graph | {"marks": marks, "reasons": [[name, name] for name in graph["reasons"]]},
    }


def _knowledge(constraints: Constraints) -> dict[str, Any]:
    """The constraints without the millions of pairs that tiers may imply."""
    tiers, forbidden = constraints.tiers, constraints.forbidden
    members = {tier: np.flatnonzero(tiers == tier) for tier in np.unique(tiers[tiers >= 0]).tolist()}
    closed = [tier for tier, at in members.items() if forbidden[np.ix_(at, at)].sum() == len(at) * (len(at) - 1)]
    others: Bools = forbidden & ~tier_order(tiers, closed)
    return {
        "tiers": tiers,
        "no_edges_within": closed,
        "forbidden": np.argwhere(others),
        "required": constraints.required,
        "untestable": constraints.untestable,
    }


def _result(document: dict[str, Any]) -> Record:
    columns = tuple(Column(**{key: _tuples(item) for key, item in c.items()}) for c in document["columns"])
    size = len(document["variables"])
    if document["variables"] != sorted(column.name for column in columns if not column.reason):
        raise ValueError("the variables are not the columns")
    edges, knowledge = _pairs(document["graph"]["edges"], size), document["knowledge"]
    marks, reasons = (
        np.array([[kind[name] for name in ends] for ends in document["graph"][key]], np.int8).reshape(edges.shape)
        for kind, key in ((Mark, "marks"), (Reason, "reasons"))
    )
    tiers = np.array(knowledge["tiers"], np.int64).reshape(size)
    forbidden = tier_order(tiers, knowledge["no_edges_within"])
    forbidden[tuple(_pairs(knowledge["forbidden"], size).T)] = True
    findings = Findings(
        MarkedGraph(size, edges, marks, reasons),
        _pairs(document["dag"], size),
        _frame(document["pairs"], size),
        None if document["tests"] is None else _frame(document["tests"], size),
        None if document["pulls"] is None else _frame(document["pulls"], size),
        {name: _frame(atoms, size) for name, atoms in document["values"].items()},
        dict(document["report"]),
        None if document["effects"] is None else _frame(document["effects"], size),
    )
    constraints = Constraints(
        forbidden, _pairs(knowledge["required"], size), tiers, _pairs(knowledge.get("untestable", []), size)
    )
    settings = {"method": document["settings"]["method"], **document["settings"]}
    return Record(columns, None, constraints, findings, settings, int(document["rows"]))


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def _positions(listed: Any, size: int) -> Ints:
    positions = np.array(listed, np.int64)
    if ((positions < 0) | (positions >= size)).any():
        raise ValueError("a number stands for no variable")
    return positions


def _pairs(listed: Any, size: int) -> Ints:
    return _positions(listed, size).reshape(-1, 2)


def _frame(columns: dict[str, list[Any]], size: int) -> pd.DataFrame:
    _positions([*columns["a"], *columns["b"], *(at for given in columns.get("given", ()) for at in given)], size)
    if "given" in columns:
        columns["given"] = list(map(tuple, columns["given"]))
    if not set(columns.get("atom", ())) <= {"Adj", "forward", "backward"}:
        raise ValueError("a rule pulls on an unknown atom")
    return pd.DataFrame({name: pd.Series(cells, dtype=_DTYPES.get(name, float)) for name, cells in columns.items()})

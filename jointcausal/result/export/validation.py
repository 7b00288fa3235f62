"""The parts of a saved result, checked as they are read. Whatever is wrong raises a ValueError."""

from collections.abc import Iterable
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from types import NoneType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd

from jointcausal.arrays import Ints
from jointcausal.graph import Mark, MarkedGraph, Reason
from jointcausal.graph.marked import SIGNS
from jointcausal.graph.pairs import distinct_pairs, is_in, unordered
from jointcausal.table.columns import SET_ASIDE, Column, name_of

_CELLS: dict[str, type] = {  # the columns of frames that are not floats
    "lag": int,
    "present": int,
    "directed": int,
    "wanted": bool,
    "by_user": bool,
    **dict.fromkeys(("a", "b", "rows", "partner"), int),
    **dict.fromkeys(("rule", "atom", "unit", "form"), str),
    "given": list,
    "spread": bool,
}
_CHANCES = ("confidence", "forward", "backward", "frequency", "p_value", "value")
_SLACK = 0.05  # a solver that stopped early leaves values a little outside [0, 1]


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def typed(value: Any, kind: type, what: str) -> Any:
    return listed([value], kind, what)[0]


def listed(items: Any, kind: type, what: str) -> list[Any]:
    """A list of one type. Among floats, null stands for NaN and text for infinity."""
    require(isinstance(items, list), f"{what} is not a list")
    others = set(map(type, items)) - {kind}
    if kind is float and others <= {int, NoneType, str}:
        require(all(item in ("inf", "-inf") for item in items if isinstance(item, str)), f"{what} holds text")
        return [np.nan if item is None else float(item) for item in items]
    require(not others, f"{what} has the wrong type")
    return items


def count(value: Any, what: str) -> int:
    require(0 <= typed(value, int, what) < 2**63, f"{what} is not a count")
    return value


def positions(items: Any, size: int, what: str, least: int = 0) -> Ints:
    found = np.array(listed(items, int, what), np.int64)
    require(((least <= found) & (found < size)).all(), f"a number in {what} stands for no variable")
    return found


def pairs(items: Any, size: int, what: str) -> Ints:
    found = positions(_ends(items, what), size, what).reshape(-1, 2)
    require((found[:, 0] != found[:, 1]).all(), f"{what} joins a variable to itself")
    return found


def columns(items: Any, rows: int) -> tuple[Column, ...]:
    hints = get_type_hints(Column)
    found = tuple(_column(fields, hints) for fields in listed(items, dict, "columns"))
    names = {column.name for column in found}
    require(len(names) == len(found), "two columns have one name")
    for column in found:
        require((column.kind == SET_ASIDE) == bool(column.reason), f"the type of {column.name!r} does not suit it")
        require(0 <= column.gaps <= rows, f"{column.name!r} cannot have {column.gaps} gaps")
        require(names.issuperset(column.inputs), f"an input of {column.name!r} is no column")
        require(not column.category or column.category in names, f"the category of {column.name!r} is no column")
    return found


def _marked(fields: Any, size: int) -> MarkedGraph:
    edges = pairs(fields["edges"], size, "graph")
    marks, reasons = (
        np.array([kind[name] for name in _ends(fields[key], key)], np.int8).reshape(edges.shape)
        for kind, key in ((Mark, "marks"), (Reason, "reasons"))
    )
    return MarkedGraph(size, edges, marks, reasons)


def pag(fields: Any, causes: MarkedGraph) -> MarkedGraph:
    """One that has every edge of `causes`."""
    found = _marked(fields, causes.size)
    require(all(tuple(ends) in SIGNS for ends in found.marks.tolist()), "an edge of the PAG has impossible marks")
    joined = distinct_pairs(found.edges)
    require(len(joined) == len(found.edges) and is_in(unordered(causes.edges), joined).all(), "the PAG is another's")
    return found


def graph(fields: Any, dag: Ints, size: int) -> MarkedGraph:
    """A class that has `dag` as a member."""
    found = _marked(fields, size)
    edges, marks, reasons = found.edges, found.marks, found.reasons
    is_open = reasons == Reason.UNDIRECTED
    require((marks == ~is_open * np.array([Mark.TAIL, Mark.ARROW])).all(), "an edge's marks and reasons disagree")
    require((is_open[:, 0] == is_open[:, 1]).all(), "an edge is directed at one end only")
    is_member = is_in(unordered(edges), unordered(dag)).all() and is_in(edges[found.directed], dag).all()
    require(is_member and len(dag) == len(edges) == len(distinct_pairs(edges)), "the DAG is not one of the graph's")
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for tail, head in dag.tolist():
        sorter.add(head, tail)
    try:
        sorter.prepare()
    except CycleError:
        raise ValueError("the DAG has a cycle") from None
    return found


def frame(fields: Any, size: int, what: str, needed: Iterable[str]) -> pd.DataFrame:
    """One of the frames of `Findings`, which has the columns `a`, `b` and those `needed`."""
    cells = {
        name: listed(items, _CELLS.get(name, float), f"{what}.{name}")
        for name, items in typed(fields, dict, what).items()
    }
    for name in ("a", "b", *needed):
        require(name in cells, f"{what} has no {name!r}")
    require(len(set(map(len, cells.values()))) == 1, f"the columns of {what} differ in length")
    positions([*cells["a"], *cells["b"], *chain.from_iterable(cells.get("given", ()))], size, what)
    positions(cells.get("partner", []), size, what, least=-1)
    require(
        set(cells.get("atom", ())) <= {"Adj", "forward", "backward", "Confounded"}, "a rule pulls on an unknown atom"
    )
    require(min(cells.get("rows", ()), default=0) >= 0, f"{what}.rows is not a count")
    for name in _CHANCES:
        require(not (np.abs(np.array(cells.get(name, [])) - 0.5) > 0.5 + _SLACK).any(), f"{what}.{name} is no chance")
    if "given" in cells:
        cells["given"] = list(map(tuple, cells["given"]))
    dtypes = {name: object if kind is list else kind for name, kind in _CELLS.items()}
    return pd.DataFrame({name: pd.Series(items, dtype=dtypes.get(name, float)) for name, items in cells.items()})


def hidden(fields: Any, size: int) -> pd.DataFrame:
    """Its causes are numbered on from the `size` variables, with none left out."""
    found = frame(fields, size + len(typed(fields, dict, "hidden")["a"]), "hidden", ["strength"])
    causes = np.unique(found.a)
    require((found.b < size).all() and (causes == size + np.arange(len(causes))).all(), "a hidden cause is misnumbered")
    return found


def lagged(fields: Any, size: int) -> pd.DataFrame:
    found = frame(fields, size, "lagged", ["lag", "confidence", "strength"])
    require((found.lag > 0).all(), "a lag is not positive")
    return found


def weighed(fields: Any) -> pd.DataFrame:
    kinds = {"rule": str, "weight": float, "directs": bool, "nats": float}
    return pd.DataFrame({name: listed(fields[name], kind, f"weighed.{name}") for name, kind in kinds.items()})


def _ends(items: Any, what: str) -> list[Any]:
    require(set(map(len, listed(items, list, what))) <= {2}, f"an entry of {what} has not two ends")
    return list(chain.from_iterable(items))


def _column(fields: dict[str, Any], hints: dict[str, Any]) -> Column:
    """Fields that have a default may be absent, as they are from the files of earlier releases."""
    checked: dict[str, Any] = {}
    for key in fields.keys() - {"label"}:
        hint, what = hints[key], f"a column's {key}"
        is_list = get_origin(hint) is tuple
        checked[key] = (
            tuple(listed(fields[key], get_args(hint)[0], what)) if is_list else typed(fields[key], hint, what)
        )
    column = Column(_label(fields["label"]), **checked)
    if name_of(column.label) == column.name:
        return column
    # JSON changes some labels, such as NaN or a tuple with a date in it.
    is_changed = not isinstance(column.label, str | int) and name_of(column.name) == column.name
    require(is_changed, f"the label {column.label!r} is not the name {column.name!r}")
    return replace(column, label=column.name)


def _label(value: Any) -> Any:
    require(not isinstance(value, dict), "a column's label has the wrong type")
    return tuple(map(_label, value)) if isinstance(value, list) else value

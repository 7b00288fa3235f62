"""A result as plain text, the same on a terminal and in a pipe."""

import re
from collections import defaultdict
from collections.abc import Sequence

import pandas as pd
from rich.cells import cell_len

from jointcausal.result.result import Result
from jointcausal.table.columns import CONTINUOUS, COUNT, DISCRETE, ORDINAL, SET_ASIDE, listing

_NAMED = 30  # columns listed in one line


def summary(result: Result) -> str:
    edges = result.edges
    directed = int(edges.directed.sum())
    tests = f", {result.n_tests:,} tests" if result.n_tests else ""
    lines = [*_types(result), "", *(_edge_table(edges) if len(edges) else ["No edges were found."]), ""]
    lines.append(
        f"{len(edges):,} edges: {directed:,} directed (->), {len(edges) - directed:,} undirected (--). "
        f"Method {result.method}, {result.n_rows:,} rows used{tests}."
    )
    joined = {*edges.source, *edges.target}
    alone = [column.name for column in result.columns if column.label not in joined and not column.reason]
    if alone and len(edges):
        lines.append(f"Without edges: {listing(alone, _NAMED)}")
    return "\n".join(map(_harmless, lines))


def aligned(rows: Sequence[Sequence[str]], right: Sequence[bool]) -> list[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, is_right: bool) -> str:
        space = " " * (width - cell_len(cell))
        return space + cell if is_right else cell + space

    return ["  ".join(map(padded, row, widths, right)).rstrip() for row in rows]


def _types(result: Result) -> list[str]:
    kinds, treated = defaultdict(list), defaultdict(list)
    for column in result.columns:
        detail = len(column.levels) or column.reason
        kinds[column.kind].append(f"{column.name} ({detail})" if detail else column.name)
        if column.transform:
            treated[column.transform].append(column.name)
    gaps = sum(column.gaps for column in result.columns if not column.reason)
    lines = [f"{result.rows:,} rows, {len(result.columns):,} columns" + (f", {gaps:,} gaps" if gaps else "")]
    titles = {DISCRETE: "discrete (levels)", ORDINAL: "ordinal (levels)"} | {
        kind: kind for kind in (COUNT, CONTINUOUS, SET_ASIDE)
    }
    groups = {title: kinds[kind] for kind, title in titles.items() if kinds[kind]} | treated
    return lines + [f"  {title}: {listing(names, _NAMED)}" for title, names in groups.items()]


def _edge_table(edges: pd.DataFrame) -> list[str]:
    columns = {
        "source": list(map(str, edges.source)),
        "": ["->" if directed else "--" for directed in edges.directed],
        "target": list(map(str, edges.target)),
    }
    numbers = {"confidence": ".2f", "gain": ",.1f", "strength": "+.2f", "frequency": ".2f"}
    for name, form in numbers.items():
        if name in edges and edges[name].notna().any():
            columns[name] = [format(value, form) if pd.notna(value) else "" for value in edges[name]]
    if edges.curved.any():
        columns["shape"] = ["curved" * curved for curved in edges.curved]
    columns["directed by"] = list(edges.directed_by)
    return aligned([list(columns), *zip(*columns.values(), strict=True)], [name in numbers for name in columns])


def _harmless(line: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line)

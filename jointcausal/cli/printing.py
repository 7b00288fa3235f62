"""A result as plain text, the same on a terminal and in a pipe."""

import re
from collections import defaultdict
from collections.abc import Sequence

import pandas as pd
from rich.cells import cell_len

from jointcausal.result.result import Result
from jointcausal.table.columns import CENSORED, CONTINUOUS, COUNT, DISCRETE, ORDINAL, SET_ASIDE, listing

_NAMED = 30  # columns listed in one line
_MEANINGS = {
    "->": "causes (->)",
    "o->": "causes or hidden causes (o->)",
    "<->": "hidden causes (<->)",
    "o-o": "open (o-o)",
}


def summary(result: Result) -> str:
    is_pag = result.findings.pag is not None
    edges = result.pag() if is_pag else result.edges
    tests = f", {result.n_tests:,} tests" if result.n_tests else ""
    if is_pag:
        table = _pag_table(edges, result.edges)
        counts = {meaning: (edges.mark == sign).sum() for sign, meaning in _MEANINGS.items()}
    else:
        table = _edge_table(edges)
        counts = {"directed (->)": edges.directed.sum(), "undirected (--)": (~edges.directed).sum()}
    lines = [*_types(result), "", *(table if len(edges) else ["No edges were found."]), ""]
    kinds = ", ".join(f"{count:,} {meaning}" for meaning, count in counts.items())
    lines.append(f"{len(edges):,} edges: {kinds}. Method {result.method}, {result.n_rows:,} rows used{tests}.")
    if len(result.lagged):
        lines += ["", *_lagged_table(result.lagged), ""]
    for name, effects in result.hidden.groupby("hidden", sort=False).column:
        lines.append(f"A hidden cause, {name}, acts on {len(effects):,} columns: {listing(map(str, effects), _NAMED)}")
    lines += result.support
    joined = {*edges.source, *edges.target, *result.hidden.column, *result.lagged.source, *result.lagged.target}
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
        kind: kind for kind in (COUNT, CONTINUOUS, CENSORED, SET_ASIDE)
    }
    groups = {title: kinds[kind] for kind, title in titles.items() if kinds[kind]} | treated
    return lines + [f"  {title}: {listing(names, _NAMED)}" for title, names in groups.items()]


def _pag_table(pag: pd.DataFrame, causes: pd.DataFrame) -> list[str]:
    """With the numbers of the edges that may be causes."""
    names = [name for name in ("confidence", "frequency") if name in causes]
    numbers = {frozenset((a, b)): rest for a, b, *rest in causes[["source", "target", *names]].itertuples(index=False)}
    rows = [["source", "", "target", *names]]
    for a, b, mark in pag.itertuples(index=False):
        shown = [f"{value:.2f}" for value in numbers.get(frozenset((a, b)), ())]
        rows.append([str(a), mark, str(b), *(shown or [""] * len(names))])
    return aligned(rows, [name in names for name in rows[0]])


def _edge_table(edges: pd.DataFrame) -> list[str]:
    columns = {
        "source": list(map(str, edges.source)),
        "": ["->" if directed else "--" for directed in edges.directed],
        "target": list(map(str, edges.target)),
    }
    edges = edges.assign(direction=edges.forward.where(edges.directed))
    numbers = {"confidence": ".2f", "direction": ".2f", "gain": ",.1f", "strength": "+.2f", "frequency": ".2f"}
    for name, form in numbers.items():
        if name in edges and edges[name].notna().any():
            columns[name] = [format(value, form) if pd.notna(value) else "" for value in edges[name]]
    if edges.curved.any():
        columns["shape"] = ["curved" * curved for curved in edges.curved]
    columns["directed by"] = list(edges.directed_by)
    return aligned([list(columns), *zip(*columns.values(), strict=True)], [name in numbers for name in columns])


def _lagged_table(lagged: pd.DataFrame) -> list[str]:
    rows = [
        [str(a), "->", str(b), str(lag), f"{confidence:.2f}", f"{strength:+.2f}" if pd.notna(strength) else ""]
        for a, b, lag, confidence, strength in lagged.itertuples(index=False)
    ]
    return aligned([["source", "", "target", "lag", "confidence", "strength"], *rows], [False] * 3 + [True] * 3)


def harmless_lines(text: str) -> str:
    return "\n".join(map(_harmless, text.split("\n")))


def _harmless(line: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line)

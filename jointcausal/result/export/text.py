"""The graph in the text formats of spreadsheets, Tetrad, dagitty and GraphML."""

import csv
import io
import re
from collections.abc import Hashable, Iterator
from itertools import chain
from typing import Any

import pandas as pd

from jointcausal.result.export.names import CONTROL, quoted
from jointcausal.result.export.objects import to_networkx
from jointcausal.result.pag import pag_frame
from jointcausal.result.record import Record
from jointcausal.table.columns import name_of

_FORMULA = re.compile(rf"(?:\s|{CONTROL})*[=+\-@＝＋－＠](?![\d.]+\Z)|[\t\r]")
_TETRAD = {"->": "-->", "--": "---"}


def edge_table(result: Record, separator: str = ",") -> str:
    edges = result.edges if result.findings.pag is None else pag_frame(result)
    if len(result.lagged):
        edges = pd.concat(
            [edges.assign(lag=0), result.lagged.assign(**{"mark": "->"} if "mark" in edges else {"directed": True})]
        )
    safe = edges.assign(source=edges.source.map(_as_cell), target=edges.target.map(_as_cell))
    # Left to itself, the writer does not quote a carriage return, at which readers start a new row.
    has_controls = any(re.search(CONTROL, str(label)) for label in result.labels)
    quoting: Any = csv.QUOTE_NONNUMERIC if has_controls else csv.QUOTE_MINIMAL
    return safe.to_csv(index=False, sep=separator, lineterminator="\n", quoting=quoting)


def tetrad(result: Record) -> str:
    names = [*(column.name for column in result.columns), *(f"({name})" for name in hidden_names(result))]
    edges = (
        f"{number}. {source} {_TETRAD.get(sign, sign)} {target}"
        for number, (source, target, sign) in enumerate(chain(named_edges(result), hidden_edges(result)), 1)
    )
    return "\n".join(["Graph Nodes:", ";".join(names), "", "Graph Edges:", *edges, ""])


def dagitty(result: Record) -> str:
    nodes = [
        *(quoted(column.name) for column in result.columns),
        *(f"{name} [latent]" for name in hidden_names(result)),
    ]
    edges = (
        f"{quoted(source)} {sign.replace('o', '@')} {quoted(target)}"
        for source, target, sign in chain(named_edges(result), hidden_edges(result))
    )
    return "\n".join(["pdag {" if result.findings.pag is None else "pag {", *nodes, *edges, "}", ""])


def graphml(result: Record) -> bytes:
    import networkx as nx

    file = io.BytesIO()
    nx.write_graphml(nx.relabel_nodes(to_networkx(result), name_of), file)
    return file.getvalue()


def named_edges(result: Record) -> Iterator[tuple[str, str, str]]:
    """With "->" or "--" or, if the result is a PAG, its mark."""
    if result.findings.pag is None:
        edges = result.edges.assign(mark=result.edges.directed.map({True: "->", False: "--"}))
    else:
        edges = pag_frame(result)
    return zip(map(name_of, edges.source), map(name_of, edges.target), edges.mark, strict=True)


def hidden_names(result: Record) -> list[str]:
    """A PAG has none, since its marks stand for them."""
    return result.hidden_names if result.findings.pag is None else []


def hidden_edges(result: Record) -> list[tuple[str, str, str]]:
    arcs = zip(result.hidden.hidden, map(name_of, result.hidden.column), strict=True) if hidden_names(result) else ()
    return [(cause, effect, "->") for cause, effect in arcs]


def _as_cell(label: Hashable) -> Hashable:
    """A spreadsheet shows a cell that starts with an apostrophe as text, and never runs it."""
    return f"'{label}" if isinstance(label, str) and _FORMULA.match(label) else label

"""The graph in the text formats of spreadsheets, Tetrad, dagitty and GraphML."""

import io
import re
from collections.abc import Hashable, Iterable, Iterator

from jointcausal.errors import InputError
from jointcausal.result.export.objects import to_networkx
from jointcausal.result.record import Record
from jointcausal.table.columns import listing, name_of

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠](?![\d.]+$)|[\t\r]")
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def edge_table(result: Record, separator: str = ",") -> str:
    edges = result.edges
    safe = edges.assign(source=edges.source.map(_as_cell), target=edges.target.map(_as_cell))
    return safe.to_csv(index=False, sep=separator, lineterminator="\n")


def tetrad(result: Record) -> str:
    names = [column.name for column in result.columns]
    check_tetrad_names(names)
    edges = (
        f"{number}. {source} {'-->' if directed else '---'} {target}"
        for number, (source, target, directed) in enumerate(named_edges(result), 1)
    )
    return "\n".join(["Graph Nodes:", ";".join(names), "", "Graph Edges:", *edges, ""])


def check_tetrad_names(names: Iterable[str]) -> None:
    unfit = [repr(name) for name in names if re.search(r"[\s;,]|^$", name)]
    if unfit:
        raise InputError(
            f"Tetrad's graph format cannot hold names with spaces, commas or semicolons: {listing(unfit)}. "
            "Rename these columns, or use another format."
        )


def dagitty(result: Record) -> str:
    nodes = (quoted(column.name) for column in result.columns)
    edges = (
        f"{quoted(source)} {'->' if directed else '--'} {quoted(target)}"
        for source, target, directed in named_edges(result)
    )
    return "\n".join(["pdag {", *nodes, *edges, "}", ""])


def graphml(result: Record) -> bytes:
    import networkx as nx

    file = io.BytesIO()
    nx.write_graphml(nx.relabel_nodes(to_networkx(result), lambda label: printable(name_of(label))), file)
    return file.getvalue()


def named_edges(result: Record) -> Iterator[tuple[str, str, bool]]:
    edges = result.edges
    return zip(map(name_of, edges.source), map(name_of, edges.target), edges.directed, strict=True)


def printable(name: str) -> str:
    """Without the control characters that XML cannot hold."""
    return _CONTROLS.sub("\ufffd", name)


def quoted(name: str) -> str:
    """A name for DOT or dagitty. Backslashes are doubled only where they could end or extend the quotes."""
    return '"' + re.sub(r'\\+(?=["\n]|\Z)', r"\g<0>\g<0>", printable(name)).replace('"', '\\"') + '"'


def _as_cell(label: Hashable) -> Hashable:
    """A spreadsheet shows a cell that starts with an apostrophe as text, and never runs it."""
    return f"'{label}" if isinstance(label, str) and _FORMULA.match(label) else label

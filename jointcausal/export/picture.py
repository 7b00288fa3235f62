"""The graph as a layered picture, laid out by the Graphviz inside pygraphviz."""

import html
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd

from jointcausal.errors import InputError
from jointcausal.export.text import named_edges, printable, quoted
from jointcausal.export.writing import check_destination, write_whole
from jointcausal.result import Result
from jointcausal.table.reading import FilePath

MAX_EDGES = 6000
_CURVED_EDGES = 250  # beyond this, a careful layout takes too long
_RANK_SIZE = 16  # a larger tier is spread over several ranks
_INK, _BLUE, _RED, _AMBER, _GREY = "#2b3440", "#2a6fbb", "#c8372d", "#d98200", "#98a1ab"
_TIER_FILLS = ("#dcebfa", "#e0f3df", "#fdf0d2", "#f3e1f3", "#fbe0da", "#d9f2f0")
_PLAIN = f'color="{_INK}"'
_UNDIRECTED = f'dir=none, style=dashed, color="{_BLUE}"'
_KEY = {_INK: "as in the known graph", _AMBER: "other direction", _RED: "extra", _GREY: "missing"}


class _Line(NamedTuple):
    source: str
    target: str
    attributes: str


@dataclass(frozen=True, repr=False)
class Picture:
    """Shows itself in a notebook. `dot` is its Graphviz source."""

    dot: str

    def __repr__(self) -> str:
        return "<Picture: save('graph.svg') writes it, as do .png, .pdf and .dot>"

    def _repr_svg_(self) -> str:
        return self.render("svg").decode()

    def render(self, kind: str) -> bytes:
        """The picture as "svg", "png" or "pdf"."""
        from pygraphviz import AGraph

        graph = AGraph(string=self.dot)
        if graph.number_of_edges() > MAX_EDGES:
            raise InputError(
                f"A picture of more than {MAX_EDGES:,} edges could not be read. Draw one column's "
                "neighbourhood with plot(around=...), or save the HTML report."
            )
        if kind == "png":
            graph.graph_attr.update(dpi=144, size="100,100")  # within what image libraries will open
        return graph.draw(format=kind, prog="dot")

    def save(self, path: FilePath) -> None:
        kind = check_destination(path, (".svg", ".png", ".pdf", ".dot"))[1:]
        write_whole(path, self.dot if kind == "dot" else self.render(kind))


def draw(result: Result, around: Hashable | None = None, steps: int = 1, truth: Any = None) -> Picture:
    lines = _lines(result) if truth is None else _compared(result, truth)
    names = {column.name for column in result.columns}
    centre = None if around is None else result.column(around).name
    if centre is not None:
        names = _neighbourhood(centre, steps, lines)
        lines = [line for line in lines if line.source in names and line.target in names]
    tiers = _tiers(result, names)
    extras = [*_tier_order(tiers, names), *([] if truth is None else [_legend()])]
    return Picture(_source(result, names, lines, extras, centre))


def dot_file(result: Result) -> str:
    """DOT that holds the columns and edges alone, for other programs to read."""
    return _source(result, {column.name for column in result.columns}, _lines(result), [], None)


def _source(
    result: Result, names: set[str], lines: list[_Line], extras: list[str], centre: str | None
) -> str:
    tiers = _tiers(result, names)
    fills = {name: _TIER_FILLS[tier % len(_TIER_FILLS)] for tier in tiers for name in tiers[tier]}
    statements = [
        'graph [rankdir=LR, nodesep=0.22, ranksep=0.5, pad=0.15, fontname="Helvetica", fontsize=11]',
        f'node [shape=box, style="rounded,filled", fillcolor="#f3f5f7", color="{_GREY}", '
        f'fontcolor="{_INK}", fontname="Helvetica", fontsize=12, height=0.34]',
        "edge [arrowsize=0.7]",
    ]
    if len(lines) > _CURVED_EDGES:
        statements.append("graph [splines=line, nslimit=1, nslimit1=1, mclimit=0.2, ranksep=1.5]")
    for place, column in enumerate(result.columns):
        if column.name in names:
            style = [f"id=node{place}", f"label={_label(column.name)}"]
            if column.name in fills:
                style.append(f'fillcolor="{fills[column.name]}"')
            if column.reason:
                style.append(f'style="rounded,dotted", fontcolor="{_GREY}"')
            if column.name == centre:
                style.append(f'penwidth=2, color="{_INK}"')
            statements.append(f"{quoted(column.name)} [{', '.join(style)}]")
    for members in tiers.values():
        if len(members) <= _RANK_SIZE:
            statements.append(f"{{rank=same; {'; '.join(map(quoted, members))}}}")
    statements += [f"{quoted(line.source)} -> {quoted(line.target)} [{line.attributes}]" for line in lines]
    return "digraph causes {\n" + "".join(f"  {statement};\n" for statement in statements + extras) + "}\n"


def _label(name: str) -> str:
    """Graphviz reads entities and backslash escapes in labels."""
    text = html.escape(printable(name), quote=False).replace("\\", "\\\\")
    return '"' + text.replace('"', '\\"').replace("\n", "\\n") + '"'


def _width(confidence: float) -> str:
    return f"penwidth={1.4 if math.isnan(confidence) else 0.4 + 1.8 * confidence**2:.2f}"


def _lines(result: Result) -> list[_Line]:
    edges = enumerate(zip(named_edges(result), result.edges.confidence, strict=True))
    return [
        _Line(source, target, f"id=edge{row}, {_width(confidence)}, {_PLAIN if directed else _UNDIRECTED}")
        for row, ((source, target, directed), confidence) in edges
    ]


def _compared(result: Result, truth: Any) -> list[_Line]:
    """Edges coloured by their agreement with a known graph. An undirected edge agrees with any direction."""
    known = {(result.column(a).name, result.column(b).name) for a, b in _arcs(truth)}
    lines = []
    for (a, b, directed), confidence in zip(named_edges(result), result.edges.confidence, strict=True):
        agrees = (a, b) in known or (not directed and (b, a) in known)
        colour = _INK if agrees else _AMBER if (b, a) in known else _RED
        shape = "" if directed else ", dir=none, style=dashed"
        lines.append(_Line(a, b, f'{_width(confidence)}, color="{colour}"{shape}'))
        known -= {(a, b), (b, a)}
    for a, b in sorted(known):
        if (b, a) not in known or a < b:
            shape = ", dir=none" if (b, a) in known else ""
            lines.append(_Line(a, b, f'style=dotted, penwidth=1.4, color="{_GREY}"{shape}'))
    return lines


def _arcs(truth: Any) -> list[tuple[Hashable, Hashable]]:
    """The arcs of a known graph, with both of them for an undirected edge."""
    if isinstance(truth, Result):
        truth = truth.to_networkx()
    if hasattr(truth, "to_directed"):
        return list(truth.to_directed().edges())
    if isinstance(truth, pd.DataFrame) and truth.index.equals(truth.columns):
        rows, columns = truth.to_numpy().nonzero()
        return list(zip(truth.index[rows], truth.columns[columns], strict=True))
    pairs = truth.iloc[:, :2].to_numpy().tolist() if isinstance(truth, pd.DataFrame) else truth
    if not isinstance(pairs, list | tuple | set) or any(
        isinstance(arc, str) or len(arc) != 2 for arc in pairs
    ):
        raise InputError(
            "truth must be a networkx graph, a result, a labelled matrix or (cause, effect) pairs."
        )
    return list(pairs)


def _legend() -> str:
    keys = " &nbsp; ".join(f'<font color="{colour}"><b>{text}</b></font>' for colour, text in _KEY.items())
    return f"graph [label=<{keys}>]"


def _neighbourhood(centre: str, steps: int, lines: list[_Line]) -> set[str]:
    if not isinstance(steps, int) or steps < 1:
        raise InputError(f"steps must be a whole number of at least 1, not {steps!r}.")
    names = {centre}
    for _ in range(min(steps, len(lines))):
        names |= {end for line in lines if line.source in names or line.target in names for end in line[:2]}
    return names


def _tiers(result: Result, names: set[str]) -> dict[int, list[str]]:
    members = defaultdict(list)
    for place, tier in zip(result.places.tolist(), result.constraints.tiers.tolist(), strict=True):
        if tier >= 0 and result.columns[place].name in names:
            members[tier].append(result.columns[place].name)
    return dict(sorted(members.items()))


def _tier_order(tiers: dict[int, list[str]], names: set[str]) -> Iterator[str]:
    """Unseen edges that put each tier before the next, even where no real edge does."""
    for (tier, earlier), (_, later) in pairwise(tiers.items()):
        divider = f"after tier {tier}"
        while divider in names:
            divider += "'"
        yield f"{quoted(divider)} [style=invis, shape=point, width=0]"
        for members, length in (earlier, 1), (later, 0 if len(later) <= _RANK_SIZE else 1):
            for name in members if len(members) > _RANK_SIZE else members[:1]:
                ends = (name, divider) if members is earlier else (divider, name)
                yield f"{' -> '.join(map(quoted, ends))} [style=invis, weight=0, minlen={length}]"

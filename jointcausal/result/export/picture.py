"""The graph as a layered picture, laid out by the Graphviz inside pygraphviz."""

import html
import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from types import MappingProxyType
from typing import Any, NamedTuple

import networkx as nx
import pandas as pd

from jointcausal.errors import InputError
from jointcausal.result.export.layout import positions
from jointcausal.result.export.names import DOT, SVG, printable, quoted
from jointcausal.result.export.objects import to_networkx
from jointcausal.result.export.text import hidden_edges, hidden_names, named_edges
from jointcausal.result.export.writing import check_destination, write_whole
from jointcausal.result.record import Record
from jointcausal.table.columns import name_of
from jointcausal.table.reading import FilePath

_SMALL = 200  # edges or columns, up to which Graphviz finds the layout
_RANK_SIZE = 16  # a larger tier is spread over several ranks
_INK, _BLUE, _RED, _AMBER, _GREY = "#2b3440", "#2a6fbb", "#c8372d", "#d98200", "#98a1ab"
_PURPLE, _GREEN = "#8a5fb0", "#2e7d5b"
_TREATED, _OUTCOME = "#ffd9a8", "#b9e3c6"
_TIER_FILLS = ("#dcebfa", "#e0f3df", "#fdf0d2", "#f3e1f3", "#fbe0da", "#d9f2f0")
_SHAPES = {
    "->": "",
    "--": ", dir=none, style=dashed",
    "o->": ", dir=both, arrowtail=odot",
    "o-o": ", dir=both, arrowtail=odot, arrowhead=odot",
    "<->": ", dir=both, style=dashed",
}
_KEY = {_INK: "as in the known graph", _AMBER: "other direction", _RED: "extra", _GREY: "missing"}


class _Line(NamedTuple):
    source: str
    target: str
    attributes: str


class Look(NamedTuple):
    """Columns go by their names."""

    legend: bool = False
    labels: Mapping[str, str] = MappingProxyType({})
    treatment: str | None = None
    outcome: str | None = None

    @classmethod
    def of(cls, result: Record, legend: bool, labels: Any, treatment: Hashable, outcome: Hashable) -> "Look":
        if not isinstance(labels, Mapping | None):
            raise InputError("labels must map columns to the text to show, as in {'sbp': 'Blood pressure'}.")
        shown = {result.column(label).name: str(text) for label, text in (labels or {}).items()}
        return cls(legend, shown, *(None if end is None else result.column(end).name for end in (treatment, outcome)))


_PLAIN = Look()


@dataclass(frozen=True, repr=False)
class Picture:
    """Shows itself in a notebook. `dot` is its Graphviz source."""

    dot: str
    names: tuple[str, ...] = ()  # of the columns that it shows

    def __repr__(self) -> str:
        return "<Picture: save('graph.svg') writes it, as do .png, .pdf and .dot>"

    def _repr_svg_(self) -> str:
        return self.render("svg").decode()

    def render(self, kind: str) -> bytes:
        """The picture as "svg", "png" or "pdf"."""
        graph = _graphviz()(string=self.dot)
        if kind == "png":
            graph.graph_attr.update(dpi=144, size="100,100")  # within what image libraries will open
        return graph.draw(format=kind, prog="nop" if graph.graph_attr.get("layout") == "nop" else "dot")

    def save(self, path: FilePath) -> None:
        kind = check_destination(path, (".svg", ".png", ".pdf", ".dot"))[1:]
        if kind in ("svg", "dot"):
            (SVG if kind == "svg" else DOT).check(self.names)
        write_whole(path, self.dot if kind == "dot" else self.render(kind))


@cache
def _graphviz() -> Any:
    """The graph class, its fonts loaded in silence: its Fontconfig complains of newer systems' settings."""
    from pygraphviz import AGraph

    with open(os.devnull, "w") as nowhere, open(os.dup(2), "w") as errors:
        os.dup2(nowhere.fileno(), 2)
        try:
            AGraph(string="graph {a}").draw(format="svg", prog="dot")
        finally:
            os.dup2(errors.fileno(), 2)
    return AGraph


def draw(
    result: Record, around: Hashable | None = None, steps: int = 1, truth: Any = None, look: Look = _PLAIN
) -> Picture:
    lines = _lines(result, look) if truth is None else _compared(result, truth)
    lines += _lagged_lines(result)
    names = {column.name for column in result.columns}
    centre = None if around is None else result.column(around).name
    if centre is not None:
        names = _neighbourhood(centre, steps, lines)
        lines = [line for line in lines if line.source in names and line.target in names]
    hidden = [line for line in _hidden_lines(result) if line.target in names]
    if centre is not None:
        causes = {line.source for line in hidden if line.target == centre}
        hidden = [line for line in hidden if line.source in causes]
    lines, names = lines + hidden, names | {line.source for line in hidden}
    if max(len(lines), len(names)) <= _SMALL:
        extras = list(_tier_order(_tiers(result, names), names, lines))
    else:
        extras = ["graph [layout=nop, splines=line, outputorder=edgesfirst]"]
        extras += [f'{_node(name)} [pos="{x:.0f},{y:.0f}"]' for name, (x, y) in positions(result, names).items()]
    if truth is not None or look.legend:
        extras.append(_legend(_KEY if truth is not None else _key(lines)))
    for name, fill in (look.treatment, _TREATED), (look.outcome, _OUTCOME):
        extras += [f'{_node(name)} [fillcolor="{fill}", color="{_INK}", penwidth=2]'] if name and name in names else []
    extras += [f"{_node(name)} [label={_label(text)}]" for name, text in look.labels.items() if name in names]
    return Picture(_source(result, names, lines, extras, centre, _node), tuple(sorted(names)))


def dot_file(result: Record) -> str:
    """DOT that holds the nodes and edges alone, for other programs to read."""
    names = {*(column.name for column in result.columns), *hidden_names(result)}
    lines = _lines(result)
    # A reader that ignores `dir` would take the edge for an arrow. With its reverse, it sees that this is no DAG.
    unsure = [_Line(b, a, "style=invis") for a, b, sign in named_edges(result) if sign in ("--", "o-o", "<->")]
    return _source(result, names, lines + unsure + _hidden_lines(result), [], None, quoted)


def _source(
    result: Record,
    names: set[str],
    lines: list[_Line],
    extras: list[str],
    centre: str | None,
    node: Callable[[str], str],
) -> str:
    tiers = _tiers(result, names)
    fills = {name: _TIER_FILLS[tier % len(_TIER_FILLS)] for tier in tiers for name in tiers[tier]}
    statements = [
        'graph [rankdir=LR, nodesep=0.22, ranksep=0.5, pad=0.15, fontname="Helvetica", fontsize=11]',
        f'node [shape=box, style="rounded,filled", fillcolor="#f3f5f7", color="{_GREY}", '
        f'fontcolor="{_INK}", fontname="Helvetica", fontsize=12, height=0.34]',
        "edge [arrowsize=0.7]",
    ]
    if len(lines) > 40:  # a crowded graph grows tall, so give it width instead
        statements.append(f"graph [nodesep=0.08, ranksep={min(len(lines) / 90, 2):.2f}]")
    for place, column in enumerate(result.columns):
        if column.name in names:
            style = [f"id=node{place}", f"label={_label(column.name)}"]
            if column.name in fills:
                style.append(f'fillcolor="{fills[column.name]}"')
            if column.reason:
                style.append(f'style="rounded,dotted", fontcolor="{_GREY}"')
            if column.name == centre:
                style.append(f'penwidth=2, color="{_INK}"')
            statements.append(f"{node(column.name)} [{', '.join(style)}]")
    for place, name in enumerate(hidden_names(result), len(result.columns)):
        if name in names:
            look = f'shape=ellipse, style=dashed, color="{_PURPLE}", fontcolor="{_PURPLE}", observed="no"'
            statements.append(f"{node(name)} [id=node{place}, {look}]")
    for members in tiers.values():
        if len(members) <= _RANK_SIZE:
            statements.append(f"{{rank=same; {'; '.join(map(node, members))}}}")
    statements += [f"{node(line.source)} -> {node(line.target)} [{line.attributes}]" for line in lines]
    return "digraph causes {\n" + "".join(f"  {statement};\n" for statement in statements + extras) + "}\n"


def _node(name: str) -> str:
    """A node of a picture, whatever its name. Graphviz would copy an entity into SVG as it is, defined or not."""
    is_safe = DOT.holds(name) and not re.search(r"&#?\w*;", name)
    return quoted(name if is_safe else " " + name.encode(errors="surrogatepass").hex())  # no name starts with a space


def _label(name: str) -> str:
    """Graphviz reads entities and backslash escapes in labels."""
    text = html.escape(printable(name), quote=False).replace("\\", "\\\\")
    return '"' + text.replace('"', '\\"').replace("\n", "\\n") + '"'


def _width(confidence: float) -> str:
    return f"penwidth={1.4 if math.isnan(confidence) else 0.4 + 1.8 * confidence**2:.2f}"


def _drawn(result: Record) -> Iterator[tuple[str, str, str, str]]:
    """Each edge with its sign, and the attributes that come from its row of `edges`, if it has one."""
    edges = result.edges
    rows = {
        frozenset(map(name_of, ends)): f"id=edge{row}, {_width(confidence)}"
        for row, (*ends, confidence) in enumerate(zip(edges.source, edges.target, edges.confidence, strict=True))
    }
    return ((a, b, sign, rows.get(frozenset((a, b)), _width(math.nan))) for a, b, sign in named_edges(result))


def _lines(result: Record, look: Look = _PLAIN) -> list[_Line]:
    drawn, names = list(_drawn(result)), [result.columns[place].name for place in result.places]
    required = {(names[a], names[b]) for a, b in result.constraints.required.tolist()}
    arrows = nx.DiGraph((a, b) for a, b, sign, _ in drawn if sign == "->")
    on_path: set[Any] = set()
    if look.treatment in arrows and look.outcome in arrows:
        on_path = {look.treatment, *nx.descendants(arrows, look.treatment)} & {
            look.outcome,
            *nx.ancestors(arrows, look.outcome),
        }

    def colour(a: str, b: str, sign: str) -> str:
        return _BLUE if sign != "->" else _AMBER if {a, b} <= on_path else _GREY if (a, b) in required else _INK

    return [_Line(a, b, f'{own}{_SHAPES[sign]}, color="{colour(a, b, sign)}"') for a, b, sign, own in drawn]


def _hidden_lines(result: Record) -> list[_Line]:
    return [
        _Line(cause, effect, f'id=edge{row}, penwidth=0.8, color="{_PURPLE}"')
        for row, (cause, effect, _) in enumerate(hidden_edges(result), len(result.edges))
    ]


def _lagged_lines(result: Record) -> list[_Line]:
    first = len(result.edges) + len(hidden_edges(result))
    look = f'color="{_GREEN}", fontcolor="{_GREEN}", fontname="Helvetica", fontsize=9'
    return [
        _Line(name_of(a), name_of(b), f'id=edge{row}, label="lag {lag}", {look}, {_width(confidence)}')
        for row, (a, b, lag, confidence, _) in enumerate(result.lagged.itertuples(index=False), first)
    ]


def _compared(result: Record, truth: Any) -> list[_Line]:
    """Edges coloured by their agreement with a known graph. An undirected edge agrees with any direction."""
    known = {(result.column(a).name, result.column(b).name) for a, b in _arcs(truth)}
    lines = []
    for a, b, sign, own in _drawn(result):
        agrees = (a, b) in known or (not sign.endswith(">") and (b, a) in known)
        colour = _INK if agrees else _AMBER if (b, a) in known else _RED
        lines.append(_Line(a, b, f'{own}, color="{colour}"{_SHAPES[sign]}'))
        known -= {(a, b), (b, a)}
    for a, b in sorted(known):
        if (b, a) not in known or a < b:
            shape = ", dir=none" if (b, a) in known else ""
            lines.append(_Line(a, b, f'style=dotted, penwidth=1.4, color="{_GREY}"{shape}'))
    return lines


def _arcs(truth: Any) -> list[tuple[Hashable, Hashable]]:
    """The arcs of a known graph, with both of them for an undirected edge."""
    if isinstance(truth, Record):
        truth = to_networkx(truth)
    if hasattr(truth, "to_directed"):
        return list(truth.to_directed().edges())
    if isinstance(truth, pd.DataFrame) and truth.index.equals(truth.columns):
        rows, columns = truth.to_numpy().nonzero()
        return list(zip(truth.index[rows], truth.columns[columns], strict=True))
    pairs = truth.iloc[:, :2].to_numpy().tolist() if isinstance(truth, pd.DataFrame) else truth
    if not isinstance(pairs, list | tuple | set) or any(isinstance(arc, str) or len(arc) != 2 for arc in pairs):
        raise InputError("truth must be a networkx graph, a result, a labelled matrix or (cause, effect) pairs.")
    return list(pairs)


def _key(lines: list[_Line]) -> dict[str, str]:
    meanings = {
        _INK: "arrow: cause to effect, thicker if surer",
        _BLUE: "direction not settled",
        _GREY: "required by the knowledge",
        _PURPLE: "hidden cause",
        _GREEN: "from an earlier step",
        _AMBER: "on a path from treatment (orange) to outcome (green)",
    }
    return {colour: text for colour, text in meanings.items() if any(colour in line.attributes for line in lines)}


def _legend(key: dict[str, str]) -> str:
    keys = "<br/>".join(f'<font color="{colour}"><b>{text}</b></font>' for colour, text in key.items()) or " "
    return f"graph [label=<<br/>{keys}>]"


def _neighbourhood(centre: str, steps: int, lines: list[_Line]) -> set[str]:
    if not isinstance(steps, int) or steps < 1:
        raise InputError(f"steps must be a whole number of at least 1, not {steps!r}.")
    names = {centre}
    for _ in range(min(steps, len(lines))):
        names |= {end for line in lines if line.source in names or line.target in names for end in line[:2]}
    return names


def _tiers(result: Record, names: set[str]) -> dict[int, list[str]]:
    members = defaultdict(list)
    for place, tier in zip(result.places.tolist(), result.constraints.tiers.tolist(), strict=True):
        if tier >= 0 and result.columns[place].name in names:
            members[tier].append(result.columns[place].name)
    return dict(sorted(members.items()))


def _tier_order(tiers: dict[int, list[str]], names: set[str], lines: list[_Line]) -> Iterator[str]:
    """Unseen edges that put each tier before the next, even where no real edge does."""

    def ends(members: list[str], inner: int) -> list[str]:
        """The members that hold the others in place: the last if `inner` is 0, the first if it is 1."""
        if len(members) <= _RANK_SIZE:
            return members[:1]
        held = {line[inner] for line in lines if line.source in members and line.target in members}
        return [name for name in members if name not in held]

    for (tier, earlier), (_, later) in pairwise(tiers.items()):
        divider = f"after tier {tier}"
        while divider in names:
            divider += "'"
        yield f"{_node(divider)} [style=invis, shape=point, width=0]"
        for name in ends(earlier, 0):
            yield f"{_node(name)} -> {_node(divider)} [style=invis, weight=0]"
        for name in ends(later, 1):
            yield f"{_node(divider)} -> {_node(name)} [style=invis, weight=0, minlen=0]"

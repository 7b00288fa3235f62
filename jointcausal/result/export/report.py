"""One offline page with the graph, the edges, their explanations, the columns and the settings."""

import json
import re
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import pandas as pd

from jointcausal import __version__
from jointcausal.result.explain import Explainer
from jointcausal.result.export.picture import draw
from jointcausal.result.export.stored import plain
from jointcausal.result.export.text import hidden_edges, hidden_names, named_edges
from jointcausal.result.record import Record
from jointcausal.table.columns import name_of

_WHOLE_GRAPH = 200  # edges or columns beyond which only neighbourhoods are drawn
_EVIDENCE = 30  # tests and rules kept for each edge


def page(result: Record) -> str:
    places = {name: at for at, name in enumerate([*(column.name for column in result.columns), *hidden_names(result)])}
    explainer = Explainer(result)
    signs = {frozenset((a, b)): sign for a, b, sign in named_edges(result) if sign not in ("->", "--")}
    misses = result.near_misses.head(max(200, len(result.edges)))
    content = {
        "version": __version__,
        "method": result.method,
        "rows": result.rows,
        "columns": [[c.name, c.kind, c.levels, c.gaps, c.note] for c in result.columns],
        "hidden": hidden_names(result),
        "edges": [
            *_edges(explainer, result.edges, places, signs),
            *_hidden_edges(result, places),
            *_lagged_edges(result, places),
            *_edges(explainer, misses, places, signs),
        ],
        "settings": result.settings,
        "run": result.report,
    }
    is_small = (
        max(len(result.edges) + len(hidden_edges(result)) + len(result.lagged), len(result.columns)) <= _WHOLE_GRAPH
    )
    svg = draw(result).render("svg").decode() if is_small else ""
    parts = {
        "style": _asset("report.css"),
        "script": _asset("report.js"),
        "graph": re.sub(r"<!--.*?-->", "", svg[max(svg.find("<svg"), 0) :], flags=re.DOTALL),
        # With no "<" in it, no name can end the script element that holds the data.
        "data": json.dumps(plain(content), ensure_ascii=False).replace("<", "\\u003c"),
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: parts[slot[1]], _asset("report.html"))


def _asset(name: str) -> str:
    return files("jointcausal.result.export").joinpath(name).read_text(encoding="utf-8")


def _edges(
    explainer: Explainer, frame: pd.DataFrame, places: dict[str, int], signs: dict[frozenset[str], str]
) -> list[dict[str, Any]]:
    found = (explainer.explain(a, b) for a, b in zip(frame.source, frame.target, strict=True))
    return [
        {
            "source": places[name_of(edge.source)],
            "target": places[name_of(edge.target)],
            "adjacent": edge.adjacent,
            "directed": edge.directed,
            "mark": signs.get(frozenset(map(name_of, (edge.source, edge.target)))),
            "confidence": edge.confidence,
            "gain": edge.gain,
            "reasons": edge.reasons,
            "tests": edge.tests[:_EVIDENCE],
            "rules": edge.rules[:_EVIDENCE],
        }
        for edge in found
    ]


def _hidden_edges(result: Record, places: dict[str, int]) -> Iterator[dict[str, Any]]:
    effects = result.hidden.hidden.value_counts()
    for (cause, effect, _), strength in zip(hidden_edges(result), result.hidden.strength, strict=False):
        said = [f"{cause} is not in the table. It explains {effects[cause]} columns better than edges among them do."]
        said += [f"Its strength on {effect} is {strength:+.2f}."] * bool(pd.notna(strength))
        flags = dict.fromkeys(("hidden", "adjacent", "directed"), True) | dict.fromkeys(("confidence", "gain"))
        yield {"source": places[cause], "target": places[effect], **flags, "reasons": said, "tests": [], "rules": []}


def _lagged_edges(result: Record, places: dict[str, int]) -> Iterator[dict[str, Any]]:
    for a, b, lag, confidence, strength in result.lagged.itertuples(index=False):
        said = [f"{a} acts on {b} {lag} step{'s' * (lag > 1)} later."]
        said += [f"The strength is {strength:+.2f}."] * bool(pd.notna(strength))
        ends = {"source": places[name_of(a)], "target": places[name_of(b)], "mark": f"lag {lag} ->"}
        flags = {"adjacent": True, "directed": True, "confidence": confidence, "gain": None}
        yield {**ends, **flags, "reasons": said, "tests": [], "rules": []}

"""One offline page with the graph, the edges, their explanations, the columns and the settings."""

import json
import re
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from jointcausal import __version__
from jointcausal.graph.pairs import distinct_pairs
from jointcausal.knowledge import tier_order
from jointcausal.result.explain import Explainer, about_lag
from jointcausal.result.export.picture import draw
from jointcausal.result.export.stored import plain
from jointcausal.result.export.text import hidden_edges, hidden_names, named_edges
from jointcausal.result.record import CHECK, Record
from jointcausal.table.columns import listing, name_of

_WHOLE_GRAPH = 200  # edges or columns beyond which only neighbourhoods are drawn
_EVIDENCE = 30  # tests and rules kept for each pair
_EVERY_PAIR = 60  # columns, up to which every pair has its whole explanation


def page(result: Record) -> str:
    places = {name: at for at, name in enumerate([*(column.name for column in result.columns), *hidden_names(result)])}
    explainer = Explainer(result)
    signs = {frozenset((a, b)): sign for a, b, sign in named_edges(result) if sign not in ("->", "--")}
    misses = result.near_misses.head(max(200, len(result.edges)))
    content = {
        "version": __version__,
        "method": result.method,
        "rows": result.rows,
        "source": result.source,
        "facts": list(_facts(result)),
        "columns": [[c.name, c.kind, c.levels, c.gaps, c.note] for c in result.columns],
        "hidden": hidden_names(result),
        "edges": [
            *_edges(explainer, result.edges, places, signs),
            *_hidden_edges(result, places),
            *_lagged_edges(result, places),
            *_edges(explainer, misses, places, signs),
        ],
        "others": _edges(explainer, _others(result, misses), places, signs),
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


def _facts(result: Record) -> Iterator[tuple[str, list[str], bool]]:
    """What a reader must know first: a title, some sentences, and whether they are a reason for doubt."""
    check = result.verdicts.get(CHECK, "Not run.")
    yield "Check against the data", check.split("\n"), check.startswith("The data contradict")
    if result.report.get("stopped_early"):
        yield "Search", ["It was stopped early by the time limit, so the graph and its confidences are rough."], True
    for name, text in result.verdicts.items():
        if name != CHECK:
            yield "Effect", text.split("\n"), False
    yield "Knowledge", list(_knowledge(result)) or ["None was given."], False
    if result.support:
        yield "Rules that weigh themselves", result.support, False
    if result.objections:
        yield "Against the knowledge", result.objections, True
    if "frequency" in result.edges:
        stable = (result.edges.frequency >= 0.8).sum()
        yield (
            "Bootstrap",
            [f"{stable} of the {len(result.edges)} edges came back in 80% of the resamples or more."],
            False,
        )
    if result.warnings:
        yield "Warnings", list(result.warnings), True


def _knowledge(result: Record) -> Iterator[str]:
    known, names = result.constraints, np.array([result.columns[place].name for place in result.places], object)
    tiers = [listing(names[known.tiers == tier]) for tier in np.unique(known.tiers[known.tiers >= 0])]
    barred = known.forbidden & ~tier_order(known.tiers, ())
    for title, arcs in ("Required", known.required), ("Forbidden", np.argwhere(barred)):
        if len(arcs):
            more = f" and {len(arcs) - 8:,} more" * (len(arcs) > 8)
            yield f"{title}: {', '.join(f'{names[a]} -> {names[b]}' for a, b in arcs[:8])}{more}."
    if tiers:
        yield f"In order: {'; then '.join(tiers)}."
    for key in "rules", "extra_rules":
        lines = [line.strip() for line in str(result.settings.get(key) or "").splitlines()]
        if rules := [line for line in lines if line and not line.startswith(("#", "//"))]:
            yield f"Rules: {listing(rules, 4)}"


def _others(result: Record, misses: pd.DataFrame) -> pd.DataFrame:
    """The further pairs that get an explanation: all of them, or in a wide table those that a rule speaks of."""
    size, pulls = len(result.places), result.findings.pulls
    pairs = np.column_stack(np.triu_indices(size * (size <= _EVERY_PAIR), 1))
    if size > _EVERY_PAIR and pulls is not None and "by_user" in pulls:
        pairs = distinct_pairs(pulls[pulls.by_user][["a", "b"]].to_numpy(np.int64))[:2000]
    frame = result.describe(pairs, np.zeros(len(pairs), np.bool_))
    shown = {frozenset(ends) for some in (result.edges, misses) for ends in zip(some.source, some.target, strict=True)}
    return frame.iloc[
        [at for at, ends in enumerate(zip(frame.source, frame.target, strict=True)) if frozenset(ends) not in shown]
    ]


def _asset(name: str) -> str:
    return files("jointcausal.result.export").joinpath(name).read_text(encoding="utf-8")


def _edges(
    explainer: Explainer, frame: pd.DataFrame, places: dict[str, int], signs: dict[frozenset[str], str]
) -> list[dict[str, Any]]:
    found = (explainer.explain(a, b) for a, b in zip(frame.source, frame.target, strict=True))
    extras = frame.reindex(columns=["strength", "frequency"]).to_dict("records")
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
            "rules": [pull for pull in edge.rules if pull.rule not in edge.unshown][:_EVIDENCE],
            "direction": edge.forward if edge.directed else None,
            "forced": explainer.is_required(edge.source, edge.target),
            **extra,
        }
        for edge, extra in zip(found, extras, strict=True)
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
        said = [about_lag(a, b, lag, confidence)]
        said += [f"The strength is {strength:+.2f}."] * bool(pd.notna(strength))
        ends = {"source": places[name_of(a)], "target": places[name_of(b)], "lag": lag, "strength": strength}
        flags = {"adjacent": True, "directed": True, "confidence": confidence, "gain": None}
        yield {**ends, **flags, "reasons": said, "tests": [], "rules": []}

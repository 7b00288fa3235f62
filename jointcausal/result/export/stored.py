"""A whole result as versioned JSON. It holds the evidence, but none of the table's rows."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd

from jointcausal import __version__
from jointcausal.arrays import Bools
from jointcausal.errors import InputError
from jointcausal.graph import Mark, MarkedGraph, Reason
from jointcausal.graph.pairs import distinct, is_in
from jointcausal.knowledge import Constraints, tier_order
from jointcausal.problem import Findings
from jointcausal.result.export import validation as valid
from jointcausal.result.ranking import correlations
from jointcausal.result.record import Record
from jointcausal.table.reading import FilePath, open_text

FORMAT, VERSION = "jointcausal-result", 2
_EVIDENCE = {  # the frames that a method may leave out, and what they hold besides `a` and `b`
    "tests": ("given", "p_value", "rows"),
    "pulls": ("rule", "atom", "pull"),
    "effects": ("strength", "unit", "form", "spread", "partner"),
}


def dumps(result: Record) -> str:
    findings, ends = result.findings, result.findings.pairs[["a", "b"]].to_numpy(np.int64)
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
        "graph": _marked(findings.graph),
        "pag": findings.pag and _marked(findings.pag),
        "dag": findings.dag,
        "knowledge": _knowledge(result.constraints),
        "pairs": findings.pairs.assign(correlation=correlations(result, ends).round(6)),
        "tests": findings.tests,
        "pulls": findings.pulls,
        "values": findings.values,
        "effects": findings.effects,
        "hidden": findings.hidden,
        "draws": findings.draws,
        "objections": findings.objections,
        "weighed": findings.weighed,
        "source": result.source,
        "warnings": result.warnings,
        "verdicts": result.verdicts,
        "lagged": findings.lagged,
        "timed": findings.timed,
        "grouped": findings.grouped,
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
        json.dumps(document, ensure_ascii=False).encode()  # an escape may stand for half of a character
        return _result(_from_version_1(document) if document["version"] == 1 else document)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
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


def _marked(graph: MarkedGraph) -> dict[str, Any]:
    return {"edges": graph.edges, "marks": _names(Mark, graph.marks), "reasons": _names(Reason, graph.reasons)}


def _names(kind: type[IntEnum], ends: np.ndarray) -> list[list[str]]:
    return [[kind(value).name for value in edge] for edge in ends.tolist()]


def _from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """An edge had one reason, and was directed unless that was "UNDIRECTED"."""
    graph = document["graph"]
    marks = [["CIRCLE", "CIRCLE"] if name == "UNDIRECTED" else ["TAIL", "ARROW"] for name in graph["reasons"]]
    return document | {
        "effects": None,
        "knowledge": {"untestable": [], **document["knowledge"]},
        "graph": graph | {"marks": marks, "reasons": [[name, name] for name in graph["reasons"]]},
    }


def _knowledge(constraints: Constraints) -> dict[str, Any]:
    """The constraints without the millions of pairs that tiers may imply."""
    tiers, forbidden = constraints.tiers, constraints.forbidden
    members = {tier: np.flatnonzero(tiers == tier) for tier in np.unique(tiers[tiers >= 0]).tolist()}
    closed = [tier for tier, at in members.items() if forbidden[np.ix_(at, at)].sum() == len(at) * (len(at) - 1)]
    others: Bools = forbidden & ~tier_order(tiers, closed) if constraints.forbids else forbidden[:0]
    return {
        "tiers": tiers,
        "no_edges_within": closed,
        "forbidden": np.argwhere(others),
        "required": constraints.required,
        "untestable": constraints.untestable,
    }


def _result(document: dict[str, Any]) -> Record:
    rows = valid.count(document["rows"], "rows")
    columns = valid.columns(document["columns"], rows)
    names = sorted(column.name for column in columns if not column.reason)
    valid.require(names and document["variables"] == names, "the variables are not the columns")
    settings = document["settings"]
    valid.typed(settings["method"], str, "the method")
    valid.require(0 < settings.get("alpha", 0.5) < 1, "alpha is no chance")
    constraints, findings = _constraints(document["knowledge"], len(names)), _findings(document, len(names))
    source = valid.typed(document.get("source", ""), str, "source")
    warned, verdicts = valid.listed(document.get("warnings", []), str, "warnings"), document.get("verdicts", {})
    valid.listed(list(verdicts.values()), str, "verdicts")
    return Record(
        columns, None, constraints, findings, settings, rows, source=source, warnings=tuple(warned), verdicts=verdicts
    )


def _constraints(knowledge: dict[str, Any], size: int) -> Constraints:
    tiers = np.array(valid.listed(knowledge["tiers"], int, "tiers"), np.int64)
    valid.require(len(tiers) == size and (tiers >= -1).all(), "the tiers are not those of the variables")
    named, required, untestable = (
        valid.pairs(knowledge[key], size, key) for key in ("forbidden", "required", "untestable")
    )
    forbidden = tier_order(tiers, valid.listed(knowledge["no_edges_within"], int, "no_edges_within"))
    forbidden[tuple(named.T)] = True
    return Constraints(forbidden, required, tiers, untestable)


def _findings(document: dict[str, Any], size: int) -> Findings:
    dag = valid.pairs(document["dag"], size, "dag")
    graph = valid.graph(document["graph"], dag, size)
    pairs = valid.frame(document["pairs"], size, "pairs", ())
    ends = pairs[["a", "b"]].to_numpy()
    valid.require((pairs.a < pairs.b).all() and len(distinct(ends)) == len(ends), "a pair is repeated or reversed")
    tests, pulls, effects = (
        None if document[key] is None else valid.frame(document[key], size, key, needed)
        for key, needed in _EVIDENCE.items()
    )
    if effects is not None:
        arcs = effects[["a", "b"]].to_numpy()
        valid.require(len(arcs) == len(dag) and is_in(dag, arcs).all(), "the effects are not those of the DAG")
    values = {
        name: valid.frame(atoms, size, name, ["value"])
        for name, atoms in valid.typed(document["values"], dict, "values").items()
    }
    report = valid.typed(document["report"], dict, "report")
    for key in "tests", "rows":
        valid.count(report.get(key, 0), f"the report's {key}")
    pag = None if document.get("pag") is None else valid.pag(document["pag"], graph)
    hidden = None if document.get("hidden") is None else valid.hidden(document["hidden"], size)
    lagged = None if document.get("lagged") is None else valid.lagged(document["lagged"], size)
    timed, grouped = (
        valid.positions(valid.listed(document.get(key, []), int, key), size, key) for key in ("timed", "grouped")
    )
    draws, objections = (
        None if document.get(key) is None else valid.frame(document[key], size, key, needed)
        for key, needed in (("draws", ("present", "directed")), ("objections", ("wanted",)))
    )
    weighed = None if document.get("weighed") is None else valid.weighed(document["weighed"])
    found = Findings(graph, dag, pairs, tests, pulls, values, report, effects, (), pag, hidden, lagged, timed, grouped)
    return replace(found, draws=draws, objections=objections, weighed=weighed)

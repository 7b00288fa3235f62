"""Tables and figures from the runs of the Connected Neighbors experiment."""

from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CELL = ["variables", "degree", "rows"]
_SETTING = ["method", "lambda", "alpha", "penalty"]
_ACCURACY = {
    "shd": "SHD",
    "adjacency_precision": "adj P",
    "adjacency_recall": "adj R",
    "orientation_precision": "arrow P",
    "orientation_recall": "arrow R",
}
_MARKERS = {"PC-Stable": "s", "Triangle": "+", "CN": ".", "FGES": "^"}


def means(runs: pd.DataFrame) -> pd.DataFrame:
    """Each measure for each cell, method and setting, averaged over the graphs."""
    groups = runs.drop(columns=["graph", "seed"]).groupby([*_CELL, *_SETTING], dropna=False, sort=False)
    return groups.mean().assign(graphs=groups.size()).reset_index().sort_values(_CELL, kind="stable")


def accuracy(runs: pd.DataFrame) -> pd.DataFrame:
    """Each method at its setting with the least SHD in the cell, and its SHD over all settings."""
    table = means(runs)
    errors = table.groupby([*_CELL, "method"], sort=False).shd
    best = table.loc[errors.idxmin()].set_index([*_CELL, "method"])
    best["setting"] = [
        f"lambda {lam:g}, alpha {alpha:g}" if pd.isna(penalty) else f"penalty {penalty:g}"
        for lam, alpha, penalty in best[_SETTING[1:]].to_numpy()
    ]
    return best[["setting", *_ACCURACY]].rename(columns=_ACCURACY).assign(**{"mean SHD": errors.mean()})


def effort(runs: pd.DataFrame) -> pd.DataFrame:
    """Tests and milliseconds to find the skeleton, by λ and averaged over α."""
    searches = runs[runs.method != "FGES"]
    keys = [*_CELL, "lambda"]
    by_method = searches.groupby([*keys, "method"])[["tests", "seconds"]].mean().unstack()
    mgm = searches.groupby(keys)[["mgm_edges", "mgm_seconds"]].mean()
    names = list(searches.method.unique())
    parts = {
        "MGM": pd.DataFrame({"edges": mgm.mgm_edges, "ms": 1000 * mgm.mgm_seconds}),
        "tests": by_method["tests"][names],
        "ms": 1000 * by_method["seconds"][names],
    }
    return pd.concat(parts, axis=1).round().astype(int)


def as_text(runs: pd.DataFrame) -> str:
    formats = dict.fromkeys(["SHD", "mean SHD"], "{:.1f}".format)
    return (
        "Accuracy at each method's best setting, and mean SHD over all settings. "
        f"Graphs a cell: {runs.graph.nunique()}\n\n"
        f"{accuracy(runs).to_string(formatters=formats, float_format='{:.2f}'.format)}\n\n"
        "Tests and CPU time to find the skeleton, averaged over alpha, with MGM apart\n\n"
        f"{effort(runs).to_string()}"
    )


def figure(runs: pd.DataFrame) -> "Figure":
    """For each cell: adjacency and orientation precision against recall, SHD, run time and tests."""
    from matplotlib.figure import Figure

    cells = list(means(runs).groupby(_CELL))
    drawing = Figure((16, 2.9 * len(cells)), layout="constrained")
    for panels, (cell, table) in zip(drawing.subplots(len(cells), 5, squeeze=False), cells, strict=True):
        for at, (method, marker) in enumerate(_MARKERS.items()):
            points, style = (
                table[table.method == method],
                {"color": f"C{at}", "marker": marker, "label": method},
            )
            for axes, kind in zip(panels, ["adjacency", "orientation"], strict=False):
                axes.plot(points[f"{kind}_recall"], points[f"{kind}_precision"], linestyle="", **style)
                axes.set(xlabel=f"{kind} recall", ylabel=f"{kind} precision")
            if method == "FGES":
                panels[2].axhline(points.shd.min(), color=f"C{at}", linestyle="--", label="FGES at its best")
                continue
            measures = {"shd": "SHD", "seconds": "seconds", "tests": "tests"}
            for axes, (measure, name) in zip(panels[2:], measures.items(), strict=True):
                axes.plot(points.groupby("lambda")[measure].mean(), **style)
                axes.set(xlabel="λ", ylabel=name)
        panels[0].set_title("{} variables, degree {}, {} rows".format(*cell), loc="left")
    drawing.axes[0].legend()
    drawing.axes[2].legend()
    return drawing

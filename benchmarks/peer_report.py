"""Tables and a plot from the benchmark's runs."""

import sys
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
from peer_calls import US
from peer_sets import GROUPS


def write_report(runs: pd.DataFrame, folder: Path) -> str:
    done = runs[runs.status == "ok"]
    ours = done[(done.tool == US) & (done.algorithm == "joint")].set_index("set")
    totals = {group: _totals(runs[runs.group == group], ours) for group in GROUPS if group in set(done.group)}
    tools = ", ".join(f"{tool} {version}" for tool, version in done.groupby("tool").version.first().items())
    parts = [
        f"Data: {runs.source.iloc[0]}. Tools: {tools}. Times are CPU seconds on one thread, with a limit of "
        f"{runs.limit.max():g} s a run. jointcausal runs at its defaults. Each peer is shown at the setting "
        "that finished the most sets with the fewest errors, chosen with hindsight. Bold marks where a peer "
        "beats the default method.",
        "### Against the most accurate peer on each set",
        *_against_best(done, ours),
    ]
    for group, table in totals.items():
        parts += [f"### {group[0].upper()}{group[1:]} sets", _group_table(table)]
    text = "\n\n".join(parts) + "\n"
    (folder / "tables.md").write_text(text, encoding="utf-8")
    if not find_spec("matplotlib"):
        print("matplotlib is not installed, so there is no plot.", file=sys.stderr)
    elif totals:
        _plot(totals, folder / "accuracy-time.svg")
    return text


def _totals(runs: pd.DataFrame, ours: pd.DataFrame) -> pd.DataFrame:
    """Each algorithm's best setting in one group, and the default method on the sets that it finished."""
    done = runs[runs.status == "ok"].join(ours[["shd", "seconds"]].add_prefix("our_"), on="set")
    settings = done.groupby(["tool", "algorithm", "setting"])
    totals = settings[["shd", "seconds", "our_shd", "our_seconds"]].agg(lambda values: values.sum(skipna=False))
    totals = totals.assign(finished=settings.size(), sets=runs.set.nunique()).reset_index()
    totals = totals.sort_values(["finished", "shd"], ascending=[False, True])
    # A setting that was cut short cannot have been chosen, so it does not count as tried.
    algorithms = [totals.tool, totals.algorithm]
    complete = totals.finished == totals.finished.groupby(algorithms).transform("max")
    totals["tried"] = complete.groupby(algorithms).transform("sum")
    return totals.drop_duplicates(["tool", "algorithm"])


def _group_table(totals: pd.DataFrame) -> str:
    header = ["Tool", "Setting (of those tried)", "Sets", "SHD", "CPU s", "Our SHD there", "Our CPU s"]
    rows = [
        [
            f"{row.tool} {row.algorithm}",
            f"{row.setting} ({row.tried})",
            f"{row.finished} of {row.sets}",
            cell(row.shd, 0, row.tool != US and row.shd < row.our_shd),
            cell(row.seconds, 2, row.tool != US and row.seconds < row.our_seconds),
            cell(row.our_shd, 0),
            cell(row.our_seconds, 2),
        ]
        for row in totals.itertuples()
    ]
    return markdown(header, rows)


def _against_best(done: pd.DataFrame, ours: pd.DataFrame) -> list[str]:
    """Here the peer and its setting are chosen afresh for every set, which no user could do."""
    best = done[done.tool != US].sort_values(["shd", "seconds"]).drop_duplicates("set").set_index("set")
    both = ours.join(best, rsuffix="_peer", how="inner").sort_index()
    if both.empty:
        return ["No set was finished both by the default method and by a peer."]

    def cells(row) -> list[str]:
        return [
            cell(row.shd, 0),
            cell(row.shd_peer, 0, row.shd_peer < row.shd),
            cell(row.seconds, 2),
            cell(row.seconds_peer, 2, row.seconds_peer < row.seconds),
        ]

    measures = ["Our SHD", "Its SHD", "Our CPU s", "Its CPU s"]
    by_group, by_set = [], []
    for group in GROUPS:
        part = both[both.group == group]
        if len(part):
            lost = f"{(part.shd_peer < part.shd).sum()} of {len(part)}"
            by_group.append([group, *cells(part.sum(numeric_only=True)), lost])
        by_set += [
            [row.Index, *cells(row), f"{row.tool_peer} {row.algorithm_peer}, {row.setting_peer}"]
            for row in part.itertuples()
        ]
    return [
        markdown(["Group", *measures, "Sets lost"], by_group),
        markdown(["Set", *measures, "Peer"], by_set),
    ]


def cell(value: float, digits: int, bold: bool = False) -> str:
    text = "" if pd.isna(value) else f"{value:,.{digits}f}"
    return f"**{text}**" if bold else text


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def _plot(totals: dict[str, pd.DataFrame], path: Path) -> None:
    """A peer that finished only some sets is placed by its ratio to the default method on those."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.ticker import LogLocator, NullFormatter

    entries = sorted({(row.tool, row.algorithm) for table in totals.values() for row in table.itertuples()})
    colours = {tool: f"C{at}" for at, tool in enumerate(dict.fromkeys([US, *(tool for tool, _ in entries)]))}
    shapes = {
        (tool, algorithm): "*" if algorithm == "joint" else "os^D"[[t for t, _ in entries[:at]].count(tool)]
        for at, (tool, algorithm) in enumerate(entries)
    }
    columns = min(len(totals), 2)
    lines = -(-len(totals) // columns)
    figure = Figure((4.2 * columns + 2.4, 3.5 * lines), layout="constrained")
    for at, (group, table) in enumerate(totals.items(), 1):
        axes = figure.add_subplot(lines, columns, at, xscale="log", yscale="log", title=group)
        for row in table.dropna().itertuples():
            colour = colours[row.tool]
            axes.plot(
                row.seconds / row.our_seconds,
                max(row.shd, 1) / max(row.our_shd, 1),
                shapes[row.tool, row.algorithm],
                color=colour,
                markerfacecolor=colour if row.finished == row.sets else "white",
                markersize=14 if row.algorithm == "joint" else 7,
            )
        axes.axhline(1, color="0.8", zorder=0)
        axes.axvline(1, color="0.8", zorder=0)
        axes.set(xlabel="time ÷ the default method's", ylabel="errors (SHD) ÷ the default method's")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5)))
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
    handles = [Line2D([], [], marker=shapes[entry], color=colours[entry[0]], linestyle="") for entry in entries]
    title = "hollow: some sets only"
    figure.legend(handles, map(" ".join, entries), loc="outside right center", title=title, frameon=False)
    figure.savefig(path, metadata={"Date": None})

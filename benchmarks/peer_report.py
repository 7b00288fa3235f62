"""Tables and a plot from the benchmark's runs."""

from pathlib import Path

import pandas as pd
from peer_calls import DEFAULT, LINEAR, US
from peer_sets import GROUPS, THIRD_PARTY

KEYS = ["set", "tool", "algorithm", "setting"]


def most_accurate(sweeps: pd.DataFrame) -> pd.DataFrame:
    """Each set's rival: the group's best peer, at its best setting. Each large set has a rival of its own."""
    done = sweeps[sweeps.status == "ok"]
    done = done.assign(contest=done.set.where(done.group == "large", done.group))
    winners = _totals(done, "contest").drop_duplicates("contest")
    return done.merge(winners[["contest", *KEYS[1:]]])


def _totals(done: pd.DataFrame, by: str) -> pd.DataFrame:
    """The best first. On third-party data an empty graph has few errors, so there the F1 decides."""
    done = done.assign(loss=done.errors.where(done.group != THIRD_PARTY, -done.f1))
    totals = done.groupby([by, *KEYS[1:]], as_index=False).agg(
        sets=("set", "size"),
        loss=("loss", "sum"),
        errors=("errors", "sum"),
        f1=("f1", "mean"),
        seconds=("seconds", "sum"),
    )
    return totals.sort_values(["sets", "loss", "seconds"], ascending=[False, True, True])


def write_report(sweeps: pd.DataFrame, race: pd.DataFrame, folder: Path) -> str:
    done = race[race.status == "ok"]
    default, linear = (done[done.algorithm == name].set_index("set") for name in (DEFAULT, LINEAR))
    rivals = done[done.tool != US].set_index("set")
    sets = default.join(linear, rsuffix="_linear").join(rivals, rsuffix="_peer", how="inner")
    sets["peer"] = sets.tool_peer + " " + sets.algorithm_peer + ", " + sets.setting_peer
    groups = {group: sets[sets.group == group] for group in GROUPS if group in set(sets.group)}
    tools = ", ".join(f"{tool} {found}" for tool, found in sweeps.groupby("tool").version.first().items())
    parts = [
        f"Peers: {tools}. Their runs: {sweeps.status.value_counts().to_dict()}. Bold marks a peer's win.",
        *("## Errors", _errors(groups), "## Time", _times(groups)),
        *("## Each set", _each_set(pd.concat(groups.values()))),
        *("## Each algorithm, at its best setting", _each_algorithm(pd.concat([sweeps, race[race.tool == US]]))),
    ]
    (folder / "tables.md").write_text(text := "\n\n".join(parts) + "\n", encoding="utf-8")
    _plot({group: part for group, part in groups.items() if group != THIRD_PARTY}, folder / "accuracy-time.svg")
    return text


def _errors(groups: dict[str, pd.DataFrame]) -> str:
    rows = []
    for group, sets in groups.items():
        by_f1, peer = group == THIRD_PARTY, sets.peer.iloc[0] if group != "large" else "the best on each set"
        ours, linear, its = (
            sets[f"f1{whose}"].mean() if by_f1 else sets[f"errors{whose}"].sum() for whose in ("", "_linear", "_peer")
        )
        lost = (sets.f1_peer > sets.f1 if by_f1 else sets.errors_peer < sets.errors).sum()
        cells = [f"F1 {value:.3f}" if by_f1 else f"{value:g}" for value in (ours, linear, its)]
        rows.append([group, *cells, peer, f"{lost} of {len(sets)}"])
    return markdown(["Group", "Default", LINEAR, "Best peer", "Which", "Sets lost"], rows)


def _times(groups: dict[str, pd.DataFrame]) -> str:
    rows = []
    for group, sets in groups.items():
        ours, linear, its = sets[["seconds", "seconds_linear", "seconds_peer"]].sum()
        rows.append(
            [group, *(cell(value, 2) for value in (ours, linear, its)), f"{its / ours:.1f}×", f"{its / linear:.1f}×"]
        )
    return markdown(["Group", "Default", LINEAR, "Best peer", "Our speed", f"At {LINEAR}"], rows)


def _each_set(sets: pd.DataFrame) -> str:
    rows = [
        [
            row.Index,
            *(cell(row.errors, 1), cell(row.errors_peer, 1, row.errors_peer < row.errors)),
            *(cell(row.f1, 3), cell(row.f1_peer, 3, row.f1_peer > row.f1)),
            *(cell(row.seconds, 2), cell(row.seconds_peer, 2, row.seconds_peer < row.seconds)),
            row.peer,
        ]
        for row in sets.itertuples()
    ]
    return markdown(["Set", "Our errors", "Its", "Our F1", "Its", "Our CPU s", "Its", "Peer"], rows)


def _each_algorithm(runs: pd.DataFrame) -> str:
    totals = _totals(runs[runs.status == "ok"], "group").drop_duplicates(["group", "tool", "algorithm"])
    rows = [
        [
            *(group, f"{row.tool} {row.algorithm}", row.setting),
            f"{row.sets} of {runs[runs.group == group].set.nunique()}",
            *(cell(row.errors, 1), cell(row.f1, 3), cell(row.seconds, 2)),
        ]
        for group in GROUPS
        for row in totals[totals.group == group].itertuples()
    ]
    return markdown(["Group", "Algorithm", "Setting", "Sets finished", "Errors", "F1", "CPU s"], rows)


def cell(value: float, digits: int, bold: bool = False) -> str:
    text = "" if pd.isna(value) else f"{value:,.{digits}f}"
    return f"**{text}**" if bold else text


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def _plot(groups: dict[str, pd.DataFrame], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log")
    for group, sets in groups.items():
        place = sets.seconds_peer.sum() / sets.seconds.sum(), max(sets.errors_peer.sum(), 1) / max(sets.errors.sum(), 1)
        axes.plot(*place, "o", color="C0")
        axes.annotate(group, place, (4, 3), textcoords="offset points")
    for level, style in (1, "-"), (2, ":"):
        axes.axhline(level, color="0.7", linestyle=style, zorder=0)
        axes.axvline(level, color="0.7", linestyle=style, zorder=0)
    axes.set(xlabel="the most accurate peer's time ÷ ours", ylabel="its errors ÷ ours")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})

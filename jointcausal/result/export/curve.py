"""One effect as a picture: the data, and the fitted curve through them."""

import io
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from jointcausal.arrays import Floats
from jointcausal.errors import InputError
from jointcausal.families.model import Model
from jointcausal.graph.pairs import is_in, relatives
from jointcausal.result.export.names import printable
from jointcausal.result.export.writing import check_destination, write_whole
from jointcausal.result.record import Record
from jointcausal.stats.view import view_of
from jointcausal.table.columns import CENSORED, DISCRETE
from jointcausal.table.limits import MIN_ROWS
from jointcausal.table.reading import FilePath

_MOST_ROWS, _SHOWN, _DRAWS, _STEPS = 50_000, 3000, 4000, 60
_INK, _GREY = "#2a6fbb", "#98a1ab"


@dataclass(frozen=True, repr=False)
class Chart:
    """Shows itself in a notebook. `figure` is matplotlib's."""

    figure: Figure

    def __repr__(self) -> str:
        return "<Chart: save('effect.svg') writes it, as do .png and .pdf>"

    def _repr_svg_(self) -> str:
        return self.render("svg").decode()

    def render(self, kind: str) -> bytes:
        file = io.BytesIO()
        self.figure.savefig(file, format=kind, dpi=144)
        return file.getvalue()

    def save(self, path: FilePath) -> None:
        write_whole(path, self.render(check_destination(path, (".svg", ".png", ".pdf"))[1:]))


def draw_effect(record: Record, cause: Hashable, outcome: Hashable) -> Chart:
    """The outcome's mean at each value of the cause, with its other causes as they are in the table."""
    a, b = record.position(cause), record.position(outcome)
    columns, table = (record.column(cause), record.column(outcome)), record.table
    if table is None:
        raise InputError("plot_effect needs the table's rows, which a result that was loaded from a file has not.")
    if CENSORED in (columns[0].kind, columns[1].kind):
        raise InputError("A censored time has no mean to draw. effect() gives its hazard ratio.")
    parents, children = (lists[b].tolist() for lists in relatives(table.size, record.findings.dag))
    if a == b or (
        a in children and is_in(np.array([[b, a]]), record.findings.graph.edges[record.findings.graph.directed])[0]
    ):
        raise InputError(f"In this graph {columns[0].name!r} is no cause of {columns[1].name!r}. Give the cause first.")
    family = [a, *(at for at in parents if at != a), b]
    usable = ~np.isnan(table.values[family]).any(axis=0) & ~(record.interventions or {}).get(table.names[b], np.False_)
    if usable.sum() < MIN_ROWS:
        raise InputError(f"Fewer than {MIN_ROWS} rows have {columns[1].name!r} together with all of its causes.")
    random = np.random.default_rng(0)
    part = table.select(family).take(random.permutation(np.flatnonzero(usable))[:_MOST_ROWS])
    model, given = Model(view_of(part), {}, not record.settings.get("linear")), np.arange(len(family) - 1)
    fit = model.fit(len(given), model.choose(len(given), given), given)

    low, high = np.quantile(part.values[0], [0.005, 0.995])
    steps = np.arange(float(part.levels[0])) if part.levels[0] else np.linspace(low, high, _STEPS)
    others, points = np.resize(part.values[:-1].T, (_DRAWS, len(given))).T.copy(), part.variables[-1].points

    def drawn(value: float) -> Floats:
        others[0] = value
        return fit.sample(others, np.random.default_rng(0))  # the same chance each time, for a smooth curve

    draws = np.array(list(map(drawn, steps)))
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes, worded = figure.subplots(), [column.kind == DISCRETE for column in columns]
    x, y = (part.values[at, :_SHOWN] if worded[at] else part.numbers(at)[:_SHOWN] for at in (0, -1))
    along = steps if worded[0] or not part.levels[0] else part.variables[0].points
    style = "o" if worded[0] else "-"
    if worded[1] and len(points) > 2:
        bins = np.abs(x[:, None] - along[:: max(len(along) // 10, 1)]).argmin(axis=1)
        for level, name in enumerate(columns[1].levels):
            (line,) = axes.plot(along, (draws == level).mean(axis=1), style, label=_text(name))
            shares = [(x[bins == at].mean(), (y[bins == at] == level).mean()) for at in np.unique(bins)]
            axes.plot(*np.transpose(shares), "x", color=line.get_color())
    else:
        means = (draws if worded[1] or not len(points) else points[draws.astype(int)]).mean(axis=1)
        x, y = (
            cells + 0.2 * random.uniform(-0.5, 0.5, len(cells)) * word
            for cells, word in zip((x, y), worded, strict=True)
        )
        axes.scatter(x, y, 8, _GREY, alpha=0.5, linewidths=0, label="rows", rasterized=True)
        axes.plot(along, means, style, color=_INK, linewidth=2, label="fitted mean")
        if worded[1]:
            axes.set_yticks([0, 1], map(_text, columns[1].levels))
    if worded[0]:
        axes.set_xticks(along, map(_text, columns[0].levels))
    share = "share of " * (worded[1] and len(points) > 2)
    axes.set(xlabel=_text(columns[0].name), ylabel=share + _text(columns[1].name))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return Chart(figure)


def _text(name: str) -> str:
    """matplotlib reads what stands between dollar signs as a formula, and hides a label that starts with _."""
    return "\u200b" * name.startswith("_") + printable(name).replace("$", r"\$")

"""What `discover` returns: the record of a run, with all that can be asked of it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jointcausal.result.explain import Explainer, Explanation
from jointcausal.result.export import stored
from jointcausal.result.pag import pag_frame, pag_graph
from jointcausal.result.record import CHECK, Record
from jointcausal.table.reading import FilePath

if TYPE_CHECKING:
    import networkx as nx

    from jointcausal.result.adjustment import Adjustment
    from jointcausal.result.check import Check
    from jointcausal.result.effect import Effect
    from jointcausal.result.export.curve import Chart
    from jointcausal.result.export.picture import Picture


class Result(Record):
    """A causal graph over every column of a table, and the evidence for it."""

    def __repr__(self) -> str:
        graph, hidden = self.findings.graph, len(self.hidden_names)
        causes = f" and {hidden} hidden cause{'s' * (hidden > 1)}" if hidden else ""
        causes += f", with {len(self.lagged)} lagged edges" * bool(len(self.lagged))
        return (
            f"<Result of {self.method}: {len(graph.edges)} edges ({graph.directed.sum()} directed) "
            f"among {len(self.columns)} columns{causes}, from {self.rows} rows>"
        )

    def to_networkx(self) -> "nx.DiGraph":
        """The whole class: an undirected edge is two arcs with `directed=False`. For a DAG, see `to_dag`."""
        from jointcausal.result.export.objects import to_networkx

        return to_networkx(self)

    def to_pgmpy(self, kind: str = "pdag") -> Any:
        """pgmpy's `PDAG` of the class or, with kind="dag", its `DAG` of `to_dag()`."""
        from jointcausal.result.export.objects import to_pgmpy

        return to_pgmpy(self, kind)

    def pag(self) -> pd.DataFrame:
        """What remains sure if any hidden cause may exist: `source`, `target` and a `mark`.

        ->   source causes target
        o->  target does not cause source; source causes target, or they share a hidden cause
        o-o  either may cause the other, or they share a hidden cause
        <->  neither causes the other, and they share a hidden cause
        """
        return pag_frame(self)

    def explain(self, a: Hashable, b: Hashable, all_rules: bool = False) -> Explanation:
        """Why two columns are adjacent or not, and why their edge is directed or not.

        The text has your own rules, and with `all_rules` the method's too.
        """
        found = self._explainer.explain(a, b)
        return replace(found, unshown=frozenset()) if all_rules else found

    def check(self, data: Any = None, **options: Any) -> "Check":
        """Test the independences that the graph implies. The options are those of `check_graph`."""
        from jointcausal.result.check import check_graph

        found = check_graph(self, data, **options)
        self.verdicts[CHECK] = str(found)
        return found

    def adjustment(self, treatment: Hashable, outcome: Hashable) -> "Adjustment":
        """What to adjust for to estimate the effect of one column on another, or why nothing will do."""
        from jointcausal.result.adjustment import adjustment

        return adjustment(self, treatment, outcome)

    def effect(self, treatment: Hashable, outcome: Hashable, at: Sequence[Any] | None = None) -> "Effect":
        """The total effect in the outcome's units, with a 95% interval that covers the doubt about the graph.

        It is for a switch from no to yes, or for one unit more, unless `at=(from, to)` gives two values.
        """
        from jointcausal.result.effect import estimate_effect

        self.need_whole("effect")
        found = estimate_effect(self, treatment, outcome, at)
        self.verdicts[f"effect of {found.treatment} on {found.outcome}, {found.contrast}"] = str(found)
        return found

    def ranking(self) -> pd.DataFrame:
        """Every ordered pair as `source`, `target` and a `score` from 0 to 1, the likeliest direct cause first."""
        from jointcausal.result.ranking import ranking

        return ranking(self)

    def with_frequencies(self, frequencies: pd.DataFrame) -> "Result":
        """A copy whose edges, explanations and files also have the `frequency` of a bootstrap's `edges`."""
        position = {self.columns[place].label: at for at, place in enumerate(self.places.tolist())}
        ends = np.array([[position[label] for label in frequencies[end]] for end in ("source", "target")], int)
        found = pd.DataFrame({"a": ends.min(axis=0), "b": ends.max(axis=0)})
        found["frequency"] = frequencies.frequency.to_numpy(float)
        pairs = self.findings.pairs.drop(columns="frequency", errors="ignore").merge(found, "outer", ["a", "b"])
        return replace(
            self, findings=replace(self.findings, pairs=pairs.fillna({"frequency": 0.0})), verdicts={**self.verdicts}
        )

    def plot(
        self,
        around: Hashable | None = None,
        steps: int = 1,
        truth: Any = None,
        *,
        legend: bool = False,
        labels: Mapping[Hashable, str] | None = None,
        treatment: Hashable | None = None,
        outcome: Hashable | None = None,
    ) -> "Picture":
        """A layered picture, which shows in a notebook and has `save(path)`.

        around  draw only the columns within `steps` edges of this one
        truth   a known graph to colour the edges by: a networkx graph, a result, or (cause, effect) pairs
        legend  say below the graph what its lines and colours mean
        labels  text to show in place of some columns' names
        treatment, outcome  columns to highlight, with the directed paths from one to the other
        """
        from jointcausal.result.export.picture import Look, draw

        return draw(self, around, steps, truth, Look.of(self, legend, labels, treatment, outcome))

    def plot_effect(self, cause: Hashable, outcome: Hashable) -> "Chart":
        """The data of two columns, with the fitted mean of the outcome at each value of the cause."""
        from jointcausal.result.export.curve import draw_effect

        return draw_effect(self, cause, outcome)

    def save(self, path: FilePath, pag: bool = False) -> None:
        """Write the format that the extension names, whole or not at all.

        .json (all of the result, for `load`), .html (a report), .csv or .tsv (`edges`), .svg, .png, .pdf,
        .dot, .graphml, .txt (Tetrad) or .dagitty. With `pag`, the file has the marks of `pag()`, as it always has
        for "fci".
        """
        from jointcausal.result.export.files import save

        save(replace(self, findings=replace(self.findings, pag=pag_graph(self))) if pag else self, path)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self)


def load(path: FilePath) -> Result:
    """Read back a result that was saved as JSON."""
    return Result(**vars(stored.read(path)))

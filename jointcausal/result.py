"""What `discover` returns: the graph under the user's own labels, and the evidence for it."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jointcausal.arrays import Bools, Ints
from jointcausal.errors import InputError, suggestion
from jointcausal.explain import Explainer, Explanation
from jointcausal.graph import Reason
from jointcausal.knowledge import Constraints
from jointcausal.problem import Findings
from jointcausal.table import Column, Table
from jointcausal.table.columns import known_name
from jointcausal.table.reading import FilePath

if TYPE_CHECKING:
    import networkx as nx

    from jointcausal.check import Check
    from jointcausal.effects import Adjustment
    from jointcausal.export.picture import Picture

NEAR_MISS = 0.05  # the least confidence at which an absent edge is reported
_MEASURES = ["confidence", "forward", "backward", "gain"]
_REASONS = {Reason.UNDIRECTED: "", Reason.EXTENSION: "consistency"} | dict.fromkeys(
    (Reason.MEEK_1, Reason.MEEK_2, Reason.MEEK_3, Reason.MEEK_4), "propagation"
)


@dataclass(eq=False, repr=False)
class Result:
    """A causal graph over every column of a table. Columns that were set aside are isolated nodes."""

    columns: tuple[Column, ...]
    table: Table | None  # None once loaded from a file, which holds no rows
    constraints: Constraints
    findings: Findings
    settings: Mapping[str, Any]  # values that JSON can hold, "method" among them
    rows: int = 0
    interventions: Mapping[str, Bools] | None = None  # by column, for `check`; not saved

    def __post_init__(self) -> None:
        if self.table is not None:
            self.rows = self.table.rows

    def __repr__(self) -> str:
        graph = self.findings.graph
        return (
            f"<Result of {self.method}: {len(graph.edges)} edges ({graph.directed.sum()} directed) "
            f"among {len(self.columns)} columns, from {self.rows} rows>"
        )

    @property
    def method(self) -> str:
        return self.settings["method"]

    @property
    def labels(self) -> list[Hashable]:
        """The nodes, in the order of the table's columns."""
        return [column.label for column in self.columns]

    @property
    def n_tests(self) -> int:
        """How many tests of independence were run."""
        return int(self.findings.report.get("tests", 0))

    @property
    def n_rows(self) -> int:
        """How many rows the method could use."""
        return int(self.findings.report.get("rows", self.rows))

    @property
    def report(self) -> Mapping[str, float | int | str | bool]:
        """What the method says of its run: tests, residuals, whether it stopped early."""
        return self.findings.report

    @cached_property
    def types(self) -> pd.DataFrame:
        """Each column's type, number of levels and gaps, and what was done to it."""
        cells = [(column.kind, len(column.levels), column.gaps, column.note) for column in self.columns]
        return pd.DataFrame(cells, self._index, ["type", "levels", "gaps", "note"]).rename_axis("column")

    @cached_property
    def edges(self) -> pd.DataFrame:
        """One row an edge. What the method does not measure is NaN.

        source, target     its ends; for an undirected edge, in order of name
        directed           whether it is source -> target
        confidence         that the two are adjacent
        forward, backward  that the edge is directed source -> target, and target -> source
        gain               nats of penalised log-likelihood that it brings
        frequency          only after `with_frequencies`: the share of resamples that have it
        directed_by        what gives it its direction
        """
        graph = self.findings.graph
        frame = self._describe(graph.edges, graph.directed)
        words = np.array([_REASONS.get(reason, reason.name.lower()) for reason in Reason], object)
        frame.insert(2, "directed", graph.directed[frame.index])
        return frame.assign(directed_by=words[graph.reasons[frame.index]]).reset_index(drop=True)

    @cached_property
    def near_misses(self) -> pd.DataFrame:
        """Absent edges with a confidence of at least 0.05, likeliest first, measured as in `edges`."""
        pairs = self.findings.pairs
        is_near = (pairs.filter(["confidence", "frequency"]) >= NEAR_MISS).any(axis=1)
        ends = pairs.loc[is_near, ["a", "b"]].to_numpy(np.int64)
        ends = ends[~np.isin(self._keys(ends), self._keys(self.findings.graph.edges))]
        frame = self._describe(ends, np.zeros(len(ends), bool))
        return frame.sort_values("confidence", ascending=False, kind="stable", ignore_index=True)

    def matrix(self, predicate: str | None = None) -> pd.DataFrame:
        """The graph as 0 and 1: row causes column, and an undirected edge sets both cells.

        Given a two-place predicate such as "Causes" or "Adj", its inferred values instead.
        """
        size = len(self.columns)
        if predicate is None:
            graph, cells = self.findings.graph, np.zeros((size, size), np.int64)
            tails, heads = self.places[graph.edges].T
            cells[tails, heads], cells[heads, tails] = 1, ~graph.directed
            return pd.DataFrame(cells, self._index, self._index, copy=False)
        atoms, values = self._atoms(predicate), np.zeros((size, size))
        values[self.places[atoms.a.to_numpy(int)], self.places[atoms.b.to_numpy(int)]] = atoms.value
        return pd.DataFrame(values, self._index, self._index, copy=False)

    def to_dag(self) -> "nx.DiGraph":
        """One DAG of the class. The data do not decide the direction that it gives an undirected edge."""
        import networkx as nx

        labels, dag = self.labels, nx.DiGraph()
        dag.add_nodes_from(labels)
        dag.add_edges_from((labels[a], labels[b]) for a, b in self.places[self.findings.dag].tolist())
        return dag

    def to_networkx(self) -> "nx.DiGraph":
        """The whole class: an undirected edge is two arcs with `directed=False`. For a DAG, see `to_dag`."""
        from jointcausal.export.objects import to_networkx

        return to_networkx(self)

    def to_pgmpy(self, kind: str = "pdag") -> Any:
        """pgmpy's `PDAG` of the class or, with kind="dag", its `DAG` of `to_dag()`."""
        from jointcausal.export.objects import to_pgmpy

        return to_pgmpy(self, kind)

    def explain(self, a: Hashable, b: Hashable) -> Explanation:
        """Why two columns are adjacent or not, and why their edge is directed or not."""
        return self._explainer.explain(a, b)

    def check(self, data: Any = None, **options: Any) -> "Check":
        """Test the independences that the graph implies. The options are those of `check_graph`."""
        from jointcausal.check import check_graph

        return check_graph(self, data, **options)

    def adjustment(self, treatment: Hashable, outcome: Hashable) -> "Adjustment":
        """What to adjust for to estimate the effect of one column on another, or why nothing will do."""
        from jointcausal.effects import adjustment

        return adjustment(self, treatment, outcome)

    def with_frequencies(self, frequencies: pd.DataFrame) -> "Result":
        """A copy whose edges, explanations and files also have the `frequency` of a bootstrap's `edges`."""
        position = {self.columns[place].label: at for at, place in enumerate(self.places.tolist())}
        ends = np.array([[position[label] for label in frequencies[end]] for end in ("source", "target")], int)
        found = pd.DataFrame({"a": ends.min(axis=0), "b": ends.max(axis=0)})
        found["frequency"] = frequencies.frequency.to_numpy(float)
        pairs = self.findings.pairs.drop(columns="frequency", errors="ignore").merge(found, "outer", ["a", "b"])
        return replace(self, findings=replace(self.findings, pairs=pairs.fillna({"frequency": 0.0})))

    def plot(self, around: Hashable | None = None, steps: int = 1, truth: Any = None) -> "Picture":
        """A layered picture, which shows in a notebook and has `save(path)`.

        around  draw only the columns within `steps` edges of this one
        truth   a known graph to colour the edges by: a networkx graph, a result, or (cause, effect) pairs
        """
        from jointcausal.export.picture import draw

        return draw(self, around, steps, truth)

    def save(self, path: FilePath) -> None:
        """Write the format that the extension names, whole or not at all.

        .json (all of the result, for `load`), .html (a report), .csv or .tsv (`edges`), .svg, .png, .pdf,
        .dot, .graphml, .txt (Tetrad) or .dagitty.
        """
        from jointcausal.export.files import save

        save(self, path)

    @cached_property
    def places(self) -> Ints:
        """Where each variable of the findings stands among `columns`."""
        used = [place for place, column in enumerate(self.columns) if not column.reason]
        return np.array(sorted(used, key=lambda place: self.columns[place].name), np.int64)

    def column(self, label: Hashable) -> Column:
        """What became of the column with this label."""
        return self._by_name[known_name(label, self._by_name, "This result")]

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self)

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.labels, tupleize_cols=False)

    def _keys(self, ends: Ints) -> Ints:
        return ends.min(axis=1) * len(self.places) + ends.max(axis=1)

    def _describe(self, ends: Ints, directed: Bools) -> pd.DataFrame:
        """Pairs with their measures, sorted by name and indexed by their place in `ends`."""
        rank = np.argsort(sorted(range(len(self.columns)), key=lambda at: _natural(self.columns[at].name)))
        ranks = rank[self.places[ends]]
        ends = np.where((directed | (ranks[:, 0] < ranks[:, 1]))[:, None], ends, ends[:, ::-1])
        pairs = self.findings.pairs
        found = pd.Index(self._keys(pairs[["a", "b"]].to_numpy(np.int64))).get_indexer(self._keys(ends))
        names = [*_MEASURES, "frequency"] if "frequency" in pairs else _MEASURES
        measures = np.vstack([pairs.reindex(columns=names).to_numpy(float), np.full(len(names), np.nan)])[found]
        flipped = ends[:, 0] > ends[:, 1]
        measures[flipped, 1:3] = measures[flipped, 2:0:-1]
        sources, targets = self.places[ends].T
        frame = pd.DataFrame(
            {"source": self._index[sources], "target": self._index[targets]} | dict(zip(names, measures.T, strict=True))
        )
        return frame.take(np.lexsort((rank[targets], rank[sources])))

    def _atoms(self, predicate: str) -> pd.DataFrame:
        values = self.findings.values
        if not values:
            raise InputError(f"The method {self.method!r} infers no predicates. matrix() gives its graph.")
        for name, atoms in values.items():
            if name.casefold() == predicate.casefold():
                return atoms
        raise InputError(f"{predicate!r} was not inferred, only {', '.join(values)}.{suggestion(predicate, values)}")


def _natural(name: str) -> tuple[list[str | int], str]:
    """A key that sorts X2 before X10."""
    parts = re.split(r"(\d{1,18})", name.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name

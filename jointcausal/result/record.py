"""A method's findings under the user's own labels. Explanations, checks and exports read this."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from jointcausal.arrays import Bools, Ints
from jointcausal.errors import InputError, suggestion
from jointcausal.graph import Reason
from jointcausal.graph.pairs import find, is_in, siblings, unordered, with_reverses
from jointcausal.knowledge import Constraints
from jointcausal.problem import NEAR_MISS, Findings
from jointcausal.psl import parse
from jointcausal.psl.facts import natural_key
from jointcausal.table import Column, Table
from jointcausal.table.columns import known_name, name_of
from jointcausal.table.sampling import Sampling

if TYPE_CHECKING:
    import networkx as nx

CHECK = "check"
_MEASURES = ["confidence", "forward", "backward", "gain"]
_REASONS = {Reason.UNDIRECTED: "", Reason.EXTENSION: "consistency"} | dict.fromkeys(
    (Reason.MEEK_1, Reason.MEEK_2, Reason.MEEK_3, Reason.MEEK_4), "propagation"
)


@dataclass(eq=False, repr=False)
class Record:
    """A causal graph over every column of a table. Columns that were set aside are isolated nodes."""

    columns: tuple[Column, ...]
    table: Table | None  # None once loaded from a file, which holds no rows
    constraints: Constraints
    findings: Findings
    settings: Mapping[str, Any]  # values that JSON can hold, "method" among them
    rows: int = 0
    interventions: Mapping[str, Bools] | None = None  # by column, for `check`; not saved
    sampling: Sampling = field(default_factory=Sampling)  # nor is this
    source: str = ""  # the name of the table's file
    warnings: tuple[str, ...] = ()  # what was said of the table as it was read
    verdicts: dict[str, str] = field(default_factory=dict)  # the texts of the check and the effects that were asked for

    def __post_init__(self) -> None:
        if self.table is not None:
            self.rows = self.table.rows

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
        """Each column's type, number of levels and gaps, what was done to it, and the family that explains it."""
        cells = [(column.kind, len(column.levels), column.gaps, column.note, column.family) for column in self.columns]
        return pd.DataFrame(cells, self._index, ["type", "levels", "gaps", "note", "family"]).rename_axis("column")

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
        strength           the effect of one standard deviation of the cause, or of a switch from no to yes. It is
                           in standard deviations of a measurement, in log odds of a category or rating, and in the
                           log of a count's mean. It has no sign if either end is a word of three or more levels.
                           For an undirected edge, the cause is that in `to_dag()`
        curved             whether the effect is not a straight line, or depends on another cause
        """
        graph = self.findings.graph
        frame = self.describe(graph.edges, graph.directed)
        words = np.array([_REASONS.get(reason, reason.name.lower()) for reason in Reason], object)
        frame.insert(2, "directed", graph.directed[frame.index])
        frame["directed_by"] = words[graph.reasons[frame.index, 1]]
        frame["strength"], frame["curved"] = np.nan, False
        if (effects := self.findings.effects) is not None:
            at = find(unordered(graph.edges[frame.index]), unordered(effects[["a", "b"]].to_numpy(np.int64)))
            frame["strength"] = effects.strength.to_numpy(float)[at]
            frame["curved"] = (~effects.form.isin(["", "straight"]) | (effects.partner >= 0)).to_numpy(bool)[at]
        return frame.reset_index(drop=True)

    @cached_property
    def lagged(self) -> pd.DataFrame:
        """Causes at earlier steps: `source` acts on `target` so many steps later. A column's own past is among them.

        `confidence` and `strength` are as in `edges`.
        """
        frame = self.findings.lagged
        if frame is None:
            frame = pd.DataFrame(0, [], ["a", "b", "lag"]).assign(confidence=0.0, strength=0.0)
        sources, targets = self.places[frame[["a", "b"]].to_numpy(np.int64)].T
        named = frame.drop(columns=["a", "b"]).assign(source=self._index[sources], target=self._index[targets])
        order = np.lexsort((frame.lag, self._ranks[targets], self._ranks[sources]))
        return named[["source", "target", "lag", "confidence", "strength"]].take(order).reset_index(drop=True)

    @cached_property
    def weights(self) -> dict[str, float]:
        """The text of each of your rules, and its weight: infinite if it is hard, estimated if it says auto."""
        texts, weighed = [self.settings.get(key) for key in ("rules", "extra_rules")], self.findings.weighed
        found = {rule.text: rule.weight for text in texts if isinstance(text, str) for rule in parse(text, auto=True)}
        estimated = {} if weighed is None else dict(zip(weighed.rule, weighed.weight.tolist(), strict=True))
        return {text: estimated.get(text, 0.0) if np.isnan(weight) else weight for text, weight in found.items()}

    @cached_property
    def support(self) -> list[str]:
        """How far the data bear out each rule that says auto, as sentences."""
        said = []
        for rule, weight, directs, nats in [] if self.findings.weighed is None else self.findings.weighed.to_numpy():
            degree = "strongly" if nats > 15 else "clearly" if nats > 5 else "weakly"
            limit = "" if directs else ", but only in which pairs are joined and not in which way"
            verdict = f"bear it out {degree}{limit}. Its weight is {weight:.1f}"
            said.append(f"{rule}: the data {verdict if weight else 'do not bear it out, so it has no weight'}.")
        return said

    @cached_property
    def objections(self) -> list[str]:
        """Where the data contradict the knowledge, as sentences. Only the default method looks."""
        frame, names = self.findings.objections, [self.columns[place].name for place in self.places]
        return [
            f"The data call for {names[a]} -> {names[b]}, which the knowledge forbids."
            if wanted
            else f"The data show no sign of {names[a]} -> {names[b]}, which the knowledge requires."
            for a, b, wanted in ([] if frame is None else sorted(frame[["a", "b", "wanted"]].to_numpy().tolist()))
        ]

    @cached_property
    def hidden(self) -> pd.DataFrame:
        """The hidden causes that were found: a row for each column that one acts on.

        hidden    its name, which is no column's
        column    the effect
        strength  as in `edges`. The cause's own sign is arbitrary, and of two columns only the product is known
        """
        frame, (causes, effects) = self.findings.hidden, self.findings.hidden_arcs.T
        order = np.lexsort((self.places[effects], causes))
        return pd.DataFrame(
            {
                "hidden": pd.Index(self.hidden_names, str)[causes[order] - len(self.places)],
                "column": self._index[self.places[effects[order]]],
                "strength": np.zeros(0) if frame is None else frame.strength.to_numpy(float)[order],
            }
        )

    @cached_property
    def hidden_names(self) -> list[str]:
        """Of the findings' hidden causes, in their order."""
        names = (name for number in count(1) if (name := f"hidden{number}") not in self._by_name)
        return list(islice(names, len(np.unique(self.findings.hidden_arcs[:, 0]))))

    @cached_property
    def near_misses(self) -> pd.DataFrame:
        """Absent edges with a confidence of at least 0.05, likeliest first, measured as in `edges`."""
        pairs = self.findings.pairs
        is_near = (pairs.filter(["confidence", "frequency"]) >= NEAR_MISS).any(axis=1)
        ends = pairs.loc[is_near, ["a", "b"]].to_numpy(np.int64)
        ends = ends[~is_in(ends, unordered(self.findings.graph.edges))]
        frame = self.describe(ends, np.zeros(len(ends), bool))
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

    def to_dag(self, hidden: bool = False) -> "nx.DiGraph":
        """One DAG of the class. The data do not decide the direction that it gives an undirected edge.

        With `hidden`, it also has the hidden causes, as nodes with `hidden=True`.
        """
        import networkx as nx

        labels, dag = self.labels, nx.DiGraph()
        dag.add_nodes_from(labels)
        dag.add_edges_from((labels[a], labels[b]) for a, b in self.places[self.findings.dag].tolist())
        if hidden:
            dag.add_nodes_from(self.hidden_names, hidden=True, observed="no")
            dag.add_edges_from(zip(self.hidden.hidden, self.hidden.column, strict=True))
        return dag

    @cached_property
    def places(self) -> Ints:
        """Where each variable of the findings stands among `columns`."""
        used = [place for place, column in enumerate(self.columns) if not column.reason]
        return np.array(sorted(used, key=lambda place: self.columns[place].name), np.int64)

    def need_whole(self, asker: str) -> None:
        if self.settings.get("around"):
            raise InputError(f"{asker} needs every path between the columns, and this result has only a neighbourhood.")

    def column(self, label: Hashable) -> Column:
        """What became of the column with this label."""
        if self.settings.get("around") and name_of(label) not in self._by_name:
            raise InputError(f"{name_of(label)!r} is not in the neighbourhood that was learned.")
        return self._by_name[known_name(label, self._by_name, "This result")]

    def position(self, label: Hashable) -> int:
        """Where a column stands among the variables of the findings."""
        column = self.column(label)
        if column.reason:
            raise InputError(f"Column {column.name!r} was set aside ({column.reason}), so it has no edges.")
        return [self.columns[place].name for place in self.places].index(column.name)

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.labels, tupleize_cols=False)

    @cached_property
    def _ranks(self) -> Ints:
        return np.argsort(sorted(range(len(self.columns)), key=lambda at: natural_key(self.columns[at].name)))

    def describe(self, ends: Ints, directed: Bools) -> pd.DataFrame:
        """Pairs with their measures, sorted by name and indexed by their place in `ends`."""
        rank = self._ranks
        ranks = rank[self.places[ends]]
        ends = np.where((directed | (ranks[:, 0] < ranks[:, 1]))[:, None], ends, ends[:, ::-1])
        pairs = self.findings.pairs
        found = find(unordered(ends), pairs[["a", "b"]].to_numpy(np.int64))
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
        values = dict(self.findings.values)
        if self.findings.hidden is not None and predicate.casefold() == "confounded":
            a, b = with_reverses(siblings(self.findings.hidden_arcs)).T
            values["Confounded"] = pd.DataFrame({"a": a, "b": b, "value": 1.0})
        if not values:
            raise InputError(f"The method {self.method!r} infers no predicates. matrix() gives its graph.")
        for name, atoms in values.items():
            if name.casefold() == predicate.casefold():
                return atoms
        raise InputError(f"{predicate!r} was not inferred, only {', '.join(values)}.{suggestion(predicate, values)}")

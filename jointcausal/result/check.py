"""Test the independences that a graph implies against a table."""

import math
import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from jointcausal.arrays import Ints
from jointcausal.errors import DataWarning, InputError, check_level, suggestion
from jointcausal.graph.unmeasured import covering_dag
from jointcausal.result.given import checked_dag, unmeasured_nodes
from jointcausal.result.levels import levels
from jointcausal.result.pag import whole_dag
from jointcausal.result.record import Record
from jointcausal.result.violations import violations
from jointcausal.table import Column, Table
from jointcausal.table.columns import categories, known_name, listing, name_of
from jointcausal.table.interventions import intervention_masks
from jointcausal.table.model import Sample
from jointcausal.table.preparing import prepare_experiment
from jointcausal.table.sampling import RowOptions

_SHOWN = 5
_ROWS = ("weights", "groups", "time", "lags", "censored")


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """`violations` has each variable's worst independences that the data reject, the worst of all first:

    a, b, given  a should be independent of b given these, its parents
    p_value      of the test, and `adjusted` for the number of `tests`, by Bonferroni's rule
    curved       whether the dependence is through a curve, a product or the spread, and not a line
    """

    tests: int
    alpha: float
    violations: pd.DataFrame

    @property
    def passed(self) -> bool:
        return self.violations.empty

    @property
    def verdict(self) -> str:
        """In one line."""
        if self.passed:
            return str(self)
        a, b = self.violations.iloc[0, :2]
        more = f", and at {len(self.violations) - 1:,} more" * (len(self.violations) > 1)
        return f"The data contradict the graph at the pair {a} and {b}{more}."

    def __repr__(self) -> str:
        tested = f"{self.tests:,} tests of the independences that the graph implies"
        if not self.tests:
            return "The graph implies no independence that this table can test."
        if self.passed:
            return f"None of {tested} fails at {self.alpha:g}, corrected for their number."
        lines = [f"The data contradict the graph. Of {tested}, the worst failures are:"]
        for a, b, given, _, adjusted, curved in self.violations.head(_SHOWN).itertuples(index=False):
            condition = f" given {', '.join(map(str, given))}" if given else ""
            chance = f"= {adjusted:.1g}" if adjusted > 1e-99 else "< 1e-99"
            lines.append(f"  {a} depends on {b}{condition}{', though not in a line' * curved} (adjusted p {chance})")
        lines.append(
            "That suggests a hidden common cause, or an edge that was missed or forbidden. "
            "Trust the graph less around these columns."
        )
        return "\n".join(lines)


def check_graph(
    graph: Any,
    data: Any = None,
    *,
    alpha: float = 0.05,
    types: Any = None,
    missing: Any = None,
    interventions: Mapping[Hashable, Any] | str | None = None,
    **rows: Any,
) -> Check:
    """Test whether each variable is independent of its non-descendants given its parents.

    `graph` is a result, or a networkx DAG in which a node that is no column is unmeasured. `data` defaults to the
    result's own table; it, `types`, `missing`, `interventions`, `weights`, `groups`, `time`, `lags` and `censored`
    are as for `discover`. A true graph fails with a chance of about `alpha`.
    """
    check_level(alpha)
    if is_result := hasattr(graph, "findings"):
        graph.need_whole("The check")
    if unknown := rows.keys() - set(_ROWS):
        raise InputError(f"There is no option {min(unknown)!r}.{suggestion(min(unknown), _ROWS)}")
    if data is not None:
        kept = {name: graph.settings.get(name) for name in _ROWS} if is_result else {}
        kept = {name: None if name == "weights" and value is True else value for name, value in kept.items()}
        joined = set(map(name_of, [*graph.edges.source, *graph.edges.target] if is_result else checked_dag(graph)))
        options = RowOptions(**kept | rows, honoured=True, is_named=joined.__contains__)
        table, columns, masks, sampling, *_ = prepare_experiment(data, types, missing, interventions, options)
    elif not is_result or graph.table is None:
        raise InputError("check_graph needs data, since this graph does not hold the rows it came from.")
    elif extra := [name for name, value in {"types": types, "missing": missing, **rows}.items() if value is not None]:
        raise InputError(f"{extra[0]} applies only together with data.")
    else:
        table, columns, sampling = graph.table, graph.columns, graph.sampling
        given = graph.interventions if interventions is None else interventions
        named = intervention_masks(given, [column.name for column in columns], table.rows)
        masks = {at: named[name] for at, name in enumerate(table.names) if name in named}
    dag = covering_dag(_by_position(_drawn(graph) if is_result else checked_dag(graph), table, columns), table.size)
    for members in categories(columns, table.names):  # the levels of one category depend on each other
        order = [node for node in nx.topological_sort(dag) if node in members]
        dag.add_edges_from(combinations(order, 2))
    label = {column.name: column.label for column in columns}
    lagged = _lagged(graph, table) if is_result and graph.findings.lagged is not None else None
    tests, found = 0, []
    for level in levels(Sample(table, masks), sampling, dag, lagged):
        count, outcomes = violations(level.sample, level.dag, level.spoken_for)
        names = [label.get(name, name.strip()) for name in level.sample.table.names]
        tests += count
        for log_p, y, x, curved in outcomes:
            given = tuple(names[at] for at in sorted(level.dag.pred[y]) if at < table.size or "(lag" in names[at])
            found += [(log_p, y, x, curved, (names[y], names[x], given))] * (not math.isnan(log_p))
    worst: dict[frozenset[int], tuple[Any, ...]] = {}
    for log_p, y, x, curved, shown in sorted(found, key=lambda outcome: outcome[:4]):
        if log_p < math.log(alpha / tests):
            worst.setdefault(frozenset((x, y)), (*shown, math.exp(log_p), math.exp(log_p) * tests, curved))
    return Check(
        tests, alpha, pd.DataFrame(list(worst.values()), columns=["a", "b", "given", "p_value", "adjusted", "curved"])
    )


def _lagged(result: Any, table: Table) -> Ints:
    position = {name: at for at, name in enumerate(table.names)}
    arcs = ((name_of(a), name_of(b), lag) for a, b, lag, *_ in result.lagged.itertuples(index=False))
    found = [(position[a], position[b], lag) for a, b, lag in arcs if a in position and b in position]
    return np.array(found, np.int64).reshape(-1, 3)


def _drawn(result: Record) -> nx.DiGraph:
    dag, labels = whole_dag(result), [result.columns[place].label for place in result.places]
    nx.set_node_attributes(dag, dict.fromkeys(range(len(labels), len(dag)), True), "hidden")
    return nx.relabel_nodes(dag, {at: labels[at] if at < len(labels) else object() for at in dag})


def _by_position(dag: nx.DiGraph, table: Table, columns: Sequence[Column]) -> nx.DiGraph:
    """Unmeasured nodes get the numbers after the variables'."""
    by_name, marked = {column.name: column for column in columns}, unmeasured_nodes(dag)
    absent = [node for node in dag if node not in marked and name_of(node) not in by_name]
    unused = by_name.keys() - set(map(name_of, dag))
    for node in absent:
        if suggestion(name_of(node), unused) or len(unused) == len(by_name):  # a slip, not a hidden cause
            known_name(node, by_name, "graph")
    if absent:
        message = f"Not in the table, and so taken as unmeasured: {listing(repr(name_of(node)) for node in absent)}."
        warnings.warn(message, DataWarning, stacklevel=3)
    hidden = {node: at for at, node in enumerate([node for node in dag if node in marked] + absent, table.size)}
    position = {name: at for at, name in enumerate(table.names)}
    found = nx.DiGraph()
    names = {node: name_of(node) for node in dag if node not in hidden}
    for node, name in names.items():
        if name in position:
            found.add_node(position[name])
        elif dag.degree[node] and by_name[name].reason != "constant":
            raise InputError(f"The graph has edges at {name!r}, which was set aside ({by_name[name].reason}).")
    ends = ([hidden[node] if node in hidden else position.get(names[node]) for node in arc] for arc in dag.edges())
    found.add_edges_from(arc for arc in ends if None not in arc)
    return found

"""Test the independences that a graph implies against a table."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import InputError, check_level
from jointcausal.independence.choice import independence_test
from jointcausal.independence.tails import log_chi2_tail
from jointcausal.stats.logistic import fit_logistic
from jointcausal.stats.moments import blocks, embed
from jointcausal.table import Column, Table, prepare
from jointcausal.table.columns import known_name
from jointcausal.table.interventions import intervention_masks

_PER_VARIABLE, _SHOWN = 10, 5
_MOST_SQUARES = 2000  # continuous columns; with more, their squares would take gigabytes


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """`violations` has each variable's worst independences that the data reject, the worst of all first:

    a, b, given  a should be independent of b given these, its parents
    p_value      of the test, and `adjusted` for the number of `tests`, by Bonferroni's rule
    curved       whether the dependence is on the square of b
    """

    tests: int
    alpha: float
    violations: pd.DataFrame

    @property
    def passed(self) -> bool:
        return self.violations.empty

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
            lines.append(f"  {a} depends on {'the square of ' * curved}{b}{condition} (adjusted p {chance})")
        lines.append(
            "That suggests a hidden common cause, a relation that is not linear, or an edge that was missed "
            "or forbidden. Trust the graph less around these columns."
        )
        return "\n".join(lines)


def check_graph(
    graph: Any,
    data: Any = None,
    *,
    alpha: float = 0.05,
    types: Any = None,
    interventions: Mapping[Hashable, Any] | None = None,
) -> Check:
    """Test whether each variable is independent of its non-descendants given its parents.

    `graph` is a result or a networkx DAG. `data` defaults to the result's own table; it, `types` and
    `interventions` are as for `discover`. A true graph fails with a chance of about `alpha`.
    """
    check_level(alpha)
    is_result = hasattr(graph, "findings")
    if data is not None:
        table, columns = prepare(data, types)
    elif not is_result or graph.table is None:
        raise InputError("check_graph needs data, since this graph does not hold the rows it came from.")
    elif types is not None:
        raise InputError("types applies only together with data.")
    else:
        table, columns = graph.table, graph.columns
        interventions = graph.interventions if interventions is None else interventions
    masks = intervention_masks(interventions, data, table, columns)
    dag = _by_position(graph.to_dag() if is_result else graph, table, columns)
    tests, failures = _failures(table, dag, masks, alpha)

    label = {column.name: column.label for column in columns}
    labels = [label[name] for name in table.names]
    rows = [
        (labels[y], labels[x], tuple(labels[at] for at in sorted(dag.pred[y])), p, p * tests, curved)
        for log_p, y, x, curved in failures
        for p in [math.exp(log_p)]
    ]
    return Check(tests, alpha, pd.DataFrame(rows, columns=["a", "b", "given", "p_value", "adjusted", "curved"]))


def _by_position(dag: Any, table: Table, columns: Sequence[Column]) -> nx.DiGraph:
    if not isinstance(dag, nx.DiGraph) or not nx.is_directed_acyclic_graph(dag):
        raise InputError("graph must be a result or a networkx DiGraph without a cycle.")
    by_name = {column.name: column for column in columns}
    position = {name: at for at, name in enumerate(table.names)}
    found = nx.DiGraph()
    names = {node: known_name(node, by_name, "graph") for node in dag}
    for node, name in names.items():
        if name in position:
            found.add_node(position[name])
        elif dag.degree[node] and by_name[name].reason != "constant":
            raise InputError(f"The graph has edges at {name!r}, which was set aside ({by_name[name].reason}).")
    ends = ([position.get(names[node]) for node in arc] for arc in dag.edges())
    found.add_edges_from(arc for arc in ends if None not in arc)
    return found


def _failures(
    table: Table, dag: nx.DiGraph, masks: Mapping[int, Any], alpha: float
) -> tuple[int, list[tuple[float, int, int, bool]]]:
    """The number of tests, and (log p, variable, other, curved) for the worst of each pair that fails."""
    wide, source = _widened(table, masks)
    test, in_graph = independence_test(wide), np.isin(np.arange(table.size), list(dag))
    suspects, tests = [], 0
    for y in sorted(dag):
        parents = list(dag.pred[y])
        free = in_graph.copy()
        free[[y, *parents, *nx.descendants(dag, y)]] = False
        for end, first in (table.size, 0), (wide.size, table.size):
            others = first + np.flatnonzero(free[source[first:end]])
            given = np.flatnonzero(np.isin(source[:end], parents))
            queries = np.empty((len(others), 2 + len(given)), np.int32)
            queries[:, 0], queries[:, 1], queries[:, 2:] = y, others, given
            logs = test.run(queries).log_p
            tests += int(np.count_nonzero(~np.isnan(logs)))
            worst = np.argsort(logs)[:_PER_VARIABLE]
            suspects += [(float(logs[at]), y, int(others[at]), given) for at in worst if logs[at] < 0]

    limit = math.log(alpha / max(tests, 1))
    failures: dict[frozenset[int], tuple[float, int, int, bool]] = {}
    for log_p, y, x, given in suspects:
        # The covariance test takes chances to be linear, and so rejects true graphs of a discrete variable.
        if log_p < limit and table.levels[y] and not table.levels.all():
            log_p = max(log_p, _multinomial_log_p(wide, y, x, given))
        failure = log_p, y, int(source[x]), x >= table.size
        if log_p < limit:
            pair = frozenset(failure[1:3])
            failures[pair] = min(failure, failures.get(pair, failure))
    return tests, sorted(failures.values())


def _widened(table: Table, masks: Mapping[int, Any]) -> tuple[Table, Ints]:
    """The table with the squares of its continuous columns, and the variable that each column comes from.

    A cell that was set says nothing of how its variable arises, so it becomes a gap.
    """
    continuous = np.flatnonzero(table.levels == 0)
    source = np.append(np.arange(table.size), continuous if len(continuous) <= _MOST_SQUARES else continuous[:0])
    values = table.values[source]
    for square in values[table.size :]:
        square[:] = np.minimum(square**2, 4)  # so that a few far rows cannot decide a test
        square -= np.nanmean(square)
        square /= max(np.nanstd(square), 1e-3)
    for variable, mask in masks.items():
        values[np.ix_(source == variable, mask)] = np.nan
    return Table(tuple(table.names[at] for at in source), values, table.levels[source]), source


def _multinomial_log_p(table: Table, y: int, x: int, given: Ints) -> float:
    """The likelihood-ratio test of x in the regression of y, and never the other way round."""
    chosen = [y, *given, x]
    values = table.values[chosen]
    values = values.compress(~np.isnan(values).any(axis=0), axis=1)
    part = Table(tuple(table.names[at] for at in chosen), values, table.levels[chosen])
    start, design = blocks(part), embed(part)
    design = design[start[1] - 1 :]
    design[0] = 1
    added = int(start[-1] - start[-2])

    def likelihood(predictors: Floats) -> float:
        weights = np.zeros((start[1], len(predictors)))
        return fit_logistic(predictors, values[0].astype(np.int64), weights, 1e-4, 1e-6)

    return log_chi2_tail(2 * (likelihood(design) - likelihood(design[:-added])), int(start[1]) * added)

"""The independences that a DAG implies and a table denies, judged by each child's fitted family."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import networkx as nx
import numpy as np

from jointcausal.arrays import Bools, Ints
from jointcausal.families.model import Model
from jointcausal.graph.pairs import as_pairs, relatives
from jointcausal.independence.residuals import Residuals
from jointcausal.search.completion import complete
from jointcausal.search.ordering.interplay import suspects
from jointcausal.stats.canonical import canonical
from jointcausal.stats.view import view_of
from jointcausal.table.limits import MIN_ROWS, MOST_PARENTS
from jointcausal.table.model import Sample, Table

_SUSPECTS = 6  # for each child: the others that its family's screen likes best are tested in full


class Violation(NamedTuple):
    log_p: float
    child: int
    other: int
    curved: bool


def violations(sample: Sample[Table], dag: nx.DiGraph, tested: Bools) -> tuple[int, list[Violation]]:
    """The number of tests among the pairs that are to be `tested`, and the outcome of those likeliest to fail.

    Gaps are filled as the DAG would have them.
    """
    table, masks = canonical(sample).sample
    # A hidden cause of many columns leaves them more to hold fixed than a family can take.
    crowded = {child for child, count in dag.in_degree if count > MOST_PARENTS}
    arcs = as_pairs([arc for arc in dag.edges if arc[1] not in crowded])
    model = Model(complete(view_of(table), masks, dag=arcs).view, masks, unit=table.unit)
    parents = relatives(table.size, arcs)[0]
    teams, in_graph = (
        suspects(model, [members.tolist() for members in parents], False),
        np.isin(np.arange(table.size), list(dag)),
    )
    in_graph &= [variable.ends is None for variable in table.variables]  # censoring may go with anything
    found: list[Violation] = []
    tests = 0
    for child in sorted(set(dag) - crowded):
        free = in_graph & tested[child]
        free[[child, *parents[child], *nx.descendants(dag, child)]] = False
        if free.any() and model.scorer.rows[model.scorer.regime[child]] >= MIN_ROWS:
            residuals, others = Residuals(model, child, parents[child].tolist()), np.flatnonzero(free)
            design = model.scorer.design
            bending = np.count_nonzero(design.probes[others] > design.least[others])
            tests += len(others) * (1 + residuals.fit.smooth) + int(bending)
            found += _tests(model, child, parents[child], others, residuals)
            free[parents[child]] = True
            for _, one, other in teams[(teams[:, 0] == child) & free[teams[:, 1:]].all(axis=1)][:2].tolist():
                if strangers := {one, other} - set(parents[child].tolist()):
                    log_p, _ = residuals.test(residuals.functions(one, 1) * residuals.functions(other, 1))
                    found.append(Violation(log_p + math.log(table.size), child, min(strangers), True))
    return tests, found


def _tests(model: Model, child: int, parents: Ints, others: Ints, residuals: Residuals) -> Iterator[Violation]:
    model.score(child, residuals.family, parents, others)
    gains = model.scratch.gains[: len(others)].copy()
    if not np.isfinite(gains).all() or model.suited[child][-1] != residuals.family:  # a table sees no measurement
        model.score(child, model.suited[child][-1], parents, others)
        gains = np.maximum(gains, model.scratch.gains[: len(others)])
    sizes = residuals.cleared(np.abs(residuals.values))
    for other in others[np.argsort(-gains, kind="stable")[:_SUSPECTS]].tolist():
        basis = model.bases[other]
        functions = residuals.functions(other, basis.probes)
        yield Violation(residuals.test(functions[: basis.least])[0], child, other, False)
        if basis.probes > basis.least:
            yield Violation(residuals.test(functions[basis.least :])[0], child, other, True)
        if residuals.fit.smooth:
            yield Violation(residuals.test(functions, sizes)[0], child, other, True)

"""One effect under any set of covariates, from a result's rows with their gaps, groups, steps and weights."""

import math
from collections.abc import Collection

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.errors import InputError
from jointcausal.result.record import Record
from jointcausal.search.completion import without_gaps
from jointcausal.stats.canonical import canonical
from jointcausal.stats.contrast import Contrast, Numbers, Rows, contrast
from jointcausal.stats.grouped import steady_columns
from jointcausal.stats.series import centred, group_means, rhythms, waves
from jointcausal.stats.view import view_of
from jointcausal.table.limits import MIN_ROWS
from jointcausal.table.model import Sample, Table

_FILLINGS, _FEW_GAPS, _MOST_FILLED = 8, 0.02, 25  # the last is in columns


class Adjusted:
    """`used` are all the covariates that will be asked for."""

    def __init__(self, result: Record, treatment: int, outcome: int, used: Collection[int]) -> None:
        table, sampling = result.table, result.sampling
        assert table is not None
        self._result, self._ends = result, (treatment, outcome)
        # The columns next to those that are used say most about their gaps.
        dag = result.findings.dag
        near = set(dag[np.isin(dag, [treatment, outcome, *used]).any(axis=1)].ravel().tolist()) - {treatment, outcome}
        extra = sorted(near - set(used))[: max(_MOST_FILLED - len(used), 0) * table.has_gaps]
        self._columns = [*sorted(used), *extra, treatment, outcome]
        part = table.select(self._columns)
        self._rows = canonical(Sample(part, {})).rows
        self._tables = [part]
        needed = np.isnan(table.values[[treatment, *used]]).any(axis=0)
        if needed.mean() > _FEW_GAPS and sampling.steps is None and part.size <= _MOST_FILLED + 2:
            # Every edge is allowed, so that the draws take no side on the effect.
            dense, view = np.column_stack(np.triu_indices(part.size, 1)), view_of(part)
            self._tables = [without_gaps(view, seed, dag=dense).view.source for seed in range(_FILLINGS)]
        self._seen = ~np.isnan(table.values[outcome])
        self._context = self._in_time(table)
        groups = sampling.groups
        self._among = groups is not None and steady_columns(table.select([treatment, outcome]), groups).any()

    def __call__(self, covariates: Collection[int], at: tuple[float, float]) -> Contrast:
        """Fillings are pooled by Rubin's rules."""
        estimates, errors, curved = np.transpose([self._in(table, covariates, at) for table in self._tables])
        between = estimates.var(ddof=1) * (1 + 3 / len(estimates)) if len(estimates) > 1 else 0.0
        return Contrast(float(estimates.mean()), math.sqrt(np.mean(errors**2) + between), bool(curved.any()))

    def _in(self, table: Table, covariates: Collection[int], at: tuple[float, float]) -> Contrast:
        result, sampling = self._result, self._result.sampling
        places = [self._columns.index(column) for column in (*self._ends, *sorted(covariates))]
        columns = [Numbers(table.numbers(place), not table.variables[place].ordered) for place in places]
        columns += [] if self._among else self._context
        kept = self._seen & ~np.any([np.isnan(column.values) for column in columns], axis=0)
        # Where another column was set, the treatment's paths may have been cut.
        free = {table.names[place] for place in (places[0], *places[2:])}
        for name, mask in (result.interventions or {}).items():
            kept &= name in free or ~mask
        rows = self._rows[kept[self._rows]]
        if len(rows) < MIN_ROWS:
            raise InputError(f"Fewer than {MIN_ROWS} rows have the treatment, the outcome and what to adjust for.")
        weights = np.ones(len(rows)) if sampling.weights is None else sampling.weights[rows]
        clusters = sampling.units(table.rows, int(result.report.get("lags", 0)))[rows]
        strata = None if sampling.groups is None or self._among else sampling.groups[rows]
        treatment, outcome, *others = (column._replace(values=column.values[rows]) for column in columns)
        if self._among and sampling.groups is not None:
            groups = np.unique(sampling.groups[rows], return_inverse=True)[1]
            treatment, *others = (_by_group(column, groups) for column in (treatment, *others))
            weights, clusters = weights / np.bincount(groups)[groups], groups
        variable = table.variables[places[1]]
        response = outcome.values if variable.ordered else outcome.values == variable.points[1]
        hazards = None if variable.ends is None else variable.hazards(outcome.values)
        return contrast(response * 1.0, treatment, at, others, Rows(weights, clusters, strata), hazards)

    def _in_time(self, table: Table) -> list[Numbers]:
        """The earlier steps that act on either end, the trend and the rhythms."""
        sampling, findings = self._result.sampling, self._result.findings
        if sampling.steps is None or findings.lagged is None:
            return []
        found, causes = [], findings.lagged[findings.lagged.b.isin(self._ends)]
        for column, lag in sorted(set(zip(causes.a, causes.lag, strict=True))):
            earlier = sampling.earlier(lag)
            values = np.where(earlier >= 0, table.numbers(column)[earlier], np.nan)
            found.append(Numbers(values, not table.variables[column].ordered))
        if np.isin(self._ends, findings.timed).any():
            ends = centred(table.values[list(self._ends)], None)
            found += [
                Numbers(row) for row in np.vstack([sampling.steps, waves(rhythms(ends, sampling), sampling.steps)])
            ]
        return found


def _by_group(column: Numbers, groups: Ints) -> Numbers:
    means: Floats = group_means(column.values[None], groups)[0, groups]
    return column if column.nominal else column._replace(values=means)

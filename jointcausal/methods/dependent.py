"""Running the default method on rows that belong together, or follow one another.

Columns that are steady within groups get their edges from a table with one row a group. The others get theirs from
the unrolled table, in which the former edges are fixed.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from jointcausal.arrays import Bools, Ints
from jointcausal.errors import DataWarning
from jointcausal.graph import MarkedGraph
from jointcausal.graph.pairs import find, unordered
from jointcausal.knowledge import Constraints
from jointcausal.knowledge.roles import Role
from jointcausal.methods.mediated import without_mediated
from jointcausal.problem import Findings, Problem
from jointcausal.stats.grouped import between, steady_columns
from jointcausal.stats.unrolling import Unrolled, in_order, unroll
from jointcausal.table.columns import listing
from jointcausal.table.limits import MIN_ROWS
from jointcausal.table.model import Sample
from jointcausal.table.sampling import Sampling

Method = Callable[[Problem], Findings]


def run_dependent(method: Method, problem: Problem) -> Findings:
    sampling, table = problem.sampling, problem.table
    if sampling.is_plain:
        return method(problem)
    sample, sampling = in_order(Sample(table, problem.interventions), sampling)
    steady, upper = np.zeros(table.size, np.bool_), None
    if sampling.groups is not None and (steady := steady_columns(sample.table, sampling.groups)).any():
        upper = _among_groups(method, problem, *between(sample, sampling, steady), steady)
        if upper and steady.all():
            return upper
    settled = _touching(upper.dag, steady) if upper else _touching(problem.constraints.required, steady)
    unrolled = unroll(sample, sampling, steady, problem.seed)
    roles, columns, _ = np.array(unrolled.sources, np.int64).T
    longer = replace(
        problem,
        table=unrolled.sample.table,
        interventions=unrolled.sample.interventions,
        constraints=_constraints(problem.constraints, unrolled, settled),
        origins=np.where(roles == Role.PAST, columns, -1),
    )
    found = _rolled_up(method(longer), unrolled, table.size)
    if not upper or sampling.groups is None:
        return found
    found = _merged(found, upper, steady)
    # A hard rule may need any edge, and lagged causes would spoil the slopes.
    if unrolled.lags or problem.rules or problem.extra_rules:
        return found
    return without_mediated(found, sample.table, sampling.groups, steady, problem.constraints.required)


def _among_groups(
    method: Method, problem: Problem, sample: Sample, sampling: Sampling, steady: Bools
) -> Findings | None:
    if sample.table.rows >= MIN_ROWS:
        small = replace(problem, table=sample.table, interventions=sample.interventions, sampling=sampling)
        return run_dependent(method, replace(small, timeless=True))
    names = listing(repr(name) for name, flag in zip(problem.table.names, steady, strict=True) if flag)
    message = f"The same within each of only {sample.table.rows} groups, and so left without edges: {names}."
    warnings.warn(message, DataWarning, stacklevel=5)
    return None


def _touching(arcs: Ints, steady: Bools) -> Ints:
    return arcs[steady[arcs].any(axis=1)]


def _constraints(known: Constraints, unrolled: Unrolled, settled: Ints) -> Constraints:
    """What may not cause a column may not do so from an earlier step either."""
    (roles, columns, lags), size = np.array(unrolled.sources, np.int64).T, len(known.tiers)
    steady, pasts = roles == Role.STEADY, np.flatnonzero(roles == Role.PAST)
    forbidden = np.pad(known.forbidden, (0, len(roles) - size))
    forbidden[pasts, :size] = known.forbidden[columns[pasts]]
    forbidden[:, size:] = forbidden[steady] = forbidden[:, steady] = True
    forbidden[tuple(settled.T)] = False
    np.fill_diagonal(forbidden, False)
    rates = np.flatnonzero((roles == Role.GROUP) & (lags == 0))
    own = known.required[~steady[known.required].any(axis=1)]
    return Constraints(
        forbidden,
        np.vstack([own, settled, np.column_stack([rates, columns[rates]])]),
        np.append(known.tiers, np.full(len(roles) - size, -1)),
        known.untestable,
        np.union1d(known.unconfounded, np.flatnonzero(roles)),
        roles,
        known.inherent,
    )


def _rolled_up(found: Findings, unrolled: Unrolled, size: int) -> Findings:
    """With the further variables' arcs as lagged edges, or as the mere fact that time or the group acts."""
    (roles, columns, lags), effects = np.array(unrolled.sources, np.int64).T, found.effects
    assert effects is not None and found.tests is not None and found.pulls is not None and found.hidden is not None

    def among_columns(frame: pd.DataFrame) -> pd.DataFrame:
        return frame[(frame.a < size) & (frame.b < size)].reset_index(drop=True)

    past = effects[roles[effects.a.to_numpy(np.int64)] == Role.PAST]
    arcs = past[["a", "b"]].to_numpy(np.int64)
    sure = found.pairs.confidence.to_numpy()[find(unordered(arcs), found.pairs[["a", "b"]].to_numpy(np.int64))]
    lagged = {"a": columns[arcs[:, 0]], "b": arcs[:, 1], "lag": lags[arcs[:, 0]], "confidence": sure}
    timed = np.unique(found.dag[roles[found.dag[:, 0]] == Role.CLOCK, 1])
    grouped = np.flatnonzero(roles == Role.OWN) if unrolled.grouped else timed[:0]
    tests, effects = among_columns(found.tests), among_columns(effects)
    return Findings(
        found.graph.part(found.graph.edges.max(axis=1, initial=0) < size, size),
        found.dag[found.dag[:, 0] < size],
        among_columns(found.pairs),
        tests[[max(given, default=0) < size for given in tests.given]].reset_index(drop=True) if len(tests) else tests,
        among_columns(found.pulls),
        {name: among_columns(atoms) for name, atoms in found.values.items()},
        {**found.report, "rows": len(np.unique(unrolled.rows)), "lags": unrolled.lags},
        effects.assign(partner=effects.partner.where(effects.partner < size, -1)),
        found.portraits[:size],
        hidden=found.hidden.assign(a=found.hidden.a - len(roles) + size),
        lagged=pd.DataFrame({**lagged, "strength": past.strength.to_numpy(float)}),
        timed=timed,
        grouped=grouped,
        draws=None if found.draws is None else among_columns(found.draws),
        objections=found.objections,
        weighed=found.weighed,
    )


def _merged(lower: Findings, upper: Findings, steady: Bools) -> Findings:
    """What concerns a steady column comes from the groups, and the rest from the rows within them."""

    def both(one: pd.DataFrame | None, other: pd.DataFrame | None) -> pd.DataFrame:
        assert one is not None and other is not None
        low, high = (steady[frame[["a", "b"]].to_numpy(np.int64)].any(axis=1) for frame in (one, other))
        frames = [one[~low], other[high]]
        return pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)

    size = len(steady)
    graphs = [
        found.graph.part(steady[found.graph.edges].any(axis=1) == side, size)
        for found, side in ((lower, False), (upper, True))
    ]
    assert lower.hidden is not None and upper.hidden is not None
    causes = upper.hidden[upper.hidden.a.isin(upper.hidden.a[steady[upper.hidden_arcs[:, 1]]])]
    numbers = size + lower.hidden.a.nunique() + np.unique(causes.a, return_inverse=True)[1]
    return replace(
        lower,
        graph=MarkedGraph(
            size, *(np.vstack([getattr(g, part) for g in graphs]) for part in ("edges", "marks", "reasons"))
        ),
        pairs=both(lower.pairs, upper.pairs),
        tests=both(lower.tests, upper.tests),
        pulls=both(lower.pulls, upper.pulls),
        values={name: both(atoms, upper.values[name]) for name, atoms in lower.values.items()},
        effects=both(lower.effects, upper.effects),
        draws=both(lower.draws, upper.draws),
        objections=lower.objections
        if upper.objections is None
        else both(upper.objections[:0] if lower.objections is None else lower.objections, upper.objections),
        portraits=[(upper if flag else lower).portraits[at] for at, flag in enumerate(steady)],
        hidden=pd.concat([lower.hidden, causes.assign(a=numbers)], ignore_index=True) if len(causes) else lower.hidden,
    )

"""Learning only the neighbourhood of some columns: their causes, their effects, and those effects' other causes.

The method runs on the columns within about two steps. The outer ones are there to explain the inner, and go after.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from jointcausal.arrays import Ints
from jointcausal.errors import InputError
from jointcausal.graph import MarkedGraph
from jointcausal.problem import NEAR_MISS, Findings, Problem
from jointcausal.stats.nearby import nearby
from jointcausal.table.columns import EVENT, GROUPS, TIME, WEIGHTS, Column, categories, name_of

Columns = tuple[Column, ...]
_FEW = 60  # columns; with no more, choosing among them would save nothing


def near(problem: Problem, columns: Columns, centres: Sequence[str]) -> tuple[Problem, Columns]:
    """The part of a problem that is needed for the edges at and beside the `centres`."""
    if problem.sampling.steps is not None:
        raise InputError("around cannot be used with rows in time. Select the columns yourself, or pass time=False.")
    table, required = problem.table, problem.constraints.required
    if table.size <= _FEW:
        return problem, columns
    problem.progress("finding the columns nearby")
    named, own = set(centres), _positions(problem, centres)
    for facts in problem.facts.values():
        rows = ([*map(name_of, row)] for row in [facts.columns, *facts.to_numpy()])
        named.update(name for row in rows if not set(centres).isdisjoint(row) for name in row)
    stated = np.append(_positions(problem, named), required[np.isin(required, own).any(axis=1)])
    kept = np.union1d(nearby(table, own), stated)
    return _part(problem, columns, np.union1d(kept, [0, 1]) if len(kept) < 2 else kept)[:2]


def trimmed(
    problem: Problem, columns: Columns, found: Findings, centres: Sequence[str]
) -> tuple[Problem, Columns, Findings]:
    own, edges = _positions(problem, centres), found.graph.edges
    rivals = found.pairs[found.pairs.confidence >= NEAR_MISS][["a", "b"]].to_numpy(np.int64)
    joined, arrows = np.vstack([edges, rivals]), edges[found.graph.directed]
    effects = arrows[np.isin(arrows[:, 0], own), 1]
    beside = joined[np.isin(joined, own).any(axis=1)].ravel(), arrows[np.isin(arrows[:, 1], effects), 0]
    problem, columns, owner = _part(problem, columns, np.unique(np.concatenate([own, *beside])))
    return problem, columns, _among(found, owner, own)


def _positions(problem: Problem, names: Sequence[str] | set[str]) -> Ints:
    return np.flatnonzero(pd.Index(problem.table.names).isin(names))


def _part(problem: Problem, columns: Columns, wanted: Ints) -> tuple[Problem, Columns, Ints]:
    """And the new position of each variable, or -1. A category stays whole, and a computed column keeps its inputs."""
    table, inputs = problem.table, {column.name: column.inputs for column in columns}
    names, sets = [table.names[at] for at in wanted], categories(columns, table.names)
    for name in names:
        names += [other for other in inputs[name] if other not in names]
    kept = _positions(problem, names)
    kept = np.unique(np.concatenate([kept, *(members for members in sets if np.isin(members, kept).any())]))
    owner = np.full(table.size, -1)
    owner[kept] = np.arange(len(kept))
    outside = {table.names[at] for at in np.flatnonzero(owner < 0)}
    moral = None if problem.moral_graph is None else owner[problem.moral_graph]
    part = replace(
        problem,
        table=table.select(kept.tolist()),
        constraints=problem.constraints.among(kept, owner),
        interventions={int(owner[at]): mask for at, mask in problem.interventions.items() if owner[at] >= 0},
        moral_graph=None if moral is None else moral[(moral >= 0).all(axis=1)],
        set_aside=(*problem.set_aside, *sorted(outside)),
        passed_over=problem.passed_over + len(outside),
    )
    roles = GROUPS, TIME, WEIGHTS, EVENT
    return part, tuple(c for c in columns if c.name in part.table.names or c.reason.startswith(roles)), owner


def _among(found: Findings, owner: Ints, centres: Ints) -> Findings:
    """A hidden cause that acts on no centre may be a column that was passed over, so it goes too."""
    size = int(owner.max()) + 1

    def moved(frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.assign(a=owner[frame.a.to_numpy(np.int64)], b=owner[frame.b.to_numpy(np.int64)])
        return frame[(frame.a >= 0) & (frame.b >= 0)].reset_index(drop=True)

    assert found.tests is not None and found.effects is not None and found.hidden is not None
    tests, effects, graph = moved(found.tests), moved(found.effects), found.graph
    tests["given"] = pd.Series([tuple(owner[list(given)].tolist()) for given in tests.given], dtype=object)
    hidden = found.hidden.assign(b=owner[found.hidden_arcs[:, 1]]).query("b >= 0")
    hidden = hidden[hidden.duplicated("a", keep=False) & hidden.a.isin(hidden.a[hidden.b.isin(owner[centres])])]
    inside, dag = (owner[graph.edges] >= 0).all(axis=1), owner[found.dag]
    others: dict[str, pd.DataFrame | None] = {name: vars(found)[name] for name in ("pulls", "draws", "objections")}
    return replace(
        found,
        graph=MarkedGraph(size, owner[graph.edges[inside]], graph.marks[inside], graph.reasons[inside]),
        dag=dag[(dag >= 0).all(axis=1)],
        pairs=moved(found.pairs),
        tests=tests[np.array([-1 not in given for given in tests.given], np.bool_)].reset_index(drop=True),
        values={name: moved(atoms) for name, atoms in found.values.items()},
        effects=effects.assign(partner=np.append(owner, -1)[effects.partner.to_numpy(np.int64)]),
        portraits=[found.portraits[at] for at in np.flatnonzero(owner >= 0).tolist()],
        hidden=hidden.assign(a=size + np.unique(hidden.a, return_inverse=True)[1]).reset_index(drop=True),
        grouped=owner[found.grouped][owner[found.grouped] >= 0],
        **{name: None if frame is None else moved(frame) for name, frame in others.items()},  # type: ignore[arg-type]
    )

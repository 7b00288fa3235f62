"""Running any method on variables that follow from the data alone, and not from how the columns are named or coded.

They stand in an order of their own, so that no draw or tie depends on a name. The 0/1 columns of a category are one
variable: left apart, they would pass for independent causes that collide at each of their neighbours.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.graph import MarkedGraph
from jointcausal.graph.pairs import distinct_pairs
from jointcausal.problem import Findings, Problem
from jointcausal.psl.program import pointers, select_rows
from jointcausal.stats.canonical import column_order
from jointcausal.table import Column
from jointcausal.table.columns import DISCRETE, categories, name_of
from jointcausal.table.model import Variable

_OTHER_WAY = {"forward": "backward", "backward": "forward"}


def run_recast(method: Callable[[Problem], Findings], problem: Problem, columns: Sequence[Column]) -> Findings:
    table, old = problem.table, problem.constraints
    sets = [members for members in categories(columns, table.names) if _are_alike(problem, members)]
    sets = sets if table.size - sum(len(members) - 1 for members in sets) >= 2 else []
    leader = np.arange(table.size)
    for members in sets:
        leader[members] = members[0]
    kept = np.unique(leader)
    small = table.select(kept.tolist()) if sets else table
    variables = list(small.variables)
    for members in sets:
        at = kept.searchsorted(members[0])
        small.values[at], variables[at] = _levels(table.values[members])
    order = column_order(small := replace(small, variables=tuple(variables)))
    kept, owner = kept[order], np.argsort(order)[kept.searchsorted(leader)]
    recast = replace(
        problem,
        table=small.select(order.tolist()),
        constraints=old.among(kept, owner),
        interventions={int(owner[at]): mask for at, mask in problem.interventions.items()},
        moral_graph=None if problem.moral_graph is None else distinct_pairs(owner[problem.moral_graph]),
    )
    found = method(recast)
    return _restored(replace(found, portraits=found.portraits or recast.plain_portraits()), owner, kept)


def _are_alike(problem: Problem, members: list[int]) -> bool:
    """Whether nothing that the user said tells the columns apart, or needs them as they are."""
    constraints, names = problem.constraints, {problem.table.names[at] for at in members}
    if problem.test is not None or problem.moral_graph is not None or np.isin(constraints.required, members).any():
        return False
    texts = [rules.text for rules in (problem.rules, problem.extra_rules) if rules]
    if any(f"{quote}{name}{quote}" in text for name in names for quote in "'\"" for text in texts):
        return False
    for facts in problem.facts.values():
        if not names.isdisjoint(map(name_of, [*facts.columns, *facts.to_numpy().ravel()])):
            return False
    sides = (np.delete(side[members], members, axis=1) for side in (constraints.forbidden, constraints.forbidden.T))
    return all((side == side[0]).all() for side in sides)


def _levels(switches: Floats) -> tuple[Floats, Variable]:
    on = switches == 1
    codes = np.where(on.any(axis=0), on.argmax(axis=0) + 1, switches.sum(axis=0))
    seen = ~np.isnan(codes)
    points, codes[seen] = np.unique(codes[seen], return_inverse=True)
    return codes, Variable((DISCRETE,), points)


def _restored(found: Findings, owner: Ints, kept: Ints) -> Findings:
    """`owner` is the variable of each column. Each 0/1 column of a category gets all of its edges."""
    members, first = np.argsort(owner, kind="stable"), pointers(np.bincount(owner))
    lists = [part.tolist() for part in np.split(members, first[1:-1])]

    def copies(arcs: Ints) -> tuple[Ints, Ints]:
        """Among the columns, and the place of the arc that each comes from."""
        source = np.arange(len(arcs))
        for end in 0, 1:
            ends, chosen = select_rows(first, arcs[:, end])
            arcs, source = arcs.repeat(np.diff(ends), axis=0), source.repeat(np.diff(ends))
            arcs[:, end] = members[chosen]
        return arcs, source

    def spread(frame: pd.DataFrame) -> pd.DataFrame:
        arcs, source = copies(np.column_stack([frame.a, frame.b]).astype(np.int64))
        cells = {name: column.to_numpy()[source] for name, column in frame.items()}
        return pd.DataFrame(cells | {"a": arcs[:, 0], "b": arcs[:, 1]}, copy=False)

    def spread_pairs(frame: pd.DataFrame) -> pd.DataFrame:
        frame = spread(frame)
        turned = (frame.a > frame.b).to_numpy()
        cells = {name: column.to_numpy() for name, column in frame.items()}
        swapped = {name: cells[other] for name, other in {"a": "b", "b": "a", **_OTHER_WAY}.items() if name in cells}
        if "atom" in cells:
            swapped["atom"] = np.array([_OTHER_WAY.get(atom, atom) for atom in cells["atom"]], object)
        cells |= {name: np.where(turned, other, cells[name]) for name, other in swapped.items()}
        if "given" in cells:
            named = cache(lambda given: tuple(sorted(at for one in given for at in lists[one])))
            cells["given"] = np.fromiter(map(named, cells["given"]), object, len(turned))
        order = np.lexsort((cells["b"], cells["a"]))
        return pd.DataFrame({name: column[order] for name, column in cells.items()}, copy=False)

    def spread_graph(graph: MarkedGraph) -> MarkedGraph:
        edges, source = copies(graph.edges)
        return MarkedGraph(len(owner), edges, graph.marks[source], graph.reasons[source])

    def spread_hidden(frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.assign(a=frame.a + len(owner) - len(kept), b=frame.b.map(lists.__getitem__))
        frame["strength"] = frame.strength.where(frame.b.map(len) == 1)
        return frame.explode("b", ignore_index=True).astype({"b": np.int64})

    effects = found.effects
    if effects is not None:
        effects = spread(effects).assign(partner=lambda frame: np.append(kept, -1)[frame.partner.to_numpy(np.int64)])
        shared = (np.bincount(owner)[owner] > 1)[effects[["a", "b"]].to_numpy(np.int64)].any(axis=1)
        if shared.any():
            effects.loc[shared, ["strength", "form"]] = np.nan, ""  # they were the whole category's

    def unless_none(change: Callable[[pd.DataFrame], pd.DataFrame], frame: pd.DataFrame | None) -> pd.DataFrame | None:
        return None if frame is None else change(frame)

    return replace(
        found,
        graph=spread_graph(found.graph),
        dag=copies(found.dag)[0],
        pairs=spread_pairs(found.pairs),
        tests=unless_none(spread_pairs, found.tests),
        pulls=unless_none(spread_pairs, found.pulls),
        values={name: spread(atoms) for name, atoms in found.values.items()},
        effects=effects,
        portraits=[found.portraits[at] for at in owner],
        pag=found.pag and spread_graph(found.pag),
        hidden=spread_hidden(found.hidden) if found.hidden is not None and len(found.hidden) else found.hidden,
        lagged=unless_none(spread, found.lagged),
        timed=np.flatnonzero(np.isin(owner, found.timed)),
        grouped=np.flatnonzero(np.isin(owner, found.grouped)),
        draws=unless_none(spread, found.draws),
        objections=unless_none(spread, found.objections),
    )

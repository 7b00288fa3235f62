"""Running any method with the 0/1 columns of each category folded into one variable."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats, Ints
from jointcausal.graph import MarkedGraph
from jointcausal.graph.pairs import as_pairs, find
from jointcausal.knowledge import Constraints
from jointcausal.problem import Findings, Problem
from jointcausal.table import Column
from jointcausal.table.columns import DISCRETE, categories, name_of
from jointcausal.table.model import Variable

_OTHER_WAY = {"forward": "backward", "backward": "forward"}


def run_folded(method: Callable[[Problem], Findings], problem: Problem, columns: Sequence[Column]) -> Findings:
    """Learn with each category as one variable, and give its edges to all of its 0/1 columns.

    Left apart, they would pass for independent causes that collide at each of their neighbours.
    """
    table = problem.table
    sets = [members for members in categories(columns, table.names) if _are_alike(problem, members)]
    if not sets or table.size - sum(len(members) - 1 for members in sets) < 2:
        return method(problem)
    leader = np.arange(table.size)
    for members in sets:
        leader[members] = members[0]
    kept, owner = np.unique(leader, return_inverse=True)
    small = table.select(kept.tolist())
    variables = list(small.variables)
    for members in sets:
        at = owner[members[0]]
        small.values[at], variables[at] = _levels(table.values[members])
    old = problem.constraints
    untestable = np.unique(np.sort(owner[old.untestable]), axis=0).reshape(-1, 2)
    constraints = Constraints(
        old.forbidden[np.ix_(kept, kept)], owner[old.required], old.tiers[kept], untestable, owner[old.unconfounded]
    )
    folded = replace(
        problem,
        table=replace(small, variables=tuple(variables)),
        constraints=constraints,
        interventions={int(owner[at]): mask for at, mask in problem.interventions.items()},
    )
    return _unfolded(method(folded), owner, kept)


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


def _unfolded(found: Findings, owner: Ints, kept: Ints) -> Findings:
    members: dict[int, list[int]] = defaultdict(list)
    for at, variable in enumerate(owner.tolist()):
        members[variable].append(at)

    def spread(frame: pd.DataFrame) -> pd.DataFrame:
        ends = {end: frame[end].map(members) for end in "ab"}
        return frame.assign(**ends).explode("a").explode("b", ignore_index=True).astype(dict.fromkeys("ab", np.int64))

    def spread_arcs(arcs: Ints) -> Ints:
        return as_pairs(spread(pd.DataFrame(arcs, columns=["a", "b"])).to_numpy())

    def spread_pairs(frame: pd.DataFrame) -> pd.DataFrame:
        frame = spread(frame)
        turned = frame.rename(columns={"a": "b", "b": "a", **_OTHER_WAY})
        if "atom" in frame:
            turned["atom"] = turned.atom.replace(_OTHER_WAY)
        if "given" in frame:
            frame["given"] = turned["given"] = [
                tuple(at for one in given for at in members[one]) for given in frame.given
            ]
        return pd.concat([frame[frame.a < frame.b], turned[frame.a > frame.b]], ignore_index=True)

    def spread_graph(graph: MarkedGraph) -> MarkedGraph:
        edges = spread_arcs(graph.edges)
        source = find(owner[edges], graph.edges)
        return MarkedGraph(len(owner), edges, graph.marks[source], graph.reasons[source])

    def spread_hidden(frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.assign(a=frame.a + len(owner) - len(kept), b=frame.b.map(members))
        frame["strength"] = frame.strength.where(frame.b.map(len) == 1)
        return frame.explode("b", ignore_index=True).astype({"b": np.int64})

    effects = found.effects
    if effects is not None:
        effects = spread(effects).assign(partner=lambda frame: np.append(kept, -1)[frame.partner.to_numpy(np.int64)])
        shared = (np.bincount(owner)[owner] > 1)[effects[["a", "b"]].to_numpy(np.int64)].any(axis=1)
        effects.loc[shared, ["strength", "form"]] = np.nan, ""  # they were the whole category's
    return Findings(
        spread_graph(found.graph),
        spread_arcs(found.dag),
        spread_pairs(found.pairs),
        None if found.tests is None else spread_pairs(found.tests),
        None if found.pulls is None else spread_pairs(found.pulls),
        {name: spread(atoms) for name, atoms in found.values.items()},
        found.report,
        effects,
        [found.portraits[at] for at in owner] if found.portraits else (),
        found.pag and spread_graph(found.pag),
        None if found.hidden is None else spread_hidden(found.hidden),
        None if found.lagged is None else spread(found.lagged),
        *(np.flatnonzero(np.isin(owner, some)) for some in (found.timed, found.grouped)),
    )

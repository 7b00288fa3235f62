"""From inferred values in [0, 1] to a graph that has no cycle, extends to a DAG and meets the hard rules."""

import time
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.errors import InputError
from jointcausal.graph import MarkedGraph, Reason, equivalence_class, orient
from jointcausal.graph.pairs import is_in, keys_of, pairs_of, unordered
from jointcausal.psl import GroundProgram
from jointcausal.reasoning.layout import Roles
from jointcausal.reasoning.program import VIOLATED, CausalProgram

_SHOWN = 5
_ROUNDS, _WORK = 100, 5_000_000  # of a repair: rounds of breaking cycles, and branches times terms in all of them
_ROUGH_GAP = 0.2  # how far from the nearest graph a repair may stop once time is up


def round_graph(
    causal: CausalProgram, values: Floats, adjacent: float | Floats, margin: float
) -> tuple[MarkedGraph, Ints]:
    """The class and one of its DAGs.

    A pair is an edge if Adj exceeds `adjacent`. Where one direction leads the other by over `margin` it is
    taken, the clearest first, unless it closes a cycle. An arc stays directed if the DAG's colliders, the
    knowledge or a user's rule call for it.
    """
    size, constraints = causal.book.problem.table.size, causal.book.problem.constraints
    adj, forward, backward = causal.layout.split(values)
    present, lead = adj > adjacent, (forward - backward).round(4)
    lead[~present | (np.abs(lead) <= margin)] = 0
    # A rule against one direction leaves both at 0, yet it settles the edge.
    state, none = Roles(present, lead > 0, lead < 0).joined(), np.zeros_like(present)
    ahead, back = (
        _user_costs(causal, state, Roles(present, *way).joined()) for way in ((present, none), (none, present))
    )
    lead = np.where(lead == 0, margin * np.tanh(back - ahead).round(4), lead)
    clear = np.flatnonzero(lead)
    arcs = np.where(lead[clear, None] > 0, causal.pairs[clear], causal.pairs[clear, ::-1])
    proposals = np.column_stack([arcs, np.full(len(arcs), -1)])
    knowledge = constraints.forbidden, constraints.required
    dag = orient(size, causal.pairs[present], proposals, np.abs(lead[clear]), *knowledge)[1]

    hard = causal.program.subset(causal.program.hard)
    if (hard.distances(causal.assignment(dag)) > VIOLATED).any():
        dag = repair(causal, hard, dag, values)
    reasons = np.where(held_by_rules(causal, dag), Reason.RULE, 0)
    known = is_in(dag, constraints.required) | constraints.forbidden[dag[:, 1], dag[:, 0]]
    reasons[known] = Reason.KNOWLEDGE
    return equivalence_class(size, dag, reasons), dag


def held_by_rules(causal: CausalProgram, dag: Ints) -> Bools:
    """For each arc, whether reversing it alone would cost more by the user's rules, or break a hard one."""
    state = causal.layout.of_dag(dag)
    turned = state._replace(forward=state.backward, backward=state.forward)
    return is_in(unordered(dag), causal.pairs[_user_costs(causal, state.joined(), turned.joined()) > VIOLATED])


def _user_costs(causal: CausalProgram, state: Floats, changed: Floats) -> Floats:
    """For each pair, how much more the user's rules cost if it alone goes from `state` to `changed`."""
    program, count = causal.program.subset(causal.by_user), len(causal.pairs)
    if not len(program.variable):
        return np.zeros(count)
    level = program.constant + np.bincount(program.owner, program.coefficient * state[program.variable], len(program))
    step = program.coefficient * (changed - state)[program.variable]
    terms = np.column_stack([program.owner, causal.layout.locate(program.variable)[1]])
    cells, cell = np.unique(keys_of(terms), return_inverse=True)
    potential, pair = pairs_of(cells).T
    original = np.flatnonzero(causal.by_user)[potential]
    before, after = (causal.loss(original, level[potential] + shift) for shift in (0, np.bincount(cell, step)))
    return np.bincount(pair, after - before, count).astype(float)


def repair(causal: CausalProgram, hard: GroundProgram, dag: Ints, values: Floats) -> Ints:
    """The DAG that meets the hard rules and is nearest to `dag` and the values, by integer programming.

    The rules must hold even after the deadline, so that only makes it settle for a graph that is less near.
    """
    from scipy import sparse
    from scipy.optimize import Bounds, LinearConstraint, milp

    layout, state = causal.layout, causal.assignment(dag)
    unit = sparse.eye_array(hard.size, format="csr")
    adjacent, forward, backward = (unit[role] for role in layout.split(np.arange(hard.size)))
    rules = sparse.csr_array((hard.coefficient, hard.variable, hard.indptr), (len(hard), hard.size))
    constraints = [
        LinearConstraint(rules, ub=-hard.constant + VIOLATED / 2),
        LinearConstraint(adjacent - forward - backward, 0, 0),  # an edge has one direction
    ]
    cost = (1 - 2 * state) * (1.1 - np.abs(values - state))  # the less sure a value, the cheaper to change
    layout.split(cost).adjacent[:] *= 2  # better to turn an edge round than to lose it
    verdict = "No graph was found that meets"
    branches = _WORK // (rules.nnz + hard.size)
    for _ in range(_ROUNDS):
        left = causal.book.problem.deadline - time.monotonic()
        options = {"node_limit": max(branches, 1)} | ({"time_limit": left} if left > 0 else {"mip_rel_gap": _ROUGH_GAP})
        found = milp(cost, constraints=constraints, integrality=1, bounds=Bounds(0, 1), options=options)
        branches -= found.mip_node_count or 0
        if left > 0 and time.monotonic() > causal.book.problem.deadline:
            continue  # what it had when it was stopped may be the empty graph
        if found.x is None:
            verdict = "No acyclic graph on the candidate pairs can meet" if found.status == 2 else verdict
            break
        chosen = np.flatnonzero(layout.split(found.x).causes > 0.5)
        cycles = _cycles(layout.arcs, chosen)
        if not cycles:
            return layout.arcs[chosen]
        for cycle in cycles:
            row = np.bincount(layout.variables_of(np.array(cycle)), minlength=hard.size)
            constraints.append(LinearConstraint(sparse.csr_array(row[None]), ub=len(cycle) - 1))
    broken = np.flatnonzero(hard.distances(state) > VIOLATED)[:_SHOWN]
    lines = (
        f"  {text}  ({hard.rules[rule].source}, line {hard.rules[rule].line})"
        for text, rule in zip(hard.describe(broken), hard.rule[broken], strict=True)
    )
    raise InputError(f"{verdict} the hard rules. The nearest breaks:\n" + "\n".join(dict.fromkeys(lines)))


def _cycles(arcs: Ints, chosen: Ints) -> list[list[int]]:
    """Some cycles among the chosen arcs, as positions in `arcs`; none only if there are none."""
    left = {(tail, head): arc for arc, (tail, head) in zip(chosen.tolist(), arcs[chosen].tolist(), strict=True)}
    cycles = []
    while True:
        sorter: TopologicalSorter[int] = TopologicalSorter()
        for tail, head in left:
            sorter.add(head, tail)
        try:
            sorter.prepare()
        except CycleError as error:
            cycles.append([left.pop(step) for step in pairwise(error.args[1])])
        else:
            return cycles

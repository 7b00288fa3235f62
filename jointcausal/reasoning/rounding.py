"""From inferred values in [0, 1] to a graph that has no cycle, extends to a DAG and meets the hard rules."""

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.graph import MarkedGraph, Reason, equivalence_class, orient
from jointcausal.graph.pairs import is_in, keys_of, pairs_of, unordered
from jointcausal.reasoning.layout import Roles
from jointcausal.reasoning.program import VIOLATED, CausalProgram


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
        from jointcausal.reasoning.repair import repair  # scipy is slow to import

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

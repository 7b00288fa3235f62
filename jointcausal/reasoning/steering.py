"""Ground rules as the ordering search reads them.

In a DAG, Adj is the sum of its two Causes. A potential over one pair then has just three states and comes to a
bonus for each direction. The others stay potentials, over arcs.
"""

from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.graph.pairs import keys_of, pairs_of
from jointcausal.reasoning.program import CausalProgram
from jointcausal.search.ordering import Potentials
from jointcausal.search.ordering.objective import Rules


class Steering(NamedTuple):
    rules: Rules
    coupled: Bools  # for each potential, whether it ties several pairs together


def steering(causal: CausalProgram, dag: Ints, kept: Bools | None = None) -> Steering:
    """Of all potentials, or of those `kept`."""
    program, layout = causal.program, causal.layout
    owner, arc, coefficient = _over_arcs(causal, kept)
    pair = layout.locate(layout.variables_of(arc))[1]
    first = np.flatnonzero(np.diff(owner, prepend=-1))
    coupled = np.zeros(len(program), np.bool_)
    coupled[owner[pair != np.repeat(pair[first], np.diff(first, append=len(arc)))]] = True

    present = layout.of_dag(dag).causes[arc]
    level = program.constant + np.bincount(owner, coefficient * present, len(program))
    without = np.where(coupled[owner], level[owner] - coefficient * present, program.constant[owner])
    worth = causal.loss(owner, without) - causal.loss(owner, without + coefficient)
    tied, arcs = coupled[owner], layout.arcs
    potentials = Potentials(
        arcs[arc[tied]],
        np.cumsum(coupled)[owner[tied]] - 1,
        coefficient[tied],
        program.constant[coupled].astype(float),
        causal.finite_weights[coupled],
        program.squared[coupled],
        program.hard[coupled],
    )
    bonus, appeal = (np.bincount(arc, part, len(arcs)).astype(float) for part in (worth * ~tied, worth))
    return Steering(Rules(arcs, bonus, appeal, potentials), coupled)


def pulls_at(causal: CausalProgram, state: Floats) -> Floats:
    """For each term, the nats that its potential gives for the atom being 1 and not 0, all else as in `state`.

    For a hard rule that is infinite. Those that hold in every DAG give nothing.
    """
    program = causal.program
    owner, own = program.owner, program.coefficient * state[program.variable]
    without = (program.constant + np.bincount(owner, own, len(program)))[owner] - own
    pull = causal.loss(owner, without) - causal.loss(owner, without + program.coefficient)
    pull[program.hard[owner] & ~causal.by_user[owner]] = 0
    return np.where(program.hard[owner] & (pull != 0), np.copysign(np.inf, pull), pull)


def _over_arcs(causal: CausalProgram, kept: Bools | None) -> tuple[Ints, Ints, Floats]:
    """The terms, sorted by potential, with Adj replaced by its two arcs."""
    program = causal.program
    terms = np.arange(len(program.owner)) if kept is None else np.flatnonzero(kept[program.owner])
    at, arc = causal.layout.arcs_behind(program.variable[terms])
    keys, merged = np.unique(keys_of(np.column_stack([program.owner[terms[at]], arc])), return_inverse=True)
    coefficient = np.bincount(merged, program.coefficient[terms[at]]).astype(float)
    owner, arc = pairs_of(keys[coefficient != 0]).T
    return owner, arc, coefficient[coefficient != 0]

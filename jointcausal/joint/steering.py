"""Ground rules as the ordering search reads them.

In a DAG, Adj is the sum of its two Causes. A potential over one pair then has just three states and comes to a
bonus for each direction. The others stay potentials, over arcs.
"""

from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.joint.program import CausalProgram
from jointcausal.search.ordering import Potentials
from jointcausal.search.ordering.objective import Rules


class Steering(NamedTuple):
    rules: Rules
    coupled: Bools  # for each potential, whether it ties several pairs together


def steering(causal: CausalProgram, dag: Ints, kept: Bools | None = None) -> Steering:
    """Of all potentials, or of those `kept`. Arc i is pair i forward, and arc m + i is it backward."""
    program, count = causal.program, len(causal.pairs)
    owner, arc, coefficient = _over_arcs(causal, kept)
    first = np.flatnonzero(np.diff(owner, prepend=-1))
    coupled = np.zeros(len(program), np.bool_)
    coupled[owner[arc % count != np.repeat(arc[first] % count, np.diff(first, append=len(arc)))]] = True

    present = causal.assignment(dag)[count:][arc]
    level = program.constant + np.bincount(owner, coefficient * present, len(program))
    without = np.where(coupled[owner], level[owner] - coefficient * present, program.constant[owner])
    worth = causal.loss(owner, without) - causal.loss(owner, without + coefficient)
    tied, arcs = coupled[owner], np.vstack([causal.pairs, causal.pairs[:, ::-1]])
    potentials = Potentials(
        arcs[arc[tied]],
        np.cumsum(coupled)[owner[tied]] - 1,
        coefficient[tied],
        program.constant[coupled].astype(float),
        causal.finite_weights[coupled],
        program.squared[coupled],
        program.hard[coupled],
    )
    bonus, appeal = (np.bincount(arc, part, 2 * count).astype(float) for part in (worth * ~tied, worth))
    return Steering(Rules(arcs, bonus, appeal, potentials), coupled)


def pulls_at(causal: CausalProgram, dag: Ints) -> Floats:
    """For each term, the nats that its potential gives for the atom being 1 and not 0, all else as in `dag`.

    For a hard rule that is infinite. Those that hold in every DAG give nothing.
    """
    program, state = causal.program, causal.assignment(dag)
    owner, own = program.owner, program.coefficient * state[program.variable]
    without = (program.constant + np.bincount(owner, own, len(program)))[owner] - own
    pull = causal.loss(owner, without) - causal.loss(owner, without + program.coefficient)
    pull[program.hard[owner] & ~causal.by_user[owner]] = 0
    return np.where(program.hard[owner] & (pull != 0), np.copysign(np.inf, pull), pull)


def _over_arcs(causal: CausalProgram, kept: Bools | None) -> tuple[Ints, Ints, Floats]:
    """The terms, sorted by potential, with Adj replaced by its two arcs."""
    program, count = causal.program, len(causal.pairs)
    terms = np.arange(len(program.owner)) if kept is None else np.flatnonzero(kept[program.owner])
    variable = program.variable[terms].astype(np.int64)
    adjacent = variable < count
    terms = np.append(terms, terms[adjacent])
    arc = np.append(np.where(adjacent, variable, variable - count), variable[adjacent] + count)
    keys, merged = np.unique(program.owner[terms] * 2 * count + arc, return_inverse=True)
    coefficient = np.bincount(merged, program.coefficient[terms]).astype(float)
    owner, arc = np.divmod(keys[coefficient != 0], max(2 * count, 1))
    return owner, arc, coefficient[coefficient != 0]

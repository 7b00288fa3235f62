"""What is certain of columns that were computed from others, or stand for the levels of one category."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jointcausal.graph.pairs import descendants, distinct, relatives
from jointcausal.knowledge.constraints import Constraints
from jointcausal.table import Column, Table
from jointcausal.table.columns import categories


def with_derived(constraints: Constraints, table: Table, columns: Sequence[Column]) -> Constraints:
    """A computed column has just its inputs as causes, and no level causes another. Knowledge comes first."""
    position, known = {name: at for at, name in enumerate(table.names)}, constraints.forbidden
    computed, sets = [column for column in columns if column.inputs], categories(columns, table.names)
    if not (computed or sets):
        return constraints
    forbidden, required, unconfounded = known.copy(), constraints.required, constraints.unconfounded
    for column in computed:
        own, inputs = position[column.name], np.array([position[name] for name in column.inputs])
        below = descendants(relatives(table.size, required)[1], own)
        if below.isdisjoint(inputs.tolist()) and not (known[inputs, own] & ~known[own, inputs]).any():
            forbidden[np.setdiff1d(np.arange(table.size), inputs), own] = forbidden[own, inputs] = True
            joined, unconfounded = inputs[~known[inputs, own]], np.append(unconfounded, own)
            required = distinct(np.vstack([required, np.column_stack([joined, np.full(len(joined), own)])]))
    for members in sets:
        forbidden[np.ix_(members, members)] = True
    np.fill_diagonal(forbidden, False)
    forbidden[tuple(required.T)] = False
    inherent = np.union1d(constraints.inherent, [position[c.name] for c in columns if c.inputs or c.category]).astype(
        np.int64
    )
    return replace(constraints, forbidden=forbidden, required=required, unconfounded=unconfounded, inherent=inherent)

"""Making a graph agree with its own numbers."""

from dataclasses import replace

import numpy as np

from jointcausal import tuning
from jointcausal.graph import MarkedGraph, Reason
from jointcausal.graph.pairs import find, unordered
from jointcausal.problem import Findings

_TIE = 0.05


def with_clear_arrows(found: Findings) -> Findings:
    """An arrow that is not clearly likelier than its reverse is taken off, unless what the user said calls for it."""
    graph, pairs = found.graph, found.pairs
    at, ahead = find(unordered(graph.edges), pairs[["a", "b"]].to_numpy(np.int64)), np.diff(graph.edges)[:, 0] > 0
    confidence, forward, backward = (np.append(pairs[name], np.nan) for name in ("confidence", "forward", "backward"))
    lead = (forward - backward)[at] * (2 * ahead - 1)
    unclear = graph.directed & (lead < tuning.CLEAR_LEAD * confidence[at])
    told = unclear & np.isin(graph.reasons[:, 1], (Reason.KNOWLEDGE, Reason.RULE, Reason.INTERVENTION))
    # Inference by rules is indifferent to the arrows that follow from the others, where samples would count them.
    follows = (graph.reasons[:, 1] >= Reason.MEEK_1) & (graph.reasons[:, 1] <= Reason.MEEK_4)
    told |= unclear & follows & (lead > -_TIE) & (found.draws is None)
    forward[at[told]], backward[at[told]] = (confidence[at] * ahead)[told], (confidence[at] * ~ahead)[told]
    kept = (~unclear | told)[:, None].astype(np.int8)
    return replace(
        found,
        graph=MarkedGraph(graph.size, graph.edges, graph.marks * kept, graph.reasons * kept),
        pairs=pairs.assign(forward=forward[:-1], backward=backward[:-1]),
    )

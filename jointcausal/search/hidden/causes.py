"""From ties to the hidden causes behind them, and how sure the edges around those are."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.graph.pairs import as_pairs, descendants
from jointcausal.search.hidden.equations import Equations, Estimate
from jointcausal.search.hidden.signs import neighbours
from jointcausal.search.hidden.ties import State, TieSearch

_RIVAL = -8.0  # nats by straight lines, below which a move is not judged by the children's own families


class Causes(NamedTuple):
    arcs: Ints  # from causes that are numbered on from the search's variables
    strengths: Floats
    pairs: Ints  # those at a tied column, smaller position first
    nats: Floats  # [pair, state]: the best graph with no edge, the arc forward and the arc backward, less the best


def causes_of(found: TieSearch, barred: Ints) -> Causes:
    """One cause for each largest set of columns that all share noise. `barred` pairs share none."""
    import networkx as nx

    size, scorer, ties = found.search.size, found.search.scorer, found.ties()
    around, sharing = neighbours(size, ties), nx.Graph(ties.tolist())
    for members in {tuple(sorted(descendants(around, end))) for end in ties[:, 0].tolist()}:
        # Two columns that follow the noise of a third share it too, unless a tie between them cancels that.
        covariance, start = found.families.shared(list(members), found.state)
        squares = covariance**2 / np.outer(*[covariance.diagonal() + 1e-12] * 2)
        nats = scorer.rows[0] / 2 * np.add.reduceat(np.add.reduceat(squares, start[:-1]), start[:-1], axis=1)
        clear = np.triu(nats > scorer.charge[0] * np.outer(*[np.diff(start)] * 2) + 2, 1)
        sharing.add_edges_from(np.array(members)[np.argwhere(clear)].tolist())
    sharing.remove_edges_from(barred.tolist())
    groups = sorted(sorted(clique) for clique in nx.find_cliques(sharing) if len(clique) > 1)
    arcs = as_pairs([(size + at, column) for at, group in enumerate(groups) for column in group])
    strengths = np.concatenate(
        [np.zeros(0), *(_loadings(*found.families.shared(group, found.state)) for group in groups)]
    )
    return Causes(arcs, strengths, *_rivals(found, sorted(set(ties.ravel().tolist()))))


def _loadings(covariance: Floats, start: Ints) -> Floats:
    """Of one cause on these noises. Of two columns the data tell only the product, which is then dealt out evenly."""
    scale, size = (covariance.diagonal() + 1e-12) ** -0.5, len(start) - 1
    correlation = scale[:, None] * covariance * scale
    estimate = Estimate(correlation, np.linalg.eigh(correlation)[1][None, :, -1], np.eye(1))
    equations = Equations(start, np.column_stack([np.full(size, size), np.arange(size)]))
    estimate.improve(equations, 50)
    loadings = equations.loadings(1)[0] / scale
    return np.where(np.diff(start) > 1, np.sqrt(np.add.reduceat(loadings**2, start[:-1])), loadings[start[:-1]])


def _rivals(found: TieSearch, tied: list[int]) -> tuple[Ints, Floats]:
    """By the graphs that one slide or one arc more or less leads to."""
    seen, state = found.search.seen, found.state
    pairs = sorted({(min(a, b), max(a, b)) for a in tied for b in found.near[a] if b < seen})
    nats: dict[tuple[int, int], list[float]] = defaultdict(lambda: [-math.inf] * 3)

    def note(changed: State, gain: float) -> None:
        for a, b in {(min(one, other), max(one, other)) for one in changed for other in found.near[one]}:
            side = (a in changed.get(b, state[b]).parents) + 2 * (b in changed.get(a, state[a]).parents)
            nats[a, b][side] = max(nats[a, b][side], min(gain, 0.0))

    note({variable: state[variable] for variable in tied}, 0.0)
    for variable in tied:
        for rough, _, changed in found.slides(variable):
            note(changed, found.gain(changed) if rough > _RIVAL else rough)
    for pair in pairs:
        if toggled := found.toggled(*sorted(pair, key=found.place.__getitem__)):
            note(toggled, found.gain(toggled))
    return as_pairs(pairs), np.array([nats[pair] for pair in pairs]).reshape(-1, 3)

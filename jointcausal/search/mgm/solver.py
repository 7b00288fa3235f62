"""Minimise a pseudolikelihood with a group penalty on each edge."""

import math
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.compiled.decorators import summing
from jointcausal.graph.pairs import NO_PAIRS, distinct_pairs
from jointcausal.search.mgm.blocks import Blocks, Singles
from jointcausal.search.mgm.gaussian import GaussianLoss

_CLOSE = 12  # steps, within which a descent stays where a sampled gradient is as good as the whole


class Penalty(NamedTuple):
    """The edge a - b costs `by_kinds[kind[a], kind[b]] * weight[a] * weight[b]` times its block's norm."""

    by_kinds: Floats
    kind: Ints
    weight: Floats

    def of(self, edges: Ints) -> Floats:
        a, b = edges.T
        return self.by_kinds[self.kind[a], self.kind[b]] * self.weight[a] * self.weight[b]


class Effort(NamedTuple):
    """`tolerance` bounds each block's distance from optimality, as a share of its penalty."""

    tolerance: float = 1e-3
    rounds: int = 30
    steps: int = 1000  # in a round
    newcomers: int = 8  # for each variable, in a round
    deadline: float = math.inf  # on the clock of time.monotonic


@dataclass(frozen=True, eq=False)
class Fit:
    """The edges with a non-zero block, and their parameters in the order of `Blocks`."""

    edges: Ints
    parameters: Floats
    intercepts: Floats
    converged: bool = False


def minimise(loss: GaussianLoss, penalty: Penalty, effort: Effort, warm: Fit | None = None) -> Fit:
    """Solve on a working set of edges, add those outside it that most want in, and repeat."""
    fit = warm or Fit(NO_PAIRS, np.zeros(0), loss.intercepts)
    gradients = np.empty_like(loss.covariance)
    settled, before = warm is None, math.inf
    for _ in range(effort.rounds):
        if time.monotonic() > effort.deadline:
            break
        blocks = Blocks.of(fit.edges, loss.start)
        loss.survey(blocks, fit.parameters[blocks.parameter], fit.intercepts, gradients)
        value = loss.value + float(penalty.of(fit.edges) @ blocks.norms(fit.parameters))
        if value > before + 1e-6 * abs(before):
            loss.sharpen()
        before = value
        newcomers = _newcomers(gradients, loss.start, penalty, fit.edges, effort)
        if settled and not len(newcomers):
            return replace(fit, converged=True)
        # While many edges are still arriving, precision would be wasted.
        tolerance = max(effort.tolerance, 0.1 * (len(newcomers) > 0.1 * len(fit.edges)))
        blocks = Blocks.of(np.vstack([fit.edges, newcomers]), loss.start)
        fit, steps = _descend(loss, blocks, penalty.of(blocks.edges), fit, effort._replace(tolerance=tolerance))
        settled = fit.converged and tolerance == effort.tolerance and (loss.is_exact or steps < _CLOSE)
    return replace(fit, converged=False)


def marginal_edges(loss: GaussianLoss, penalty: Penalty, effort: Effort) -> Ints:
    """Those that most want into the empty graph, for a loss whose variables are all Gaussian."""
    return _newcomers(loss.covariance, loss.start, penalty, NO_PAIRS, effort)


def _descend(loss: GaussianLoss, blocks: Blocks, costs: Floats, fit: Fit, effort: Effort) -> tuple[Fit, int]:
    """Accelerated proximal gradient (FISTA) with restarts, in a metric that scales each block.

    The step follows the curvature met along the way, so that each costs one gradient and no line search. Returns the
    number of steps too.
    """
    count = len(blocks.edge)
    by_edge = loss.curvature(blocks.edges)
    metric = np.concatenate([by_edge[blocks.edge], loss.intercept_curvature])
    allowed = effort.tolerance * np.concatenate(
        [costs[blocks.edge], np.full(len(fit.intercepts), costs.min(initial=1))]
    )
    point: Floats = np.concatenate([fit.parameters, np.zeros(count - len(fit.parameters)), fit.intercepts])
    ahead = last_ahead = point
    last_gradient: Floats = np.zeros(len(point))
    step, momentum, converged, steps = 0.5, 1.0, False, 0
    while steps < effort.steps:
        steps += 1
        by_slope, by_intercept = loss.gradient(blocks, ahead[blocks.parameter], ahead[count:])
        gradient: Floats = np.concatenate([np.bincount(blocks.parameter, by_slope, count), by_intercept])
        moved = ahead - last_ahead
        if distance := moved @ (metric * moved):
            bend = float(moved @ (gradient - last_gradient) / distance)
            step = min(1.2 * step, 0.5 / max(bend, 1e-3))
        new: Floats = ahead - step * gradient / metric
        norms = np.maximum(blocks.norms(new[:count]), 1e-300)
        new[:count] *= np.maximum(1 - step * costs / by_edge / norms, 0)[blocks.edge]
        advance: Floats = new - point
        pull, point = metric * (new - ahead), new
        if converged := bool((np.abs(pull) <= step * allowed).all()):
            break
        if time.monotonic() > effort.deadline:
            break
        if pull @ advance < 0:
            momentum = 1.0
        last_ahead, last_gradient = ahead, gradient
        ahead = point + advance * ((momentum - 1) / (momentum + 2))
        momentum += 1
    kept = blocks.norms(point[:count]) > 0
    return Fit(blocks.edges[kept], point[:count][kept[blocks.edge]], point[count:], converged=converged), steps


def _newcomers(gradients: Singles, start: Ints, penalty: Penalty, edges: Ints, effort: Effort) -> Ints:
    """For each variable, the few absent edges whose gradient most exceeds their penalty."""
    size = len(start) - 1
    present = np.zeros((size, size), np.bool_)
    present[edges[:, 0], edges[:, 1]] = True
    excess = np.full((size, effort.newcomers), (1 + effort.tolerance) ** 2)
    partner = np.full((size, effort.newcomers), -1)
    _rank_absent(gradients, start, *penalty, present, excess, partner)
    return distinct_pairs(np.column_stack([np.nonzero(partner >= 0)[0], partner[partner >= 0]]))


@summing
def _rank_absent(
    gradients: Singles,
    start: Ints,
    by_kinds: Floats,
    kind: Ints,
    weight: Floats,
    present: Bools,
    excess: Floats,
    partner: Ints,
) -> None:
    """Keep each row of `excess`, the squared ratios of gradient to penalty, in descending order."""
    last = excess.shape[1] - 1
    for a in range(len(kind)):
        for b in range(a + 1, len(kind)):
            square = 0.0
            for u in range(start[a], start[a + 1]):
                for v in range(start[b], start[b + 1]):
                    both = gradients[u, v] + gradients[v, u]
                    square += both * both
            cost = by_kinds[kind[a], kind[b]] * weight[a] * weight[b]
            if square <= cost * cost or present[a, b]:
                continue
            ratio = square / (cost * cost)
            for side in range(2):
                own, at = (b if side else a), last
                if ratio > excess[own, last]:
                    while at and ratio > excess[own, at - 1]:
                        excess[own, at], partner[own, at] = excess[own, at - 1], partner[own, at - 1]
                        at -= 1
                    excess[own, at], partner[own, at] = ratio, a + b - own

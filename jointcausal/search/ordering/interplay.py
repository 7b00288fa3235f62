"""Parents that matter only together, as in an exclusive or, and so show in no pair of columns."""

import math
import time

import numpy as np

from jointcausal.arrays import Ints, Singles
from jointcausal.families.model import Model
from jointcausal.graph.pairs import NO_PAIRS
from jointcausal.stats.moments import embed
from jointcausal.threads import each

_WORK = 8e6  # multiplications a column, which sets the rows on which all triples are tried
_FEWEST_ROWS, _MOST_ROWS = 150, 2500
_BOUND, _CELLS = 2.5, 1 << 17


def suspects(model: Model, parents: list[list[int]], squares: bool, deadline: float = math.inf) -> Ints:
    """Rows (child, one, other), the likeliest first: what lines leave of the child goes with the others' product.

    Every pair is tried where the table is narrow enough, and otherwise each parent with every variable. With
    `squares`, so is each variable with itself, which finds a U.
    """
    start, covariance = model.scorer.start, model.scorer.covariances.whole
    width, owner = int(start[-1]), np.repeat(np.arange(model.view.size), np.diff(start))
    columns = embed(model.view, slice(_MOST_ROWS)).astype(np.float32)
    residuals, arcs = columns.copy(), [NO_PAIRS]
    for child, members in enumerate(parents):
        if len(members):
            own = np.arange(start[child], start[child + 1])
            given = np.concatenate([np.arange(start[at], start[at + 1]) for at in members])
            block = covariance[given[:, None], given] + 1e-6 * np.eye(len(given))
            residuals[own] -= (
                np.linalg.solve(block, covariance[given[:, None], own]).T.astype(np.float32) @ columns[given]
            )
            arcs.append(np.column_stack([own.repeat(len(given)), np.tile(given, len(own))]))
    columns, residuals, known = _bounded(columns), _bounded(residuals), np.vstack(arcs)
    known = known[: int(4 * _WORK / columns.shape[1])]
    found = [_scan(residuals, columns, known, columns, deadline)]
    if (rows := min(int(2 * _WORK / width**2), _MOST_ROWS // 3)) >= _FEWEST_ROWS:
        pairs = np.column_stack(np.triu_indices(width, 1))
        short = np.ascontiguousarray(columns[:, :rows])
        triples, strengths = _scan(short, short, pairs, np.ascontiguousarray(residuals[:, :rows]), deadline)
        found.append((triples[:, ::-1], strengths))
    if squares:
        triples, strengths = _scan(columns, columns, np.arange(width).repeat(2).reshape(-1, 2), residuals, deadline, 4)
        found.append((triples[:, ::-1], strengths))
    squared = np.arange(sum(len(part) for part, _ in found))[::-1] < len(found[-1][0]) * squares
    triples, strengths = map(np.concatenate, zip(*found, strict=True))
    triples = owner[triples]
    kept = (triples[:, :1] != triples[:, 1:]).all(axis=1) & ((triples[:, 1] != triples[:, 2]) | squared)
    return triples[kept][np.argsort(-strengths[kept].round(1), kind="stable")]


def _bounded(rows: Singles) -> Singles:
    for _ in range(2):
        rows -= rows.mean(axis=1, keepdims=True)
        rows /= np.sqrt(np.vecdot(rows, rows) / rows.shape[1] + np.float32(1e-12))[:, None]
        np.clip(rows, -_BOUND, _BOUND, out=rows)
    return rows


def _scan(
    left: Singles, right: Singles, pairs: Ints, others: Singles, deadline: float, most: int = 1
) -> tuple[Ints, Singles]:
    """Each pair whose product goes with one of the `others` beyond chance: the three, and by how many nats.

    If a pair may have several, they are only candidates for the search, and may be less sure.
    """
    step = max(_CELLS // sum(others.shape), 64 if len(others) < 1000 else 256)
    chance = math.log(len(others) * (len(pairs) if most == 1 else 2) + 1) + 1

    def scan(first: int) -> tuple[Ints, Singles]:
        some = pairs[first : first + step * (time.monotonic() < deadline)]
        products = left[some[:, 0]] * right[some[:, 1]]
        squares = products @ others.T
        squares *= squares
        squares[np.arange(len(some))[:, None], some] = 0
        own, variances, found, nats = np.arange(len(some)), 2 * np.vecdot(products, products) + 1, [], []
        for _ in range(most):
            best = squares.argmax(axis=1)
            found.append(np.column_stack([some, best]))
            nats.append(squares[own, best] / variances)
            squares[own, best] = 0
        clear = np.concatenate(nats) > chance
        return np.vstack(found)[clear], np.concatenate(nats)[clear]

    triples, strengths = zip(*each(scan, range(0, len(pairs) + 1, step), others.size), strict=True)
    return np.vstack(triples), np.concatenate(strengths)

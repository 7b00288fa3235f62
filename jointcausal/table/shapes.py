"""Skewed and long-tailed columns: normal scores where they fit better, and else a bound on far rows."""

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Floats, Ints

Singles = NDArray[np.float32]

_SKEW, _KURTOSIS = 1.0, 3.0  # below these, a column stays as it is
_PARTNERS = 2
_TABLE_VOTE = 2.0  # the weight of the median column beside a column's own
_QUANTILES = np.linspace(0.01, 0.99, 21)  # entropy is the mean log width of the bins between these
_INDICATORS = 5  # levels of a discrete column that may serve as partners
_FAR = 4.0  # standard deviations
_BLOCK = 1 << 20  # cells handled at once


def standardise(values: Floats, rows: list[int]) -> list[int]:
    """Give these rows of `values` mean 0 and standard deviation 1. Returns those far from Gaussian."""
    step, misshapen = max(1, _BLOCK // values.shape[1]), []
    for start in range(0, len(rows), step):
        chosen = rows[start : start + step]
        block = values[chosen]
        gaps = np.isnan(block)
        count = block.shape[1] - np.count_nonzero(gaps, axis=1)
        block[gaps] = 0
        block /= np.maximum(block.max(axis=1), -block.min(axis=1))[:, None]  # so that squares stay finite
        block -= (block.sum(axis=1) / count)[:, None]
        block[gaps] = 0
        block /= np.sqrt(np.vecdot(block, block) / count)[:, None]
        squares = block * block
        skew, kurtosis = np.vecdot(squares, block) / count, np.vecdot(squares, squares) / count - 3
        by_chance = 4 * np.sqrt(6 / count)
        far = (abs(skew) > np.maximum(_SKEW, by_chance)) | (kurtosis > np.maximum(_KURTOSIS, 2 * by_chance))
        misshapen += np.compress(far, chosen).tolist()
        block[gaps] = np.nan
        values[chosen] = block
    return misshapen


def normal_scores(column: Floats) -> Floats:
    """The Gaussian quantile of each value's rank, standardised. Ties share their middle rank."""
    from scipy.special import ndtri

    present = ~np.isnan(column)
    _, positions, counts = np.unique(column[present], return_inverse=True, return_counts=True)
    quantiles = ndtri((counts.cumsum() - counts / 2) / len(positions))
    quantiles -= np.average(quantiles, weights=counts)
    scores = np.full(len(column), np.nan)
    scores[present] = (quantiles / np.sqrt(np.average(quantiles**2, weights=counts)))[positions]
    return scores


def straighten(values: Floats, levels: dict[int, int], candidates: list[int]) -> list[int]:
    """Replace candidates by their normal scores, unless raw values fit better. Returns those replaced.

    `levels` has every usable row of `values`. Each candidate and its closest partners are fitted twice: as a
    line through the raw values with noise of any shape, and as a Gaussian on the normal scores.
    """
    scores = {row: normal_scores(values[row]) for row in candidates}
    owners, features = _features(values, levels, scores)
    least = np.sqrt((2 * np.log(len(features)) + 5) / values.shape[1])  # a correlation beyond chance
    advantages = np.full(len(candidates), np.nan)
    for start in range(0, len(candidates), 256):
        correlations = abs(features[start : min(start + 256, len(candidates))] @ features.T)
        for at, strengths in enumerate(correlations, start):
            strengths[at] = 0
            closest = np.argpartition(-strengths, min(_PARTNERS, len(strengths) - 1))[:_PARTNERS]
            if best := [other for other in closest if strengths[other] > least]:
                scored = -np.log1p(-np.minimum(strengths[best] ** 2, 1 - 1e-6)).sum() / 2
                partners = (values[owners[k]] if k < len(scores) else features[k] for k in best)
                raw = sum(_linear_information(values[candidates[at]], partner) for partner in partners)
                advantages[at] = np.clip(1 - raw / scored, -1, 1)
    # One column's comparison is noisy, and columns of one table tend to be alike, so the table votes too.
    compared = ~np.isnan(advantages)
    overall = np.median(advantages[compared]) if compared.any() else 0
    chosen = np.compress(~compared | (advantages + _TABLE_VOTE * overall > 0), candidates).tolist()
    for row in chosen:
        values[row] = scores[row]
    return chosen


def temper(values: Floats, continuous: list[int], long_tailed: list[int]) -> list[int]:
    """Draw in the table's rows that are far out in a long-tailed column. Returns the columns that had any.

    Two such columns look related when their extremes meet in one row by chance. Scaling all the continuous
    cells of the row alike bounds its sway, and keeps every linear relation.
    """
    if len(long_tailed) < 2:
        return []
    reach = np.zeros(values.shape[1])
    for row in long_tailed:
        np.fmax(reach, abs(values[row]), out=reach)
    bound = max(_FAR, float(np.quantile(reach, 0.9)))
    far = np.flatnonzero(reach > bound)
    culprits = [row for row in long_tailed if (abs(values[row, far]) > bound).any()]
    if culprits:
        values[np.array(continuous)[:, None], far] *= bound / reach[far]
        standardise(values, continuous)
    return culprits


def _features(values: Floats, levels: dict[int, int], scores: dict[int, Floats]) -> tuple[Ints, Singles]:
    """Unit vectors, and the row behind each: normal scores, then other columns and indicators."""
    others = [
        (row, level)
        for row, count in levels.items()
        if row not in scores
        for level in range(min(count, _INDICATORS) if count > 2 else 1)
    ]
    features = np.empty((len(scores) + len(others), values.shape[1]), np.float32)
    for at, column in enumerate(scores.values()):
        features[at] = _unit(column)
    for at, (row, level) in enumerate(others, len(scores)):
        features[at] = _unit(values[row] == level if levels[row] else values[row])
    return np.array([*scores, *(row for row, _ in others)]), features


def _unit(column: NDArray[np.generic]) -> Singles:
    vector = column.astype(np.float32)
    vector[np.isnan(vector)] = 0
    vector -= vector.mean()
    return vector / np.linalg.norm(vector)


def _linear_information(first: Floats, second: Floats | Singles) -> float:
    """The entropy, in nats a row, that a regression of one on the other removes, whichever is better."""
    pair = np.array([first, second], np.float32)
    gaps = np.isnan(pair[0] + pair[1])
    if gaps.any():
        pair = pair[:, ~gaps]
    if pair.shape[1] < 2:
        return 0.0
    pair -= pair.mean(axis=1, keepdims=True)
    slopes = pair[0] @ pair[1] / np.maximum(np.vecdot(pair, pair), 1e-20)[::-1]
    ordered = np.sort(np.concatenate([pair, pair - slopes[:, None] * pair[::-1]]))
    widths = np.diff(ordered[:, (_QUANTILES * pair.shape[1]).astype(int)])
    entropies = np.log(np.maximum(widths, 1e-12)).mean(axis=1)  # heavy ties count against the raw values
    return float((entropies[:2] - entropies[2:]).max())

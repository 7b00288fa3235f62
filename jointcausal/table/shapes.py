"""Normal scores for the skewed or long-tailed columns whose relations they make more linear."""

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Floats, Ints

Singles = NDArray[np.float32]

_SKEW, _KURTOSIS = 1.0, 3.0  # below these, a column stays as it is
_PARTNERS = 3
_INDICATORS = 5  # levels of a discrete column that may serve as partners
_BLOCK = 1 << 20  # cells handled at once


def standardise(values: Floats, rows: list[int]) -> list[int]:
    """Give these rows of `values` mean 0 and standard deviation 1. Returns those that are far from Gaussian."""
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
    """Replace candidates by their normal scores, unless raw values correlate better. Returns those replaced.

    `levels` has every usable row of `values`. Noise with long tails that passes through linear relations
    makes the raw values correlate better; a skewed scale of measurement makes the normal scores do so.
    """
    scores = {row: normal_scores(values[row]) for row in candidates}
    owners, features = _features(values, levels, scores)
    advantages = np.full(len(candidates), np.nan)
    for start in range(0, len(candidates), 256):
        correlations = abs(features[start : min(start + 256, len(candidates))] @ features.T)
        for at, strengths in enumerate(correlations, start):
            strengths[at] = 0
            best = np.argsort(-strengths)[:_PARTNERS]
            best = best[strengths[best] ** 2 * values.shape[1] > 2 * np.log(len(features)) + 5]
            if len(best):
                partners = [
                    [features[other], _unit(values[owners[other]])]
                    if other < len(candidates)
                    else [features[other]]
                    for other in best
                ]
                scored, raw = _fit(features[at], partners), _fit(_unit(values[candidates[at]]), partners)
                advantages[at] = (scored - raw) / (scored + raw)
    # One column's comparison is noisy, and columns of one table tend to be alike, so the table votes too.
    compared = ~np.isnan(advantages)
    overall = np.median(advantages[compared]) if compared.any() else 0
    chosen = np.compress(~compared | (advantages + overall > 0), candidates).tolist()
    for row in chosen:
        values[row] = scores[row]
    return chosen


def _features(values: Floats, levels: dict[int, int], scores: dict[int, Floats]) -> tuple[Ints, Singles]:
    """Unit vectors, and the row behind each: the normal scores, then other columns and indicators of levels."""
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


def _fit(column: Singles, partners: list[list[Singles]]) -> float:
    """The information that the column shares with its partners, each in the form that suits it better."""
    squares = [max(float(column @ form) ** 2 for form in forms) for forms in partners]
    return float(-np.log1p(-np.minimum(squares, 1 - 1e-6)).sum())

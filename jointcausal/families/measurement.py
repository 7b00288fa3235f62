"""Measurements: scale(child) = curves of the parents + products of two + spread(parents) · noise.

Each part beyond straight lines and Gaussian noise enters only if it pays its price.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from jointcausal.arrays import Floats, Singles
from jointcausal.compiled.decorators import as_int, inner, reducing
from jointcausal.compiled.vectors import add_multiple, dot, dots, exp, fill, multiply
from jointcausal.families import noise, terms
from jointcausal.families.basis import Basis
from jointcausal.families.design import OWN_SCALE, response_heights
from jointcausal.families.family import Child, Entry, Family, Fit, Run
from jointcausal.families.noise import Noise
from jointcausal.families.predictor import Parents, Predictor
from jointcausal.families.state import BENDS, BLOCK, MOST_TERMS, VARIANT, Scorer, Scratch
from jointcausal.families.terms import END, FIRST, WEIGHT
from jointcausal.families.transformation import MIX, transform
from jointcausal.stats.moments import factorise, solve_lower, solve_upper
from jointcausal.table.columns import CONTINUOUS
from jointcausal.tuning import RANK_PRICE, SPREAD_PRICE

RAW, RANKED, OWN, BESIDE_ATOM = range(4)  # the variants: on which scale, and on which rows
_SLOPES, _SPREADS, _STEP, _OUTCOME, _SUMS = 0, 1, 2, 6, 7  # rows of the work's vectors
_VARIANCE, _SHAPED, _SPREAD_END = range(3)  # of the outcome
_GRAM, _FACTOR, _LEFT = 0, 1, 4  # of its matrices
_SPARE, _STRETCH, _PRECISION = 0, 2, 3  # of its rows by case
_BOUND = 2.5  # on a term of the log spread
_FLOOR = 1e-8  # of the variance; what is below it is the rounding of single precision
_ROWS_FOR_SHAPE = 25  # with fewer, any shape fits; and beside an atom, with half as many, any parent
_MOST_MEAN_TERMS = MOST_TERMS - 60


@inner
def slopes_cost(charge: float, rows: float, given: int, width: int) -> float:
    """Of regressing `width` columns on `given` ones. As they near the rows in number, any fit is perfect."""
    crowding = (given + width + 1) / max(rows - given - width - 1, 1e-3)
    return given * width * (charge + crowding)


def measure(scorer: Scorer, scratch: Scratch, child: int, parents: int, others: int) -> float:
    design, work, zero, one = scorer.design, scratch.work, as_int(0), as_int(1)
    entry, charge = scorer.entries[child, scratch.family[0]], scorer.charge[scorer.regime[child]]
    variant, bends, outcome = entry[VARIANT], entry[BENDS] > 0, work.vectors[_OUTCOME]
    weights, residuals = work.by_case[WEIGHT], work.residuals[0]
    rows = _set_weights(design.weights[scorer.regime[child]], design.codes[child], variant == BESIDE_ATOM, weights)
    bends &= rows >= _ROWS_FOR_SHAPE
    if variant == BESIDE_ATOM and rows < _ROWS_FOR_SHAPE / 2:
        parents = others = zero
    # The responses lead the terms.
    lead, work.tally[END] = min(variant, OWN), 0
    for at in range(lead, OWN + OWN_SCALE if bends and lead == OWN else lead + 1):
        if design.responses[child, at]:
            terms.append(scratch, design.responses[child, at], zero, as_int(-1), as_int(-1), zero)
    first = work.tally[END]
    if not terms.begin(scorer, scratch, parents, first, as_int(_MOST_MEAN_TERMS)):
        return -np.inf

    rises, occupancy = design.rises[child, lead:], design.occupancy[child, as_int(variant == BESIDE_ATOM)]
    done, price, jacobian, scale_price, variance = zero, 0.0, 0.0, 0.0, 1.0
    for turn in range(terms.MOST_ROUNDS):
        _cross(scorer, scratch, zero, done, work.tally[END], weights, rows, np.inf)
        done = work.tally[END]
        _eliminate(scratch)
        jacobian, scale_price = transform(scratch, work.matrices[_LEFT], rises, occupancy, first, charge)
        variance = _set_residuals(scorer, scratch) / rows
        if not bends or turn + 1 == terms.MOST_ROUNDS or variance < 10 * _floor(scratch):
            break
        added = terms.extend(scorer, scratch, parents, one, charge, min(as_int(rows / 4), _MOST_MEAN_TERMS))
        if added < 0:
            break
        price += added
    price += scale_price + slopes_cost(charge, rows, done - first - 1, one)

    shapeless = not bends or variance < 10 * _floor(scratch)
    spread_price = 0.0 if shapeless else _choose_spread(scorer, scratch, parents, rows, charge)
    outcome[_SPREAD_END], work.tally[END] = work.tally[END] if spread_price else done, done
    if spread_price:
        jacobian += _fit_spread(scorer, scratch, done, as_int(outcome[_SPREAD_END]), rows)
        _cross(scorer, scratch, zero, zero, done, work.by_case[_PRECISION], rows, np.inf)
        _eliminate(scratch)
        _set_residuals(scorer, scratch)
        variance = _stretch(residuals, work.by_case[_STRETCH], weights) / rows
    variance = outcome[_VARIANCE] = variance + _floor(scratch)
    score = gaussian = -rows / 2 * math.log(2 * math.pi * math.e * variance)
    if not shapeless:
        score = max(score, noise.likelihood(residuals, weights, rows, scorer.unit, work.noise, work.by_case[_SPARE]))
    outcome[_SHAPED] = score > gaussian
    if others:
        _screen(scorer, scratch, parents, others, rows, variance, charge, bends, spread_price > 0)
    return score + jacobian - price - spread_price


@inner
def _spread_price(rows: float) -> float:
    """It grows with the rows, since in real tables nearly everything changes a spread a little."""
    return SPREAD_PRICE[0] + SPREAD_PRICE[1] * rows


@inner
def _floor(scratch: Scratch) -> float:
    return _FLOOR * scratch.work.vectors[MIX, 0] ** 2


@reducing
def _set_weights(given: Singles, at_atom: np.ndarray, beside: bool, weights: Singles) -> float:
    rows = 0.0
    for row in range(len(weights)):
        weights[row] = 0 if beside and at_atom[row] else given[row]
        rows += weights[row]
    return max(rows, 1.0)


@inner
def _load(scorer: Scorer, scratch: Scratch, low: int, end: int, first: int, count: int, bound: float) -> None:
    terms.load(scorer, scratch, low, end, first, count)
    limit = np.float32(bound)
    for term in range(low, end if bound < np.inf else low):
        column = scratch.work.block[term]
        for at in range(count):
            column[at] = min(max(column[at], -limit), limit)


@inner
def _cross(
    scorer: Scorer, scratch: Scratch, low: int, done: int, end: int, weights: Singles, rows: float, bound: float
) -> None:
    """Extend the mean products of the terms `low:done` to `low:end`."""
    work, gram = scratch.work, scratch.work.matrices[_GRAM]
    for i in range(done, end):
        for j in range(low, i + 1):
            gram[i, j] = 0.0
    for first in range(0, len(weights), BLOCK):
        count = min(BLOCK, len(weights) - first)
        _load(scorer, scratch, low, end, as_int(first), count, bound)
        for i in range(done, end):
            multiply(work.block[i], weights[first:], work.spare[0], count)
            dots(work.spare[0], work.block, low, i + 1, count, work.vectors[_SUMS])
            for j in range(low, i + 1):
                gram[i, j] += work.vectors[_SUMS, j]
    for i in range(done, end):
        for j in range(low, i + 1):
            gram[i, j] = gram[j, i] = gram[i, j] / rows * (1 + 1e-6 * (i == j))


@inner
def _eliminate(scratch: Scratch) -> None:
    """Factorise the terms and then the responses, and find the covariance that is left of those."""
    work, order, factor = scratch.work, scratch.work.order[1], scratch.work.matrices[_FACTOR]
    first, end = work.tally[FIRST], work.tally[END]
    for at in range(end):
        order[at] = (first + at) % end
    factorise(work.matrices[_GRAM], order, as_int(0), end, factor)
    for i in range(first):
        for j in range(first):
            left = work.matrices[_GRAM, i, j]
            for term in range(end - first):
                left -= factor[end - first + i, term] * factor[end - first + j, term]
            work.matrices[_LEFT, i, j] = max(left, 1e-7) if i == j else left


@inner
def _set_residuals(scorer: Scorer, scratch: Scratch) -> float:
    """And the slopes, for the present mix of the responses. Returns the weighted sum of squares."""
    work, factor = scratch.work, scratch.work.matrices[_FACTOR]
    lead, end, slopes, mix = work.tally[FIRST], work.tally[END], work.vectors[_SLOPES], work.vectors[MIX]
    for term in range(end - lead):
        slopes[term] = 0.0
        for at in range(lead):
            slopes[term] += mix[at] * factor[end - lead + at, term]
    solve_upper(factor, slopes, end - lead)
    weights, total = work.by_case[WEIGHT], 0.0
    for first in range(0, len(weights), BLOCK):
        count, residuals = min(BLOCK, len(weights) - first), work.residuals[0, first:]
        terms.load(scorer, scratch, as_int(0), end, as_int(first), count)
        fill(residuals, 0.0, count)
        for term in range(end):
            add_multiple(mix[term] if term < lead else -slopes[term - lead], work.block[term], residuals, count)
        multiply(residuals, weights[first:], work.spare[0], count)
        total += dot(work.spare[0], residuals, count)
    return total


@reducing
def _set_sizes(scratch: Scratch, rows: float) -> float:
    """Make the second residuals the sizes of the first, less their mean. Returns their sum of squares."""
    residuals, sizes, weights = scratch.work.residuals[0], scratch.work.residuals[1], scratch.work.by_case[WEIGHT]
    mean = squares = 0.0
    for row in range(len(weights)):
        mean += weights[row] * abs(residuals[row])
    for row in range(len(weights)):
        sizes[row] = abs(residuals[row]) - mean / rows
        squares += weights[row] * sizes[row] ** 2
    return squares


@inner
def _choose_spread(scorer: Scorer, scratch: Scratch, parents: int, rows: float, charge: float) -> float:
    """Append an intercept and the terms on which the size of the residuals depends. Returns their price."""
    design, price, zero = scorer.design, 0.0, as_int(0)
    _set_sizes(scratch, rows)
    terms.append(scratch, zero, zero, as_int(-1), as_int(-1), zero)
    for at in range(parents):
        variable = scratch.parents[at]
        first, gain, top, chosen = design.start[variable], -_spread_price(rows), 0.0, 0
        for count in range(1, min(design.probes[variable], MOST_TERMS - scratch.work.tally[END]) + 1):
            gain += terms.evidence(scorer, scratch, first + count - 1, zero, as_int(1), as_int(2)) - charge
            if gain > top and count >= design.least[variable]:
                top, chosen = gain, count
        for column in range(first, first + chosen):
            terms.append(scratch, column, zero, as_int(at), as_int(-1), zero)
        price += _spread_price(rows) * (chosen > 0) + charge * chosen
    return price


@reducing
def _fit_spread(scorer: Scorer, scratch: Scratch, low: int, end: int, rows: float) -> float:
    """Make the mean size of the stretched residuals 1 everywhere. Returns the log of that stretch's Jacobian."""
    work, factor, spare = scratch.work, scratch.work.matrices[_FACTOR], scratch.work.spare[0]
    spreads, step, weights = work.vectors[_SPREADS], work.vectors[_STEP], work.by_case[WEIGHT]
    _cross(scorer, scratch, low, low, end, weights, rows, _BOUND)
    factorise(work.matrices[_GRAM], work.order[0, low:], as_int(0), end - low, factor)
    for term in range(end - low):
        spreads[term] = step[term] = 0.0
    jacobian = 0.0
    for turn in range(8):
        jacobian = 0.0
        for term in range(end - low):
            spreads[term], step[term] = spreads[term] + step[term], 0.0
        for first in range(0, len(weights), BLOCK):
            count, weight = min(BLOCK, len(weights) - first), weights[first:]
            stretch, precision = work.by_case[_STRETCH, first:], work.by_case[_PRECISION, first:]
            residuals = work.residuals[0, first:]
            _load(scorer, scratch, low, end, as_int(first), count, _BOUND)
            fill(stretch, 0.0, count)
            for term in range(low, end):
                add_multiple(-spreads[term - low], work.block[term], stretch, count)
            jacobian += dot(stretch, weight, count)
            for row in range(count):
                stretch[row] = exp(np.float64(stretch[row]))
            for row in range(count):
                precision[row] = weight[row] * stretch[row] ** 2
                spare[row] = weight[row] * (abs(residuals[row]) * stretch[row] - 1)
            for term in range(low, end):
                step[term - low] += dot(spare, work.block[term], count) / rows
        change = solve_lower(factor, step, end - low)
        solve_upper(factor, step, end - low)
        if turn and rows * change < 0.2:
            break
        for term in range(end - low):
            step[term] /= max(1.0, math.sqrt(change))
    return jacobian


@reducing
def _stretch(residuals: Singles, stretch: Singles, weights: Singles) -> float:
    total = 0.0
    for row in range(len(weights)):
        residuals[row] *= stretch[row]
        total += weights[row] * residuals[row] ** 2
    return total


@reducing
def _screen(
    scorer: Scorer,
    scratch: Scratch,
    parents: int,
    others: int,
    rows: float,
    variance: float,
    charge: float,
    bends: bool,
    spread: bool,
) -> None:
    work, zero, one = scratch.work, as_int(0), as_int(1)
    weights, slopes = work.by_case[WEIGHT], work.vectors[_STEP]
    for term in range(work.tally[END] - work.tally[FIRST]):
        slopes[term] = work.vectors[_SLOPES, term] * math.sqrt(rows / variance)
    terms.appraise(scratch, parents, work.matrices[_FACTOR], slopes, one, zero, charge)
    squares = _set_sizes(scratch, rows)
    residuals, sizes, stretch, total = work.residuals[0], work.residuals[1], work.by_case[_STRETCH], rows
    if spread:
        total = _stretch(residuals, stretch, weights) / variance
    to_mean, to_size = np.float32((total * variance + 1e-20) ** -0.5), np.float32((squares + 1e-20) ** -0.5)
    for row in range(len(weights)):
        residuals[row] *= weights[row] * to_mean
        sizes[row] *= weights[row] * to_size
    terms.screen(scorer, scratch, others, zero, one, charge, 0.0, bends)
    if bends:
        terms.screen(scorer, scratch, others, one, as_int(2), charge, _spread_price(rows), bends)


@dataclass(frozen=True, eq=False)
class Measured(Fit):
    basis: Basis
    heights: Floats  # of the child's scale, at its knots
    mean: Predictor
    spread: Predictor | None  # its log
    noise: Noise
    smooth = True

    @classmethod
    def read(cls, child: Child, parents: Parents, scratch: Scratch, variant: int) -> "Measured":
        work = scratch.work
        first, end, outcome = work.tally[FIRST], work.tally[END], work.vectors[_OUTCOME]
        mix, spread_end = work.vectors[MIX, :first], int(outcome[_SPREAD_END])
        heights = mix @ response_heights(child.basis, variant == RANKED)[min(variant, OWN) :][:first]
        mean = Predictor.read(parents, work.terms[first:end], work.vectors[None, _SLOPES, : end - first])
        slopes, spread = work.vectors[None, _SPREADS, : spread_end - end], None
        if spread_end > end:
            spread = Predictor.read(parents, work.terms[end:spread_end], slopes, _BOUND)
        shape = Noise.read(work.noise) if outcome[_SHAPED] else Noise(math.sqrt(outcome[_VARIANCE]))
        return cls(child.basis, heights, mean, spread, shape)

    def scaled(self, values: Floats) -> tuple[Floats, Floats]:
        """The values on the child's scale, and its slope there."""
        return _piecewise(self.basis.numbers(values), self.basis.knots, self.heights)

    def log_spread(self, parents: Floats) -> Floats:
        return self.spread(parents)[0] if self.spread else np.zeros(parents.shape[1])

    def log_density(self, values: Floats, parents: Floats) -> Floats:
        (scaled, slope), log_spread = self.scaled(values), self.log_spread(parents)
        residuals = (scaled - self.mean(parents)[0]) * np.exp(-log_spread)
        return self.noise.log_density(residuals) - log_spread + np.log(np.maximum(slope, 1e-300))

    def residuals(self, values: Floats, parents: Floats) -> Floats:
        return ((self.scaled(values)[0] - self.mean(parents)[0]) * np.exp(-self.log_spread(parents)))[None]

    def unscaled(self, scaled: Floats) -> Floats:
        return _piecewise(scaled, self.heights, self.basis.knots)[0]

    def _draw(self, parents: Floats, random: Generator) -> Floats:
        drawn = self.noise.draw(parents.shape[1], random) * np.exp(self.log_spread(parents))
        return self.unscaled(self.mean(parents)[0] + drawn)


def _piecewise(x: Floats, knots: Floats, heights: Floats) -> tuple[Floats, Floats]:
    stretch = np.clip(knots.searchsorted(x, "right") - 1, 0, len(knots) - 2)
    slope = (np.diff(heights) / np.maximum(np.diff(knots), 1e-300))[stretch]
    return heights[stretch] + slope * (x - knots[stretch]), slope


class Measurement(Family):
    """On a smooth scale of its own, as recorded, or by its ranks.

    Gaussian noise decides the first, so skewed noise needs the second. The third suits values that come in clusters.
    """

    name, kind, unit = "regression", CONTINUOUS, "standard deviations"
    kernel = staticmethod(measure)

    def __init__(self, variant: int) -> None:
        self.variant = variant

    def suits(self, child: Child) -> bool:
        kinds = child.variable.kinds
        measured = CONTINUOUS in kinds or not (
            child.levels or (child.variable.counted and child.basis.knots[-1] < 1 << 24)
        )
        measured &= child.variable.ends is None
        if self.variant == RANKED:
            return (
                measured
                and bool(child.scorer.design.responses[child.position, RANKED])
                and not (child.levels or child.variable.raw)
            )
        return measured and (self.variant == RAW or not child.variable.raw)

    def entry(self, child: Child) -> Entry:
        price = RANK_PRICE * len(child.basis.knots) * (self.variant == RANKED)
        return Entry(child.units[0] - 2 * child.charge - price, variant=self.variant)

    def fit(self, child: Child, parents: Parents, run: Run) -> Fit:
        return Measured.read(child, parents, run(measure), self.variant)

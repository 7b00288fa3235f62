"""The terms of a regression: which there are, which more its residuals ask for, and what each parent is worth."""

import math

import numpy as np

from jointcausal.arrays import Floats, Singles
from jointcausal.compiled.decorators import as_int, inline, inner, reducing
from jointcausal.compiled.vectors import dot, multiply
from jointcausal.families.state import BLOCK, Scorer, Scratch
from jointcausal.stats.moments import factorise, solve_lower
from jointcausal.tuning import CURVE_PRICE, PRODUCT_PRICE, REMOVAL_TRUST

LEFT, RIGHT, ONE, OTHER, GROUP = range(5)  # of a term
FIRST, END, CASES, CELLED = range(4)  # of the tally. The first term is the intercept
RESPONSE, WEIGHT, CELL_RESPONSE, CELL_WEIGHT = range(4)  # rows of `by_case`
MOST_ROUNDS = 7  # of fitting and extending
_MOST_PAIRED, _MOST_PRODUCTS = 12, 8  # parents among which products are tried; terms for one pair
_SUMS, _OFFERS, _SIZES = 7, 8, 9  # rows of the work's vectors


@inner
def begin(scorer: Scorer, scratch: Scratch, parents: int, first: int, most: int) -> bool:
    """An intercept and each parent's line, from the term `first` on. Says whether those are at most `most`."""
    design, work = scorer.design, scratch.work
    work.tally[FIRST] = work.tally[END] = first
    work.tally[CASES], work.tally[CELLED] = design.columns.shape[1], 0
    append(scratch, as_int(0), as_int(0), as_int(-1), as_int(-1), first)
    for at in range(parents):
        variable, group = scratch.parents[at], work.tally[END]
        work.widths[at] = design.least[variable]
        if group + design.least[variable] > most:
            return False
        for function in range(design.least[variable]):
            append(scratch, design.start[variable] + function, as_int(0), as_int(at), as_int(-1), group)
    return True


@inner
def append(scratch: Scratch, left: int, right: int, one: int, other: int, group: int) -> None:
    term = scratch.work.terms[scratch.work.tally[END]]
    term[LEFT], term[RIGHT], term[ONE], term[OTHER], term[GROUP] = left, right, one, other, group
    scratch.work.tally[END] += 1


@inner
def fetch(scorer: Scorer, scratch: Scratch, left: int, right: int, first: int, count: int, out: Singles) -> None:
    """The product of two columns, at `count` cases from `first` on."""
    columns = scorer.design.columns
    if scratch.work.tally[CELLED]:
        rows = scratch.work.first_row[0, first:]
        for at in range(count):
            out[at] = columns[left, np.uint32(rows[at])] * columns[right, np.uint32(rows[at])]
    else:
        multiply(columns[left, first:], columns[right, first if right else 0 :], out, count)


@inner
def load(scorer: Scorer, scratch: Scratch, first_term: int, end: int, first: int, count: int) -> None:
    work = scratch.work
    for term in range(first_term, end):
        fetch(scorer, scratch, work.terms[term, LEFT], work.terms[term, RIGHT], first, count, work.block[term])


@inner
def evidence(scorer: Scorer, scratch: Scratch, left: int, right: int, first_residual: int, end: int) -> float:
    """The nats that one more term promises, by a score test.

    Its variance comes from the rows themselves, so neither an uneven spread nor one far row can make a term pay.
    """
    work, columns, nats = scratch.work, scorer.design.columns, 0.0
    weights, cases, one, other = work.by_case[WEIGHT], work.tally[CASES], columns[left], columns[right]
    if work.tally[CELLED]:
        weights, one, other = work.by_case[CELL_WEIGHT], work.by_case[RESPONSE], columns[0]
        fetch(scorer, scratch, left, right, as_int(0), cases, one)
    for residual in range(first_residual, end):
        if right:
            nats += _test_product(one, other, work.residuals[residual], weights, cases)
        else:
            nats += _test_function(one, work.residuals[residual], weights, cases)
    return nats


@reducing
def _test_function(term: Singles, residual: Singles, weight: Singles, count: int) -> float:
    total = variance = np.float32(0)
    for at in range(count):
        product = residual[at] * term[at]
        total += weight[at] * product
        variance += weight[at] * product * product
    return np.float64(total) ** 2 / (2 * variance + 1e-30)


@reducing
def _test_product(one: Singles, other: Singles, residual: Singles, weight: Singles, count: int) -> float:
    """A product's mean is not 0, and the intercept has that already."""
    rows = mean = total = variance = np.float32(0)
    for at in range(min(count, BLOCK)):
        rows += weight[at]
        mean += weight[at] * one[at] * other[at]
    mean /= rows + np.float32(1e-30)
    for at in range(count):
        product = residual[at] * (one[at] * other[at] - mean)
        total += weight[at] * product
        variance += weight[at] * (product * product + np.float32(1e-4) * residual[at] * residual[at])
    return np.float64(total) ** 2 / (2 * variance + 1e-30)


@inner
def extend(scorer: Scorer, scratch: Scratch, parents: int, predictors: int, charge: float, most: int) -> float:
    """Add the curves and products that pay `charge` a term, up to `most` terms. Returns their price, or -1 for none.

    Only those that gain at least half as much as the best one enter, since one parent can mimic another's curve.
    """
    design, work, zero = scorer.design, scratch.work, as_int(0)
    offers, sizes, top = work.vectors[_OFFERS], work.vectors[_SIZES], 0.0
    paired = parents if 1 < parents <= _MOST_PAIRED else 0
    product_price = PRODUCT_PRICE + math.log(max(paired * (paired - 1) / 2, 1.0))
    for at in range(parents):
        variable = scratch.parents[at]
        first, offers[at] = design.start[variable], 0.0
        gain = -CURVE_PRICE if work.widths[at] == design.least[variable] else 0.0
        for column in range(first + work.widths[at], design.start[variable + 1]):
            gain += evidence(scorer, scratch, column, zero, zero, predictors) - charge
            if gain > offers[at]:
                offers[at], sizes[at] = gain, column + 1 - first
            elif (
                column + 1 - first >= max(design.probes[variable], work.widths[at] + 2)
                and gain < offers[at] - 2 * charge
            ):
                break
        top = max(top, offers[at])
    pair = parents
    for one in range(paired):
        for other in range(one):
            a, b = scratch.parents[one], scratch.parents[other]
            count, offers[pair] = design.least[a] * design.least[b], -product_price
            for at in range(count if count <= _MOST_PRODUCTS and not _is_paired(scratch, one, other) else 0):
                left, right = design.start[a] + at % design.least[a], design.start[b] + at // design.least[a]
                offers[pair] += evidence(scorer, scratch, left, right, zero, predictors) - charge
            top, pair = max(top, offers[pair]), pair + 1
    if top <= 0:
        return -1.0

    price, before, pair = 0.0, work.tally[END], parents
    for at in range(parents):
        variable, group = scratch.parents[at], work.tally[END]
        if offers[at] > top / 2 and group + sizes[at] - work.widths[at] <= most:
            price += CURVE_PRICE * (work.widths[at] == design.least[variable])
            for function in range(work.widths[at], as_int(sizes[at])):
                append(scratch, design.start[variable] + function, zero, as_int(at), as_int(-1), group)
            work.widths[at] = sizes[at]
    for one in range(paired):
        for other in range(one):
            a, b, group = scratch.parents[one], scratch.parents[other], work.tally[END]
            count = design.least[a] * design.least[b]
            if offers[pair] > top / 2 and group + count <= most:
                price += product_price
                for at in range(count):
                    left, right = design.start[a] + at % design.least[a], design.start[b] + at // design.least[a]
                    append(scratch, left, right, as_int(one), as_int(other), group)
            pair += 1
    return price if work.tally[END] > before else -1.0


@inline
def _is_paired(scratch: Scratch, one: int, other: int) -> bool:
    terms, found = scratch.work.terms, False
    for term in range(scratch.work.tally[FIRST], scratch.work.tally[END]):
        found |= terms[term, ONE] == one and terms[term, OTHER] == other
    return found


@inner
def screen(
    scorer: Scorer, scratch: Scratch, others: int, first: int, end: int, charge: float, price: float, bends: bool
) -> None:
    """Add to each other's gain what its first functions promise against the residuals `first:end`.

    Those are by row, weighted, and scaled so that their product with an unrelated column has variance 1. With a
    `price`, the gain is one that the model need not take.
    """
    design, residuals = scorer.design, scratch.work.residuals
    for at in range(others):
        variable, left = scratch.others[at], scratch.unexplained[at]
        best, gain, least = 0.0 if price else -np.inf, -price, design.least[variable]
        for function in range(design.probes[variable] if bends else least):
            column = design.columns[design.start[variable] + function]
            # Parents that explain a variable's line explain less of its curves.
            share = left if function < least else left * (2 - left)
            for residual in range(first, end):
                gain += dot(residuals[residual], column, len(column)) ** 2 / (2 * share)
            gain -= charge + CURVE_PRICE * (function == least)
            if function + 1 >= least:
                best = max(best, gain)
        scratch.gains[at] += best


@inner
def appraise(
    scratch: Scratch, parents: int, factor: Floats, slopes: Floats, predictors: int, extras: int, charge: float
) -> None:
    """Add to each parent's loss a cautious guess from Wald's test, given the factor of the information."""
    work, first = scratch.work, scratch.work.tally[FIRST]
    count = predictors * (work.tally[END] - first) + extras
    inverse, variance, own = work.matrices[2], work.matrices[3], work.vectors[_SUMS]
    for parent in range(parents):
        found = as_int(0)
        for place in range(predictors + extras, count):
            term = work.terms[first + (place - extras) // predictors]
            if term[ONE] != parent and term[OTHER] != parent:
                continue
            row = inverse[found]
            for at in range(count):
                row[at] = at == place
            solve_lower(factor, row, count)
            for earlier in range(found + 1):
                shared = 0.0
                for at in range(place, count):
                    shared += row[at] * inverse[earlier, at]
                variance[earlier, found] = 1e6 * shared  # clear of what `factorise` takes for 0
            own[found], found = 1e3 * slopes[place], found + 1
        factorise(variance, work.order[0], as_int(0), found, inverse)
        nats = REMOVAL_TRUST * solve_lower(inverse, own, found) / 2
        scratch.losses[parent] += nats - charge * found / predictors

"""Newton's method for every family whose chances depend on sums of terms, and Laplace's evidence for the fit.

The slopes of each group of terms are Gaussian beforehand, with a variance that grows with them. So a faint effect
is cheap, a strong one is hardly shrunk, and one that separates the levels perfectly stays finite.
"""

import math

import numpy as np

from jointcausal.compiled.decorators import as_int, inline, inner, reducing
from jointcausal.compiled.reference import call_at
from jointcausal.compiled.vectors import LANES, add_multiple, dots, fill, multiply
from jointcausal.families import terms
from jointcausal.families.design import PSEUDO_ROWS
from jointcausal.families.state import (
    BENDS,
    BLOCK,
    EXTRAS,
    MOST_CELLS,
    MOST_TERMS,
    OUTCOMES,
    PREDICTORS,
    ROWS,
    Scorer,
    Scratch,
)
from jointcausal.families.terms import CASES, CELL_RESPONSE, CELL_WEIGHT, CELLED, END, GROUP, RESPONSE, WEIGHT
from jointcausal.stats.moments import factorise, solve_lower, solve_upper
from jointcausal.tuning import SLOPE_SPREAD, SLOPE_TAIL

# Rows of the work's vectors. Parameters are the intercepts, the extras, and then a slope by term and predictor.
PARAMETERS, _GRADIENT, _STEP, _SUMS = range(4)
_INFORMATION, _FACTOR, _PENALISED = 0, 1, 4  # and of its matrices
_PSEUDO_WEIGHT = 0.02
# The nats that may be left to gain. Those are added to the score, and the more rows, the surer they are.
_TOLERANCE, _ROUGH, _MOST_STEPS = 0.15, 3.0, 60
_BESIDE_A_TABLE = 48  # parameters
_GROWTH, _CURVED_ROWS = 8, 4 * BLOCK


def regress(scorer: Scorer, scratch: Scratch, child: int, parents: int, others: int) -> float:
    work, family, zero = scratch.work, scratch.family[0], as_int(0)
    entry = scorer.entries[child, family]
    predictors, extras = entry[PREDICTORS], entry[EXTRAS]
    most = (MOST_TERMS - extras) // predictors
    tabled = scorer.swaps[child]
    for at in range(parents):
        tabled &= scorer.design.levels[scratch.parents[at]] > 0
    # Where a full table can stand in, a logit of very many parameters is slow, and adds nothing.
    most = min(most, max(_BESIDE_A_TABLE // predictors, 2)) if tabled and entry[OUTCOMES] == predictors + 1 else most
    if not terms.begin(scorer, scratch, parents, zero, most):
        return -np.inf
    _set_cases(scorer, scratch, child, parents, entry[OUTCOMES])
    cases, parameters = work.tally[CASES], work.vectors[PARAMETERS]
    for at in range(MOST_TERMS):
        parameters[at] = scorer.starts[child, family, at] if at < predictors + extras else 0.0
    # A long table is fitted on ever more of its rows, so that the last and dearest steps are few.
    part, price, score, charge, share = as_int(cases), 0.0, 0.0, 0.0, 1.0
    while parents and part >= _GROWTH * BLOCK and not work.tally[CELLED]:
        part = part // _GROWTH // LANES * LANES
    while True:
        whole = 2 * part > cases
        part = work.tally[CASES] = cases if whole else part
        tolerance = min(_TOLERANCE * (1 + cases / 2000), _ROUGH) if whole else _ROUGH
        for turn in range(terms.MOST_ROUNDS):
            score = _newton(scorer, scratch, entry[ROWS], predictors, extras, part, tolerance)
            charge, share = _whiten(scratch, predictors)
            if not entry[BENDS] or turn + 1 == terms.MOST_ROUNDS:
                break
            added = terms.extend(scorer, scratch, parents, predictors, charge / share + (not whole), most)
            if added < 0:
                break
            price += added
        if whole:
            break
        part *= _GROWTH
    if others:
        terms.appraise(scratch, parents, work.matrices[_FACTOR], parameters, predictors, extras, charge)
        _spread_over_rows(scratch, predictors, share**0.5)
        terms.screen(scorer, scratch, others, zero, predictors, charge, 0.0, entry[BENDS] > 0)
    return score - price


@reducing
def _set_cases(scorer: Scorer, scratch: Scratch, child: int, parents: int, outcomes: int) -> None:
    """Rows in which the child and all its parents have the same levels are one case, if that leaves few."""
    design, work = scorer.design, scratch.work
    response, weight, cell_of = work.by_case[RESPONSE], work.by_case[WEIGHT], work.cell_of
    codes, counts, weights = design.codes[child], design.counts[child], design.weights[scorer.regime[child]]
    for row in range(len(weight)):
        response[row], weight[row], cell_of[row] = codes[row] if outcomes else counts[row], weights[row], codes[row]
    combinations = outcomes
    for at in range(parents):
        combinations = min(combinations * design.levels[scratch.parents[at]], MOST_CELLS + 1)
    if not 0 < combinations <= min(MOST_CELLS, len(weight) - PSEUDO_ROWS):
        for level in range(outcomes):
            response[level], weight[level] = level, _PSEUDO_WEIGHT
        return

    for at in range(parents):
        codes, levels = design.codes[scratch.parents[at]], np.int32(design.levels[scratch.parents[at]])
        for row in range(len(weight)):
            cell_of[row] = cell_of[row] * levels + codes[row]
    first_row, cell_at = work.first_row[0], work.first_row[1]
    cell_response, cell_weight, cells = work.by_case[CELL_RESPONSE], work.by_case[CELL_WEIGHT], outcomes
    for combination in range(combinations):
        cell_at[combination] = 0
    for level in range(outcomes):
        first_row[level], cell_response[level], cell_weight[level] = level, level, _PSEUDO_WEIGHT
    for row in range(PSEUDO_ROWS, PSEUDO_ROWS + scorer.codes.codes.shape[1]):
        key = np.uint32(cell_of[row])
        if not cell_at[key]:
            cell_at[key], first_row[cells], cell_response[cells], cell_weight[cells] = cells, row, response[row], 0
            cells += 1
        cell_weight[np.uint32(cell_at[key])] += weight[row]
    work.tally[CASES], work.tally[CELLED] = -(-cells // LANES) * LANES, 1
    for cell in range(cells, work.tally[CASES]):
        first_row[cell], cell_response[cell], cell_weight[cell] = 0, 0, 0


@inner
def _newton(
    scorer: Scorer, scratch: Scratch, rows: int, predictors: int, extras: int, cases: int, tolerance: float
) -> float:
    """Fit on the first cases, and return the evidence."""
    work, flat = scratch.work, predictors + extras
    count = predictors * work.tally[END] + extras
    parameters, step, factor = work.vectors[PARAMETERS], work.vectors[_STEP], work.matrices[_FACTOR]
    best, expected, score, fresh = -np.inf, np.inf, -np.inf, True
    curved = min(cases, max(_CURVED_ROWS, cases // _GROWTH // BLOCK * BLOCK))  # the cases that give the curvature
    for _ in range(_MOST_STEPS):
        objective = _sweep(scorer, scratch, rows, predictors, extras, cases, curved * fresh)
        penalty, price = _add_prior(scratch, predictors, extras)
        if not objective - penalty >= best - tolerance:  # overshot: go half the way back
            for at in range(count):
                step[at] /= 2
                parameters[at] -= step[at]
            fresh, curved = True, cases
            continue
        best = objective - penalty
        factorise(work.matrices[_PENALISED], work.order[0], as_int(0), flat, factor)
        log_determinant, _ = factorise(work.matrices[_PENALISED], work.order[0], flat, count, factor)
        for at in range(count):
            step[at] = work.vectors[_GRADIENT, at]
        previous, expected = expected, solve_lower(factor, step, count) / 2
        solve_upper(factor, step, count)
        score, longest = best + min(expected, tolerance) - price - log_determinant / 2, 0.0
        for at in range(count):
            longest = max(longest, abs(step[at]))
        for at in range(count):
            step[at] *= min(1.0, 4 / longest)
            parameters[at] += step[at]
        if expected < tolerance:
            break
        slow = expected > previous / 8
        fresh, curved = slow or longest > 0.25, cases if slow else curved  # else the old curvature serves
    return score


@inner
def _sweep(scorer: Scorer, scratch: Scratch, rows: int, predictors: int, extras: int, cases: int, curved: int) -> float:
    """The log-likelihood, its gradient, each case's residuals, and the information by the first `curved`."""
    work, batch, end = scratch.work, scratch.batch, scratch.work.tally[END]
    parameters, gradient, information = work.vectors[PARAMETERS], work.vectors[_GRADIENT], work.matrices[_INFORMATION]
    side, total, spare = 2 * work.tally[CELLED], 0.0, work.spare
    for i in range(predictors * end + extras):
        gradient[i] = 0.0
        for j in range(i + 1 if curved else 0):
            information[j, i] = 0.0
    for extra in range(extras):
        batch.extras[extra], batch.pull[extra] = parameters[predictors + extra], 0.0
        for other in range(extras):
            batch.stiffness[extra, other] = 0.0
    for first in range(0, cases, BLOCK):
        count = min(BLOCK, cases - first)
        terms.load(scorer, scratch, as_int(0), end, as_int(first), count)
        multiply(work.by_case[RESPONSE + side, first:], work.block[0], batch.response, count)
        multiply(work.by_case[WEIGHT + side, first:], work.block[0], batch.weight, count)
        for k in range(predictors):
            fill(batch.predictors[k], 0.0, count)
            for term in range(end):
                slope = parameters[_place(term, k, predictors, extras)]
                add_multiple(slope, work.block[term], batch.predictors[k], count)
        call_at(rows, (batch, count, predictors, extras))
        total += _weighted_sum(scratch, count)
        for k in range(predictors):
            multiply(batch.slope[k], work.block[0], work.residuals[k, first:], count)
            multiply(batch.slope[k], batch.weight, spare[0], count)
            dots(spare[0], work.block, as_int(0), end, count, work.vectors[_SUMS])
            for term in range(end):
                gradient[_place(term, k, predictors, extras)] += work.vectors[_SUMS, term]
        if first < curved:
            _add_information(scratch, predictors, extras, count)
            for extra in range(extras):
                for other in range(extra + 1):
                    information[predictors + other, predictors + extra] = batch.stiffness[other, extra]
    for i in range(predictors * end + extras if 0 < curved < cases else 0):
        for j in range(i + 1):
            information[j, i] *= cases / curved
    for extra in range(extras):
        parameters[predictors + extra], gradient[predictors + extra] = batch.extras[extra], batch.pull[extra]
    return total


@reducing
def _weighted_sum(scratch: Scratch, count: int) -> float:
    total, density, weight = 0.0, scratch.batch.density, scratch.batch.weight
    for at in range(count):
        total += density[at] * weight[at]
    return total


@inner
def _add_information(scratch: Scratch, predictors: int, extras: int, count: int) -> None:
    """To its upper triangle."""
    batch, block, spare, end = scratch.batch, scratch.work.block, scratch.work.spare, scratch.work.tally[END]
    information, sums, zero = scratch.work.matrices[_INFORMATION], scratch.work.vectors[_SUMS], as_int(0)
    for k in range(predictors):
        for m in range(k + 1):
            multiply(batch.curvature[k] if m == k else batch.coupling[k], batch.weight, spare[0], count)
            if m < k:
                multiply(spare[0], batch.coupling[m], spare[2], count)
            weights, sign = spare[0] if m == k else spare[2], 1.0 if m == k else -1.0
            for i in range(end):
                multiply(weights, block[i], spare[1], count)
                dots(spare[1], block, zero, i + 1, count, sums)
                own = _place(i, 0, predictors, extras)
                for j in range(i + 1):
                    other = _place(j, 0, predictors, extras)
                    information[other + m, own + k] += sign * sums[j]
                    if j < i and m < k:
                        information[other + k, own + m] += sign * sums[j]
    for extra in range(predictors, predictors + extras):
        multiply(batch.curvature[extra], batch.weight, spare[0], count)
        dots(spare[0], block, zero, end, count, sums)
        for term in range(end):
            place = _place(term, 0, predictors, extras)
            information[min(place, extra), max(place, extra)] += sums[term]


@inner
def _add_prior(scratch: Scratch, predictors: int, extras: int) -> tuple[float, float]:
    """To the gradient and the information. Returns the penalty that is minimised, and the rest of the prior's price.

    Several predictors are log odds against the first level, and the prior treats all levels alike.
    """
    work, end = scratch.work, scratch.work.tally[END]
    parameters, gradient, penalised = work.vectors[PARAMETERS], work.vectors[_GRADIENT], work.matrices[_PENALISED]
    for i in range(predictors * end + extras):
        for j in range(i + 1):
            penalised[j, i] = work.matrices[_INFORMATION, j, i] * (1 + 1e-6 * (i == j)) + 1e-4 * (i == j)
    penalty = price = 0.0
    first, mixing = 1, 1 / (predictors + 1)
    while first < end:
        last, squares = first, 0.0
        while last < end and work.terms[last, GROUP] == work.terms[first, GROUP]:
            total = 0.0
            for place in range(predictors * last + extras, predictors * (last + 1) + extras):
                total += parameters[place]
                squares += 2 * parameters[place] ** 2
            squares, last = squares - 2 * mixing * total**2, last + 1
        count = predictors * (last - first)
        variance = SLOPE_SPREAD**2 + squares / count
        penalty += count / 2 * math.log(variance)
        price += squares / (2 * variance) + SLOPE_TAIL * math.log(variance / SLOPE_SPREAD**2) / 2
        price -= (count * math.log(2.0) + (last - first) * math.log(mixing)) / 2
        for low in range(predictors * first + extras, predictors * last + extras, predictors):
            for i in range(low, low + predictors):
                for j in range(low, low + predictors):
                    precision = 2 * ((i == j) - mixing) / variance
                    gradient[i] -= precision * parameters[j]
                    penalised[j, i] += precision
        first = last
    return penalty, price


@inner
def _whiten(scratch: Scratch, predictors: int) -> tuple[float, float]:
    """Scale the residuals as `screen` wants them.

    Returns about what the evidence charges for one more term, and the share of its gain that the prior lets count.
    """
    work, factor, charge, share = scratch.work, scratch.work.matrices[_FACTOR], 0.0, 0.0
    for k in range(predictors):
        for m in range(k):
            add_multiple(-factor[k, m], work.residuals[m], work.residuals[k], work.tally[CASES])
        for case in range(work.tally[CASES]):
            work.residuals[k, case] *= np.float32(factor[k, k])
        signal = (SLOPE_SPREAD / factor[k, k]) ** 2
        charge, share = charge + math.log1p(signal) / 2, share + signal / (1 + signal) / predictors
    return charge, share


@reducing
def _spread_over_rows(scratch: Scratch, predictors: int, factor: float) -> None:
    work = scratch.work
    weight, cell_of, by_key = work.by_case[WEIGHT], work.cell_of, work.by_case[CELL_RESPONSE]
    for k in range(predictors):
        residual = work.residuals[k]
        if work.tally[CELLED]:
            for cell in range(work.tally[CASES]):
                if work.first_row[0, cell] >= PSEUDO_ROWS:
                    by_key[cell_of[work.first_row[0, cell]]] = residual[cell]
            for row in range(len(weight)):
                residual[row] = by_key[np.uint32(cell_of[row])]
        for row in range(len(weight)):
            residual[row] *= np.float32(factor) * weight[row]


@inline
def _place(term: int, predictor: int, predictors: int, extras: int) -> int:
    return predictors * term + predictor + extras * (term > 0)

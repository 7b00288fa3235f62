"""Every variable's basis at every row, as the columns that the families regress on."""

import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jointcausal.arrays import Bools, Floats, Ints, Singles
from jointcausal.compiled.vectors import LANES, aligned
from jointcausal.errors import InputError
from jointcausal.families.basis import Basis, basis_of, interpolate
from jointcausal.stats.scales import KNOTS
from jointcausal.stats.view import View
from jointcausal.table.columns import CONTINUOUS
from jointcausal.threads import each

PSEUDO_ROWS = 32  # lead the real ones, with a level each and no parents, so that no level is ever impossible
OWN_SCALE = 4  # a measurement's scale combines at most so many of its functions
_ROOMY_CELLS, _MOST_BYTES = 400_000_000, 12 << 30


class Design(NamedTuple):
    """Rows are padded at both ends. Column 0 is all ones, and variable j owns `start[j]:start[j + 1]`."""

    columns: Singles
    start: Ints
    least: Ints  # as in `Basis`
    probes: Ints
    levels: Ints
    codes: NDArray[np.uint8]  # the level or, for a measurement, whether it is at its atom
    counts: Singles  # the numbers themselves, for a variable that may be a count; a censored time's hazards
    weights: Singles  # by regime
    # For a measurement as a child: its raw value, its normal scores unless it looks Gaussian, and its first functions.
    responses: Ints  # their columns, or 0. Tied values are spread over their rounding step there
    rises: Floats  # [variable, response, stretch between two knots]
    occupancy: Floats  # [variable, whether the atom is left out, stretch]: the rows in it


class Drawing(NamedTuple):
    """A design, with what Python needs to read it."""

    design: Design
    bases: list[Basis]
    units: Floats  # as `occupancy`: the log-likelihood that turns a density by stretches into chances of the values


def draw_up(view: View, regime: Ints, weights: Floats, bends: bool) -> Drawing:
    """For a view without gaps. As a child, variable j has the row weights `weights[regime[j]]`."""
    table, size, rows = view.source, view.size, view.rows
    width = min(max(round(1.5 * math.log(rows) - 2), 3), max(_ROOMY_CELLS // table.values.size, 2)) if bends else 1
    measured = [CONTINUOUS in variable.kinds or not len(variable.points) for variable in table.variables]

    def survey(at: int) -> tuple[Basis, tuple[Floats | None, Floats | float] | None]:
        ordered = np.sort(table.numbers(at)) if measured[at] else np.zeros(0)
        return basis_of(view, at, ordered, width), _steps(ordered, table.numbers(at)) if len(ordered) else None

    surveys = list(each(survey, range(size), rows))
    bases, steps = [basis for basis, _ in surveys], {at: found for at, (_, found) in enumerate(surveys) if found}
    start = np.cumsum([1, *(len(basis.heights) for basis in bases)])
    responses, total = np.zeros((size, 2 + OWN_SCALE), np.int64), int(start[-1])
    for at, (step, _) in steps.items():
        own = min(len(bases[at].heights), OWN_SCALE)
        responses[at, : 2 + own] = start[at], 0, *range(start[at], start[at] + own)
        fresh = 2 + own if step is not None else 2 * (view.reading.scales[at] is not None)
        responses[at, :fresh], total = range(total, total + fresh), total + fresh

    real, padded = slice(PSEUDO_ROWS, PSEUDO_ROWS + rows), -(-(PSEUDO_ROWS + rows) // LANES) * LANES
    if 4 * total * padded > _MOST_BYTES:
        raise InputError(f"With its categories expanded, the table would need over {_MOST_BYTES >> 30} GB.")
    design = Design(
        aligned(total, padded),
        start,
        np.array([basis.least for basis in bases]),
        np.array([basis.probes for basis in bases]),
        table.levels,
        np.zeros((size, padded), np.uint8),
        aligned(size, padded),
        aligned(len(weights), padded),
        responses,
        np.zeros((size, 2 + OWN_SCALE, KNOTS)),
        np.zeros((size, 2, KNOTS)),
    )
    design.columns[0], design.weights[:, real], units = 1, weights, np.zeros((size, 2))
    dither = np.random.default_rng(0).random(rows + size) - 0.5

    def fill(at: int) -> None:
        values, basis = table.values[at], bases[at]
        places = values if basis.levelled else basis.places(values)
        interpolate(basis.heights, places, design.columns[start[at] : start[at + 1]], PSEUDO_ROWS)
        if basis.levelled or basis.atom >= 0:
            design.codes[at, real] = values if basis.levelled else places == basis.atom
        if table.variables[at].counted:
            design.counts[at, real] = table.numbers(at)
        if table.variables[at].ends is not None:
            design.counts[at, real] = table.variables[at].hazards(values)
        if at in steps:
            step, log_steps = steps[at]
            if step is not None:
                places = basis.places(table.numbers(at) + step * dither[at : at + rows])
            units[at] = _add_responses(design, at, basis, places, log_steps, weights[regime[at]])

    list(each(fill, range(size), rows))
    return Drawing(design, bases, units)


def response_heights(basis: Basis, ranked: bool) -> Floats:
    """Those of `Design.responses`, at the knots."""
    scores = map(
        NormalDist().inv_cdf, (basis.weights.cumsum() - basis.weights / 2).clip(1e-9, 1 - 1e-9) if ranked else ()
    )
    return np.vstack([basis.raw, list(scores) or basis.raw, basis.heights[:OWN_SCALE]])


def regimes(size: int, rows: int, interventions: Mapping[int, Bools]) -> tuple[Ints, Bools]:
    """A number for each variable, and for each number the rows in which its variables were not set."""
    regime, numbers, masks = np.zeros(size, np.int64), {b"": 0}, [np.ones(rows, np.bool_)]
    for variable, mask in interventions.items():
        regime[variable] = numbers.setdefault(mask.tobytes(), len(numbers))
        if len(masks) < len(numbers):
            masks.append(~mask)
    return regime, np.array(masks)


def _steps(ordered: Floats, numbers: Floats) -> tuple[Floats | None, Floats | float]:
    """The rounding step at each row, if ties are common, and the log of the width that each row's value stands for."""
    gaps = np.diff(ordered)
    rising = np.flatnonzero(gaps)
    finest = gaps[rising].min() if len(rising) else 1.0
    if len(rising) > 0.97 * len(ordered) or not len(rising):
        return None, math.log(finest)
    nearest = np.minimum(np.append(np.inf, gaps[rising]), np.append(gaps[rising], np.inf))
    tied = np.diff(rising, prepend=-1, append=len(gaps)) > 1
    step = np.where(tied, nearest, finest)[ordered[rising].searchsorted(numbers)]
    return step, np.log(step)


def _add_responses(
    design: Design, at: int, basis: Basis, places: Floats, log_steps: Floats | float, kept: Floats
) -> Floats:
    columns, stretches = design.responses[at], len(basis.knots) - 1
    heights = response_heights(basis, bool(columns[1]))
    if fresh := np.count_nonzero(columns >= design.start[-1]):
        interpolate(heights[:fresh], places, design.columns[columns[0] : columns[0] + fresh], PSEUDO_ROWS)
    design.rises[at, : len(heights), :stretches] = np.diff(heights)
    stretch, units = np.clip(places, 0, stretches - 1).astype(np.intp), np.zeros(2)
    for side in range(1 + (basis.atom >= 0)):
        weights = kept * (design.codes[at, PSEUDO_ROWS : PSEUDO_ROWS + len(kept)] == 0) if side else kept
        design.occupancy[at, side, :stretches] = counts = np.bincount(stretch, weights, stretches)
        units[side] = (weights * log_steps).sum() - counts @ np.log(np.diff(basis.knots))
    return units

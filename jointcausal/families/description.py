"""What the fitted families say of each column and each arc, in numbers and words that a user can read."""

from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.families.family import Regressed
from jointcausal.families.hurdle import Hurdle
from jointcausal.families.measurement import Measured
from jointcausal.families.model import FAMILIES, LINEAR, LOGIT, MEASUREMENT, TABLE, Model
from jointcausal.table.columns import DISCRETE, ORDINAL, RESCALED

_STRAIGHT = 0.98  # the share of a curve's variance that a line must explain
_TURN = 0.2  # of a curve's range, by which it must go back to count as turning


class Portrait(NamedTuple):
    kind: str
    family: str
    transform: str


class Effect(NamedTuple):
    """Of a parent on its child."""

    strength: float = np.nan
    unit: str = ""
    form: str = ""  # "straight", "rising", "falling", "U", "hump" or "wavy"; nothing if either end is a word
    spread: bool = False  # whether it changes the child's spread
    partner: int = -1  # another parent, with which it acts as a product


def describe(model: Model, child: int, parents: Ints, signs: Floats) -> tuple[Portrait, list[Effect]]:
    """`signs` are those by which the model's numbers differ from the user's."""
    plain = model.is_straight(child)
    chosen = LINEAR if plain else model.choose(child, parents)
    family, kinds = FAMILIES[chosen], model.table.variables[child].kinds
    # A table or a logit says nothing of the order, and without parents all families of levels are one model.
    undecided = family.kind == DISCRETE or (family.kind == ORDINAL and not len(parents))
    kind = kinds[0] if len(kinds) == 1 else model.view.kind(child) if undecided else family.kind
    # A strength is a slope, which a table has not, and of which a hurdle has two.
    slopes = LOGIT if chosen == TABLE else MEASUREMENT if isinstance(family, Hurdle) else chosen
    if not len(parents) and (plain or model.table.levels[child]):
        family = FAMILIES[TABLE] if kind == DISCRETE else family
        return Portrait(kind, family.name, RESCALED * bool(model.view.reading.scaled[child])), []
    if slopes != LINEAR and slopes not in model.suited[child]:
        return Portrait(kind, family.name, ""), [Effect()] * len(parents)
    fit = model.fit(child, slopes, parents)
    if not isinstance(fit, Measured | Regressed) or len(fit.mean.curves) < len(parents):
        return Portrait(kind, family.name, ""), [Effect()] * len(parents)
    effects = [_effect(model, child, parents, at, fit, signs, FAMILIES[slopes].unit) for at in range(len(parents))]
    if not isinstance(fit, Measured):
        return Portrait(kind, family.name, ""), effects
    name = family.name + ", noise of its own shape" * (fit.noise.heights is not None and slopes == chosen)
    return Portrait(kind, name, RESCALED * (not _is_straight(fit.heights, fit.basis.raw, fit.basis.weights))), effects


def _effect(
    model: Model, child: int, parents: Ints, at: int, fit: Measured | Regressed, signs: Floats, unit: str
) -> Effect:
    parent = parents[at]
    basis, variable, own = model.bases[parent], model.table.variables[parent], model.table.variables[child]
    heights = fit.mean.curves[at](basis.values)
    partners = [a.parent + b.parent - at for a, b in fit.mean.products if at in (a.parent, b.parent)]
    spreading = fit.spread.curves if isinstance(fit, Measured) and fit.spread else []
    effect = Effect(
        unit=unit,
        spread=any(curve.parent == at for curve in spreading),
        partner=parents[partners[0]] if partners else -1,
    )
    if len(heights) > 1:  # log odds against one level: measure them against the mean of all
        heights = np.vstack([heights, np.zeros_like(heights[0])])
        heights = (heights - heights.mean(axis=0)) * 2
    size = basis.deviation(heights) / (fit.basis.deviation(fit.heights) + 1e-30 if isinstance(fit, Measured) else 1)
    if len(variable.points) == 2:
        size /= np.sqrt(basis.weights.prod()) + 1e-30
    if len(heights) > 1 or basis.least > 1:
        return effect._replace(strength=size)

    numbers = signs[parent] * (variable.points if basis.levelled else basis.raw)
    upward = signs[child] * (np.sign(own.points[1] - own.points[0]) if len(own.points) == 2 else 1)
    curve = heights[0] - heights[0] @ basis.weights
    strength = float(np.copysign(size, upward * (curve * numbers) @ basis.weights))
    if isinstance(fit, Measured):
        curve = fit.unscaled(curve + fit.heights @ fit.basis.weights)
    straight = not model.bends or _is_straight(curve, numbers, basis.weights)
    inner = np.flatnonzero(np.minimum(basis.weights.cumsum(), basis.weights[::-1].cumsum()[::-1]) > 0.02)
    return effect._replace(
        strength=strength, form="straight" if straight else _form(upward * curve[inner], signs[parent])
    )


def _is_straight(curve: Floats, numbers: Floats, weights: Floats) -> bool:
    curve, numbers = curve - curve @ weights, numbers - numbers @ weights
    return bool(((curve * numbers) @ weights) ** 2 >= _STRAIGHT * (curve**2 @ weights) * (numbers**2 @ weights))


def _form(curve: Floats, sign: float) -> str:
    curve, margin = curve[:: int(sign)], _TURN * np.ptp(curve)

    def rises(part: Floats) -> bool:
        return bool((np.maximum.accumulate(part) - part).max() <= margin)

    for form, turned in ("rising", curve), ("falling", -curve):
        if rises(turned):
            return form
    for form, turned in ("U", curve), ("hump", -curve):
        if rises(turned[turned.argmin() :]) and rises(turned[turned.argmin() :: -1]):
            return form
    return "wavy"

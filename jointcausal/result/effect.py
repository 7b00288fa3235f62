"""The total effect of one column on another, with an interval that covers the doubt about the graph."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from jointcausal.errors import InputError
from jointcausal.result.adjusted import Adjusted
from jointcausal.result.backdrop import acts_later
from jointcausal.result.plausible import Reading, readings
from jointcausal.result.record import Record
from jointcausal.stats.contrast import Contrast
from jointcausal.table.cells import as_text
from jointcausal.table.columns import CENSORED, GROUPS, listing

_AGREED, _MOST_SETS, _SHOWN = 0.9, 40, 0.02  # the first and last are weights


@dataclass(frozen=True, eq=False, repr=False)
class Effect:
    """Of setting `treatment`, on the mean of `outcome`, in that column's units. It prints as text.

    For a yes/no outcome it is a difference in risk, and for a censored time a hazard ratio.

    estimate    the likeliest answer
    low, high   a 95% interval over all plausible graphs. It has no ends if a hidden cause may stand in the way
    identified  whether nine in ten of those graphs agree on the answer
    answers     each `estimate` that they give, with `low`, `high`, its `weight` and what to `adjust_for`
    undecided   the edges at the treatment that would settle it
    contrast    what is compared, in words
    """

    treatment: Hashable
    outcome: Hashable
    estimate: float
    low: float
    high: float
    identified: bool
    answers: pd.DataFrame
    undecided: list[tuple[Hashable, Hashable]]
    contrast: str
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        subject = f"The effect of {self.treatment} on {self.outcome} ({self.contrast})"
        interval = f"95% interval {self.low:.3g} to {self.high:.3g}"
        if self.identified:
            covariates = listing(map(str, self.answers.adjust_for[0]), 12) or "nothing"
            return "\n".join(
                [f"{subject} is {self.estimate:.3g}, with a {interval}.", f"Adjusted for {covariates}.", *self.notes]
            )
        lines = [f"{subject} is not settled by the data" + (f": {interval}." if math.isfinite(self.high) else ".")]
        for estimate, low, high, weight, covariates in self.answers[self.answers.weight >= _SHOWN].to_numpy():
            if math.isnan(estimate):
                answer = "no answer, since no measured columns close the paths through a hidden cause"
            elif low == high:
                answer = f"none, since {self.outcome} is then the cause"
            else:
                given = listing(map(str, covariates)) or "nothing"
                answer = f"{estimate:.3g} ({low:.3g} to {high:.3g}), adjusted for {given}"
            lines.append(f"  {weight:4.0%} of the plausible graphs: {answer}")
        if self.undecided:
            lines.append(
                f"It depends on {listing(f'{a} -- {b}' for a, b in self.undecided)}. Knowledge can settle that."
            )
        return "\n".join([*lines, *self.notes])


class _Answer(NamedTuple):
    reading: Reading
    weight: float
    found: Contrast


def estimate_effect(result: Record, treatment: Hashable, outcome: Hashable, at: Sequence[Any] | None) -> Effect:
    x, y, table = result.position(treatment), result.position(outcome), result.table
    if table is None:
        raise InputError("effect needs the table's rows, which a result that was loaded from a file has not.")
    if x == y:
        raise InputError(f"The treatment and the outcome are both {treatment!r}.")
    points, step, compared = _points(result, treatment, at)
    weighed = sorted(readings(result, x, y).items(), key=lambda item: -item[1])[:_MOST_SETS]
    sets = {r.covariates for r, _ in weighed if r.covariates is not None and y not in r.parents}
    measure = _measure(result, outcome)
    adjusted = Adjusted(result, x, y, frozenset().union(*sets))
    contrasts, total = {one: adjusted(one, points) for one in sets}, sum(weight for _, weight in weighed)
    answers = []
    for reading, weight in weighed:
        found = Contrast(0.0, 0.0) if y in reading.parents else contrasts.get(reading.covariates, Contrast(math.nan, 0))  # type: ignore[arg-type]
        answers.append(
            _Answer(reading, weight / total, Contrast(found.estimate / step, found.error / step, found.curved))
        )

    groups, labels = _agreeing(answers), [result.columns[place].label for place in result.places]
    shown = np.exp if result.column(outcome).kind == CENSORED else np.asarray
    rows = [
        (
            *shown(_summary(group)).tolist(),
            sum(answer.weight for answer in group),
            [labels[at] for at in sorted((group[0].reading.covariates or set()) - {y}, key=result.places.__getitem__)],
        )
        for group in groups
    ]
    frame = pd.DataFrame(rows, columns=["estimate", "low", "high", "weight", "adjust_for"])
    identified = bool(frame.weight[0] >= _AGREED and math.isfinite(frame.estimate[0]))
    undecided = [] if identified else [(labels[x], labels[other]) for other in _disputed(groups)]
    notes = _notes(result, x, y, at is None and groups[0][0].found.curved)
    low, high = shown(_summary(answers)[1:]).tolist()
    estimate = float(frame.estimate[0])
    return Effect(labels[x], labels[y], estimate, low, high, identified, frame, undecided, measure + compared, notes)


def _points(result: Record, treatment: Hashable, at: Any) -> tuple[tuple[float, float], float, str]:
    """The two values of the treatment as numbers, what their difference is divided by, and all that in words."""
    column, place, table = result.column(treatment), result.position(treatment), result.table
    assert table is not None
    variable, numbers = table.variables[place], table.numbers(place)
    if column.kind == CENSORED:
        raise InputError(f"{column.name!r} is a censored time, which cannot be the treatment.")
    worded = len(column.levels) == len(variable.points) > 0 and column.levels != tuple(map(as_text, variable.points))
    if at is None and len(variable.points) != 2 and variable.ordered:
        low, high = np.nanquantile(numbers, [0.25, 0.75], method="nearest")
        low, high = (low, high) if low < high else (np.nanmin(numbers), np.nanmax(numbers))
        return (low, high), high - low, f"for each {'level' if worded else 'unit'} more"
    if at is None and len(variable.points) > 2:
        raise InputError(f"{column.name!r} has the levels {listing(column.levels)}. Choose two, with at=(from, to).")
    at = (column.levels if worded else tuple(variable.points)) if at is None else at
    if isinstance(at, str) or np.ndim(at) != 1 or len(at) != 2 or at[0] == at[1]:
        raise InputError(f"at must be two different values of {column.name!r}, as (from, to), not {at!r}.")

    def number(value: Any) -> float:
        levels = {level.casefold(): point for level, point in zip(column.levels, variable.points, strict=False)}
        levels |= {"0": levels["false"], "1": levels["true"]} if set(levels) == {"false", "true"} else {}
        if (text := as_text(value).casefold()) in levels:
            return levels[text]
        found = float(value) if isinstance(value, Real) else float(pd.to_numeric(text, errors="coerce"))
        if worded or not variable.ordered or not math.isfinite(found):
            raise InputError(f"at: {value!r} is no value of {column.name!r}. {listing(column.levels)}".strip())
        return found

    return (number(at[0]), number(at[1])), 1.0, f"from {as_text(at[0])} to {as_text(at[1])}"


def _measure(result: Record, outcome: Hashable) -> str:
    column, table = result.column(outcome), result.table
    assert table is not None
    variable = table.variables[result.position(outcome)]
    if not variable.ordered and len(variable.points) > 2:
        raise InputError(f"{column.name!r} has levels without an order, and so no mean. Make a yes/no column of one.")
    if column.kind == CENSORED:
        return "hazard ratio, "
    return "" if variable.ordered else f"difference in the risk that it is {column.levels[1]}, "


def _agreeing(answers: list[_Answer]) -> list[list[_Answer]]:
    """In groups that differ by no more than their errors, the heaviest first."""
    groups: list[list[_Answer]] = []
    for answer in answers:
        estimate, error, _ = answer.found
        for group in groups:
            other, doubt, _ = group[0].found
            if abs(estimate - other) <= 2 * max(error, doubt) or (math.isnan(estimate) and math.isnan(other)):
                group.append(answer)
                break
        else:
            groups.append([answer])
    return sorted(groups, key=lambda group: -sum(answer.weight for answer in group))


def _summary(answers: list[_Answer]) -> np.ndarray:
    """The heaviest estimate, and the 95% interval of the mixture."""
    weights, (estimates, errors, _) = np.array([a.weight for a in answers]), np.transpose([a.found for a in answers])
    known = ~np.isnan(estimates)
    tail = 0.025 - weights[~known].sum() / weights.sum() / 2
    if tail <= 0:
        return np.array([estimates[0], -np.inf, np.inf])
    weights, means, errors = weights[known] / weights.sum(), estimates[known], np.maximum(errors[known], 1e-200)
    grid = np.unique(means[:, None] + errors[:, None] * np.linspace(-4, 4, 801))
    below = ndtr(np.clip(grid[:, None] - means, -9 * errors, 9 * errors) / errors) @ weights
    ends = grid[np.minimum(below.searchsorted([tail, weights.sum() - tail]), len(grid) - 1)]
    return np.array([estimates[0], *np.where(abs(ends) < 1e-150, 0, ends)])


def _disputed(groups: list[list[_Answer]]) -> list[int]:
    """The columns that are causes of the treatment in one answer's graphs, and mostly not in another's."""
    groups = [group for group in groups if sum(answer.weight for answer in group) >= _SHOWN]
    others = sorted({at for group in groups for answer in group for at in answer.reading.parents})
    shares = [
        [
            np.average([at in answer.reading.parents for answer in g], weights=[answer.weight for answer in g])
            for g in groups
        ]
        for at in others
    ]
    return [at for at, share in zip(others, shares, strict=True) if np.ptp(share) > 0.5]


def _notes(result: Record, treatment: int, outcome: int, curved: bool) -> tuple[str, ...]:
    groups = listing(column.name for column in result.columns if column.reason == GROUPS)
    notes = {
        f"It allows for the groups of {groups}.": bool(groups),
        "It is within one step of time, given the earlier steps.": result.sampling.steps is not None,
        "There is also a path by way of later steps.": acts_later(result, treatment, outcome),
        "The effect may be curved. This is its slope between the treatment's quartiles.": curved,
        "It assumes no hidden cause that the data do not show.": True,
    }
    return tuple(note for note, holds in notes.items() if holds)

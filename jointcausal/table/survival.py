"""A time and its event as one variable."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jointcausal.arrays import Floats
from jointcausal.errors import InputError
from jointcausal.table.columns import EVENT, known_name, listing
from jointcausal.table.decoding import place
from jointcausal.table.drafts import Draft

_SEEN = frozenset({"true", "yes", "y", "event", "dead", "died", "death", "deceased", "failed", "failure"})
_UNSEEN = frozenset({"false", "no", "n", "censored", "alive", "living"})
_TIME_NAME = re.compile(r"(?i).*(time|surv|follow|duration|days|weeks|months|years|tte|tenure).*|t|os|[pdr]fs|fu|week")
_EVENT_NAME = re.compile(r"(?i).*(event|stat|death|dead|died|cens|fail|relapse|recur|churn|arrest|observed).*|e|delta")
_FEWEST_EVENTS = 5


def survival_pairs(censored: Any, by_name: Mapping[str, Draft], index: pd.Index) -> list[tuple[Draft, Draft]]:
    """Each time with its event column, which then holds 1 where the end was seen and 0 where it was not."""
    if censored is None:
        return []
    if not isinstance(censored, Mapping):
        raise InputError("censored must map each time to its event column, as in {'time': 'event'}.")
    pairs = []
    for labels in censored.items():
        time, event = (by_name[known_name(label, by_name, "censored")] for label in labels)
        if time is event or time.categories is not None or time.reason:
            why = time.reason or ("its own event" if time is event else "words")
            raise InputError(f"censored: {time.name!r} must hold lengths of time, and not be {why}.")
        if (time.values < 0).any():
            raise InputError(f"censored: {time.name!r} is negative in {place(index, int((time.values < 0).argmax()))}.")
        event.values[:], event.categories = _were_seen(event), None
        time.wanted, event.reason = "raw", f"{EVENT} {time.name!r}"
        pairs.append((time, event))
    return pairs


def join_event(time: Draft, event: Draft) -> None:
    """Give each row its martingale residual, which is what straight lines need to find a hazard's causes."""
    known = ~np.isnan(time.values + event.values)
    seen = event.values[known] == 1
    if seen.sum() < _FEWEST_EVENTS:
        raise InputError(f"censored: {event.name!r} has {seen.sum()} events, and at least {_FEWEST_EVENTS} are needed.")
    _, which, leaving = np.unique(time.values[known], return_inverse=True, return_counts=True)
    ending, at_risk = np.bincount(which, seen), leaving[::-1].cumsum()[::-1]
    # Nelson and Aalen's sum. Events at one time are spread over it.
    rises = np.log((at_risk + 0.5) / (at_risk - ending + 0.5))
    hazards = np.maximum(rises.cumsum()[which] - seen * rises[which] / 2, 1e-7)
    time.values[:], time.values[known] = np.nan, seen - hazards
    scores, first = np.unique(time.values[known], return_index=True)
    time.ends, time.present = np.array([scores, np.where(seen, hazards, -hazards)[first]]), int(known.sum())


def survival_hint(usable: Sequence[Draft]) -> list[str]:
    times = [d for d in usable if _TIME_NAME.fullmatch(d.name) and d.categories is None and d.distinct > 5]
    times = [draft for draft in times if draft.ends is None and np.nanmin(draft.values) >= 0]
    events = [draft for draft in usable if draft.distinct == 2 and _EVENT_NAME.fullmatch(draft.name)]
    if not (times and events):
        return []
    time, event = (min(drafts, key=lambda draft: len(draft.name)).name for drafts in (times, events))
    return [
        f"{time!r} and {event!r} look like a follow-up time and its event. If they are, their edges mislead: "
        f"use censored={{{time!r}: {event!r}}} (--censored {time}={event}), with the default method."
    ]


def _were_seen(event: Draft) -> Floats:
    found = np.unique(event.values[~np.isnan(event.values)])
    if event.categories is None:
        shown = [f"{value:g}" for value in found]
        if set(found) <= {0, 1} or set(found) == {1, 2}:  # the latter as R's survival package has it
            return event.values - (2 in found)
    else:
        shown = [event.categories[int(code)] for code in found]
        words = [re.sub(r"^\d: ?", "", word.casefold()) for word in event.categories]
        if all(words[int(code)] in _SEEN | _UNSEEN | {"0", "1"} for code in found):
            meanings = np.array([*(word in _SEEN | {"1"} for word in words), np.nan])
            return meanings[np.nan_to_num(event.values, nan=-1).astype(np.intp)]
    raise InputError(
        f"censored: {event.name!r} must be 1 or true where the end was seen, and 0 or false where it was not. "
        f"It has {listing(shown)}."
    )

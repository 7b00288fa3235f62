"""Weights from a grid: random points, and then the neighbours of the best of them."""

from collections.abc import Callable
from functools import cache

import numpy as np

GRID = (0.001, 0.01, 0.1, 1.0, 10.0)
_SEEDS, _EXPLORED, _MOST = 25, 10, 250


def guided_search(count: int, merit: Callable[[tuple[float, ...]], float]) -> tuple[float, ...]:
    """The best `count` weights that were tried."""
    judged = cache(lambda place: merit(tuple(GRID[at] for at in place)))
    places = list(map(tuple, np.random.default_rng(0).integers(len(GRID), size=(_SEEDS, count)).tolist()))
    for place in sorted(places, key=judged, reverse=True)[:_EXPLORED]:
        steps = ((at, place[at] + step) for at in range(count) for step in (-1, 1))
        places += [(*place[:at], to, *place[at + 1 :]) for at, to in steps if 0 <= to < len(GRID)]
    return tuple(GRID[at] for at in max(places[:_MOST], key=judged))

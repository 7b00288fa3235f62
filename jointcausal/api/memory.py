"""Refusing a run that the memory cannot hold, before it starts if that can be told."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from jointcausal.errors import InputError
from jointcausal.problem import Problem
from jointcausal.stats.moments import precision_for

# Bytes as measured, rounded down: for each cell of the table, and for each pair of columns beside the covariance.
_BYTES = {"joint": (60, 0), "pc-stable": (16, 30), "fci": (16, 30), "fges": (16, 8)}
_OTHERS, _FOR_GAPS = (24, 10), 20
_SMALL = 1 << 28
_GROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")  # a container's, which kills and does not refuse
_ADVICE = "Use fewer columns or rows, or learn only a neighbourhood with the default method's `around`."


@contextmanager
def enough_for(problem: Problem, method: str) -> Iterator[None]:
    table, (by_cell, by_pair) = problem.table, _BYTES.get(method, _OTHERS)
    width = table.size + sum(len(variable.points[2:]) for variable in table.variables if not variable.ordered)
    counts_only = method != "joint" and table.levels.all()
    needed = by_cell * table.values.size + (by_pair + _FOR_GAPS * table.has_gaps * (method == "joint")) * table.size**2
    needed += 0 if counts_only else np.dtype(precision_for(width)).itemsize * width**2
    size = f"{table.size:,} columns by {table.rows:,} rows"
    if needed > _SMALL and not _is_there(needed):
        raise InputError(f"{size} need about {needed / 2**30:.1f} GB more memory, and there is less. {_ADVICE}")
    try:
        yield
    except MemoryError:
        raise InputError(f"The memory ran out on {size}. {_ADVICE}") from None


def _is_there(needed: int) -> bool:
    with suppress(OSError, ValueError):
        if needed > int(_GROUP_LIMIT.read_text()):
            return False
    try:
        np.empty(needed, np.uint8)  # never touched, and so never really taken
    except MemoryError:
        return False
    return True

"""Picking the deciding tests out of a log."""

import numpy as np
import pandas as pd

from jointcausal.arrays import Ints
from jointcausal.search.levels import weakest_of_runs
from jointcausal.stats.batch import Log


def weakest_tests(size: int, log: Log) -> tuple[Ints, Ints]:
    """The pairs in a log, sorted, and the position of each one's test with the highest p-value."""
    keys = log.queries[:, 0].astype(np.int64) * size + log.queries[:, 1]
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    weakest = order[weakest_of_runs(log.log_p[order], np.diff(starts, append=len(keys)))]
    return log.queries[weakest, :2].astype(np.int64), weakest


def tests_frame(log: Log, *positions: Ints) -> pd.DataFrame:
    """`Findings.tests` for some positions in a log, of which -1 is none."""
    wanted = np.zeros(len(log.queries) + 1, np.bool_)
    wanted[np.concatenate(positions)] = True
    log = log.take(wanted[:-1])
    given = np.empty(len(log.queries), object)
    sizes = (log.queries[:, 2:] >= 0).sum(axis=1)
    given.fill(())
    for size in range(1, log.queries.shape[1] - 1):
        at = np.flatnonzero(sizes == size)
        members = np.sort(log.queries[at, 2 : 2 + size], axis=1)
        given[at] = np.fromiter(zip(*members.T.tolist(), strict=True), object, len(at))
    a, b = log.queries[:, :2].T.astype(np.int64)
    return pd.DataFrame(
        {
            "a": a,
            "b": b,
            "given": pd.Series(given, dtype=object),
            "p_value": log.p_value,
            "rows": log.rows.astype(np.int64),
        }
    )

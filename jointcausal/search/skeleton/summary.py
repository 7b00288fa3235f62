"""Picking the deciding tests out of a log."""

import numpy as np
import pandas as pd

from jointcausal.arrays import Ints
from jointcausal.graph.pairs import keys_of
from jointcausal.independence.batch import Log
from jointcausal.search.skeleton.levels import weakest_of_runs


def weakest_tests(log: Log) -> tuple[Ints, Ints]:
    """The pairs in a log, sorted, and the position of each one's test with the highest p-value."""
    keys = keys_of(log.queries)
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    weakest = order[weakest_of_runs(log.log_p[order], np.diff(starts, append=len(keys)))]
    return log.queries.take(weakest, axis=0)[:, :2].astype(np.int64), weakest


def tests_frame(log: Log, *positions: Ints) -> pd.DataFrame:
    """`Findings.tests` for some positions in a log, of which -1 is none."""
    wanted = np.zeros(len(log.queries) + 1, np.bool_)
    wanted[np.concatenate(positions)] = True
    log = log.take(wanted[:-1])
    given, sizes = np.empty(len(log.queries), object), np.zeros(len(log.queries), np.int8)
    given.fill(())
    for members in log.queries.T[2:]:
        sizes += members >= 0
    for size in range(1, int(sizes.max(initial=0)) + 1):
        at = np.flatnonzero(sizes == size)
        members = np.sort(log.queries[at, 2 : 2 + size], axis=1)
        given[at] = np.fromiter(zip(*members.T.tolist(), strict=True), object, len(at))
    columns = {
        "a": log.queries[:, 0].astype(np.int64),
        "b": log.queries[:, 1].astype(np.int64),
        "given": pd.Series(given, dtype=object, copy=False),
        "p_value": log.p_value,
        "rows": log.rows.astype(np.int64),
    }
    return pd.DataFrame(columns, copy=False)

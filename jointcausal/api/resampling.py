"""How often each edge comes back when the rows are drawn again."""

import math
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from numbers import Integral
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from joblib.parallel import LokyBackend, get_active_backend

from jointcausal.api import arguments
from jointcausal.api.discovery import discover
from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.errors import DataWarning, InputError
from jointcausal.knowledge import as_knowledge
from jointcausal.result.result import Result
from jointcausal.table.limits import MIN_ROWS

_DISTINCT = 1 - 1 / math.e
_WORTH_PROCESSES = 6.0  # seconds; each takes two or three to start


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """`result` is from all of the rows. `edges` has its edges and every other that a resample found:

    source, target     as in `result.edges`; for the others, the commoner way round
    in_graph           whether `result` has the edge
    frequency          the share of resamples in which the two are adjacent
    forward, backward  the shares in which it is source -> target, and target -> source
    """

    result: Result
    edges: pd.DataFrame = field(repr=False)
    resamples: int  # that finished
    failures: tuple[str, ...]  # why the others did not


def bootstrap(
    data: Any,
    method: str = "joint",
    resamples: int = 100,
    *,
    seed: int = 0,
    n_jobs: int = -1,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Bootstrap:
    """Run `discover` with these options on the table, and on resamples of its rows.

    Each has as many distinct rows as a draw with replacement would, and each of them once: a repeated row counts
    as fresh evidence for whatever it shows by chance, which makes false edges seem stable. Groups are drawn whole,
    and a series in blocks.

    The resamples run through joblib, so `joblib.parallel_config(backend="dask")` sends them to a cluster. The
    outcome depends on `seed` alone, not on where they ran.
    """
    if not isinstance(resamples, Integral) or resamples < 1:
        raise InputError(f"resamples must be a whole number, 1 or more, not {resamples!r}.")
    if callable(options.get("test")):
        raise InputError("bootstrap cannot use a test function of yours, which would not see the resampled rows.")
    if options.get("around") is not None:
        raise InputError("bootstrap needs the whole graph. Call discover with around on samples of the rows instead.")
    result = discover(data, method, seed=seed, n_jobs=n_jobs, progress=progress, **options)
    # Bound to the function, the table travels with each task. As an argument, joblib would park it on one
    # Dask worker, and lose it with that worker.
    task = partial(_one_resample, _portable(result, options), method, seed)
    started, first = monotonic(), task(0)
    workers = _workers(n_jobs, resamples * (monotonic() - started))
    counts: Counter[tuple[int, int, bool]] = Counter()
    failures = []
    for done, outcome in enumerate(chain([first], workers(map(delayed(task), range(1, resamples)))), 1):
        if isinstance(outcome, str):
            failures.append(outcome)
        else:
            counts.update(map(tuple, outcome.tolist()))
        if progress:
            progress(f"resample {done} of {resamples}")
    if len(failures) == resamples:
        raise InputError(f"Every resample failed. The first: {failures[0]}")
    if failures:
        message = f"{len(failures)} of {resamples} resamples failed, and are left out. The first: {failures[0]}"
        warnings.warn(message, DataWarning, stacklevel=2)
    finished = resamples - len(failures)
    return Bootstrap(result, _frequencies(result, counts, finished), finished, tuple(failures))


def _workers(n_jobs: int, seconds: float) -> Parallel:
    """`seconds` is about what the work would take here."""
    backend, _ = get_active_backend()
    n_jobs = 1 if isinstance(backend, LokyBackend) and seconds < _WORTH_PROCESSES else n_jobs
    return Parallel(n_jobs, return_as="generator" if backend.supports_return_generator else "list")


class _Portable(NamedTuple):
    """The table as it was prepared, and the options with every file read.

    So all resamples have the same types, and a worker needs none of the user's files.
    """

    frame: pd.DataFrame
    masks: dict[str, Bools]
    weights: Floats  # also where all are 1, since rows that repeat by now are no copies
    units: Ints  # rows with the same number are drawn together
    options: dict[str, Any]


def _portable(result: Result, options: dict[str, Any]) -> _Portable:
    table, columns, sampling = result.table, result.columns, result.sampling
    assert table is not None
    cells = {name: table.numbers(at) for at, name in enumerate(table.names)}
    raw = {name for name, variable in zip(table.names, table.variables, strict=True) if variable.raw}
    for name, event in result.settings.get("censored", {}).items():
        hazards = table.variables[table.names.index(name)].hazards(cells[name]) + 0 * cells[name]
        cells[name], cells[event] = abs(hazards), (hazards > 0) + 0 * hazards
    frame = pd.DataFrame({column.name: cells.get(column.name, 0.0) for column in columns})
    options = {name: value for name, value in options.items() if name not in ("interventions", "missing", "weights")}
    options["types"] = {c.name: "ignore" if c.reason else "raw" if c.name in raw else c.kind for c in columns}
    for option, values in ("groups", sampling.groups), ("time", sampling.steps):
        options[option] = False if values is None else f"{option}{'_' * max(map(len, frame))}"
        frame = frame if values is None else frame.assign(**{options[option]: values})
    options["lags"] = None if sampling.steps is None else result.report.get("lags", 0)
    options["censored"], options["knowledge"] = result.settings.get("censored"), as_knowledge(options.get("knowledge"))
    for name in "rules", "extra_rules":
        options[name] = result.settings.get(name)
    options["facts"] = arguments.fact_frames(options.get("facts")) or None
    # Whole numbers would be frequencies.
    weights = np.ones(table.rows) if sampling.weights is None else sampling.weights / sampling.weights.max() / 2
    units = sampling.units(table.rows, options["lags"] or 0)
    return _Portable(frame, dict(result.interventions or {}), weights, units, options)


def _one_resample(given: _Portable, method: str, seed: int, number: int) -> Ints | str:
    """Rows of (source, target, directed) by place among the columns, or what went wrong."""
    rng, units = np.random.default_rng([seed, number]), given.units.max() + 1
    fewest = MIN_ROWS if units == len(given.units) else 1
    rows = np.flatnonzero(np.isin(given.units, rng.permutation(units)[: max(round(_DISTINCT * units), fewest)]))
    try:
        with warnings.catch_warnings(action="ignore"):
            result = discover(
                given.frame.take(rows).reset_index(drop=True),
                method,
                weights=given.weights[rows],
                interventions={name: mask[rows] for name, mask in given.masks.items()} or None,
                seed=int(rng.integers(2**31)),
                n_jobs=1,
                **given.options,
            )
    except Exception as error:  # whatever it is, the other resamples stand
        return f"{type(error).__name__}: {error}"
    graph = result.findings.graph
    return np.column_stack([result.places[graph.edges], graph.directed])


def _frequencies(result: Result, counts: Counter[tuple[int, int, bool]], finished: int) -> pd.DataFrame:
    labels = result.labels
    place = {label: at for at, label in enumerate(labels)}
    present = {(place[a], place[b]) for a, b in zip(result.edges.source, result.edges.target, strict=True)}
    pairs = {frozenset(pair): pair for pair in present}
    for a, b, _ in sorted(counts):
        pairs.setdefault(frozenset((a, b)), max((a, b), (b, a), key=lambda pair: counts[pair[0], pair[1], True]))
    rows = []
    for a, b in sorted(pairs.values()):
        forward, backward = counts[a, b, True], counts[b, a, True]
        adjacent = forward + backward + counts[a, b, False] + counts[b, a, False]
        shares = (count / finished for count in (adjacent, forward, backward))
        rows.append((labels[a], labels[b], (a, b) in present, *shares))
    frame = pd.DataFrame(rows, columns=["source", "target", "in_graph", "frequency", "forward", "backward"])
    return frame.sort_values("frequency", ascending=False, kind="stable", ignore_index=True)

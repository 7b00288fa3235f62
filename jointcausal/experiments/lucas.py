"""Table 1 of Sridhar and Getoor: which arcs of the LUCAS network PC and PC-PSL find."""

import math
import time
import tomllib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from jointcausal.api.discovery import discover
from jointcausal.arrays import Bools, Floats
from jointcausal.errors import InputError
from jointcausal.graph import orient
from jointcausal.independence.choice import independence_test
from jointcausal.search.skeleton.adjacency import search_skeleton
from jointcausal.search.skeleton.triples import triples
from jointcausal.shipped import shipped
from jointcausal.stats.view import view_of
from jointcausal.table import prepare
from jointcausal.table.columns import known_name

_PC: dict[str, Any] = {"alpha": 0.01, "max_depth": 3}
_FOLDS = 3
_GRID = np.arange(0.025, 1, 0.05)
_PAPER = {
    "PC, original orientation": "0.91 ± 0.06, 0.53 ± 0.26",
    "PC-PSL": "0.94 ± 0.02, 0.58 ± 0.19",
}


def _network() -> dict[str, Any]:
    return tomllib.loads(shipped("data/lucas_network.toml").read_text(encoding="utf-8"))


def true_arcs() -> list[tuple[str, str]]:
    return [(parent, name) for name, node in _network().items() for parent in node["parents"]]


def sample(rows: int = 2000, seed: int = 0) -> pd.DataFrame:
    """Rows drawn from the published probabilities."""
    rng = np.random.default_rng(seed)
    columns: dict[str, np.ndarray] = {}
    for name, node in _network().items():
        case = np.zeros(rows, np.int64)
        for parent in node["parents"]:
            case = 2 * case + columns[parent]
        columns[name] = (rng.random(rows) < np.array(node["chance"])[case]).astype(np.int64)
    return pd.DataFrame(columns).sort_index(axis=1)


def reproduce(data: Any = None, shuffles: int = 20, seed: int = 0) -> pd.DataFrame:
    """Each method's accuracy and F1 on held-out ordered pairs, their SDs across folds, and its seconds.

    `data` is a table or a file with the columns of LUCAS, by default our own sample.
    """
    if shuffles < 1:
        raise InputError(f"shuffles must be at least 1, not {shuffles}.")
    frame = _read(shipped("data/lucas.csv") if data is None else data)
    truth = pd.DataFrame(False, frame.columns, frame.columns)
    for cause, effect in true_arcs():
        truth.loc[cause, effect] = True
    rows = {}
    for name, method in METHODS.items():
        method(frame)  # so that compiling and loading are not timed
        started = time.perf_counter()
        predictions = method(frame)
        seconds = time.perf_counter() - started
        accuracy, f1 = cross_validate(predictions, truth.to_numpy(), shuffles, seed).T
        rows[name] = accuracy.mean(), accuracy.std(), f1.mean(), f1.std(), seconds
    return pd.DataFrame.from_dict(rows, "index", columns=["accuracy", "accuracy_sd", "f1", "f1_sd", "seconds"])


def on_fresh_samples(samples: int = 20, shuffles: int = 20) -> pd.DataFrame:
    """The means of `reproduce` over samples with seeds from 1, and their SDs across the samples."""
    tables = pd.concat([reproduce(sample(seed=seed), shuffles) for seed in range(1, samples + 1)])
    by_method = tables.groupby(level=0, sort=False)
    return by_method.mean().assign(accuracy_sd=by_method["accuracy"].std(), f1_sd=by_method["f1"].std())


def as_text(table: pd.DataFrame) -> str:
    """A table from `reproduce`, beside the paper's figures."""
    lines = [f"{'method':<26}{'accuracy':<16}{'F1':<16}{'seconds':<10}paper's accuracy, F1"]
    for name, (accuracy, accuracy_sd, f1, f1_sd, seconds) in zip(table.index, table.to_numpy(), strict=True):
        figures = f"{accuracy:.3f} ± {accuracy_sd:.3f}   {f1:.3f} ± {f1_sd:.3f}   {seconds:<10.3f}"
        lines.append(f"{name:<26}{figures}{_PAPER.get(name, '')}".rstrip())
    return "\n".join(lines)


def cross_validate(predictions: Bools, truth: Bools, shuffles: int, seed: int) -> Floats:
    """Accuracy and F1 on each fold of the ordered pairs, by the setting with the best F1 on the other folds.

    `predictions[k]` is the matrix of arcs at setting k. Of tied settings the middle one is taken.
    A fold with no arc, true or predicted, has an F1 of 1.
    """
    pairs = ~np.eye(len(truth), dtype=np.bool_)
    predictions, truth = predictions[:, pairs], truth[pairs]
    rng, scores = np.random.default_rng(seed), []
    for _ in range(shuffles):
        folds = rng.permutation(len(truth)) % _FOLDS
        for held_out in (folds == fold for fold in range(_FOLDS)):
            trained = _f1(predictions[:, ~held_out], truth[~held_out])
            best = np.flatnonzero(trained == trained.max())
            predicted = predictions[best[len(best) // 2], held_out]
            scores.append(((predicted == truth[held_out]).mean(), _f1(predicted, truth[held_out])))
    return np.array(scores)


def _f1(predicted: Bools, truth: Bools) -> Floats:
    total = predicted.sum(axis=-1) + truth.sum()
    return np.where(total > 0, 2 * (predicted & truth).sum(axis=-1) / np.maximum(total, 1), 1.0)


def _read(data: Any) -> pd.DataFrame:
    table, columns = prepare(data, "discrete")
    for column in columns:
        known_name(column.name, _network(), "This experiment needs a sample of LUCAS")
    if missing := sorted(set(_network()) - set(table.names)):
        raise InputError(f"This experiment needs a sample of LUCAS, but {missing[0]!r} is missing or unusable.")
    return pd.DataFrame(table.values.T, columns=table.names)[[column.name for column in columns]]


def _arcs_only(matrix: Any) -> Bools:
    cells = np.asarray(matrix, np.bool_)
    return (cells & ~cells.T)[None]  # an undirected edge predicts nothing


def _original_pc(frame: pd.DataFrame) -> Bools:
    """Each triple is judged by the one set that parted its ends. In a conflict the first prevails."""
    table = prepare(frame, "discrete")[0]
    skeleton = search_skeleton(independence_test(view_of(table), "g2"), table.size, **_PC)
    parting = skeleton.log.queries[skeleton.log.log_p > math.log(_PC["alpha"])].tolist()
    separating = {(a, c): given for a, c, *given in parting}
    paths = triples(table.size, skeleton.edges)
    colliders = paths[[b not in separating.get((a, c), [b]) for a, b, c in paths.tolist()]]
    place = frame.columns.get_indexer(pd.Index(table.names))
    turn = np.sort(place[colliders[:, ::2]], axis=1) @ [table.size**2, table.size] + place[colliders[:, 1]]
    matrix = orient(table.size, skeleton.edges, colliders, -turn)[0].matrix()
    return _arcs_only(matrix[np.ix_(np.argsort(place), np.argsort(place))])


def _graph(frame: pd.DataFrame, **options: Any) -> Bools:
    return _arcs_only(discover(frame, types="discrete", **options).matrix())


def _thresholded(frame: pd.DataFrame, method: str) -> Bools:
    """The arcs at each threshold on Causes, for each threshold on Adj."""
    result = discover(frame, method=method, types="discrete")
    adjacent, causes = (result.matrix(name).to_numpy() > _GRID[:, None, None] for name in ("Adj", "Causes"))
    return (causes[:, None] & adjacent).reshape(-1, *causes.shape[1:])


METHODS: dict[str, Callable[[pd.DataFrame], Bools]] = {
    "PC, original orientation": _original_pc,
    "PC, our orientation": partial(_graph, method="pc-stable", test="g2", **_PC),
    "PC-PSL": partial(_thresholded, method="pc-psl"),
    "cn-psl": partial(_thresholded, method="cn-psl"),
    "joint": partial(_graph, method="joint"),
}

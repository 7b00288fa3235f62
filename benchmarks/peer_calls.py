"""How each tool is called, and the settings it is tried at.

A call gets a frame, its set, a setting and a clock. It times only the search, and not the conversion of a peer's input
or output. Our time includes reading the frame, and the confidences and reasons.
"""

import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from itertools import product
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from peer_sets import GROUPS, TEXTBOOK, THIRD_PARTY, Answer, DataSet
from scipy import stats

US, DEFAULT, LINEAR = "jointcausal", "default", "`linear=True`"
_TOLD = {"series": {"time": True, "lags": 2}, "survival": {"censored": {"time": "event"}}}


class Clock:
    """CPU seconds of the process, on all of its threads."""

    seconds = 0.0

    def __enter__(self):
        self.seconds -= time.process_time()

    def __exit__(self, *_):
        self.seconds += time.process_time()


def ask_for_one_thread() -> None:
    """Of the libraries that are loaded from now on, here or in a child process."""
    os.environ.update({f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")})


def arcs_of(result) -> list[tuple]:
    now = list(zip(result.edges.source, result.edges.target, result.edges.directed, strict=True))
    arcs = [(a, b, 0) for a, b, _ in now] + [(b, a, 0) for a, b, directed in now if not directed]
    return arcs + list(result.lagged[["source", "target", "lag"]].itertuples(index=False, name=None))


def ours(frame: pd.DataFrame, data: DataSet, _: Any, clock: Clock, **options: Any) -> Answer:
    import jointcausal as jc

    with clock:
        result = jc.discover(frame, n_jobs=1, **options, **_TOLD.get(data.group, {}))
        if data.group == "hidden":
            return result.pag()
    if data.group not in TEXTBOOK:
        return arcs_of(result)
    return result.to_dag() if result.method == "joint" else result.matrix().to_numpy()


def codes(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.apply(lambda column: column.cat.codes if column.dtype == "category" else column)


def _kind(frame: pd.DataFrame) -> str:
    words = frame.select_dtypes("category").shape[1]
    return "discrete" if words == frame.shape[1] else "mixed" if words else "Gaussian"


def _carefully(call: Callable) -> Callable:
    """With the table as a careful user would give it to a peer, which takes numbers for Gaussian and rows for alike."""

    def careful(frame: pd.DataFrame, data: DataSet, setting: Any, clock: Clock) -> Answer:
        if data.group in ("cohort", "survival"):
            table = frame.drop(columns="event", errors="ignore")
            numbers = table.select_dtypes("number").loc[:, lambda part: part.nunique() > 2]
            table = table.astype("category").assign(**((numbers.rank() - 0.5) / len(table)).apply(stats.norm.ppf))
        elif data.group == "panel":
            table = frame.drop(columns="patient_id").astype(float)
        else:
            return call(frame.astype(float) if data.group == THIRD_PARTY else frame, data, setting, clock)
        return [(*table.columns[arc], 0) for arc in np.argwhere(call(table, data, setting, clock))]

    return careful


def andrey(algorithm: str, frame: pd.DataFrame, data: DataSet, setting: Any, clock: Clock) -> Answer:
    import andrey

    kind = _kind(frame)
    test = {"indep_test": {"discrete": "chisq", "Gaussian": "fisherz", "mixed": "degen_gauss"}[kind]}
    score = {"score_func": "local_score_" + {"discrete": "BDeu", "Gaussian": "BIC", "mixed": "degen_gauss"}[kind]}
    options = {
        "pc": test | {"alpha": setting},
        "fci": test | {"alpha": setting},
        "gfci": test | score | {"alpha": 0.01, "lambda_value": setting, "collider_rule": "majority"},
        "direct_lingam": {},
    }.get(algorithm, score | {"lambda_value": setting or 1.0})
    options |= {"categorical": list(frame.select_dtypes("category"))} if kind == "mixed" else {}
    table = codes(frame)
    with clock:
        marks = getattr(andrey, algorithm)(table, **options).structure.to_numpy()
    return _pag(np.array([*" ->o"])[marks], frame.columns) if "fci" in algorithm else _from_marks(marks, 1)


def _from_marks(marks: np.ndarray, tail: Any, blank: Any = 0) -> np.ndarray:
    """From a matrix whose cell (i, j) is the mark at i. Two arrowheads count as an undirected edge."""
    return (marks == tail) | ((marks != blank) & (marks == marks.T))


def _pag(marks: np.ndarray, names: pd.Index) -> pd.DataFrame:
    signs = {"->": "->", "o>": "o->", ">>": "<->", "oo": "o-o", "--": "o-o", "-o": "o-o"}
    rows = [
        (names[a], names[b], signs[ends])
        for a, b in np.argwhere(marks != " ")
        if (ends := marks[a, b] + marks[b, a]) in signs and (a < b or ends != ends[::-1])
    ]
    return pd.DataFrame(rows, columns=["source", "target", "mark"])


def flop(restarts: int, frame: pd.DataFrame, data: DataSet, setting: float, clock: Clock) -> np.ndarray:
    import flopsearch

    values = np.ascontiguousarray(frame)
    with clock:
        found = flopsearch.flop(values, setting, restarts=restarts)
    return np.asarray(found) > 0


def flop_within(frame: pd.DataFrame, data: DataSet, setting: float, clock: Clock) -> list[tuple]:
    """On what is left of each column without its patient's mean."""
    table = frame.drop(columns="patient_id") - frame.groupby("patient_id").transform("mean")
    table = table.loc[:, table.std() > 1e-9]
    return [(*table.columns[arc], 0) for arc in np.argwhere(flop(20, table, data, setting, clock))]


def deconfounded_ges(frame: pd.DataFrame, data: DataSet, setting: float, clock: Clock) -> Answer:
    """Frot, Nandy and Maathuis (2019): split the precision into sparse less low rank, and give the former to GES."""
    with clock:
        values = stats.zscore(frame.to_numpy())
        (rows, size), correlation = values.shape, np.corrcoef(values.T)
        on_cells, on_rank = np.sqrt(np.log(size) / rows) / 4 * (1 - np.eye(size)), setting * np.sqrt(size / rows) / 4
        sparse, low, dual, step = np.eye(size), np.zeros((size, size)), np.zeros((size, size)), 0.3
        for _ in range(300):
            heights, axes = np.linalg.eigh(step * (sparse - low - dual) - correlation)
            precision = axes * (heights + np.sqrt(heights**2 + 4 * step)) / (2 * step) @ axes.T
            wanted = precision + low + dual
            sparse = np.sign(wanted) * np.maximum(abs(wanted) - on_cells / step, 0)
            heights, axes = np.linalg.eigh(sparse - precision - dual)
            low = axes * np.maximum(heights - on_rank / step, 0) @ axes.T
            dual += precision - sparse + low
        white = np.linalg.qr(values)[0] * rows**0.5
        table = pd.DataFrame(white @ np.linalg.cholesky(np.linalg.inv(precision + low)).T, columns=frame.columns)
    return andrey("ges", table, data, 2.0, clock)


def pcmci(frame: pd.DataFrame, data: DataSet, setting: float, clock: Clock) -> list[tuple]:
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    with clock:
        graph = PCMCI(DataFrame(frame.to_numpy()), ParCorr()).run_pcmciplus(tau_max=2, pc_alpha=setting)["graph"]
    return [(frame.columns[a], frame.columns[b], lag) for a, b, lag in np.argwhere((graph != "") & (graph != "<--"))]


def pyagrum(frame: pd.DataFrame, data: DataSet, setting: str, clock: Clock) -> nx.DiGraph:
    import pyagrum

    pyagrum.setNumberOfThreads(1)
    learner = pyagrum.BNLearner(frame.astype(str))
    learner.setNumberOfThreads(1)
    learner.useMIIC()
    getattr(learner, f"use{setting}Correction")()
    with clock:
        dag = learner.learnDAG()
    return nx.DiGraph((learner.nameFromId(a), learner.nameFromId(b)) for a, b in dag.arcs())


def causal_learn(frame: pd.DataFrame, data: DataSet, setting: float, clock: Clock) -> np.ndarray:
    from causallearn.search.ConstraintBased.PC import pc

    values = codes(frame).to_numpy()
    with clock:
        found = pc(values, setting, "gsq" if data.kind == "discrete" else "fisherz", show_progress=False)
    return _from_marks(found.G.graph, -1)


def pgmpy(frame: pd.DataFrame, data: DataSet, setting: float, clock: Clock) -> np.ndarray:
    from pgmpy.causal_discovery import PC

    learner = PC(variant="stable", significance_level=setting, n_jobs=1, show_progress=False)
    with clock:
        learner.fit(frame)
    return learner.adjacency_matrix_.reindex(index=frame.columns, columns=frame.columns, fill_value=0).to_numpy()


def tetrad_table(frame: pd.DataFrame) -> Any:
    """Start Java on the jar in TETRAD_JAR, if need be, and load the frame as Tetrad's data set."""
    import jpype

    if not jpype.isJVMStarted():
        flags = "-XX:ActiveProcessorCount=1", "-XX:+UseSerialGC"
        jpype.startJVM(*flags, classpath=[os.environ["TETRAD_JAR"]])
    loader = jpype.JClass("edu.cmu.tetrad.data.SimpleDataLoader")
    comma = jpype.JClass("edu.pitt.dbmi.data.reader.Delimiter").COMMA
    with tempfile.TemporaryDirectory() as folder:
        codes(frame).to_csv(path := Path(folder, "table.csv"), index=False)
        file = jpype.JClass("java.io.File")(str(path))
        if _kind(frame) == "Gaussian":
            return loader.loadContinuousData(file, "//", '"', "*", True, comma, False)
        most_levels = int(frame.select_dtypes("category").nunique().max())
        return loader.loadMixedData(file, "//", '"', "*", True, most_levels, comma, False)


def tetrad(algorithm: str, frame: pd.DataFrame, data: DataSet, setting: float, clock: Clock) -> Answer:
    import jpype

    table, kind = tetrad_table(frame), _kind(frame)
    library = jpype.JPackage("edu").cmu.tetrad
    search = library.search
    with clock:
        score = _tetrad_score(library, table, "curved" if algorithm == "basis" else kind, setting)
        if algorithm == "BOSS-FCI":
            graph = search.BossFci(_tetrad_test(search.test, table, kind), score).search()
        else:
            graph = (
                search.Fges(score) if algorithm == "FGES" else search.PermutationSearch(search.Boss(score))
            ).search()
    marks, signs = pd.DataFrame(" ", frame.columns, frame.columns), {"TAIL": "-", "ARROW": ">", "CIRCLE": "o"}
    for edge in graph.getEdges():
        a, b = str(edge.getNode1().getName()), str(edge.getNode2().getName())
        marks.loc[a, b], marks.loc[b, a] = signs[str(edge.getEndpoint1())], signs[str(edge.getEndpoint2())]
    return _pag(marks.to_numpy(), frame.columns) if algorithm == "BOSS-FCI" else _from_marks(marks.to_numpy(), "-", " ")


def _tetrad_score(library: Any, table: Any, kind: str, setting: float) -> Any:
    import jpype

    scores = library.search.score
    if kind == "discrete":
        score = scores.BdeuScore(table)
        score.setSamplePrior(setting)
        score.setStructurePrior(1.0)
        return score
    if kind == "curved":
        parameters = library.util.Parameters()
        parameters.set("truncationLimit", jpype.JInt(3))
        parameters.set("penaltyDiscount", setting)
        return library.algcomparison.score.BasisFunctionBicScore().getScore(table, parameters)
    score = scores.DegenerateGaussianScore(table, True, 0.0) if kind == "mixed" else scores.SemBicScore(table, True)
    score.setPenaltyDiscount(setting)
    return score


def _tetrad_test(tests: Any, table: Any, kind: str) -> Any:
    if kind != "mixed":
        return (tests.IndTestChiSquare if kind == "discrete" else tests.IndTestFisherZ)(table, 0.01)
    test = tests.IndTestDegenerateGaussianLrt(table)
    test.setAlpha(0.01)
    return test


@dataclass(frozen=True)
class Contender:
    """`settings` are by the `menu` of a set."""

    tool: str
    algorithm: str
    call: Callable[[pd.DataFrame, DataSet, Any, Clock], Answer]
    knob: str
    settings: dict[str, tuple]


def _on(menus: tuple[str, ...], *settings: Any) -> dict[str, tuple]:
    return dict.fromkeys(menus, settings)


def _peer(tool: str, algorithm: str, call: Callable, first: Any, knob: str, settings: dict[str, tuple]) -> Contender:
    return Contender(tool, algorithm, _carefully(partial(call, first)), knob, settings)


_KINDS, _ALPHAS, _PENALTIES = TEXTBOOK[:3], (0.01, 0.001, 0.05), (2.0, 3.0, 1.0, 4.0)
_NUMBERS = ("Gaussian", "skewed", "factor", "panel", THIRD_PARTY)
_BIC = _on((*_NUMBERS, "mixed", "cohort", "survival"), *_PENALTIES)
_ANDREY = {"discrete": (None,), **_BIC}  # its BDeu has no setting
_TETRAD = {"discrete": (1.0, 10.0), **_BIC}  # for BDeu, the sample prior

CONTENDERS = [
    Contender(US, DEFAULT, ours, "", _on(GROUPS, None)),
    Contender(US, LINEAR, partial(ours, linear=True), "", _on(GROUPS, None)),
    *(
        Contender(US, f"`{method}`", partial(ours, method=method), "", _on(menus, None))
        for method, menus in [*product(("fges", "cn-psl", "cn", "pc-stable"), [_KINDS]), ("fci", ("hidden",))]
    ),
    _peer("andrey-core", "GES", andrey, "ges", "penalty", _ANDREY),
    _peer("andrey-core", "BOSS", andrey, "boss", "penalty", _ANDREY),
    _peer("andrey-core", "PC", andrey, "pc", "alpha", _on((*_KINDS, "cohort", THIRD_PARTY), *_ALPHAS)),
    _peer("andrey-core", "FCI", andrey, "fci", "alpha", _on(("hidden",), *_ALPHAS)),
    _peer("andrey-core", "GFCI", andrey, "gfci", "penalty", _on(("hidden",), *_PENALTIES)),
    _peer("andrey-core", "DirectLiNGAM", andrey, "direct_lingam", "", _on(("skewed", "curved", THIRD_PARTY), None)),
    Contender("andrey-core", "GES, deconfounded", deconfounded_ges, "rank penalty", _on(("factor",), 1, 2, 4, 0.5)),
    _peer("flopsearch", "FLOP, 20 restarts", flop, 20, "penalty", _on((*_NUMBERS, "curved"), *_PENALTIES)),
    _peer("flopsearch", "FLOP", flop, 0, "penalty", _on(("Gaussian",), *_PENALTIES)),
    Contender("flopsearch", "FLOP within patients", flop_within, "penalty", _on(("panel",), *_PENALTIES)),
    _peer("tetrad", "BOSS", tetrad, "BOSS", "penalty", _TETRAD),
    _peer("tetrad", "FGES", tetrad, "FGES", "penalty", {kind: _TETRAD[kind] for kind in _KINDS}),
    _peer("tetrad", "BOSS, basis functions", tetrad, "basis", "penalty", _on(("curved", THIRD_PARTY), *_PENALTIES)),
    _peer("tetrad", "BOSS-FCI", tetrad, "BOSS-FCI", "penalty", _on(("hidden",), *_PENALTIES)),
    Contender("tigramite", "PCMCI+", pcmci, "alpha", _on(("series",), *_ALPHAS, 0.0001)),
    Contender("pyagrum", "MIIC", pyagrum, "correction", _on(("discrete",), "MDL", "NML")),
    Contender("causal-learn", "PC", causal_learn, "alpha", _on(_KINDS[:2], *_ALPHAS)),
    Contender("pgmpy", "PC", pgmpy, "alpha", _on(_KINDS[:2], *_ALPHAS)),
]
TOOLS = list(dict.fromkeys(contender.tool for contender in CONTENDERS))


def version(tool: str) -> str | None:
    """None if the tool is not here."""
    try:
        found = metadata.version("jpype1" if tool == "tetrad" else tool)
    except metadata.PackageNotFoundError:
        return None
    return Path(os.environ.get("TETRAD_JAR", "")).stem or None if tool == "tetrad" else found

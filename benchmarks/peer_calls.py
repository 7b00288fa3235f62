"""How each tool is called, and the settings it is tried at.

A call gets a frame, its kind, a setting and a clock. It times only the search, not the conversion of the
peer's input or output, and returns a 0/1 matrix in which row causes column, or a DAG.
"""

import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from jointcausal import Result

US = "jointcausal"
Answer = np.ndarray | pd.DataFrame | nx.DiGraph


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


def as_class(result: "Result") -> nx.DiGraph | pd.DataFrame:
    """What SHD is taken of. Shape directs edges that the class leaves open, and that should neither cost nor pay."""
    return result.to_dag() if result.method == "joint" else result.matrix()


def ours(method: str, frame: pd.DataFrame, kind: str, setting: Any, clock: Clock) -> Answer:
    import jointcausal as jc

    with clock:
        result = jc.discover(frame, method=method, n_jobs=1)
    return as_class(result)


def codes(frame):
    return frame.apply(lambda column: column.cat.codes if column.dtype == "category" else column)


def andrey(algorithm, frame, kind, setting, clock):
    import andrey

    options = {"categorical": list(frame.select_dtypes("category"))} if kind == "mixed" else {}
    if algorithm == "pc":
        test = {"discrete": "chisq", "Gaussian": "fisherz", "mixed": "degen_gauss"}[kind]
        options |= {"alpha": setting, "indep_test": test}
    else:
        score = {"discrete": "BDeu", "Gaussian": "BIC", "mixed": "degen_gauss"}[kind]
        options |= {"score_func": f"local_score_{score}", "lambda_value": setting or 1.0}
    table = codes(frame)
    with clock:
        found = getattr(andrey, algorithm)(table, **options)
    return from_marks(found.structure.to_numpy(), tail=1)


def direct_lingam(frame: pd.DataFrame, kind: str, setting: None, clock: Clock) -> np.ndarray:
    import andrey

    with clock:
        found = andrey.direct_lingam(frame)
    return from_marks(found.structure.to_numpy(), tail=1)


def from_marks(marks, tail):
    """From a matrix whose cell (i, j) is the mark at i. Two arrowheads count as an undirected edge."""
    return (marks == tail) | ((marks != 0) & (marks == marks.T))


def flop(restarts, frame, kind, setting, clock):
    import flopsearch

    values = np.ascontiguousarray(frame)
    with clock:
        found = flopsearch.flop(values, setting, restarts=restarts)
    return np.asarray(found) > 0


def pyagrum(frame, kind, setting, clock):
    import pyagrum

    pyagrum.setNumberOfThreads(1)
    learner = pyagrum.BNLearner(frame.astype(str))
    learner.setNumberOfThreads(1)
    learner.useMIIC()
    getattr(learner, f"use{setting}Correction")()
    with clock:
        dag = learner.learnDAG()
    return nx.DiGraph((learner.nameFromId(a), learner.nameFromId(b)) for a, b in dag.arcs())


def causal_learn(frame, kind, setting, clock):
    from causallearn.search.ConstraintBased.PC import pc

    values = codes(frame).to_numpy()
    with clock:
        found = pc(values, setting, "gsq" if kind == "discrete" else "fisherz", show_progress=False)
    return from_marks(found.G.graph, tail=-1)


def pgmpy(frame, kind, setting, clock):
    from pgmpy.causal_discovery import PC

    learner = PC(variant="stable", significance_level=setting, n_jobs=1, show_progress=False)
    with clock:
        learner.fit(frame)
    return learner.adjacency_matrix_.reindex(index=frame.columns, columns=frame.columns, fill_value=0).to_numpy()


def tetrad_table(frame):
    """Start Java on the jar in TETRAD_JAR, if need be, and load the frame as Tetrad's data set."""
    import jpype

    if not jpype.isJVMStarted():
        flags = "-XX:ActiveProcessorCount=1", "-XX:+UseSerialGC"
        jpype.startJVM(*flags, classpath=[os.environ["TETRAD_JAR"]])
    loader = jpype.JClass("edu.cmu.tetrad.data.SimpleDataLoader")
    comma = jpype.JClass("edu.pitt.dbmi.data.reader.Delimiter").COMMA
    most_levels = int(max([2, *frame.select_dtypes("category").nunique()]))
    with tempfile.TemporaryDirectory() as folder:
        codes(frame).to_csv(path := Path(folder, "table.csv"), index=False)
        file = jpype.JClass("java.io.File")(str(path))
        return loader.loadMixedData(file, "//", '"', "*", True, most_levels, comma, False)


def _tetrad_score(table: Any, kind: str, setting: float) -> Any:
    import jpype

    library = jpype.JPackage("edu").cmu.tetrad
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


def tetrad(algorithm: str, frame: pd.DataFrame, kind: str, setting: float, clock: Clock) -> np.ndarray:
    """Besides the usual kinds there is "curved", which is scored with basis functions."""
    import jpype

    table = tetrad_table(frame)
    search = jpype.JPackage("edu").cmu.tetrad.search
    with clock:
        score = _tetrad_score(table, kind, setting)
        graph = (search.Fges(score) if algorithm == "FGES" else search.PermutationSearch(search.Boss(score))).search()
    matrix = pd.DataFrame(0, frame.columns, frame.columns)
    for edge in graph.getEdges():
        a, b = str(edge.getNode1().getName()), str(edge.getNode2().getName())
        matrix.loc[a, b], matrix.loc[b, a] = (
            int(str(end) != "ARROW") for end in (edge.getEndpoint1(), edge.getEndpoint2())
        )
    return matrix.to_numpy()


@dataclass(frozen=True)
class Contender:
    """`settings` are by kind of table, the likeliest best first. A lower `rank` runs sooner."""

    tool: str
    algorithm: str
    call: Callable
    knob: str
    settings: dict[str, tuple]
    rank: int


def _all(*settings):
    return dict.fromkeys(["discrete", "Gaussian", "mixed"], settings)


_ALPHAS = 0.01, 0.001, 0.05
_BIC = {"Gaussian": (2.0, 3.0, 4.0, 1.0), "mixed": (2.0, 1.5, 3.0, 1.0)}
_ANDREY = {"discrete": (None,), **_BIC}  # its BDeu has no setting
_TETRAD = {"discrete": (1.0, 10.0), **_BIC}  # for BDeu, the sample prior
_FLOP = {"Gaussian": (3.0, 2.0, 4.0, 2.5)}
_PURE = {"discrete": _ALPHAS, "Gaussian": _ALPHAS}

CONTENDERS = [
    Contender(US, "joint", partial(ours, "joint"), "", _all(None), 0),
    *(Contender(US, name, partial(ours, name), "", _all(None), 1) for name in ("fges", "cn-psl", "pc-stable")),
    Contender("andrey-core", "GES", partial(andrey, "ges"), "penalty", _ANDREY, 0),
    Contender("andrey-core", "PC", partial(andrey, "pc"), "alpha", _all(*_ALPHAS), 1),
    Contender("andrey-core", "BOSS", partial(andrey, "boss"), "penalty", _ANDREY, 3),
    Contender("flopsearch", "FLOP, 20 restarts", partial(flop, 20), "penalty", _FLOP, 0),
    Contender("flopsearch", "FLOP", partial(flop, 0), "penalty", _FLOP, 0),
    Contender("pyagrum", "MIIC", pyagrum, "correction", {"discrete": ("MDL", "NML")}, 1),
    Contender("causal-learn", "PC", causal_learn, "alpha", _PURE, 2),
    Contender("pgmpy", "PC", pgmpy, "alpha", _PURE, 3),
    Contender("tetrad", "BOSS", partial(tetrad, "BOSS"), "penalty", _TETRAD, 0),
    Contender("tetrad", "FGES", partial(tetrad, "FGES"), "penalty", _TETRAD, 2),
]
TOOLS = list(dict.fromkeys(contender.tool for contender in CONTENDERS))


def version(tool: str) -> str | None:
    """None if the tool is not here."""
    try:
        found = metadata.version("jpype1" if tool == "tetrad" else tool)
    except metadata.PackageNotFoundError:
        return None
    return Path(os.environ.get("TETRAD_JAR", "")).stem or None if tool == "tetrad" else found

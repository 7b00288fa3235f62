"""The tables that the benchmark runs on, and how an answer is scored against NAME.truth.csv."""

from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

TEXTBOOK = ("discrete", "Gaussian", "mixed", "large")
REALISTIC = ("cohort", "curved", "skewed", "hidden", "factor", "series", "panel", "survival")
THIRD_PARTY = "third-party"
GROUPS = (*TEXTBOOK, *REALISTIC, THIRD_PARTY)
_LARGE = 200  # columns

# A 0/1 matrix in the frame's order, in which row causes column; a DAG; a PAG; or arcs as (cause, effect, lag).
# An undirected edge is there both ways.
Answer = np.ndarray | nx.DiGraph | pd.DataFrame | list[tuple]


@dataclass(frozen=True)
class DataSet:
    path: Path
    group: str
    kind: str  # discrete, Gaussian or mixed
    variables: int

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def menu(self) -> str:
        """By which a contender's settings are listed."""
        return self.kind if self.group in TEXTBOOK else self.group

    def frame(self) -> pd.DataFrame:
        """Where whole numbers are codes, they become categories. Some peers refuse a constant column."""
        frame = pd.read_csv(self.path, keep_default_na=False)
        coded = [name for name in frame if frame[name].dtype.kind != "f"] * (self.group in (*TEXTBOOK, "hidden"))
        return frame.astype(dict.fromkeys(coded, "category")).loc[:, frame.nunique() > 1]

    def arcs(self) -> list[tuple]:
        truth = pd.read_csv(self.path.with_suffix(".truth.csv"), dtype=str)
        return [(a, b, int(lag[0]) if lag else 0) for a, b, *lag in truth.itertuples(index=False)]

    def truth(self) -> nx.DiGraph:
        return nx.DiGraph(arc[:2] for arc in self.arcs())

    def score(self, found: Answer, columns: list[str]) -> dict[str, float]:
        """Textbook sets compare classes and `hidden` compares PAGs. The rest go by arcs, which shape can show."""
        from jointcausal.graph import compare

        if self.group == "hidden":
            found.attrs["nodes"] = columns
        elif self.group not in TEXTBOOK:
            arcs = found if isinstance(found, list) else [(columns[a], columns[b], 0) for a, b in np.argwhere(found)]
            return score_arcs(arcs, [arc for arc in self.arcs() if arc[0] in columns])
        elif isinstance(found, np.ndarray):
            nodes = list(dict.fromkeys([*columns, *self.truth()]))
            found = pd.DataFrame(found.astype(int), columns, columns).reindex(index=nodes, columns=nodes, fill_value=0)
        scores = compare(found, self.truth())
        return {"errors": scores.shd, "f1": scores.orientation_f1}


def score_arcs(found: list[tuple], truth: list[tuple]) -> dict[str, float]:
    """A missing, extra or reversed edge is one error. An undirected one is half of one, and half right in the F1."""

    def by_pair(arcs: list[tuple]) -> dict:
        pairs: dict = {}
        for a, b, lag in arcs:
            pairs.setdefault((a, b, lag) if lag else frozenset((a, b)), set()).add((a, b))
        return pairs

    claimed, true = by_pair(found), by_pair(truth)
    right = sum(len(arcs & true.get(key, set())) / len(arcs) for key, arcs in claimed.items())
    return {"errors": len(claimed | true) - right, "f1": 2 * right / (len(claimed) + len(truth))}


def read_sets(folder: Path, third_party: bool = False) -> list[DataSet]:
    """A set is in the group that its name begins with. One with interventions is left out, as no peer takes those."""
    found = []
    for truth in sorted(folder.glob("*.truth.csv")):
        path = truth.with_name(truth.name.replace(".truth.csv", ".csv"))
        floats = [dtype.kind == "f" for dtype in pd.read_csv(path, nrows=50).dtypes]
        kind, prefix = "Gaussian" if all(floats) else "mixed" if any(floats) else "discrete", path.stem.split("_")[0]
        group = prefix if prefix in REALISTIC else "large" if len(floats) > _LARGE else kind
        if not path.with_suffix(".interventions.csv").exists():
            found.append(DataSet(path, THIRD_PARTY if third_party else group, kind, len(floats)))
    return found

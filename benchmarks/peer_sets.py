"""The tables that the benchmark runs on: NAME.csv beside NAME.truth.csv, which lists cause and effect."""

import gzip
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import pandas as pd

GROUPS = ("discrete", "Gaussian", "mixed", "large")
SMALL_NETWORKS = ("asia", "sachs", "child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts")
LARGE_NETWORKS = ("andes", "pigs")
# Variables, average degree and rows.
GAUSSIAN = (50, 4, 500), (100, 4, 500), (100, 4, 5000), (100, 6, 1000), (500, 4, 1000), (1000, 2, 1000)
MIXED = (50, 4, 500), (100, 4, 500), (100, 4, 5000), (100, 6, 5000), (500, 4, 500)
_LARGE = 200  # variables


@dataclass(frozen=True)
class DataSet:
    path: Path
    kind: str  # discrete, Gaussian or mixed
    variables: int

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def group(self) -> str:
        return "large" if self.variables > _LARGE else self.kind

    def frame(self) -> pd.DataFrame:
        """Columns of floats stay numbers; the rest become categories."""
        frame = pd.read_csv(self.path, keep_default_na=False)
        return frame.astype({name: "category" for name in frame if frame[name].dtype.kind != "f"})

    def truth(self) -> nx.DiGraph:
        return nx.DiGraph(pd.read_csv(self.path.with_suffix(".truth.csv"), dtype=str).to_numpy().tolist())


def read_sets(folder: Path) -> list[DataSet]:
    found = []
    for truth in sorted(folder.glob("*.truth.csv")):
        path = truth.with_name(truth.name.replace(".truth.csv", ".csv"))
        floats = [dtype.kind == "f" for dtype in pd.read_csv(path, nrows=50).dtypes]
        kind = "Gaussian" if all(floats) else "mixed" if any(floats) else "discrete"
        found.append(DataSet(path, kind, len(floats)))
    return found


def own_seed(name: str, seed: int) -> int:
    """So that sets of one size do not share a graph, and none depends on which others are drawn."""
    return zlib.crc32(f"{name} {seed}".encode())


def write_sets(folder: Path, seed: int, groups: list[str], networks: Path | None) -> None:
    """Simulate the groups into `folder`. The discrete sets come from `networks`, or else from pgmpy's."""
    from jointcausal import simulate

    def save(name: str, frame: pd.DataFrame, dag: nx.DiGraph) -> None:
        frame.sample(frac=1, axis=1, random_state=own_seed(name, seed)).to_csv(folder / f"{name}.csv", index=False)
        pd.DataFrame(list(dag.edges), columns=["cause", "effect"]).to_csv(folder / f"{name}.truth.csv", index=False)

    samplers = {"gauss": simulate.linear_gaussian, "mixed": simulate.lee_hastie}
    for prefix, group, shapes in ("gauss", "Gaussian", GAUSSIAN), ("mixed", "mixed", MIXED):
        for size, degree, rows in shapes:
            if ("large" if size > _LARGE else group) in groups:
                name = f"{prefix}_p{size}_d{degree}_n{rows}"
                dag = simulate.random_dag(size, degree, seed=own_seed(name, seed))
                save(name, samplers[prefix](dag, rows, seed=own_seed(name, seed)), dag)
    if not {"discrete", "large"} & set(groups):
        return
    warnings.simplefilter("ignore", FutureWarning)
    for stem, model in _networks(networks, groups):
        large = len(model) > _LARGE
        for rows in ([5000] if large else [500, 5000]) if ("large" if large else "discrete") in groups else []:
            frame = model.simulate(rows, seed=own_seed(f"{stem}_{rows}", seed), show_progress=False)
            codes = {name: frame[name].astype("category").cat.codes for name in sorted(frame)}
            save(f"{stem}_{rows}", pd.DataFrame(codes), model)


def _networks(folder: Path | None, groups: list[str]):
    import pgmpy
    from pgmpy.readwrite import BIFReader

    if folder is None:
        shipped = Path(pgmpy.__file__).parent / "utils" / "example_models"
        names = SMALL_NETWORKS * ("discrete" in groups) + LARGE_NETWORKS * ("large" in groups)
        paths = [shipped / f"{name}.bif.gz" for name in names]
    else:
        paths = sorted([*folder.glob("*.bif"), *folder.glob("*.bif.gz")])
    if not paths or not all(path.exists() for path in paths):
        raise SystemExit("No networks were found. Give --networks a folder of .bif or .bif.gz files.")
    for path in paths:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
            yield path.name.split(".")[0], BIFReader(string=file.read()).get_model()

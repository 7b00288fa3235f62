"""MGM's default penalty on the mixed sets of a folder, and its time beside Tetrad's.

    python benchmarks/mgm.py FOLDER [--tetrad tetrad-gui-7.6.3-launch.jar]

FOLDER is as designs.py writes it. Tetrad dropped MGM after 7.6.3; it needs jpype1 and JAVA_HOME.
"""

import argparse
import os
from pathlib import Path

import networkx as nx
import numpy as np
from peer_calls import Clock, tetrad_table
from peer_sets import DataSet, read_sets
from threadpoolctl import threadpool_limits

import jointcausal as jc


def pairs(edges) -> set[frozenset]:
    return set(map(frozenset, edges))


def ours(frame, penalty) -> tuple[set[frozenset], float]:
    jc.mgm(frame.iloc[:200, :20], n_jobs=1)
    with (clock := Clock()):
        model = jc.mgm(frame, penalty, n_jobs=1)
    return pairs(model.graph.edges), clock.seconds


def tetrads(frame, penalty: float) -> tuple[set[frozenset], float]:
    import jpype

    for table in tetrad_table(frame.iloc[:200, :20]), tetrad_table(frame):  # the first warms Java up
        parameters = jpype.JClass("edu.cmu.tetrad.util.Parameters")()
        for number in 1, 2, 3:
            parameters.set(f"mgmParam{number}", jpype.JObject(penalty, jpype.JClass("java.lang.Double")))
        with (clock := Clock()):
            graph = jpype.JClass("edu.cmu.tetrad.algcomparison.algorithm.mixed.Mgm")().search(table, parameters)
    return pairs((str(edge.getNode1()), str(edge.getNode2())) for edge in graph.getEdges()), clock.seconds


def measure(data: DataSet, found: set[frozenset], seconds: float) -> np.ndarray:
    truth = data.truth()
    kept, moral = len(found & pairs(truth.edges)), len(nx.moral_graph(truth).edges)
    return np.array([kept, len(truth.edges), len(found), moral, seconds])


def show(name: str, counts: np.ndarray) -> None:
    kept, true, found, moral, seconds = counts
    print(f"| {name} | {kept / true:.1%} | {found:,.0f} | {found / moral:.2f} | {seconds:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tetrad", type=Path)
    options = parser.parse_args()
    sets = {data.name: data for data in read_sets(options.folder) if data.name.startswith("mixed")}
    print("| Run | True edges kept | Edges | ÷ the moral graph's | CPU s |\n|---|---|---|---|---|")
    counts = {name: measure(data, *ours(data.frame(), "auto")) for name, data in sets.items()}
    for name in sets:
        show(name, counts[name])
    show("those of up to 200 variables", sum(counts[name] for name in sets if sets[name].group == "mixed"))

    data = sets["mixed_p100_d4_n500"]
    show(f"{data.name}, StEPS", measure(data, *ours(data.frame(), "steps")))
    show(f"{data.name}, λ 0.1", measure(data, *ours(data.frame(), 0.1)))
    if options.tetrad:
        os.environ["TETRAD_JAR"] = str(options.tetrad.resolve(strict=True))
        theirs, seconds = tetrads(data.frame(), 0.1)
        show(f"{data.name}, λ 0.1, Tetrad", measure(data, theirs, seconds))
        print(f"\nEdges that both found: {len(theirs & ours(data.frame(), 0.1)[0])}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

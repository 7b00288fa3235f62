"""What each part of the default method is worth, on the small textbook sets that designs.py writes.

python benchmarks/ablation.py FOLDER
"""

import sys
import warnings
from pathlib import Path
from unittest import mock

import networkx as nx
import numpy as np
from peer_sets import TEXTBOOK, read_sets

import jointcausal as jc


def without(step: str):
    def learn(frame):
        with mock.patch(f"jointcausal.{step}", return_value=np.zeros(0, np.int64)):
            return jc.discover(frame)

    return learn


VARIANTS = {
    "Nothing": jc.discover,
    "The moral graph and the search by tests": lambda frame: jc.discover(frame, moral_graph=nx.empty_graph(frame)),
    "The tests' evidence": lambda frame: jc.discover(frame, rules="0: !Adj(A, B)"),
    "The choice of families": without("search.ordering.refinement.Refiner.refine"),
    "The choice of the safest graph": without("methods.joint.choose_safest"),
    "A tenth of the cells": lambda frame: jc.discover(frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sets = read_sets(Path(sys.argv[1]))
    print("| Taken away |", " | ".join(TEXTBOOK[:3]), "|")
    for name, learn in VARIANTS.items():
        errors = dict.fromkeys(TEXTBOOK[:3], 0)
        for data in (data for data in sets if data.group in errors):
            errors[data.group] += jc.graph.shd(learn(data.frame()).to_dag(), data.truth())
        print(f"| {name} |", " | ".join(map(str, errors.values())), "|", flush=True)

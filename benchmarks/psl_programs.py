"""Seeded PSL programs of any size, for the PSL benchmarks."""

import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from jointcausal.psl import Predicate

Program = tuple[str, list[Predicate]]

TRIPLES = """
10: Independent(A, B) -> !Adj(A, B) ^2
1: Adj(A, B) = 1 ^2
0.1: !Causes(A, B) ^2
1: Adj(A, B) & Adj(C, B) & !Adj(A, C) & Collider(A, B, C) -> Causes(A, B) ^2
1: Causes(A, B) & Adj(B, C) & !Adj(A, C) & (A != C) -> Causes(B, C) ^2
1: Causes(A, B) & Causes(B, C) & Adj(A, C) -> Causes(A, C) ^2
Causes(A, B) -> Adj(A, B) .
Causes(A, B) + Causes(B, A) <= 1 .
Adj(A, B) = Adj(B, A) .
"""

LINKS = """
5: Similar(A, B) -> Link(A, B) ^2
1: Link(A, B) & Link(B, C) & (A != C) -> Link(A, C) ^2
0.5: !Link(A, B) ^2
"""


def triples(size: int, seed: int = 0, squared: bool = True) -> Program:
    """PC-PSL style rules over all triples, on noisy evidence about a random DAG."""
    rng = np.random.default_rng(seed)
    arcs = np.triu(rng.random((size, size)) < 4 / size, 1)
    adjacent = arcs | arcs.T
    noise = np.triu(rng.random((size, size)), 1)
    independent = np.where(adjacent, (noise + noise.T) ** 8, (noise + noise.T) ** 0.25)
    a, b = pairs(size)
    x, y, z = np.indices((size,) * 3).reshape(3, -1)
    collider = arcs[x, y] & arcs[z, y]
    kept = (x != y) & (y != z) & (x != z) & (collider | (rng.random(len(x)) < 0.04))
    belief = rng.random(len(x)) ** np.where(collider, 0.2, 2)
    return exponent(TRIPLES, squared), [
        Predicate("Independent", 2, frame(a, b, independent[a, b])),
        Predicate("Collider", 3, frame(x[kept], y[kept], z[kept], belief[kept])),
        Predicate("Adj", 2, targets=frame(a, b)),
        Predicate("Causes", 2, targets=frame(a, b)),
    ]


def links(size: int, seed: int = 0, squared: bool = True) -> Program:
    """Transitive link prediction among groups of about ten, with a twentieth of the links observed."""
    rng = np.random.default_rng(seed)
    group = rng.integers(max(size // 10, 2), size=size)
    a, b = pairs(size)
    linked = group[a] == group[b]
    similar = np.clip(np.where(linked, 0.7, 0.3) + 0.2 * rng.standard_normal(len(a)), 0, 1)
    seen = rng.random(len(a)) < 0.05
    return exponent(LINKS, squared), [
        Predicate("Similar", 2, frame(a, b, similar)),
        Predicate("Link", 2, frame(a[seen], b[seen], 1.0 * linked[seen]), frame(a[~seen], b[~seen])),
    ]


def exponent(rules: str, squared: bool) -> str:
    return rules if squared else rules.replace(" ^2", "")


def pairs(size: int) -> np.ndarray:
    return np.array(list(permutations(range(size), 2))).T


def frame(*columns: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(columns))).round(4)


def write(program: Program, folder: Path, options: dict[str, object] | None = None) -> Path:
    """Save a program as the reference's configuration and data files."""
    rules, predicates = program
    declared: dict[str, dict[str, object]] = {}
    for predicate in predicates:
        entry = declared[f"{predicate.name}/{predicate.arity}"] = {}
        for role, rows in (("observations", predicate.observed), ("targets", predicate.targets)):
            if rows is not None:
                rows.to_csv(folder / f"{predicate.name}_{role}.txt", sep="\t", header=False, index=False)
                entry[role] = [f"{predicate.name}_{role}.txt"]
    path = folder / "config.json"
    path.write_text(json.dumps({"rules": rules.strip().split("\n"), "predicates": declared, "options": options or {}}))
    return path

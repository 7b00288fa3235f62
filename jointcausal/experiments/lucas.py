"""Table 1 of Sridhar and Getoor: which arcs of the LUCAS network PC and PC-PSL find."""

import tomllib
from typing import Any

import numpy as np
import pandas as pd

from jointcausal.shipped import shipped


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

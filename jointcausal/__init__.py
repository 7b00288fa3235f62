"""Learn a causal graph from a table by joint inference over likelihood, tests and editable rules."""

from importlib import import_module
from typing import Any

from jointcausal.errors import ConvergenceWarning, DataWarning, InputError

__version__ = "0.1.0"

# Names load on first use, so that `jointcausal --help` pays for neither numba nor pandas.
_HOMES = {
    "CausalDiscovery": "api.estimator",
    "adjustment": "result.adjustment",
    "bootstrap": "api.resampling",
    "check_graph": "result.check",
    "discover": "api.discovery",
    "learn_weights": "api.training",
    "load": "result.result",
    "Knowledge": "knowledge",
    "mgm": "api.undirected",
    "read_table": "table.reading",
    "Result": "result.result",
}
_PARTS = ("graph", "psl", "simulate")

__all__ = ["ConvergenceWarning", "DataWarning", "InputError", *_HOMES, *_PARTS]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"jointcausal.{_HOMES[name]}"), name)
    if name in _PARTS:
        return import_module(f"jointcausal.{name}")
    raise AttributeError(f"module 'jointcausal' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)

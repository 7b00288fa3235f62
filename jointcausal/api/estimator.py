"""`discover` as a scikit-learn estimator, with the attribute names of pgmpy's learners."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from jointcausal.api.discovery import discover


class CausalDiscovery(BaseEstimator):
    """Takes the options of `discover`, and in `options` those that only some methods have.

    After `fit`:
    result_            the whole `Result`
    causal_graph_      pgmpy's PDAG
    adjacency_matrix_  0/1 DataFrame: row causes column, and an undirected edge sets both cells
    n_features_in_, feature_names_in_
    """

    def __init__(
        self,
        method: str = "joint",
        *,
        types: Any = None,
        missing: Any = None,
        weights: Any = None,
        groups: Any = None,
        time: Any = None,
        lags: int | None = None,
        censored: Any = None,
        knowledge: Any = None,
        rules: Any = None,
        extra_rules: Any = None,
        facts: Any = None,
        alpha: float = 0.01,
        max_depth: int | None = None,
        test: Any = None,
        moral_graph: Any = None,
        linear: bool = False,
        hidden: bool = True,
        seed: int = 0,
        n_jobs: int = -1,
        time_limit: float | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.method = method
        self.types = types
        self.missing = missing
        self.weights = weights
        self.groups = groups
        self.time = time
        self.lags = lags
        self.censored = censored
        self.knowledge = knowledge
        self.rules = rules
        self.extra_rules = extra_rules
        self.facts = facts
        self.alpha = alpha
        self.max_depth = max_depth
        self.test = test
        self.moral_graph = moral_graph
        self.linear = linear
        self.hidden = hidden
        self.seed = seed
        self.n_jobs = n_jobs
        self.time_limit = time_limit
        self.options = options

    def fit(self, X: Any, y: None = None, interventions: Any = None) -> Self:
        """Learn the graph of the table `X`. `y` is unused, as in every unsupervised estimator."""
        settings = self.get_params(deep=False)
        options = settings.pop("options") or {}
        self.result_ = discover(X, interventions=interventions, **settings, **options)
        self.adjacency_matrix_ = self.result_.matrix()
        self.n_features_in_ = len(self.result_.columns)
        self.feature_names_in_ = np.fromiter(self.result_.labels, object)
        self.__dict__.pop("causal_graph_", None)
        return self

    @cached_property
    def causal_graph_(self) -> Any:
        return self.result_.to_pgmpy()  # on first use, since pgmpy takes seconds to import
